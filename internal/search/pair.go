package search

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/metric"
)

// pairScratch serves the pairs that are computed one at a time.
type pairScratch struct {
	x, y      []float64
	unwatched int // entries since the context was last asked
	cancelled bool
}

// exact returns the distance from a query to a row by its definition, and whether
// they share a column. After a cancellation it returns at once.
func (w *Worker[T]) exact(q *query[T], row int) (distance T, shared bool) {
	p, a, b := &w.pair, w.queries, &w.table.Matrix
	aLo, aHi := a.Span(q.row)
	bLo, bHi := b.Span(row)
	n := aHi - aLo + bHi - bLo
	if p.unwatched += n + 16; p.unwatched > 1<<18 {
		p.unwatched, p.cancelled = 0, w.ctx.Err() != nil
	}
	if p.cancelled {
		return 0, false
	}
	aColumns, aValues := a.Columns.slice(aLo, aHi), a.Values[aLo:aHi]
	bColumns, bValues := b.Columns.slice(bLo, bHi), b.Values[bLo:bHi]
	if w.table.metric.EqualRowsAreAtZero() && slices.Equal(aValues, bValues) && aColumns.equal(bColumns) {
		return 0, !metric.IsZero(aValues) // Most doubtful pairs are a row and itself, or its duplicate.
	}
	p.x, p.y = resize(p.x, n), resize(p.y, n)
	switch {
	case aColumns.Wide == nil && bColumns.Wide == nil:
		n = align(p.x, p.y, aColumns.Narrow, aValues, bColumns.Narrow, bValues)
	case aColumns.Wide == nil:
		n = align(p.x, p.y, aColumns.Narrow, aValues, bColumns.Wide, bValues)
	case bColumns.Wide == nil:
		n = align(p.x, p.y, aColumns.Wide, aValues, bColumns.Narrow, bValues)
	default:
		n = align(p.x, p.y, aColumns.Wide, aValues, bColumns.Wide, bValues)
	}
	for i := 0; i < n && !shared; i++ {
		shared = p.x[i] != 0 && p.y[i] != 0
	}
	return T(metric.Exact(w.table.metric, p.x[:n], p.y[:n])), shared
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
