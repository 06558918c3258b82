package format_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func ExampleReadMatrix() {
	cities, err := format.ReadMatrix[float32](context.Background(), "../data/cities.npz")
	if err != nil {
		log.Fatal(err)
	}
	rows, _ := cities.Dims()
	fmt.Println(cities.Layout(), rows)
	// Output: CSR 3000
}

func ExampleDescribe() {
	info, err := format.Describe(context.Background(), "../data/cities.npz")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(info.Format, info.Layout, info.DType, info.Shape[0])
	// Output: npz CSR float32 3000
}

func ExampleEncode() {
	ctx := context.Background()
	ratings, err := sparse.NewCSR(2, 3, []int{0, 1, 2}, []int{2, 0}, []int32{5, 3})
	if err != nil {
		log.Fatal(err)
	}
	var stream bytes.Buffer
	file := &format.File{Tensor: ratings, ColumnNames: []string{"tea", "coffee", "cocoa"}}
	if err := format.Encode(ctx, &stream, "ratings.npz", file); err != nil {
		log.Fatal(err)
	}

	file, err = format.Decode(ctx, &stream, "ratings.npz")
	if err != nil {
		log.Fatal(err)
	}
	m, err := format.ToMatrix[float64](ctx, file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Tensor.DType(), file.ColumnNames[2], m.At(0, 2))
	// Output: int32 cocoa 5
}

func ExampleAlign() {
	ctx := context.Background()
	row, err := tensor.Wrap([]int{1, 2}, []float32{1, 2})
	if err != nil {
		log.Fatal(err)
	}
	data := &format.File{Tensor: row, ColumnNames: []string{"tea", "coffee"}}
	queries := &format.File{Tensor: row, ColumnNames: []string{"cocoa", "tea"}}
	if err := format.Align(ctx, data, queries); err != nil {
		log.Fatal(err)
	}
	aligned, err := format.ToDense[float32](ctx, queries)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(queries.ColumnNames, aligned.Data())
	// Output: [tea coffee cocoa] [2 0 1]
}

func ExampleWriteRows() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "lacuna")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "steps.npy")

	err = format.WriteRows(ctx, path, []int{3, 2}, func(emit func(*tensor.Dense[float64]) error) error {
		for step := range 3 {
			block, err := tensor.Full([]int{1, 2}, float64(step))
			if err != nil {
				return err
			}
			if err := emit(block); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	steps, err := format.ReadDense[float64](ctx, path)
	fmt.Println(steps.Data(), err)
	// Output: [0 0 1 1 2 2] <nil>
}
