// Package reduce computes statistics of the stored values of a row, a column or a matrix,
// and finds the largest of them.
package reduce

import (
	"context"
	"iter"
	"math"
	"slices"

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

// Parts returns the real and the imaginary parts, each at every second position.
func Parts(z []complex128) (re, im []float64) {
	x := memory.As[float64](z)
	return x, x[min(1, len(x)):]
}

// Sum sums every step-th value times scale.
func Sum(ctx context.Context, x []float64, step int, scale float64) float64 {
	var sum element.CompensatedSum
	for piece := range pieces(ctx, x) {
		for i := 0; i < len(piece); i += step {
			sum = sum.Plus(float64(piece[i] * scale))
		}
	}
	return sum.Value()
}

// Mean returns the sum of every step-th value over n, even where the sum overflows.
func Mean(ctx context.Context, x []float64, step int, n float64) float64 {
	if sum := Sum(ctx, x, step, 1); !math.IsInf(sum, 0) {
		return sum / n
	}
	return Sum(ctx, x, step, 0x1p-64) / n * 0x1p64
}

// Variance is that of every step-th value and of zeros, n in all. It overwrites the values.
// It takes the mean out first, and then the mean's own rounding error: the corrected two-pass
// algorithm (Chan, Golub and LeVeque, 1983).
func Variance(ctx context.Context, x []float64, step int, n float64, correction int) float64 {
	if n <= float64(correction) {
		return math.NaN()
	}
	mean, absent, largest := Mean(ctx, x, step, n), n, 0.0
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
	squares := max(0, Sum(ctx, x, step, 1)+absent*mean*mean-drift*drift/n)
	return squares / (n - float64(correction)) * largest * largest
}

// Norm returns the p-norm, scaled so that no power overflows. It overwrites the values.
func Norm(ctx context.Context, x []float64, p float64) float64 {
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
		return Sum(ctx, x, 1, 1)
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
	return largest * math.Pow(Sum(ctx, x, 1, 1), 1/p)
}

// ComplexNorm is [Norm] for complex values.
func ComplexNorm(ctx context.Context, z []complex128, p float64) float64 {
	for piece := range pieces(ctx, z) {
		element.Abs(piece, piece)
	}
	return Norm(ctx, memory.As[float64](z), p)
}

// SumIntegers returns the sum, which wraps.
func SumIntegers(ctx context.Context, x []int64) (sum int64) {
	for piece := range pieces(ctx, x) {
		for _, v := range piece {
			sum += v
		}
	}
	return sum
}

// CountNonzero returns the number of values other than zero.
func CountNonzero[T element.Any](ctx context.Context, x []T) (count int64) {
	for piece := range pieces(ctx, x) {
		for _, v := range piece {
			if v != 0 {
				count++
			}
		}
	}
	return count
}

// Extreme returns the least or the greatest of x and of zeros, n in all.
func Extreme[T element.Real](ctx context.Context, x []T, n float64, greatest bool) (best T) {
	if float64(len(x)) == n { // No absent zero competes.
		best = x[0]
	}
	for piece := range pieces(ctx, x) {
		if greatest {
			best = max(best, slices.Max(piece))
		} else {
			best = min(best, slices.Min(piece))
		}
	}
	return best
}
