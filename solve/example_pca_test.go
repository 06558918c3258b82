package solve_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func ExampleTruncatedSVD() {
	// ⎡3  0  4⎤
	// ⎣0  2  0⎦
	a, err := sparse.NewCSR(2, 3, []int{0, 2, 3}, []int{0, 2, 1}, []float64{3, 4, 2})
	if err != nil {
		log.Fatal(err)
	}
	s, err := solve.TruncatedSVD(context.Background(), a, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("values %.1f, first vector begins %.1f\n", s.Values, s.VT.At(0, 0))
	// Output: values [5.0 2.0], first vector begins 0.6
}

func ExampleFitPCA() {
	// Three points on a line: (0, 0), (3, 4) and (6, 8).
	points, err := sparse.NewCSR(3, 2, []int{0, 0, 2, 4}, []int{0, 1, 0, 1}, []float64{3, 4, 6, 8})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	model, err := solve.FitPCA(ctx, points, 1)
	if err != nil {
		log.Fatal(err)
	}
	scores, err := model.Transform(ctx, points)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("component %.1f, variance %.0f\n", model.Components.Row(0), model.Variances[0])
	fmt.Printf("the ends score %.0f and %.0f\n", scores.At(0, 0), scores.At(2, 0))
	// Output:
	// component [0.6 0.8], variance 25
	// the ends score -5 and 5
}
