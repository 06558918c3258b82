package distance_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// zipf returns short rows like those of text.
func zipf[T tensor.Float](rows, width int, seed uint64) *sparse.Compressed[T] {
	r := rand.New(rand.NewPCG(seed, 2))
	words := rand.NewZipf(r, 1.1, 1, uint64(width-1))
	pointers, columns, values := []int{0}, []int{}, []T{}
	for range rows {
		row := make([]int, r.IntN(12))
		for i := range row {
			row[i] = int(words.Uint64())
		}
		slices.Sort(row)
		for _, column := range slices.Compact(row) {
			columns, values = append(columns, column), append(values, T(math.Log(float64(column)+1.5)*(1+r.Float64())))
		}
		pointers = append(pointers, len(columns))
	}
	return must(sparse.NewCSR(rows, width, pointers, columns, values))
}

func pointersOf[T tensor.Float](m *sparse.Compressed[T]) []int64 { return must(m.Pointers()).Data() }
func columnsOf[T tensor.Float](m *sparse.Compressed[T]) []int64  { return must(m.Indices()).Data() }

// checkSearchIsTopOfPairwise wants the very rows and bits that sorting gives.
func checkSearchIsTopOfPairwise[T tensor.Float](t *testing.T, m distance.Metric, a, b *sparse.Compressed[T], k int) {
	t.Helper()
	all := must(distance.Pairwise(t.Context(), a, b, m))
	sign := T(1 - 2*count(m == distance.Dot))
	for i, got := range must(must(distance.NewIndex(t.Context(), b, m)).Nearest(t.Context(), a, k)) {
		var want []distance.Neighbor[T]
		for row, d := range all.Row(i) {
			if len(want) == k && sign*d >= sign*want[k-1].Distance {
				continue
			}
			at, _ := slices.BinarySearchFunc(want, d, func(n distance.Neighbor[T], d T) int {
				return cmp.Or(cmp.Compare(sign*n.Distance, sign*d), -1)
			})
			want = slices.Insert(want, at, distance.Neighbor[T]{Row: row, Distance: d})[:min(k, len(want)+1)]
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v, query %d: got %v, want %v", m, i, got, want)
		}
	}
}

// wild draws values of all sizes, among them the largest and the least.
func wild[T tensor.Float](r *rand.Rand, m distance.Metric) [][]float64 {
	least, most := -1074, 1023
	if tensor.DTypeOf[T]() == tensor.Float32 {
		least, most = -149, 127
	}
	exponents := []int{0, 0, 0, 3, -20, least, most, least / 2, most / 2, least + r.IntN(most-least)}
	exponents = exponents[:1+r.IntN(len(exponents))]
	density, whole := r.Float64(), r.IntN(3) == 0
	return draw[T](m, func(r *rand.Rand, _, _ int) float64 {
		v := 3.9*r.Float64() - 1.95
		if whole {
			v = math.Trunc(v)
		}
		return count(r.Float64() < density) * math.Ldexp(v, exponents[r.IntN(len(exponents))])
	}, r.Uint64(), 1+r.IntN(80), 1+r.IntN(12))
}

func TestPropertiesOnWildValues(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 25 {
		for _, m := range metrics {
			checkProperties[float32](t, r, m, 2e-4, 2e-5)
			checkProperties[float64](t, r, m, 2e-10, 2e-7)
		}
	}
}

func checkProperties[T tensor.Float](t *testing.T, r *rand.Rand, m distance.Metric, relative, absolute float64) {
	rows := wild[T](r, m)
	a := matrix[T](t, rows...)
	d := must(distance.Pairwise(t.Context(), a, a, m))
	if !slices.Contains([]distance.Metric{distance.Cosine, distance.Correlation, distance.Hellinger, distance.JensenShannon}, m) {
		absolute = 1e-37 // Below the normal range.
	}
	for i := range rows {
		for j := range rows {
			there, back := float64(d.At(i, j)), float64(d.At(j, i))
			switch {
			case math.IsNaN(there) || there < 0 && m != distance.Dot:
				t.Fatalf("%v of %v and %v is %v", m, rows[i], rows[j], there)
			case m == distance.Dot || m == distance.RussellRao:
			case slices.Equal(rows[i], rows[j]) && there != 0:
				t.Fatalf("%v of %v and itself is %v", m, rows[i], there)
			case m != distance.KL && !(truth{back, relative*min(there, back) + absolute}).allows(there):
				t.Fatalf("%v of %v and %v is %v one way and %v the other", m, rows[i], rows[j], there, back)
			}
		}
	}
	checkSearchIsTopOfPairwise(t, m, a, a, 1+r.IntN(6))
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	m := distance.Euclidean
	for _, data := range []*sparse.Compressed[float32]{
		zipf[float32](20_000, 3000, 1), matrix[float32](t, draw[float32](m, samples["full"], 1, 700, 120)...),
	} {
		var first [][]distance.Neighbor[float32]
		for _, threads := range []int{1, 2, 5} {
			index := must(distance.NewIndex(t.Context(), data, m, lacuna.Threads(threads)))
			lists := must(index.NearestSelf(t.Context(), 3, lacuna.Threads(threads)))
			if first == nil {
				first = lists
			} else if !reflect.DeepEqual(lists, first) {
				t.Errorf("%d threads give other results than one", threads)
			}
		}
	}
}

// The first rows' sums suggest a limit that deleting those very rows makes wrong.
func TestDeletingTheNearestRowsLeavesTheNext(t *testing.T) {
	data := zipf[float32](3000, 400, 5)
	query := must(data.GatherRows(t.Context(), []int{11}))
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, m := range []distance.Metric{distance.Cosine, distance.Manhattan, distance.Dot} {
			for _, opts := range [][]lacuna.Option{nil, {distance.Overlapping()}} {
				for _, k := range []int{1, 10, 70} {
					index := must(distance.NewIndex(t.Context(), data, m))
					all := must(index.Nearest(t.Context(), query, math.MaxInt, opts...))[0]
					for round := range 3 {
						got := must(index.Nearest(t.Context(), query, k, opts...))[0]
						if want := all[round*k:][:k]; !slices.Equal(got, want) {
							t.Fatalf("%v, k = %d, round %d: got %v, want %v", m, k, round, got, want)
						}
						var rows []int
						for _, n := range got {
							rows = append(rows, n.Row)
						}
						if err := index.Delete(t.Context(), rows); err != nil {
							t.Fatal(err)
						}
					}
				}
			}
		}
	})
}
