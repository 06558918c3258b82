package distance_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// points returns the rows (3, 0), (0, 4) and (3, 4).
func points() *sparse.Compressed[float32] {
	m, err := sparse.NewCSR(3, 2, []int{0, 1, 2, 4}, []int{0, 1, 0, 1}, []float32{3, 4, 3, 4})
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func ExamplePairwise() {
	d, err := distance.Pairwise(context.Background(), points(), points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Row(0), d.Row(1), d.Row(2))
	// Output: [0 5 4] [5 0 3] [4 3 0]
}

func ExamplePairwiseBlocks() {
	var sum float32
	err := distance.PairwiseBlocks(context.Background(), points(), points(), distance.Manhattan,
		func(_ int, block *tensor.Dense[float32]) error {
			for _, d := range block.Data() {
				sum += d
			}
			return nil
		})
	fmt.Println(sum, err)
	// Output: 28 <nil>
}

func ExampleIndex_Nearest() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Manhattan)
	if err != nil {
		log.Fatal(err)
	}
	queries, err := sparse.NewCSR(2, 2, []int{0, 1, 2}, []int{0, 1}, []float32{2, 5}) // (2, 0) and (0, 5)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(index.Nearest(ctx, queries, 2))
	// Output: [[{0 1} {2 5}] [{1 1} {2 4}]] <nil>
}

func ExampleIndex_WithinSelf() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(index.WithinSelf(ctx, 3.5))
	// Output: [[] [{2 3}] [{1 3}]] <nil>
}

func ExampleIndex_Add() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	first, err := index.Add(ctx, points())
	if err != nil {
		log.Fatal(err)
	}
	if err := index.Delete(ctx, []int{0}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the new rows begin at", first)
	fmt.Println(index.NearestOne(ctx, []int{0}, []float32{3}, 1))
	// Output:
	// the new rows begin at 3
	// [{3 0}] <nil>
}

func ExampleIndex_NearestSelf() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	lists, err := index.NearestSelf(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	for row, list := range lists {
		fmt.Printf("row %d is %v from row %d\n", row, list[0].Distance, list[0].Row)
	}
	// Output:
	// row 0 is 4 from row 2
	// row 1 is 3 from row 2
	// row 2 is 3 from row 1
}

func ExampleIndex_NearestOne() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Dot)
	if err != nil {
		log.Fatal(err)
	}
	columns, values := []int{0, 1}, []float32{2, 1}
	fmt.Println(index.NearestOne(ctx, columns, values, 2))
	fmt.Println(index.NearestOne(ctx, columns, values, 2, distance.Only([]int{0, 1})))
	// Output:
	// [{2 10} {0 6}] <nil>
	// [{0 6} {1 4}] <nil>
}

func ExampleRadius() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(index.NearestSelf(ctx, 1, distance.Radius(3.5)))
	// Output: [[] [{2 3}] [{1 3}]] <nil>
}

func ExampleIndex_NearestBlocks() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	err = index.NearestBlocks(ctx, points(), 2, func(first int, lists [][]distance.Neighbor[float32]) error {
		for i, list := range lists {
			fmt.Println(first+i, list)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 [{0 0} {2 4}]
	// 1 [{1 0} {2 3}]
	// 2 [{2 0} {1 3}]
}

// This counts the pairs within a distance, without holding them.
func ExampleIndex_NearestSelfBlocks() {
	ctx := context.Background()
	index, err := distance.NewIndex(ctx, points(), distance.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	found := 0
	err = index.NearestSelfBlocks(ctx, math.MaxInt, func(_ int, lists [][]distance.Neighbor[float32]) error {
		for _, list := range lists {
			found += len(list)
		}
		return nil
	}, distance.Radius(4))
	fmt.Println(found/2, err)
	// Output: 2 <nil>
}
