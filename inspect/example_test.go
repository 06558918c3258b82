package inspect_test

import (
	"context"
	"fmt"
	"image/png"
	"io"
	"log"

	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func ExampleSummarize() {
	m, err := sparse.NewCSR(3, 3, []int{0, 2, 3, 3}, []int{0, 1, 0}, []float32{4, 1, 1})
	if err != nil {
		log.Fatal(err)
	}
	s, err := inspect.Summarize(context.Background(), m)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Entries, s.Symmetry, s.EmptyRows, s.RowLengths.Max)
	// Output: 3 symmetric 1 2
}

func ExampleSpyText() {
	m, err := sparse.Identity[float32](3)
	if err != nil {
		log.Fatal(err)
	}
	text, err := inspect.SpyText(context.Background(), m, 20, 78)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
	// Output:
	// 3 × 3, 3 entries (33.3%)
	// ┌──────┐
	// │██    │
	// │  ██  │
	// │    ██│
	// └──────┘
}

func ExampleSpyImage() {
	m, err := sparse.Identity[float32](1000)
	if err != nil {
		log.Fatal(err)
	}
	picture, err := inspect.SpyImage(context.Background(), m, 400)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(png.Encode(io.Discard, picture))
	// Output: <nil>
}
