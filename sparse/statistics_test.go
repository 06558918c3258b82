package sparse_test

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestStatisticsAgainstDense(t *testing.T) {
	sparsetest.Each(t, checkStatistics[float32])
	sparsetest.Each(t, checkStatistics[float64])
	sparsetest.Each(t, checkStatistics[int32])
	sparsetest.Each(t, checkStatistics[int64])
	sparsetest.Each(t, checkStatistics[complex64])
	sparsetest.Each(t, checkStatistics[complex128])
	sparsetest.Each(t, checkQuotients[float32])
	sparsetest.Each(t, checkQuotients[float64])
	sparsetest.Each(t, checkQuotients[complex64])
	sparsetest.Each(t, checkQuotients[complex128])
	sparsetest.Each(t, checkExtremes[float32])
	sparsetest.Each(t, checkExtremes[float64])
	sparsetest.Each(t, checkExtremes[int32])
	sparsetest.Each(t, checkExtremes[int64])
}

// eachReduction calls check with the elements behind each result, and a function
// that gives the result to which an index belongs.
func eachReduction[T tensor.Element](s sparsetest.Sample[T], check func(sparse.Per, [][]T, func([]int) int)) {
	for per, gone := range map[sparse.Per][]int{sparse.Overall: {0, 1}, sparse.PerRow: {1}, sparse.PerColumn: {0}} {
		kept := func(numbers []int) (kept []int) {
			for axis, n := range numbers {
				if !slices.Contains(gone, axis-len(s.Batch)) {
					kept = append(kept, n)
				}
			}
			return kept
		}
		groupOf := func(index []int) int { return placeOf(kept(index), kept(s.Dims)) }
		groups := make([][]T, placesIn(kept(s.Dims)))
		for at, x := range s.Dense {
			g := groupOf(sparsetest.Unravel(at, s.Dims))
			groups[g] = append(groups[g], x)
		}
		check(per, groups, groupOf)
	}
}

// sumAndSquares is exact for the small whole numbers of a sample.
func sumAndSquares[T tensor.Element](group []T) (sum complex128, squares float64) {
	for _, x := range group {
		z := element.Widen(x)
		sum, squares = sum+z, squares+real(z)*real(z)+imag(z)*imag(z)
	}
	return sum, squares
}

func quotient[T tensor.Element](z complex128, by float64) T {
	return sparsetest.Number[T](real(z)/by, imag(z)/by)
}

func checkStatistics[T tensor.Element](t *testing.T, s sparsetest.Sample[T]) {
	ctx, m := t.Context(), s.Tensor
	eachReduction(s, func(per sparse.Per, groups [][]T, _ func([]int) int) {
		var sums []T
		var variances, norms []float64
		var counts []int64
		for _, g := range groups {
			sum, squares := sumAndSquares(g)
			n := float64(len(g))
			sums, norms = append(sums, quotient[T](sum, 1)), append(norms, math.Sqrt(squares))
			variances = append(variances, (n*squares-real(sum)*real(sum)-imag(sum)*imag(sum))/n/(n-1))
			counts = append(counts, int64(len(slices.DeleteFunc(g, func(x T) bool { return x == 0 }))))
		}
		filledWith(t, sums...)(sparse.Sum(ctx, m, per))
		filledWith(t, variances...)(sparse.Variance(ctx, m, per, 1))
		filledWith(t, norms...)(sparse.Norm(ctx, m, per, 2))
		filledWith(t, counts...)(sparse.CountNonzero(ctx, m, per))
	})
}

func checkQuotients[T tensor.Float | complex64 | complex128](t *testing.T, s sparsetest.Sample[T]) {
	eachReduction(s, func(per sparse.Per, groups [][]T, groupOf func([]int) int) {
		var means []T
		var norms []float64
		for _, g := range groups {
			sum, squares := sumAndSquares(g)
			means, norms = append(means, quotient[T](sum, float64(len(g)))), append(norms, math.Sqrt(squares))
		}
		filledWith(t, means...)(sparse.Mean(t.Context(), s.Tensor, per))
		holding(t, mapped(s.Reference, func(at int, index []int) T {
			return quotient[T](element.Widen(s.Dense[at]), cmp.Or(norms[groupOf(index)], 1))
		}))(sparse.Normalize(t.Context(), s.Tensor, per, 2))
	})
}

