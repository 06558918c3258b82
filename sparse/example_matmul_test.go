package sparse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// productOperands returns
//
//	a = [1 0  2]    x = [1 2]
//	    [0 0 -3]        [3 4]
//	                    [5 6]
func productOperands() (a *sparse.Compressed[float32], x *tensor.Dense[float32]) {
	a, err := sparse.NewCSR(2, 3, []int{0, 2, 3}, []int{0, 2, 2}, []float32{1, 2, -3})
	if err != nil {
		log.Fatal(err)
	}
	if x, err = tensor.Wrap([]int{3, 2}, []float32{1, 2, 3, 4, 5, 6}); err != nil {
		log.Fatal(err)
	}
	return a, x
}

func ExampleMatMul() {
	a, x := productOperands()
	y, err := sparse.MatMul(context.Background(), a, x)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.Row(0), y.Row(1))
	// Output: [11 14] [-15 -18]
}

func ExampleDenseMatMul() {
	a, x := productOperands()
	y, err := sparse.DenseMatMul(context.Background(), x, a)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.Row(0), y.Row(1), y.Row(2))
	// Output: [1 0 -4] [3 0 -6] [5 0 -8]
}

func ExamplePlan() {
	ctx := context.Background()
	a, x := productOperands()
	plan, err := sparse.NewPlan(ctx, a)
	if err != nil {
		log.Fatal(err)
	}
	y, err := tensor.Zeros[float32]([]int{2, 2})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		if err := sparse.MatMulAdd(ctx, y, 1, plan, x, 1); err != nil { // y += a·x
			log.Fatal(err)
		}
	}
	fmt.Println(y.Row(0), y.Row(1))
	// Output: [33 42] [-45 -54]
}

func ExampleLayer() {
	a, x := productOperands()
	bias, err := tensor.Wrap([]int{2, 1}, []float32{1, 16}) // one for each row
	if err != nil {
		log.Fatal(err)
	}
	y, err := sparse.Layer(context.Background(), a, x, bias, sparse.FusedReLU())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.Row(0), y.Row(1))
	// Output: [12 15] [1 0]
}

func ExampleMatMulGrad() {
	a, x := productOperands()
	dy, err := tensor.Full[float32]([]int{2, 2}, 1) // The loss is the sum of a·x.
	if err != nil {
		log.Fatal(err)
	}
	da, dx, err := sparse.MatMulGrad(context.Background(), a, x, dy)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(da.Values().Data(), dx.Data())
	// Output: [3 11 11] [1 1 0 0 -1 -1]
}
