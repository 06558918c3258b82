package tensor_test

import (
	"context"
	"fmt"

	"github.com/lacuna-sparse/lacuna/tensor"
)

func Example() {
	m, _ := tensor.FromValues([]int{2, 3}, []float32{1, 2, 3, 4, 5, 6.5})
	right, _ := m.Slice(1, 1, 2) // A view of the last two columns.
	right.Set(0, 0, 0)
	fmt.Println(m.Row(0))
	fmt.Println(right.T())
	// Output:
	// [1 0 3]
	// [[0.  5. ]
	//  [3.  6.5]]
}

func ExampleDense_Accessor2() {
	table, _ := tensor.Empty[int32]([]int{100, 100})
	a := table.Accessor2()
	for i := range 100 {
		for j := range 100 {
			a.Set(int32(i*j), i, j)
		}
	}
	fmt.Println(table)
	// Output:
	// [[   0    0    0 ...    0    0    0]
	//  [   0    1    2 ...   97   98   99]
	//  [   0    2    4 ...  194  196  198]
	//  ...
	//  [   0   97  194 ... 9409 9506 9603]
	//  [   0   98  196 ... 9506 9604 9702]
	//  [   0   99  198 ... 9603 9702 9801]]
}

func ExampleMean() {
	ctx := context.Background()
	m, _ := tensor.Wrap([]int{2, 2}, []float64{1, 3, 10, 20})
	means, _ := tensor.Mean(ctx, m, []int{1}, tensor.KeepAxes())
	centred, _ := tensor.Sub(ctx, m, means)
	fmt.Println(centred)
	// Output:
	// [[-1.  1.]
	//  [-5.  5.]]
}

func ExampleMatMul() {
	m, _ := tensor.Wrap([]int{2, 2}, []float64{1, 2, 3, 4})
	x, _ := tensor.Wrap([]int{2}, []float64{1, 10})
	fmt.Println(tensor.MatMul(context.Background(), m, x))
	// Output: [21. 43.] <nil>
}

func ExampleCast() {
	x, _ := tensor.Wrap([]int{3}, []float64{-1.9, 2.5, 1e20})
	whole, _ := tensor.Cast[int32](context.Background(), x)
	fmt.Println(whole.DType(), whole.Data())
	// Output: int32 [-1 2 2147483647]
}
