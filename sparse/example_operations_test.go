package sparse_test

import (
	"context"
	"fmt"

	"github.com/lacuna-sparse/lacuna/sparse"
)

func ExampleAdd() {
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 2}, []int{0, 1}, []float32{1, 2})
	symmetric, _ := sparse.Add(context.Background(), a, a.T())
	for index, value := range symmetric.All() {
		fmt.Println(index, value)
	}
	// Output:
	// [0 0] 2
	// [0 1] 2
	// [1 0] 2
}

func ExampleMap() {
	counts, _ := sparse.NewCSR(1, 5, []int{0, 2}, []int{0, 3}, []int32{1, 4})
	inverse, _ := sparse.Map(context.Background(), counts, func(n int32) float64 { return 1 / float64(n) })
	fmt.Println(inverse.Values().Data())
	// Output: [1 0.25]
}

func ExampleMean() {
	m, _ := sparse.NewCSR(2, 4, []int{0, 2, 3}, []int{0, 3, 1}, []float64{1, 3, 8})
	means, _ := sparse.Mean(context.Background(), m, sparse.PerRow)
	fmt.Println(means.Data())
	// Output: [1 2]
}

func ExampleTopK() {
	ctx := context.Background()
	scores, _ := sparse.NewCSR(1, 9, []int{0, 3}, []int{2, 4, 7}, []float64{3, 0.5, 1})
	best, _ := sparse.TopK(ctx, scores, 2)
	shares, _ := sparse.Normalize(ctx, best, sparse.PerRow, 1)
	fmt.Println(shares.Values().Data())
	// Output: [0.75 0.25]
}
