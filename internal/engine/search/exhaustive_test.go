package search

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var everyCore = call.New(context.Background(), "test", nil)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func metricOf(kind metric.Kind) metric.Metric { return metric.New(kind, 3, width) }

func matrixOf[T Float](m metric.Metric, rows []row) Matrix[T] {
	out := Matrix[T]{Pointers: csr.Ints{Narrow: []int32{0}}}
	for _, r := range rows {
		for _, column := range slices.Sorted(maps.Keys(r)) {
			value := r[column]
			if m.NonNegative() {
				value = math.Abs(value)
			}
			out.Columns.Narrow, out.Values = append(out.Columns.Narrow, int32(column)), append(out.Values, T(value))
		}
		out.Pointers.Narrow = append(out.Pointers.Narrow, int32(len(out.Values)))
	}
	return must(out, out.Check(everyCore, m, "the rows"))
}

// A fixture is a collection whose workers can be asked what they did.
type fixture[T Float] struct {
	*Collection[T]
	saved   *Collection[T] // if not nil, the collection was opened from the file of this one
	mu      sync.Mutex
	workers []*Worker[T]
}

// newFixture adds each part in turn.
func newFixture[T Float](t *testing.T, m metric.Metric, parts ...[]row) *fixture[T] {
	f := &fixture[T]{Collection: NewCollection[T](m)}
	f.Collection.workers.New = f.newWorker
	for _, part := range parts {
		f.Collection = must(f.Add(everyCore, matrixOf[T](m, part)))
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture[T]) newWorker() any {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.workers = append(f.workers, new(Worker[T]))
	return f.workers[len(f.workers)-1]
}

// reopen saves the collection, and goes on with the tables as they lie in the file.
func (f *fixture[T]) reopen(t *testing.T) {
	var (
		store    indexfile.Store
		segments []SavedSegment
	)
	path := filepath.Join(t.TempDir(), "index")
	must(0, store.Save(everyCore, path, func(w *indexfile.Writer) (_ any, err error) {
		segments, err = f.Save(everyCore, w)
		return nil, err
	}))
	f.saved, f.Collection = f.Collection, must(Open[T](everyCore, must(store.Open(path)), f.Metric, f.Rows, segments))
	f.Collection.workers.New = f.newWorker
	must(0, f.Verify(everyCore))
	for _, segment := range f.Segments {
		segment.ledger.building = true // for good
	}
}

func (f *fixture[T]) isDeleted(row int) bool {
	slots := f.slotsOf([]int{row})
	return len(slots) == 0 || f.deleted.Has(slots[0])
}

// buildAll gives every table all structures, with a prefix index from some floor on.
func (f *fixture[T]) buildAll(floor float64) {
	for _, segment := range f.Segments {
		if !f.Metric.HasBound() {
			floor = 0
		}
		if segment.stored == nil {
			segment.invest(everyCore, investment{floor: floor, maxima: true, normOrder: true})
		}
	}
}

// search returns all lists, and the work that they took.
func (f *fixture[T]) search(c call.Call, goal Goal, queries *Matrix[T]) (all [][]Neighbor[T], done work) {
	must(0, f.Search(c, goal, queries, true, func(_ int, lists [][]Neighbor[T]) error {
		all = append(all, lists...)
		return nil
	}))
	return all, f.takeWork()
}

func (f *fixture[T]) takeWork() (done work) {
	for _, w := range f.workers {
		done, w.work = done.plus(1, w.work), work{}
	}
	return done
}

// An exhaustive is every row for one query, in order. No filter has seen them.
type exhaustive[T Float] struct {
	ranked   []Neighbor[T]
	overlaps []bool
}

func (f *fixture[T]) exhaust(queries *Matrix[T], query int) (e exhaustive[T]) {
	var w Worker[T]
	own := map[int]bool{}
	e.overlaps = make([]bool, f.Rows)
	for at, end := queries.Span(query); at < end; at++ {
		own[queries.Columns.At(at)] = queries.Values[at] != 0
	}
	for _, segment := range cmp.Or(f.saved, f.Collection).Segments {
		distances := make([]T, segment.Rows())
		w.Pairwise(everyCore, segment.Table, Group[T]{Queries: queries, Lo: query, Hi: query + 1}, distances, 0)
		for row, d := range distances {
			overlaps := false
			for at, end := segment.Span(row); at < end && !overlaps; at++ {
				overlaps = own[segment.Columns.At(at)] && segment.Values[at] != 0
			}
			e.ranked, e.overlaps[segment.numberOf(row)] = append(e.ranked, Neighbor[T]{segment.numberOf(row), d}), overlaps
		}
	}
	sign := T(f.Metric.Sign())
	slices.SortFunc(e.ranked, func(a, b Neighbor[T]) int {
		return candidate[T]{rank: sign * a.Distance, row: a.Row}.compare(candidate[T]{rank: sign * b.Distance, row: b.Row})
	})
	return e
}

// want returns the right list for a goal. The query is the row self, unless that is negative.
func (f *fixture[T]) want(e exhaustive[T], goal Goal, self int) (list []Neighbor[T]) {
	for _, n := range e.ranked {
		if len(list) == goal.K || T(f.Metric.Sign())*n.Distance > T(goal.Radius) || self >= 0 && f.isDeleted(self) {
			break
		}
		isAllowed := !f.isDeleted(n.Row) && (goal.Allowed == nil || goal.Allowed.Has(n.Row))
		if isAllowed && (n.Row != self || goal.IncludeSelf) && (e.overlaps[n.Row] || !goal.Overlapping) {
			list = append(list, n)
		}
	}
	return list
}

// radiusAt returns the radius at which a row of some rank ties exactly.
func (f *fixture[T]) radiusAt(e exhaustive[T], rank int) float64 {
	return f.Metric.Sign() * float64(e.ranked[rank].Distance)
}

func topK(k int) Goal { return Goal{K: k, Radius: math.Inf(1)} }

func within(radius float64) Goal { return Goal{K: math.MaxInt, Radius: radius} }

func (g Goal) by(forced way) Goal {
	g.forced = forced
	return g
}

// same demands the very bits.
func same[T Float](t *testing.T, got, want []Neighbor[T], about ...any) {
	t.Helper()
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Fatalf("%+v: got %d rows and want %d; from rank %d on\n got %v\nwant %v",
			about, len(got), len(want), at, got[at:min(len(got), at+4)], want[at:min(len(want), at+4)])
	}
}