func checkExtremes[T tensor.Real](t *testing.T, s sparsetest.Sample[T]) {
	eachReduction(s, func(per sparse.Per, groups [][]T, _ func([]int) int) {
		if len(s.Dense) == 0 {
			return
		}
		var least, most []T
		for _, g := range groups {
			least, most = append(least, slices.Min(g)), append(most, slices.Max(g))
		}
		filledWith(t, least...)(sparse.Min(t.Context(), s.Tensor, per))
		filledWith(t, most...)(sparse.Max(t.Context(), s.Tensor, per))
	})
}

func TestNormalizeStaysSmallAcrossAWideMatrix(t *testing.T) {
	const width = 1 << 40
	ctx, tiny := t.Context(), lacuna.MemoryLimit(1<<16)
	m := sparsetest.Must(sparse.NewCSR(2, width, []int{0, 2, 3}, []int{5, width - 1, width - 1}, []float64{-2, 3, 4}))(t)
	blocks := sparsetest.Must(m.ToLayout(ctx, sparse.BSR, sparse.BlockSize(2, 2)))(t)
	for _, wide := range []*sparse.Compressed[float64]{m, blocks} {
		byColumn := sparsetest.Must(sparse.Normalize(ctx, wide, sparse.PerColumn, 2, tiny))(t)
		byRow := sparsetest.Must(sparse.Normalize(ctx, wide.T(), sparse.PerRow, 2, tiny))(t)
		for _, got := range []*sparse.Compressed[float64]{byColumn, byRow.T()} {
			if got.Pattern() != wide.Pattern() || got.At(0, 5) != -1 || got.At(0, width-1) != 0.6 ||
				got.At(1, width-1) != 0.8 {
				t.Errorf("%v holds %v", got, got.Values())
			}
		}
	}
}

func TestNormalizeWhereTheNormOverflows(t *testing.T) {
	ctx := t.Context()
	m := sparsetest.Must(sparse.ConcatRows(ctx,
		[]*sparse.Compressed[float64]{fullRow(1.2e308, 1.6e308), fullRow(3e-300, 4e-300)}))(t)
	holding(t, []float64{0.6, 0.8, 0.6, 0.8})(sparse.Normalize(ctx, m, sparse.PerRow, 2))
}

// A fuse is a context that is cancelled once it has been asked often enough.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestOverallReductionsCanBeCancelled(t *testing.T) {
	const n = 1 << 18
	m := sparsetest.Must(sparse.Map(t.Context(), sparsetest.Must(sparse.Identity[int32](n))(t),
		func(int32) complex64 { return 3 + 4i }))(t)
	asked := func(reduce func(context.Context) error) int64 {
		ctx := &fuse{Context: t.Context()}
		ctx.left.Store(math.MaxInt64)
		if err := reduce(ctx); err != nil {
			t.Fatal(err)
		}
		return math.MaxInt64 - ctx.left.Load()
	}
	one := lacuna.Threads(1)
	sum := func(ctx context.Context) error { return errorOnly(sparse.Sum(ctx, m, sparse.Overall, one)) }
	variance := func(ctx context.Context) error { return errorOnly(sparse.Variance(ctx, m, sparse.Overall, 0, one)) }
	if few, many := asked(sum), asked(variance); few >= many {
		t.Errorf("one pass looked for a cancellation %d times, and four passes %d times", few, many)
	}
	filledWith[complex64](t, n*(3+4i))(sparse.Sum(t.Context(), m, sparse.Overall))
	for left := range asked(sum) {
		ctx := &fuse{Context: t.Context()}
		ctx.left.Store(left)
		sparsetest.CheckError(t, sum(ctx), context.Canceled)
	}
}
