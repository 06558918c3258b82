package distance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// checkAll holds Pairwise and every kind of search against the reference, under
// each instruction set.
func checkAll[T tensor.Float, I sparse.Index](t *testing.T, m distance.Metric, s sample, queries, rows, width int) {
	b := draw[T](m, s, 1, max(rows, queries), width)
	a := slices.Concat(b[:queries/2], draw[T](m, s, 2, queries-queries/2, width))
	b = b[:rows]
	want := truths[T](m, a, b)
	left, right := compress[T, int32](t, a, width), compress[T, I](t, b, width)
	kerneltest.EachLevel(t, func(t *testing.T) {
		out := must(tensor.Wrap([]int{queries, rows}, kerneltest.Guarded(t, make([]T, queries*rows))))
		if err := distance.PairwiseTo(t.Context(), out, left, right, m); err != nil {
			t.Fatal(err)
		}
		checkDistances(t, out.Data(), want)

		index := must(distance.NewIndex(t.Context(), right, m))
		radius := out.At(queries-1, rows/2)
		nearest := must(index.Nearest(t.Context(), left, 5))
		overlapping := must(index.Nearest(t.Context(), left, 40, distance.Overlapping()))
		within := must(index.Within(t.Context(), left, radius))
		for i := range a {
			checkList(t, m, nearest[i], want[i], 5, everywhere(m), anyRow)
			checkList(t, m, within[i], want[i], math.MaxInt, float64(radius), anyRow)
			checkList(t, m, overlapping[i], want[i], 40, everywhere(m), func(row int) bool {
				return total(a[i], b[row], func(x, y float64) float64 { return count(x != 0 && y != 0) }) > 0
			})
		}
	})
}

func checkBothTypes(t *testing.T, m distance.Metric, name string, queries, rows, width int) {
	size := fmt.Sprintf("%v/%s/%dx%dx%d", m, name, queries, rows, width)
	t.Run(size+"/float32", func(t *testing.T) { checkAll[float32, int32](t, m, samples[name], queries, rows, width) })
	t.Run(size+"/float64", func(t *testing.T) { checkAll[float64, int64](t, m, samples[name], queries, rows, width) })
}

func TestEveryMetricOnEveryKindOfData(t *testing.T) {
	for _, m := range metrics {
		for name := range samples {
			checkBothTypes(t, m, name, 20, 131, 70)
		}
	}
}

func TestMinkowskiOrders(t *testing.T) {
	for _, p := range orders {
		checkBothTypes(t, distance.Minkowski(p), "signed", 6, 70, 30)
		checkBothTypes(t, distance.Minkowski(p), "near-duplicates", 6, 70, 30)
	}
	m := matrix[float64](t, []float64{1, -7}, []float64{3, 0})
	if got := must(distance.Pairwise(t.Context(), m, m, distance.Minkowski(math.Inf(1)))).At(0, 1); got != 7 {
		t.Errorf("order +Inf gives %v, want 7", got)
	}
}

func TestRowsAroundVectorAndTileEdges(t *testing.T) {
	for _, m := range metrics {
		for _, rows := range []int{1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65} {
			checkBothTypes(t, m, "counts", 3, rows, 9)
		}
	}
}

// A block has 4096 or 8192 rows, and 1536 or 3072 where rows are crowded.
func TestRowsAroundBlockEdges(t *testing.T) {
	for i, m := range metrics {
		edge := i%3 - 1
		checkBothTypes(t, m, "text", 2, 8192+edge, 6)
		checkBothTypes(t, m, []string{"full", "near-duplicates"}[i%2], 2, 3072+edge, 26)
	}
}

// A strip of a panel has 96 columns, and so has a run of posting lists.
func TestColumnsAroundStripEdges(t *testing.T) {
	for _, m := range metrics {
		for _, width := range []int{95, 96, 97, 193} {
			checkBothTypes(t, m, "full", 4, 40, width)
			checkBothTypes(t, m, "full", 4, 2, width)
		}
	}
}

// Queries with no zero take the panels four at a time, and must round as one does.
func TestDenseQueriesAreAsSingleOnes(t *testing.T) {
	t.Run("float32", checkDenseQueries[float32])
	t.Run("float64", checkDenseQueries[float64])
}

