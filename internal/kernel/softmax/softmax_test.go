package softmax

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// run returns the softmax of some rows, each array against a guard page.
func run[T element.Float](t *testing.T, scale T, rows ...[]T) []T {
	var ends []int
	n := 0
	for _, row := range rows {
		n += len(row)
		ends = append(ends, n)
	}
	src, dst := kerneltest.Guarded(t, slices.Concat(rows...)), kerneltest.Guarded(t, make([]T, n))
	work := kerneltest.Guarded(t, slices.Repeat([]T{T(math.NaN())}, n+Slack))
	Rows(dst, src, work, ends, scale)
	return dst
}

func checkRows[T element.Float](t *testing.T, tolerance float64, scale T, rows ...[]T) {
	t.Helper()
	got := run(t, scale, rows...)
	for _, row := range rows {
		largest, sum := slices.Max(row), 0.0
		for _, x := range row {
			sum += math.Exp(float64(scale * (x - largest)))
		}
		for i, x := range row {
			want := math.Exp(float64(scale*(x-largest))) / sum
			if !(math.Abs(float64(got[i])-want) <= tolerance*want) {
				t.Fatalf("%T value %d of %d is %v, not %v", x, i, len(row), got[i], want)
			}
		}
		got = got[len(row):]
	}
}

func checkType[T element.Float](t *testing.T, tolerance, reach float64) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func(n int, offset T) []T {
		row := make([]T, n)
		for i := range row {
			row[i] = offset + T(r.IntN(1000))/64
		}
		return row
	}
	for n := 1; n <= 130; n++ {
		checkRows(t, tolerance, 0.5, random(1+n%3, 1e5), random(n, -1e5), random(1, 0), random(n, 0))
	}
	checkRows(t, 20*tolerance, 1, random(100_003, 0))

	var pairs [][]T // over the whole range of the exponential
	for x := 0.0; x < reach; x += reach / 5003 {
		pairs = append(pairs, []T{T(-x), 0})
	}
	checkRows(t, tolerance, 1, pairs...)

	inf, nan := T(math.Inf(1)), T(math.NaN())
	for _, n := range []int{2, 8, 9, 21} {
		for at := range n {
			with := func(x, rest T) []T { return slices.Insert(slices.Repeat([]T{rest}, n-1), at, x) }
			got := run(t, 1, with(nan, 1), with(-inf, -inf), with(inf, 1), with(3e38, -inf), with(-3e38, -inf), with(1e4, 0))
			want := slices.Concat(with(nan, nan), with(0, 0), with(nan, nan), with(1, 0), with(1, 0), with(1, 0))
			if slices.Compare(got, want) != 0 { // To Compare, NaN equals NaN.
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
}

func TestRows(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		checkType[float32](t, 5e-7, 87)
		checkType[float64](t, 2e-15, 708)
	})
}
