package gonumview_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/gonumview"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func ExampleNewMatrix() {
	a, err := sparse.NewCSR(2, 2, []int{0, 2, 3}, []int{0, 1, 1}, []float32{2, 1, 3})
	if err != nil {
		log.Fatal(err)
	}
	view, err := gonumview.NewMatrix(a)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v\ndeterminant %.0f\n", mat.Formatted(view), mat.Det(view))
	// Output:
	// ⎡2  1⎤
	// ⎣0  3⎦
	// determinant 6
}

// A sparse product reads one gonum matrix and writes another, in place.
func ExampleFromDense() {
	a, err := sparse.NewCSR(2, 2, []int{0, 2, 3}, []int{0, 1, 1}, []float64{2, 1, 3})
	if err != nil {
		log.Fatal(err)
	}
	x, y := mat.NewDense(2, 2, []float64{1, 0, 1, 1}), mat.NewDense(2, 2, nil)
	if err := sparse.MatMulTo(context.Background(), gonumview.FromDense(y), a, gonumview.FromDense(x)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(y))
	// Output:
	// ⎡3  1⎤
	// ⎣3  3⎦
}
