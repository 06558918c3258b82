// Command attention runs sliding-window attention on 16,384 tokens, forwards
// and backwards, without ever holding a dense matrix of scores.
//
//	go run ./examples/attention -tokens 16384 -window 256
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

type sizes struct{ tokens, window, heads, depth int }

func main() {
	var s sizes
	flag.IntVar(&s.tokens, "tokens", 16384, "length of the sequence")
	flag.IntVar(&s.window, "window", 256, "how many tokens each one sees: itself and those before it")
	flag.IntVar(&s.heads, "heads", 8, "number of heads")
	flag.IntVar(&s.depth, "depth", 64, "length of a query, a key and a value")
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 0 {
		log.Fatal("usage: attention [-tokens N] [-window N] [-heads N] [-depth N]")
	}
	if err := run(context.Background(), os.Stdout, s); err != nil {
		log.Fatal(err)
	}
}

// slidingWindow returns the mask in which each token sees the last window tokens.
func slidingWindow(tokens, window int) (*sparse.Compressed[float32], error) {
	// Where make or append would end the program for lack of memory, these return an error.
	atMost := []int{tokens, min(window, tokens)}
	room, err := tensor.Empty[int64](atMost)
	if err != nil {
		return nil, err
	}
	zeros, err := tensor.Zeros[float32](atMost)
	if err != nil {
		return nil, err
	}
	pointers, indices := []int64{0}, room.Data()[:0]
	for token := range tokens {
		for seen := max(0, token+1-window); seen <= token; seen++ {
			indices = append(indices, int64(seen))
		}
		pointers = append(pointers, int64(len(indices)))
	}
	return sparse.NewCSR(tokens, tokens, pointers, indices, zeros.Data()[:len(indices)])
}

func run(ctx context.Context, w io.Writer, s sizes) error {
	if min(s.tokens, s.window, s.heads, s.depth) < 1 {
		return fmt.Errorf("all sizes must be positive, but they are %+v", s)
	}
	shape := []int{s.heads, s.tokens, s.depth}
	mask, err := slidingWindow(s.tokens, s.window)
	if err != nil {
		return err
	}
	queries, queriesErr := tensor.Random[float32](shape, 1)
	keys, keysErr := tensor.Random[float32](shape, 2)
	values, valuesErr := tensor.Random[float32](shape, 3)
	if err := cmp.Or(queriesErr, keysErr, valuesErr); err != nil {
		return err
	}
	fmt.Fprintf(w, "%d tokens, %d heads: a head has %d scores, where a dense one has %d\n",
		s.tokens, s.heads, mask.NNZ(), s.tokens*s.tokens)

	start := time.Now()
	out, err := sparse.Attention(ctx, mask, queries, keys, values)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "forward:  shape %v in %v\n", out.Shape(), time.Since(start).Round(time.Millisecond))

	// For the loss ½‖out‖², the gradient with respect to out is out itself.
	start = time.Now()
	dQueries, _, _, err := sparse.AttentionGrad(ctx, mask, queries, keys, values, out)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "backward: shape %v in %v\n", dQueries.Shape(), time.Since(start).Round(time.Millisecond))
	fmt.Fprintf(w, "the first token sees only itself: value %.4f, output %.4f\n", values.At(0, 0, 0), out.At(0, 0, 0))
	return nil
}