func checkDenseQueries[T tensor.Float](t *testing.T) {
	normal := func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() }
	for _, width := range []int{17, 96, 100} {
		rows := slices.DeleteFunc(draw[T](distance.Dot, normal, 1, 280, width), isZero)
		data := matrix[T](t, rows...)
		kerneltest.EachLevel(t, func(t *testing.T) {
			for _, queries := range []int{4, 11} {
				all := must(distance.Pairwise(t.Context(), matrix[T](t, rows[:queries]...), data, distance.Dot, lacuna.Threads(1)))
				checkDistances(t, all.Data(), truths[T](distance.Dot, rows[:queries], rows))
				for i := range queries {
					if one := must(distance.Pairwise(t.Context(), matrix[T](t, rows[i]), data, distance.Dot)); !slices.Equal(one.Data(), all.Row(i)) {
						t.Fatalf("width %d: query %d of %d differs from the same one alone", width, i, queries)
					}
				}
			}
		})
	}
}

// Here searches skip panels, and revisit postings in place of a scan.
func TestManyTextRows(t *testing.T) {
	for _, m := range metrics {
		t.Run(m.String(), func(t *testing.T) {
			data := zipf[float32](20_000, 3000, 1)
			queries := must(sparse.NewCSR(30, 3000, pointersOf(data)[:31], columnsOf(data)[:pointersOf(data)[30]],
				data.Values().Data()[:pointersOf(data)[30]]))
			kerneltest.EachLevel(t, func(t *testing.T) { checkSearchIsTopOfPairwise(t, m, queries, data, 7) })
		})
	}
}

// The bound that lets a search skip the panels must hold for either sign.
func TestManySignedTextRows(t *testing.T) {
	data, queries := zipf[float32](10_000, 3000, 1), zipf[float32](20, 3000, 2)
	for _, values := range [][]float32{data.Values().Data(), queries.Values().Data()} {
		for i := 0; i < len(values); i += 3 {
			values[i] = -values[i]
		}
	}
	for _, m := range metrics {
		if !nonNegative(m) {
			checkSearchIsTopOfPairwise(t, m, queries, data, 7)
		}
	}
}

func TestHardPairs(t *testing.T) {
	tenths := func(sign float64) []float64 { return slices.Repeat([]float64{sign * 0.1}, 100_000) }
	for _, c := range []struct {
		name   string
		metric distance.Metric
		single bool
		a, b   []float64
		want   float64
	}{
		{"cancellation", distance.Euclidean, true, []float64{4096, 1}, []float64{4096, 0}, 1},
		{"cancellation", distance.Euclidean, false, []float64{1e8, 1}, []float64{1e8, 0}, 1},
		{"cancellation", distance.Manhattan, true, []float64{1e8, 1}, []float64{1e8, 0}, 1},
		{"overflow", distance.Euclidean, true, []float64{3e19, 0}, []float64{0, 4e19}, 5e19},
		{"overflow", distance.Euclidean, false, []float64{3e200, 0}, []float64{0, 4e200}, 5e200},
		{"overflow", distance.Minkowski(50), false, []float64{1e100, 0}, []float64{0, 1}, 1e100},
		{"overflow", distance.BrayCurtis, false, []float64{1e308, 1e308}, []float64{1e308, 0}, 1.0 / 3},
		{"overflow", distance.Canberra, true, []float64{3e38}, []float64{1e38}, 0.5},
		{"overflow", distance.Canberra, false, []float64{1.5e308}, []float64{-1e308}, 1},
		{"overflow", distance.Dot, false, []float64{1e200, 1e200}, []float64{3e-200, 4e-200}, 7},
		{"overflow", distance.Hellinger, false, []float64{1e308, 1e308}, []float64{1, 0}, math.Sqrt(1 - math.Sqrt(0.5))},
		{"overflow", distance.Correlation, false, []float64{1e308, 1e308, 0}, []float64{0, 0, 1}, 2},
		{"infinite", distance.Manhattan, false, []float64{1e308}, []float64{-1e308}, math.Inf(1)},
		{"infinite", distance.Euclidean, false, []float64{1e308}, []float64{-1e308}, math.Inf(1)},
		{"underflow", distance.Cosine, true, []float64{3e-30, 4e-30}, []float64{4e-30, 3e-30}, 0.04},
		{"underflow", distance.Cosine, false, []float64{3e-300, 4e-300}, []float64{4, 3}, 0.04},
		{"underflow", distance.Euclidean, true, []float64{3e-30, 0}, []float64{0, 4e-30}, 5e-30},
		{"underflow", distance.Euclidean, false, []float64{3e-200, 0}, []float64{0, 0}, 3e-200},
		{"underflow", distance.KL, false, []float64{0, 1}, []float64{1e300, 1e-300}, 600 * math.Ln10},
		{"long rows", distance.SquaredEuclidean, true, tenths(1), tenths(-1), 4000},
		{"long rows", distance.Dot, true, tenths(1), tenths(1), 1000},
		{"long rows", distance.Hellinger, true, tenths(1), tenths(1), 0},
		{"large mean", distance.Correlation, false, []float64{1e15 + 1, 1e15 + 2, 1e15 + 4}, []float64{4, 3, 1}, 2},
		{"constant", distance.Correlation, false, []float64{0.1, 0.1, 0.1}, []float64{0, 0, 0}, 0},
		{"constant", distance.Correlation, false, []float64{0.1, 0.1, 0.1}, []float64{1, 2, 0}, 1},
	} {
		t.Run(fmt.Sprint(c.name, "/", c.metric), func(t *testing.T) {
			if c.single {
				checkPair[float32](t, c.metric, c.a, c.b, truth{c.want, 1e-4 * c.want})
			} else {
				checkPair[float64](t, c.metric, c.a, c.b, truth{c.want, 1e-10 * min(c.want, math.MaxFloat64)})
			}
		})
	}
}

