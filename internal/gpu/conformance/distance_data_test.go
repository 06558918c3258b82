package conformance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func eachMetric(t *testing.T, test func(t *testing.T, m distance.Metric, number int)) {
	for i, name := range distance.MetricNames() {
		m := sparsetest.Must(distance.ParseMetric(name))(t)
		if name == "minkowski" {
			m = distance.Minkowski(3)
		}
		t.Run(name, func(t *testing.T) { test(t, m, i) })
	}
}

// A rowStyle draws the value in a column of a row.
type rowStyle func(r *rand.Rand, row, column int) float64

func onlyIf(is bool, value float64) float64 {
	if is {
		return value
	}
	return 0
}

func textRows(r *rand.Rand, _, column int) float64 {
	return onlyIf(r.Float64() < 0.7/float64(1+column), r.Float64()*math.Log(float64(2+column)))
}

func countRows(r *rand.Rand, _, column int) float64 {
	return onlyIf(r.IntN(2+column%40) < 2, float64(r.IntN(6)-2))
}

func nearlyEqualRows(r *rand.Rand, row, column int) float64 {
	return onlyIf(column%3 != 1, float64(500+column)*(1+math.Pow(10, -float64(row%12))*r.NormFloat64()/9))
}

func fullRows(r *rand.Rand, row, column int) float64 {
	return onlyIf(row%5 != 0 || column > 0, 2.5+onlyIf(row%7 != 3, r.NormFloat64()))
}

// wildRows has values of all sizes, among them the largest and the least of T.
func wildRows[T tensor.Float]() rowStyle {
	least, most := -1074, 1023
	if tensor.DTypeOf[T]() == tensor.Float32 {
		least, most = -149, 127
	}
	exponents := []int{0, 3, -20, least, most, least / 2, most / 2}
	return func(r *rand.Rand, row, _ int) float64 {
		exponent := exponents[(row+row%2*r.IntN(3))%len(exponents)]
		return onlyIf(r.IntN(3) > 0, math.Ldexp(3.9*r.Float64()-1.95, exponent))
	}
}

// drawRows returns rows that T holds exactly and that the metric takes. Some
// are empty and some are repeated.
func drawRows[T tensor.Float](m distance.Metric, style rowStyle, seed uint64, rows, width int) [][]float64 {
	r, out := rand.New(rand.NewPCG(seed, 1)), make([][]float64, rows)
	unsigned := slices.Contains([]distance.Metric{distance.BrayCurtis, distance.Hellinger, distance.JensenShannon, distance.KL}, m)
	for i := range out {
		out[i] = make([]float64, width)
		for j := 0; j < width && i%23 != 2; j++ {
			if out[i][j] = float64(T(style(r, i, j))); unsigned {
				out[i][j] = math.Abs(out[i][j])
			}
		}
		if i%13 == 9 {
			out[i] = out[i-8]
		}
	}
	return out
}

// matrixOfRows stores some of the zeros too, and not the same ones in equal rows.
func matrixOfRows[T tensor.Float](t *testing.T, rows [][]float64, opts ...lacuna.Option) *sparse.Compressed[T] {
	pointers, columns, values := []int{0}, []int{}, []T{}
	for i, row := range rows {
		for j, v := range row {
			if v != 0 || (i+j)%11 == 10 {
				columns, values = append(columns, j), append(values, T(v))
			}
		}
		pointers = append(pointers, len(columns))
	}
	return sparsetest.Must(sparse.NewCSR(len(rows), len(rows[0]), pointers, columns, values, opts...))(t)
}

// A comparison is two matrices on a device, and the distances that it gave for them.
type comparison[T tensor.Float] struct {
	metric        distance.Metric
	a, b          [][]float64
	queries, data *sparse.Compressed[T]
	distances     *tensor.Dense[T]
	index         *distance.Index[T]
}

