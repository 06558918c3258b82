package sparse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// twoByThree returns the matrix [[1 0 2] [0 3 0]].
func twoByThree() *sparse.Compressed[float32] {
	m, err := sparse.NewCSR(2, 3, []int{0, 2, 3}, []int{0, 2, 1}, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	return m
}

// printInFull prints a tensor's description and all its elements.
func printInFull(m *sparse.Compressed[float32], err error) {
	if err != nil {
		log.Fatal(err)
	}
	dense, err := m.ToDense(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m)
	fmt.Println(dense.Data())
}

func ExampleNewCSR() {
	m, err := sparse.NewCSR(2, 3, []int{0, 2, 3}, []int{0, 2, 1}, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m)
	fmt.Println(m.At(0, 2), m.At(1, 2))
	// Output:
	// CSR float32 [2 3], 3 entries, on cpu
	// 2 0
}

func ExampleNew() {
	// Two 1 × 3 matrices that share one pattern.
	printInFull(sparse.New(sparse.CSR, []int{2, 1, 3}, []int{0, 2}, []int{0, 2}, []float32{1, 2, 3, 4}))
	// Output:
	// CSR float32 [2 1 3], 4 entries, on cpu
	// [1 0 2 3 0 4]
}

func ExampleFromDense() {
	d, err := tensor.Wrap([]int{2, 2}, []float32{0, 5, 0, 0})
	if err != nil {
		log.Fatal(err)
	}
	printInFull(sparse.FromDense(context.Background(), d, sparse.CSC))
	// Output:
	// CSC float32 [2 2], 1 entry, on cpu
	// [0 5 0 0]
}

func ExampleNewBatch() {
	batch, err := sparse.NewBatch([]*sparse.Compressed[float32]{twoByThree(), twoByThree()})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(batch)
	printInFull(batch.Member(1))
	// Output:
	// CSR float32 [2 2 3], 6 entries, on cpu
	// CSR float32 [2 3], 3 entries, on cpu
	// [1 0 2 0 3 0]
}

func ExampleCompressed_ToLayout() {
	printInFull(twoByThree().ToLayout(context.Background(), sparse.BSR, sparse.BlockSize(1, 3)))
	// Output:
	// BSR float32 [2 3], 2 blocks of 1×3, on cpu
	// [1 0 2 0 3 0]
}

func ExampleTranspose() {
	printInFull(sparse.Transpose(context.Background(), twoByThree()))
	// Output:
	// CSR float32 [3 2], 3 entries, on cpu
	// [1 0 0 3 2 0]
}

func ExampleTransposeTo() {
	ctx, m := context.Background(), twoByThree()
	transposed, err := sparse.Transpose(ctx, m)
	if err != nil {
		log.Fatal(err)
	}
	m.Values().Set(9, 1) // New values, the same pattern.
	printInFull(transposed, sparse.TransposeTo(ctx, transposed, m))
	// Output:
	// CSR float32 [3 2], 3 entries, on cpu
	// [1 0 0 3 9 0]
}

func ExampleUnsafeTransposeTo() {
	pointers, indices, values := make([]int32, 4), make([]int32, 3), make([]float32, 3)
	if err := sparse.UnsafeTransposeTo(context.Background(), pointers, indices, values, twoByThree()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(pointers, indices, values)
	// Output: [0 1 2 3] [0 1 0] [1 3 2]
}

func ExampleCompressed_Resize() {
	m := twoByThree()
	before := m.Detach(sparse.OwnVersion())
	printInFull(m, m.Resize(context.Background(), []int{3, 2}))
	fmt.Println(m.Version(), before.Shape(), before.Version())
	// Output:
	// CSR float32 [3 2], 2 entries, on cpu
	// [1 0 0 3 0 0]
	// 1 [2 3] 0
}