func checkPair[T tensor.Float](t *testing.T, m distance.Metric, a, b []float64, want truth) {
	left, right := matrix[T](t, a), matrix[T](t, b)
	checkDistances(t, must(distance.Pairwise(t.Context(), left, right, m)).Data(), [][]truth{{want}})
	lists := must(must(distance.NewIndex(t.Context(), right, m)).Nearest(t.Context(), left, 1))
	checkList(t, m, lists[0], []truth{want}, 1, everywhere(m), anyRow)
}

func TestMinkowskiDifferencesThatOverflow(t *testing.T) {
	for _, p := range []float64{0.1, 0.25, 0.3, 0.5, 0.7} {
		checkOverflowingDifference[float32](t, distance.Minkowski(p), math.MaxFloat32)
		checkOverflowingDifference[float64](t, distance.Minkowski(p), math.MaxFloat64)
	}
}

func checkOverflowingDifference[T tensor.Float](t *testing.T, m distance.Metric, largest float64) {
	for _, other := range []float64{-0.9, -0.2} {
		a := matrix[T](t, []float64{0.9 * largest, 1}, []float64{other * largest, 1}, []float64{1, 1})
		if d := must(distance.Pairwise(t.Context(), a, a, m)).At(0, 1); !math.IsInf(float64(d), 1) {
			t.Errorf("%v gives the distance %v, want +Inf", m, d)
		}
		checkSearchIsTopOfPairwise(t, m, a, a, 3)
	}
}

func TestMinkowskiRadiusThatIsSubnormal(t *testing.T) {
	checkSubnormalRadius[float32](t, math.SmallestNonzeroFloat32)
	checkSubnormalRadius[float64](t, math.SmallestNonzeroFloat64)
}

func checkSubnormalRadius[T tensor.Float](t *testing.T, least float64) {
	m, origin := distance.Minkowski(0.5), matrix[T](t, []float64{0, 0})
	for size := 2.0; size < 12; size++ {
		row := matrix[T](t, []float64{least, size * least})
		d := must(distance.Pairwise(t.Context(), origin, row, m)).At(0, 0)
		if found := must(must(distance.NewIndex(t.Context(), row, m)).Within(t.Context(), origin, d))[0]; len(found) != 1 {
			t.Errorf("a row at %v is not within that radius", d)
		}
	}
}

func TestMetricNames(t *testing.T) {
	if len(distance.MetricNames()) != len(metrics) {
		t.Errorf("the names are %v", distance.MetricNames())
	}
	for _, m := range metrics {
		if got := must(distance.ParseMetric(m.String())); got != m {
			t.Errorf("%v parses as %v", m, got)
		}
	}
	if got := must(distance.ParseMetric("Minkowski")); got != distance.Minkowski(2) {
		t.Errorf("Minkowski parses as %v", got)
	}
}
