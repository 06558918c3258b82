package sparse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func ExampleCoords_Validate() {
	coords, err := sparse.CoordsFromRows(2, [][]int{{1, 0}, {0, 2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(coords.Validate([]int{2, 3}))

	names := []string{"second", "first"}
	if err := sparse.SortCoords(context.Background(), coords, names); err != nil {
		log.Fatal(err)
	}
	fmt.Println(coords.Validate([]int{2, 3}), coords.At(0), names)
	// Output:
	// sparse.Coords.Validate: index [0 2] of entry 1 is out of order: it follows [1 0]
	// <nil> [0 2] [first second]
}

func ExampleCOO_ToCompressed() {
	coords, err := sparse.CoordsFromRows(2, [][]int{{1, 2}, {0, 1}, {1, 2}})
	if err != nil {
		log.Fatal(err)
	}
	entries, err := sparse.NewCOO([]int{2, 3}, coords, []float64{1, 5, 2})
	if err != nil {
		log.Fatal(err)
	}
	m, err := entries.ToCompressed(context.Background(), sparse.CSR)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.NNZ(), m.At(0, 1), m.At(1, 2))
	// Output: 2 5 3
}

func ExampleSumCOO() {
	// Visits by user, page and day. The shape has more than 2^63 places.
	visits, err := sparse.UnsafeCOO([]int{3e9, 4e9, 7}, []int64{2e9, 5, 0, 17, 3e9, 6, 2e9, 8, 6}, []int32{1, 2, 4})
	if err != nil {
		log.Fatal(err)
	}
	byUser, err := sparse.SumCOO(context.Background(), visits, []int{1, 2})
	if err != nil {
		log.Fatal(err)
	}
	for i, total := range byUser.Values().Data() {
		fmt.Println(byUser.Coords().At(i), total)
	}
	// Output:
	// [17] 2
	// [2000000000] 5
}

func ExampleTensorDotCOO() {
	a, err := sparse.UnsafeCOO([]int{9, 2, 9}, []int32{4, 0, 7, 4, 1, 7}, []float32{1, 10})
	if err != nil {
		log.Fatal(err)
	}
	b, err := tensor.Wrap([]int{2, 3}, []float32{1, 2, 3, 4, 5, 6})
	if err != nil {
		log.Fatal(err)
	}
	product, err := sparse.TensorDotCOO(context.Background(), a, b, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(product.Shape(), product.Coords().At(0), product.Values().Row(0))
	// Output: [9 9 3] [4 7] [41 52 63]
}

func ExampleBuilder() {
	b, err := sparse.NewBuilder[int32]([]int{3, 3})
	if err != nil {
		log.Fatal(err)
	}
	for _, edge := range [][2]int{{2, 0}, {0, 1}, {2, 0}} {
		if err := b.Add(1, edge[0], edge[1]); err != nil {
			log.Fatal(err)
		}
	}
	m, err := b.ToCompressed(context.Background(), sparse.CSR)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.NNZ(), m.At(2, 0))
	// Output: 2 2
}

func ExampleAssembler() {
	// A bar of two elements, each of which joins two nodes.
	stiffness, err := sparse.NewCSR(3, 3, []int{0, 2, 5, 7}, []int{0, 1, 0, 1, 2, 1, 2}, make([]float64, 7))
	if err != nil {
		log.Fatal(err)
	}
	a, err := sparse.NewAssembler(stiffness)
	if err != nil {
		log.Fatal(err)
	}
	for _, nodes := range [][]int{{0, 1}, {1, 2}} {
		if err := a.AddBlock([]float64{1, -1, -1, 1}, nodes, nodes); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(stiffness.Values().Data())
	// Output: [1 -1 -1 2 -1 -1 1]
}

func ExampleRandom() {
	m, err := sparse.Random[float32](1000, 1<<32, 5000, 42)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Shape(), m.NNZ())
	// Output: [1000 4294967296] 5000
}
