package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// exactScratch serves the pairs that are computed from the definition.
type exactScratch[T Float] struct {
	x, y       []float64
	longQuery  *longRow[T]
	divergence divergenceScratch[T]
	unwatched  int // entries since the context was last asked
	cancelled  bool
}

// exactDistance returns the distance from a query to a row by its definition, and
// if that is wanted whether they share a column. After a cancellation it returns at once.
func (w *Worker[T]) exactDistance(q *query[T], row int) (distance T, shared bool) {
	if w.exact.cancelled || !w.mayRead(row) {
		return 0, false
	}
	p, a, b := &w.exact, w.queries.row(q.row), w.table.row(row)
	w.work.exact++
	if w.table.metric.EqualRowsAreAtZero() && a.equal(b) {
		return 0, !metric.IsZero(a.values) // Most inexact pairs are a row and itself, or its duplicate.
	}
	if w.table.metric.Kind == metric.KL && !isLongBeside(len(b.values), len(a.values)) {
		if distance, ok := w.divergence(q, a, b); ok {
			w.watch(len(b.values))
			return distance, true
		}
	}
	var n int
	if long := w.longQueryFor(q, len(b.values)); long != nil && long.folds != nil {
		p.x, p.y = long.align(p.x[:0], p.y[:0], b)
		n = len(p.x)
	} else if long := w.table.longRowFor(row, len(a.values)); long != nil && long.folds != nil {
		p.y, p.x = long.align(p.y[:0], p.x[:0], a)
		n = len(p.x)
	} else {
		n = p.align(a, b)
	}
	w.watch(n)
	for i := 0; i < n && !shared; i++ {
		shared = p.x[i] != 0 && p.y[i] != 0
	}
	return T(metric.Exact(w.table.metric, p.x[:n], p.y[:n])), shared
}

// watch counts a pair's entries, and now and then looks for a cancellation.
func (w *Worker[T]) watch(entries int) {
	p := &w.exact
	if p.unwatched += entries + 16; p.unwatched > 1<<18 {
		p.unwatched, p.cancelled = 0, w.c.Context().Err() != nil
	}
}

// offerExact offers a row at its exact distance, and reports whether it was taken.
func (w *Worker[T]) offerExact(q *query[T], row int) bool {
	distance, shared := w.exactDistance(q, row)
	return (shared || !w.goal.Overlapping) && q.offer(&w.c, candidate[T]{w.sign * distance, T(math.NaN()), w.offset + row})
}

func (p *exactScratch[T]) align(a, b sparseRow[T]) int {
	n := len(a.values) + len(b.values)
	p.x, p.y = resize(p.x, n), resize(p.y, n)
	switch {
	case a.columns.Wide == nil && b.columns.Wide == nil:
		return align(p.x, p.y, a.columns.Narrow, a.values, b.columns.Narrow, b.values)
	case a.columns.Wide == nil:
		return align(p.x, p.y, a.columns.Narrow, a.values, b.columns.Wide, b.values)
	case b.columns.Wide == nil:
		return align(p.x, p.y, a.columns.Wide, a.values, b.columns.Narrow, b.values)
	}
	return align(p.x, p.y, a.columns.Wide, a.values, b.columns.Wide, b.values)
}

// align writes two rows to x and y over the columns where either has an entry,
// and returns the number of those.
func align[T Float, I, J element.Index](x, y []float64, aColumns []I, a []T, bColumns []J, b []T) (n int) {
	clear(x)
	clear(y)
	i, j := 0, 0
	for ; i < len(aColumns) && j < len(bColumns); n++ {
		// Which row is next cannot be predicted, so this is written to need no branch.
		takeA, takeB := 0, 0
		if int64(aColumns[i]) <= int64(bColumns[j]) {
			takeA = 1
		}
		if int64(bColumns[j]) <= int64(aColumns[i]) {
			takeB = 1
		}
		x[n], y[n] = float64(a[i])*factors[takeA], float64(b[j])*factors[takeB]
		i, j = i+takeA, j+takeB
	}
	for _, v := range a[i:] {
		x[n] = float64(v)
		n++
	}
	for _, v := range b[j:] {
		y[n] = float64(v)
		n++
	}
	return n
}

var factors = [2]float64{0, 1}
