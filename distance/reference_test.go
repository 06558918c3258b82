package distance_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var metrics = []distance.Metric{
	distance.Euclidean, distance.SquaredEuclidean, distance.Manhattan, distance.Chebyshev, distance.Minkowski(3),
	distance.Canberra, distance.BrayCurtis, distance.Hamming, distance.Jaccard, distance.Dice, distance.RussellRao,
	distance.Dot, distance.Cosine, distance.Correlation, distance.Hellinger, distance.JensenShannon, distance.KL,
}

func nonNegative(m distance.Metric) bool {
	return m == distance.BrayCurtis || m == distance.Hellinger || m == distance.JensenShannon || m == distance.KL
}

func total(a, b []float64, f func(x, y float64) float64) (sum float64) {
	for i := range a {
		if a[i] != 0 || b[i] != 0 {
			sum += f(a[i], b[i])
		}
	}
	return sum
}

func over(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}

func count(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func dot(a, b []float64) float64 { return total(a, b, func(x, y float64) float64 { return x * y }) }

func mapped(a []float64, f func(float64) float64) []float64 {
	out := make([]float64, len(a))
	for i, x := range a {
		out[i] = f(x)
	}
	return out
}

func isZero(a []float64) bool { return slices.Min(a) == 0 && slices.Max(a) == 0 }

// prepared scales or centres a row as the metric does before it compares.
func prepared(m distance.Metric, a []float64) []float64 {
	sum := total(a, a, func(x, _ float64) float64 { return x })
	switch m {
	case distance.Correlation:
		varies := count(slices.Min(a) < slices.Max(a))
		return prepared(distance.Cosine, mapped(a, func(x float64) float64 { return varies * (x - sum/float64(len(a))) }))
	case distance.Cosine:
		length := math.Sqrt(dot(a, a))
		return mapped(a, func(x float64) float64 { return over(x, length) })
	case distance.Hellinger:
		return mapped(a, func(x float64) float64 { return math.Sqrt(over(x, sum)) })
	case distance.JensenShannon, distance.KL:
		return mapped(a, func(x float64) float64 { return over(x, sum) })
	}
	return a
}

func entropy(p, q float64) float64 {
	if p == 0 {
		return 0
	}
	return p * math.Log(p/q)
}

// reference is each metric's plain definition, on prepared dense rows.
func reference(m distance.Metric, a, b []float64) float64 {
	power := func(p float64) float64 {
		return total(a, b, func(x, y float64) float64 { return math.Pow(math.Abs(x-y), p) })
	}
	squares := total(a, b, func(x, y float64) float64 { return (x - y) * (x - y) })
	both := func() float64 { return total(a, b, func(x, y float64) float64 { return count(x != 0 && y != 0) }) }
	one := func() float64 { return total(a, b, func(x, y float64) float64 { return count((x != 0) != (y != 0)) }) }
	directed := func(d, apart float64) float64 {
		if isZero(a) != isZero(b) {
			return apart
		}
		return d
	}
	switch m {
	case distance.Euclidean:
		return math.Sqrt(squares)
	case distance.SquaredEuclidean:
		return squares
	case distance.Manhattan:
		return power(1)
	case distance.Chebyshev:
		most := 0.0
		for i := range a {
			most = max(most, math.Abs(a[i]-b[i]))
		}
		return most
	case distance.Canberra:
		return total(a, b, func(x, y float64) float64 { return math.Abs(x-y) / (math.Abs(x) + math.Abs(y)) })
	case distance.BrayCurtis:
		return over(power(1), total(a, b, func(x, y float64) float64 { return x + y }))
	case distance.Hamming:
		return total(a, b, func(x, y float64) float64 { return count(x != y) }) / float64(len(a))
	case distance.Jaccard:
		return over(one(), one()+both())
	case distance.Dice:
		return over(one(), one()+2*both())
	case distance.RussellRao:
		return 1 - both()/float64(len(a))
	case distance.Dot:
		return dot(a, b)
	case distance.Cosine, distance.Correlation:
		return directed(squares/2, 1)
	case distance.Hellinger:
		return directed(math.Sqrt(squares/2), 1)
	case distance.JensenShannon:
		sum := total(a, b, func(p, q float64) float64 { return entropy(p, (p+q)/2) + entropy(q, (p+q)/2) })
		return directed(math.Sqrt(max(0, sum/2)), math.Sqrt(math.Ln2))
	case distance.KL:
		return directed(max(0, total(a, b, entropy)), math.Inf(1))
	}
	for _, p := range orders {
		if m == distance.Minkowski(p) {
			return math.Pow(power(p), 1/p)
		}
	}
	panic("no reference for " + m.String())
}

var orders = []float64{0.3, 0.5, 1, 1.5, 2, 3, 4, 7.5, 20}

// truth is a right distance, and how far from it a result may lie.
type truth struct{ value, slack float64 }

func (want truth) allows(got float64) bool {
	return got == want.value || math.Abs(got-want.value) <= want.slack
}

func truths[T tensor.Float](m distance.Metric, a, b [][]float64) [][]truth {
	relative, absolute, root := 1e-4, 1e-5, 1e-5
	if tensor.DTypeOf[T]() == tensor.Float64 {
		relative, absolute, root = 1e-10, 1e-12, 1e-7
	}
	further := map[distance.Metric]float64{
		distance.Cosine: absolute, distance.Correlation: absolute, distance.KL: absolute,
		distance.Hellinger: root, distance.JensenShannon: root,
	}[m]
	ready := make([][]float64, len(b))
	for j := range b {
		ready[j] = prepared(m, b[j])
	}
	out := make([][]truth, len(a))
	for i := range a {
		query := prepared(m, a[i])
		for j := range b {
			want := truth{value: reference(m, query, ready[j])}
			switch {
			case m == distance.Dot:
				want.slack = relative * math.Sqrt(dot(a[i], a[i])*dot(b[j], b[j]))
			case !math.IsInf(want.value, 1):
				want.slack = relative*want.value + further*count(!slices.Equal(a[i], b[j]))
			}
			out[i] = append(out[i], want)
		}
	}
	return out
}

// A sample draws the value in a column of a row.
type sample func(r *rand.Rand, row, column int) float64

var samples = map[string]sample{
	"text": func(r *rand.Rand, _, column int) float64 {
		return count(r.Float64() < 0.7/float64(1+column)) * r.Float64() * math.Log(float64(2+column))
	},
	"counts": func(r *rand.Rand, _, column int) float64 {
		return count(r.IntN(2+column%40) < 2) * math.Ceil(r.ExpFloat64()*3)
	},
	"signed": func(r *rand.Rand, row, column int) float64 {
		if row%17 == 5 {
			return 2.5 * float64(row%2)
		}
		return count(r.IntN(1+column%30) == 0) * r.NormFloat64()
	},
	"near-duplicates": func(r *rand.Rand, row, column int) float64 {
		return count(column%3 != 1) * float64(500+column) * (1 + math.Pow(10, -float64(row%8))*r.NormFloat64()/9)
	},
	"full": func(r *rand.Rand, row, column int) float64 {
		return count(row%5 != 0 || column > 0) * (30 + r.NormFloat64())
	},
}

// draw returns rows that T holds exactly and that the metric takes. Some are
// empty and some are repeated.
func draw[T tensor.Float](m distance.Metric, s sample, seed uint64, rows, width int) [][]float64 {
	r := rand.New(rand.NewPCG(seed, 1))
	out := make([][]float64, rows)
	for i := range out {
		out[i] = make([]float64, width)
		for j := 0; j < width && i%23 != 7; j++ {
			if out[i][j] = float64(T(s(r, i, j))); nonNegative(m) {
				out[i][j] = math.Abs(out[i][j])
			}
		}
		if i%13 == 9 {
			out[i] = out[i-8]
		}
	}
	return out
}

// compress returns rows as a matrix that stores some of the zeros, and whose
// arrays each end against a guard page.
func compress[T tensor.Float, I sparse.Index](t testing.TB, rows [][]float64, width int) *sparse.Compressed[T] {
	t.Helper()
	pointers, columns, values := []I{0}, []I{}, []T{}
	for i, row := range rows {
		for j, v := range row {
			if v != 0 || (i+j)%61 == 60 {
				columns, values = append(columns, I(j)), append(values, T(v))
			}
		}
		pointers = append(pointers, I(len(columns)))
	}
	return must(sparse.UnsafeCompressed(sparse.CSR, []int{len(rows), width},
		kerneltest.Guarded(t, pointers), kerneltest.Guarded(t, columns), kerneltest.Guarded(t, values)))
}

func matrix[T tensor.Float](t testing.TB, rows ...[]float64) *sparse.Compressed[T] {
	t.Helper()
	return compress[T, int32](t, rows, len(rows[0]))
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func checkDistances[T tensor.Float](t testing.TB, got []T, want [][]truth) {
	t.Helper()
	for i, row := range want {
		for j, w := range row {
			if d := got[i*len(row)+j]; !w.allows(float64(d)) {
				t.Fatalf("distance (%d, %d) is %v, want %v ± %g", i, j, d, w.value, w.slack)
			}
		}
	}
}

// checkList holds one query's neighbours against the right distances. It wants
// the k nearest of the eligible rows within the radius.
func checkList[T tensor.Float](
	t testing.TB, m distance.Metric, list []distance.Neighbor[T], want []truth, k int, radius float64, eligible func(int) bool,
) {
	t.Helper()
	sign := 1 - 2*count(m == distance.Dot)
	found, farthest := map[int]bool{}, math.Inf(-1)
	for i, n := range list {
		d := float64(n.Distance)
		if found[n.Row] || !eligible(n.Row) || i >= k || sign*d > sign*radius || !want[n.Row].allows(d) {
			t.Fatalf("neighbour %d is %v, whose distance should be %v", i, n, want[n.Row])
		}
		if last := list[max(0, i-1)]; sign*float64(last.Distance) > sign*d || last.Distance == n.Distance && last.Row > n.Row {
			t.Fatalf("%v comes before %v", last, n)
		}
		found[n.Row], farthest = true, max(farthest, sign*want[n.Row].value-want[n.Row].slack)
	}
	for row, w := range want {
		most := sign*w.value + w.slack
		if eligible(row) && !found[row] && (most < farthest || len(list) < k && most <= sign*radius) {
			t.Fatalf("row %d at %v is missing from %v", row, w.value, list)
		}
	}
}

func anyRow(int) bool { return true }

// everywhere is the radius that holds all rows.
func everywhere(m distance.Metric) float64 { return math.Inf(1 - 2*int(count(m == distance.Dot))) }