// compareRows holds a device's distances against those of the CPU in float64,
// which package distance tests against the definitions.
func compareRows[T tensor.Float](t *testing.T, d device.Device, m distance.Metric, a, b [][]float64) *comparison[T] {
	t.Helper()
	c := &comparison[T]{
		metric: m, a: a, b: b,
		queries: gputest.To(t, d, matrixOfRows[T](t, a, sparse.IndexBits(32<<(len(a)%2)))),
		data:    gputest.To(t, d, matrixOfRows[T](t, b, sparse.IndexBits(32<<(len(b)%2)))),
	}
	c.distances = gputest.Host(t, gputest.Own(distance.Pairwise(t.Context(), c.queries, c.data, m))(t))
	c.index = gputest.Own(distance.NewIndex(t.Context(), c.data, m))(t)
	right := sparsetest.Must(distance.Pairwise(t.Context(), matrixOfRows[float64](t, a), matrixOfRows[float64](t, b), m))(t)
	for i := range a {
		for j := range b {
			got, want := c.distances.At(i, j), right.At(i, j)
			if slack := promisedError[T](m, a[i], b[j], want); got != T(want) && !(math.Abs(float64(got)-want) <= slack) {
				t.Fatalf("%T distance (%d, %d) is %v, want %v ± %g", got, i, j, got, want, slack)
			}
		}
	}
	return c
}

func promisedError[T tensor.Float](m distance.Metric, a, b []float64, want float64) float64 {
	relative, absolute, root, subnormal := 1e-4, 1e-5, 1e-5, 1e-38
	if tensor.DTypeOf[T]() == tensor.Float64 {
		relative, absolute, root, subnormal = 1e-10, 1e-12, 1e-7, 1e-308
	}
	switch {
	case m == distance.Dot:
		var x, y float64
		for i := range a {
			x, y = math.Hypot(x, a[i]), math.Hypot(y, b[i])
		}
		return relative*x*y + subnormal
	case math.IsInf(want, 1) || want == 0 && slices.Equal(a, b):
		return 0
	case m == distance.Cosine || m == distance.Correlation || m == distance.KL:
		return relative*want + absolute
	case m == distance.Hellinger || m == distance.JensenShannon:
		return relative*want + root
	}
	return relative*want + subnormal
}

// wantLists wants the very rows and bits that sorting the device's own distances gives.
func (c *comparison[T]) wantLists(t *testing.T, what string, got [][]distance.Neighbor[T], k int, eligible func(query, row int) bool) {
	t.Helper()
	if len(got) != len(c.a) {
		t.Fatalf("%s: %d lists for %d queries", what, len(got), len(c.a))
	}
	for i := range got {
		var want []distance.Neighbor[T]
		for row, d := range c.distances.Row(i) {
			if eligible == nil || eligible(i, row) {
				want = append(want, distance.Neighbor[T]{Row: row, Distance: d})
			}
		}
		slices.SortStableFunc(want, func(x, y distance.Neighbor[T]) int { return cmp.Compare(c.rank(x.Distance), c.rank(y.Distance)) })
		if want = want[:min(k, len(want))]; !slices.Equal(got[i], want) {
			t.Fatalf("%s, query %d: got %v, want %v", what, i, got[i], want)
		}
	}
}

func (c *comparison[T]) rank(d T) T {
	if c.metric == distance.Dot {
		return -d
	}
	return d
}

func (c *comparison[T]) overlap(query, row int) bool {
	for j, v := range c.a[query] {
		if v != 0 && c.b[row][j] != 0 {
			return true
		}
	}
	return false
}

func (c *comparison[T]) checkNearest(t *testing.T, k int, opts ...lacuna.Option) {
	t.Helper()
	c.wantLists(t, "nearest", sparsetest.Must(c.index.Nearest(t.Context(), c.queries, k, opts...))(t), k, nil)
}

func (c *comparison[T]) checkOverlapping(t *testing.T, k int) {
	t.Helper()
	c.wantLists(t, "overlapping", sparsetest.Must(c.index.Nearest(t.Context(), c.queries, k, distance.Overlapping()))(t), k, c.overlap)
}

func (c *comparison[T]) checkWithin(t *testing.T, radius T, opts ...lacuna.Option) {
	t.Helper()
	c.wantLists(t, "within", sparsetest.Must(c.index.Within(t.Context(), c.queries, radius, opts...))(t), math.MaxInt,
		func(query, row int) bool { return c.rank(c.distances.At(query, row)) <= c.rank(radius) })
}
