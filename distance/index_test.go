package distance_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

type neighbors = []distance.Neighbor[float64]

func wantLists(t *testing.T, got [][]distance.Neighbor[float64], want ...neighbors) {
	t.Helper()
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func entriesOf(row []float64) (columns []int, values []float64) {
	for column, v := range slices.Backward(row) {
		if v != 0 {
			columns, values = append(columns, column), append(values, v)
		}
	}
	return columns, values
}

func TestSelfIsLeftOutByNumber(t *testing.T) {
	ctx, same := t.Context(), []float64{2, 3}
	data := matrix[float64](t, same, same, []float64{5, 7})
	index := must(distance.NewIndex(ctx, data, distance.Euclidean))
	clear(data.Values().Data()) // The index has its own.
	wantLists(t, must(index.NearestSelf(ctx, math.MaxInt)),
		neighbors{{Row: 1, Distance: 0}, {Row: 2, Distance: 5}}, neighbors{{Row: 0, Distance: 0}, {Row: 2, Distance: 5}}, neighbors{{Row: 0, Distance: 5}, {Row: 1, Distance: 5}})
	wantLists(t, must(index.NearestSelf(ctx, 1, distance.IncludeSelf())), neighbors{{Row: 0, Distance: 0}}, neighbors{{Row: 0, Distance: 0}}, neighbors{{Row: 2, Distance: 0}})

	graph := must(index.Graph(ctx, must(index.WithinSelf(ctx, 0))))
	if !slices.Equal(columnsOf(graph), []int64{1, 0}) || !slices.Equal(pointersOf(graph), []int64{0, 1, 2, 2}) {
		t.Errorf("the graph has lost its zeros: %v", graph)
	}
}

func TestTiesGoToTheFirstRows(t *testing.T) {
	const n = 9000
	data := must(sparse.Identity[float64](n))
	for _, m := range metrics {
		lists := must(must(distance.NewIndex(t.Context(), data, m)).NearestSelf(t.Context(), 2))
		for _, row := range []int{2, n / 2, n - 1} {
			if lists[row][0].Row != 0 || lists[row][1].Row != 1 {
				t.Errorf("%v: row %d has %v", m, row, lists[row])
			}
		}
	}
}

func TestHashedColumns(t *testing.T) {
	ctx := t.Context()
	data := must(sparse.NewCSR(3, 1<<40, []int{0, 1, 2, 3}, []int{5, 1<<40 - 1, 5}, []float64{3, 4, 1}))
	index := must(distance.NewIndex(ctx, data, distance.Manhattan))
	wantLists(t, must(index.NearestSelf(ctx, 1)), neighbors{{Row: 2, Distance: 2}}, neighbors{{Row: 2, Distance: 5}}, neighbors{{Row: 0, Distance: 2}})
	got := must(index.WithinOne(ctx, []int{1 << 39, 5}, []float64{7, 3}, 9))
	wantLists(t, []neighbors{got}, neighbors{{Row: 0, Distance: 7}, {Row: 2, Distance: 9}})
}

func TestOnlyChoosesAmongItsRows(t *testing.T) {
	m := distance.Cosine
	rows := draw[float64](m, samples["text"], 1, 300, 20)
	index, want := must(distance.NewIndex(t.Context(), matrix[float64](t, rows...), m)), truths[float64](m, rows[:9], rows)
	for _, allowed := range [][]int{nil, {299}, {250, 3, 64, 3, 128, 77, -1}, {1 << 60, 200, 5, 6, 9, 70}} {
		for i, list := range must(index.Nearest(t.Context(), matrix[float64](t, rows[:9]...), 4, distance.Only(allowed))) {
			checkList(t, m, list, want[i], 4, everywhere(m), func(row int) bool { return slices.Contains(allowed, row) })
		}
	}
}

func TestOneQueryIsAsInABatch(t *testing.T) {
	for name, s := range samples {
		rows := draw[float64](distance.Euclidean, s, 1, 200, 110)
		data := must(sparse.FromDense(t.Context(), must(tensor.Wrap([]int{200, 110}, slices.Concat(rows...))), sparse.CSR))
		index := must(distance.NewIndex(t.Context(), data, distance.Euclidean))
		for i, want := range must(index.NearestSelf(t.Context(), 4, distance.IncludeSelf())) {
			columns, values := entriesOf(rows[i])
			if got := must(index.NearestOne(t.Context(), columns, values, 4)); !slices.Equal(got, want) {
				t.Fatalf("%s, row %d: got %v, want %v", name, i, got, want)
			}
		}
	}
}

func TestOneQueryAllocatesOnlyItsResult(t *testing.T) {
	ctx, only := t.Context(), distance.Only([]int{1, 2, 3, 500, 9000})
	data, columns, values := zipf[float32](10_000, 500, 1), []int{40, 0, 3}, []float32{3, 1, 2}
	for _, m := range metrics {
		index, least := must(distance.NewIndex(ctx, data, m)), math.Inf(1)
		for try := 0; try < 20 && least > 1; try++ { // Under the race detector a pool drops items at random.
			least = testing.AllocsPerRun(1, func() { must(index.NearestOne(ctx, columns, values, 3, only)) })
		}
		if least != 1 {
			t.Errorf("a query under %v makes %v allocations", m, least)
		}
	}
}

func TestCancelledSearchLeavesTheIndexSound(t *testing.T) {
	for _, data := range []*sparse.Compressed[float64]{
		zipf[float64](5000, 300, 1), matrix[float64](t, draw[float64](distance.Dot, samples["full"], 1, 1500, 20)...),
	} {
		index := must(distance.NewIndex(t.Context(), data, distance.Dot))
		want := must(index.NearestSelf(t.Context(), 2))
		ctx, cancel := context.WithCancel(t.Context())
		_, err := index.NearestSelf(ctx, 2, lacuna.Progress(func(_, _ int64) { cancel() }))
		cancel()
		if !errors.Is(err, context.Canceled) || !reflect.DeepEqual(must(index.NearestSelf(t.Context(), 2)), want) {
			t.Errorf("the error was %v, or the next search differs", err)
		}
	}
}

func TestChangesAgreeWithAFreshIndex(t *testing.T) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(5, 5))
	for _, m := range metrics {
		rows := draw[float64](m, samples["signed"], 1, 400, 25)
		index, deleted, n := must(distance.NewIndex(ctx, matrix[float64](t, rows[:250]...), m)), map[int]bool{}, 250
		for n < len(rows) {
			more := min(1+r.IntN(3), len(rows)-n)
			if first := must(index.Add(ctx, matrix[float64](t, rows[n:n+more]...))); first != n {
				t.Fatalf("the new rows begin at %d, want %d", first, n)
			}
			n += more
			for range 5 {
				row := r.IntN(n)
				if deleted[row] = true; index.Delete(ctx, []int{row, row}) != nil {
					t.Fatalf("row %d cannot be deleted", row)
				}
			}
		}
		kept := slices.Clone(rows)
		for _, row := range index.Deleted() {
			kept[row] = make([]float64, 25)
		}
		if len(index.Deleted()) != len(deleted) || !must(sparse.Equal(ctx, must(index.Matrix(ctx)), matrix[float64](t, kept...))) {
			t.Fatalf("%v: the index gives other rows back", m)
		}
		lists := must(index.NearestSelf(ctx, 6))
		for i := 0; i < len(rows); i += 7 {
			want := truths[float64](m, rows[i:i+1], rows)[0]
			checkList(t, m, lists[i], want, 6, everywhere(m), func(row int) bool { return row != i && !deleted[row] && !deleted[i] })
		}
	}
}

