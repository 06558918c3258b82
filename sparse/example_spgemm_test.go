package sparse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/sparse"
)

func ExampleSpGEMM() {
	ctx := context.Background()
	// The path 0 → 1 → 2, with weights 2 and 3.
	steps, _ := sparse.NewCSR(3, 3, []int{0, 1, 2, 2}, []int{1, 2}, []int64{2, 3})

	twoSteps, err := sparse.SpGEMM(ctx, steps, steps)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(twoSteps.NNZ(), twoSteps.At(0, 2))

	// New values on the same pattern need no new analysis.
	steps.Values().Set(10, 0)
	if err := sparse.SpGEMMTo(ctx, twoSteps, steps, steps); err != nil {
		log.Fatal(err)
	}
	fmt.Println(twoSteps.At(0, 2))
	// Output:
	// 1 6
	// 30
}

func ExampleSpGEMMMasked() {
	// Each edge of a graph once, at its higher end: the triangle 0 1 2, and 2 to 3.
	edges, _ := sparse.NewCSR(4, 4, []int{0, 0, 1, 3, 4}, []int{0, 0, 1, 2}, []int32{1, 1, 1, 1})

	// A path of two edges whose ends an edge joins is a triangle.
	triangles, err := sparse.SpGEMMMasked(context.Background(), edges, edges, edges)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(triangles.Values().Data())
	// Output: [1]
}
