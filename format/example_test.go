package format_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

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

func ExampleRead() {
	file, err := format.Read(context.Background(), "testdata/version1/named.npz")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Tensor.Shape(), file.Tensor.DType(), file.RowNames[0], file.Labels[0])
	// Output: [2 3] float32 Zürich [1 2.5]
}

func ExampleReadStrings() {
	cities, err := format.ReadStrings(context.Background(), "../data/cities.txt")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(cities.Texts), cities.Texts[0])
	// Output: 3000 Shanghai
}

func ExampleDecode() {
	sheet := strings.NewReader("who;what;stars\nAda;tea;4,5\nBo;cocoa;3\n")
	file, err := format.Decode(context.Background(), sheet, "ratings.csv", format.Fields("who", "what", "stars"))
	if err != nil {
		log.Fatal(err)
	}
	ratings, err := format.ToMatrix[float32](context.Background(), file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.RowNames, file.ColumnNames, ratings.At(0, 0))
	// Output: [Ada Bo] [tea cocoa] 4.5
}

func ExampleWrite() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "lacuna")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	file, err := format.Read(ctx, "testdata/version1/formulas.csv")
	if err == nil {
		warn := func(message string) { fmt.Println(message) }
		err = format.Write(ctx, filepath.Join(folder, "copy.mtx.gz"), file, format.Warnings(warn))
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output: Matrix Market does not keep the names of rows and columns; npz does
}

func ExampleReadPair() {
	data, queries, err := format.ReadPair(context.Background(), "testdata/train.svm", "testdata/test.svm")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Tensor.Shape(), queries.Tensor.Shape())
	fmt.Println(strings.Join(queries.Notes, "\n"))
	// Output:
	// [2 6] [1 6]
	// indices are taken to count from 0, since a 0 appears in testdata/train.svm
	// the width is taken to be 6, as in testdata/train.svm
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

func ExampleDecodeTable() {
	file := strings.NewReader("Customers in May\n\nid;name\n007;Zoë\n")
	table, err := format.DecodeTable(context.Background(), file, "crm.csv", format.NeedColumns("id", "name"))
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()
	for table.Next() {
		fmt.Println(table.Line(), table.Cell(0), table.Cell(1))
	}
	fmt.Println(table.Columns(), table.Err())
	// Output:
	// 4 007 Zoë
	// [id name] <nil>
}

func ExampleEncodeTable() {
	columns := []format.Column{{Name: "id"}, {Name: "score", DType: tensor.Float64}}
	err := format.EncodeTable(context.Background(), os.Stdout, "scores.jsonl", columns, func(emit func(...any) error) error {
		return emit("007", 0.5)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: {"id":"007","score":0.5}
}
