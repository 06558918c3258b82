package sparse

import (
	"context"
	"iter"
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A reduction looks for a cancellation after this many values. The number is
// even, so that every piece of complex parts starts with the same part.
const pieceLength = 1 << 16

// pieces yields x in runs, none of them empty. It ends early if ctx is cancelled,
// which the task that called it then reports.
func pieces[W any](ctx context.Context, x []W) iter.Seq[[]W] {
	return func(yield func([]W) bool) {
		for at := 0; at < len(x) && (at == 0 || ctx.Err() == nil); at += pieceLength {
			if !yield(x[at:min(len(x), at+pieceLength)]) {
				return
			}
		}
	}
}

// partsOf returns the real and the imaginary parts, each at every second place.
func partsOf(z []complex128) (re, im []float64) {
	x := memory.As[float64](z)
	return x, x[min(1, len(x)):]
}

// sumOver sums every step-th value times scale.
func sumOver(ctx context.Context, x []float64, step int, scale float64) float64 {
	var sum element.CompensatedSum
	for piece := range pieces(ctx, x) {
		for i := 0; i < len(piece); i += step {
			sum = sum.Plus(float64(piece[i] * scale))
		}
	}
	return sum.Value()
}

func meanOver(ctx context.Context, x []float64, step int, n float64) float64 {
	if sum := sumOver(ctx, x, step, 1); !math.IsInf(sum, 0) {
		return sum / n
	}
	return sumOver(ctx, x, step, 0x1p-64) / n * 0x1p64
}

// varianceOver overwrites the values. It takes the mean out first, and then the
// mean's own rounding error.
func varianceOver(ctx context.Context, x []float64, step int, n float64, correction int) float64 {
	if n <= float64(correction) {
		return math.NaN()
	}
	mean, absent, largest := meanOver(ctx, x, step, n), n, 0.0
	for piece := range pieces(ctx, x) {
		for i := 0; i < len(piece); i += step {
			piece[i] -= mean
			absent, largest = absent-1, max(largest, math.Abs(piece[i]))
		}
	}
	if absent == 0 {
		mean = 0
	}
	if largest = max(largest, math.Abs(mean)); largest == 0 || math.IsInf(largest, 0) {
		return largest
	}
	mean /= largest
	drift := -absent * mean
	for piece := range pieces(ctx, x) {
		for i := 0; i < len(piece); i += step {
			d := piece[i] / largest
			drift, piece[i] = drift+d, d*d
		}
	}
	squares := max(0, sumOver(ctx, x, step, 1)+absent*mean*mean-drift*drift/n)
	return squares / (n - float64(correction)) * largest * largest
}

// normOver overwrites the values.
func normOver(ctx context.Context, x []float64, p float64) float64 {
	largest := 0.0
	for piece := range pieces(ctx, x) {
		for i, v := range piece {
			piece[i] = math.Abs(v)
			largest = max(largest, piece[i])
		}
	}
	switch {
	case largest == 0 || math.IsInf(largest, 0) || math.IsInf(p, 0):
		return largest
	case p == 1:
		return sumOver(ctx, x, 1, 1)
	}
	for piece := range pieces(ctx, x) {
		for i, v := range piece {
			if v /= largest; p == 2 {
				piece[i] = v * v
			} else {
				piece[i] = math.Pow(v, p)
			}
		}
	}
	return largest * math.Pow(sumOver(ctx, x, 1, 1), 1/p)
}
