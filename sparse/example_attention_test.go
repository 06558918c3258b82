package sparse_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func ExampleSDDMM() {
	// Ratings are known for three pairs of a user and a film.
	known, _ := sparse.NewCSR(2, 3, []int{0, 2, 3}, []int{0, 2, 1}, []float32{5, 3, 4})
	users, _ := tensor.Wrap([]int{2, 2}, []float32{1, 2, 0, 1})
	films, _ := tensor.Wrap([]int{3, 2}, []float32{1, 2, 7, 4, 1, 1})

	predicted, err := sparse.SDDMM(context.Background(), known, users, films)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(predicted.Values().Data())
	// Output: [5 3 4]
}

func ExampleSoftmax() {
	scores, _ := sparse.NewCSR(3, 4, []int{0, 2, 2, 3}, []int{0, 3, 1}, []float64{1000, 1001, -7})

	weights, err := sparse.Softmax(context.Background(), scores)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", weights.Values().Data())
	// Output: [0.269 0.731 1.000]
}

func ExampleAttention() {
	// Each of three tokens sees itself and the one before it.
	mask, _ := sparse.NewCSR(3, 3, []int{0, 1, 3, 5}, []int{0, 0, 1, 1, 2}, make([]float32, 5))
	tokens, _ := tensor.Wrap([]int{3, 2}, []float32{1, 0, 1, 0, 0, 4})
	values, _ := tensor.Wrap([]int{3, 1}, []float32{10, 20, 30})

	mixed, err := sparse.Attention(context.Background(), mask, tokens, tokens, values)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", mixed.Data())
	// Output: [10.0 15.0 30.0]
}