// Step s adds row s and then deletes row s-window, so every state of the index
// is a known range of rows.
func TestSearchesSeeOneStateWhileRowsChange(t *testing.T) {
	const window, steps = 60, 500
	ctx, m := t.Context(), distance.Manhattan
	rows := draw[float64](m, samples["counts"], 1, steps, 12)
	want := truths[float64](m, rows[:4], rows)
	index := must(distance.NewIndex(ctx, matrix[float64](t, rows[:window]...), m))
	var finished atomic.Bool
	var searchers sync.WaitGroup
	for q := range want {
		searchers.Go(func() {
			columns, values := entriesOf(rows[q])
			for last := false; !last && !t.Failed(); {
				last = finished.Load()
				before, _ := index.Dims()
				lo, hi, list := steps, 0, must(index.NearestOne(ctx, columns, values, steps))
				for _, n := range list {
					if lo, hi = min(lo, n.Row), max(hi, n.Row+1); !want[q][n.Row].allows(n.Distance) {
						t.Errorf("query %d has %v", q, n)
					}
				}
				if len(list) != hi-lo || hi < before || len(list) != window && len(list) != window+1 {
					t.Errorf("a search after %d rows saw %d rows from %d to %d", before, len(list), lo, hi)
				}
			}
		})
	}
	for row := window; row < steps; row++ {
		if err := errors.Join(errorOf(index.Add(ctx, matrix[float64](t, rows[row]))), index.Delete(ctx, []int{row - window})); err != nil {
			t.Error(err)
		}
	}
	finished.Store(true)
	searchers.Wait()
}

// Long rows keep a table apart from a later one of many more short rows, which
// then begins inside a tile.
func TestManyShortRowsAfterAFewLongOnes(t *testing.T) {
	const width, short = 300, 330
	for _, m := range metrics {
		for _, long := range []int{45, 70} {
			rows := draw[float64](m, func(r *rand.Rand, row, column int) float64 {
				return count(row < long || column < 4 && r.IntN(2) == 0) * (1 + r.Float64())
			}, 1, long+short, width)
			index := must(distance.NewIndex(t.Context(), matrix[float64](t, rows[:long]...), m))
			must(index.Add(t.Context(), matrix[float64](t, rows[long:]...)))
			queries := rows[len(rows)-4:]
			want := truths[float64](m, queries, rows)
			for i, list := range must(index.Nearest(t.Context(), matrix[float64](t, queries...), 5)) {
				checkList(t, m, list, want[i], 5, everywhere(m), anyRow)
			}
		}
	}
}

func TestFreeEndsAnIndexOnTheCPUToo(t *testing.T) {
	data := matrix[float32](t, []float64{1, 0}, []float64{1, 1})
	index := must(distance.NewIndex(t.Context(), data, distance.Cosine))
	index.Free()
	index.Free()
	_, nearest := index.Nearest(t.Context(), data, 1)
	_, one := index.WithinOne(t.Context(), []int{0}, []float32{1}, 1)
	_, self := index.NearestSelf(t.Context(), 1)
	_, added := index.Add(t.Context(), data)
	_, copied := index.Matrix(t.Context())
	for i, err := range []error{nearest, one, self, added, copied, index.Delete(t.Context(), []int{0})} {
		if !errors.Is(err, lacuna.ErrFreed) {
			t.Errorf("call %d gives %v", i, err)
		}
	}
	if rows, columns := index.Dims(); rows != 2 || columns != 2 || !index.Device().IsCPU() {
		t.Errorf("the freed index is %d × %d, on %v", rows, columns, index.Device())
	}
}
