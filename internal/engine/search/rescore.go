package search

import (
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// rescoring is the scratch space for scores of single pairs.
type rescoring[T Float] struct {
	// For each entry of the query that was last described, the part of the score that
	// it falls in: its run of lists, or the complement of its strip of panels.
	described *query[T]
	parts     []int32

	shared     []sharedColumn
	rowWeights []T
	a, b       []T
	entryOf    []int32 // in the query
	admitted   []int
}

// A sharedColumn is the positions of one column in a query and in a row.
type sharedColumn struct{ query, row int32 }

func (w *Worker[T]) describe(q *query[T]) {
	if w.described == q {
		return
	}
	w.described, w.parts = q, resize(w.parts, len(q.infos))
	run, inRun, stripSize := int32(0), 0, w.table.strip*w.table.columnStride
	for i, info := range q.infos {
		if w.parts[i] = run; info.at < 0 {
			w.parts[i] = ^int32(^info.at / stripSize)
		} else if inRun += min(info.at, 1); inRun == q.run {
			run, inRun = run+1, 0
		}
	}
}

// offerRows scores those of some rows of the collection that the query admits. They
// lie in the table, in any order.
func (w *Worker[T]) offerRows(q *query[T], rows []int) {
	const most = 1024
	for ; len(rows) > 0; rows = rows[min(len(rows), most):] {
		some := w.admitted[:0]
		for _, row := range rows[:min(len(rows), most)] {
			if q.admits(row) && !w.table.isIrregular(row-w.offset) {
				some = append(some, row-w.offset)
			}
		}
		w.admitted = some
		w.eachFetched(some, func(i int) bool {
			w.offerRow(q, some[i])
			return true
		})
	}
}

// eachFetched visits some rows of the table, while the next few and then their
// entries are on their way into the cache. It ends when visit returns false.
func (w *Worker[T]) eachFetched(rows []int, visit func(i int) bool) {
	const ahead = 2
	t := w.table
	t.Pointers.Prefetch(rows[:min(len(rows), 3*ahead)])
	for i := -ahead; i < len(rows); i++ {
		if i >= 0 && i+3*ahead < len(rows) {
			t.Pointers.Prefetch(rows[i+3*ahead:][:1])
		}
		if i+ahead < len(rows) {
			lo, hi := t.Span(rows[i+ahead])
			positions := [3]int{lo, (lo + hi) / 2, hi - 1}
			prefetch.At(t.Values, positions[:])
			t.Columns.Prefetch(positions[:])
		}
		if i >= 0 && (!visit(i) || i%64 == 63 && w.c.Context().Err() != nil) {
			return
		}
	}
}

// offerRow scores a regular row, and offers it.
func (w *Worker[T]) offerRow(q *query[T], row int) {
	if c, ok := w.measure(q, row); ok {
		q.offer(&w.c, c)
	}
}

// measure returns a regular row as a candidate, unless it is sure not to be wanted.
func (w *Worker[T]) measure(q *query[T], row int) (candidate[T], bool) {
	sum, norm, shared := w.rescore(q, row)
	if !shared && w.goal.Overlapping {
		return candidate[T]{}, false
	}
	return w.candidateOf(q, row, sum, norm)
}

// rescore returns a row's score with the bits that a sweep gives it, its norm, and
// whether it shares a column with the query.
func (w *Worker[T]) rescore(q *query[T], row int) (sum, norm T, shared bool) {
	if !w.mayRead(row) {
		return 0, 0, false
	}
	t := w.table
	lo, hi := t.Span(row)
	values := t.Values[lo:hi]
	w.work.rescored++
	if q.class == metric.Blank {
		if one := []T{1}; metric.IsZero(values) {
			sum = score.Sum(w.op, t.metric.P, one, one)
		}
		return sum, t.norms[row], false
	}
	var weights []T
	if long := t.longRowFor(row, len(q.weights)); long != nil {
		weights, norm = long.weights, t.norms[row]
	} else {
		w.rowWeights = resize(w.rowWeights, len(values))
		weights = w.rowWeights
		norm, _ = metric.Weigh(t.metric, values, weights)
	}
	columns := w.intersect(q, lo, hi)

	// The lists come first and then the panels, each in order of columns.
	n := len(columns)
	w.a, w.b, w.entryOf = resize(w.a, 2*n), resize(w.b, 2*n), resize(w.entryOf, 2*n)
	x, y, entryOf, inLists, inPanels := w.a, w.b, w.entryOf, 0, n
	for _, c := range columns {
		start := q.infos[c.query].at
		if start == 0 || weights[c.row] == 0 {
			continue
		}
		isPanel := start >> 63
		at := inLists&^isPanel | inPanels&isPanel
		x[at], y[at], entryOf[at] = q.weights[c.query], weights[c.row], c.query
		inLists, inPanels = inLists+1+isPanel, inPanels-isPanel
	}
	if shared = inLists > 0 || inPanels > n; q.lists() <= q.run && t.dense <= t.strip {
		sum = score.Sum(w.op, t.metric.P, x[:inLists], y)
		return sum + score.Sum(w.op, t.metric.P, x[n:inPanels], y[n:]), norm, shared
	}
	w.describe(q)
	eachPart := func(lo, hi int, add func(part int32, sum T)) {
		for end := lo; lo < hi; lo = end {
			for end < hi && w.parts[entryOf[end]] == w.parts[entryOf[lo]] {
				end++
			}
			add(w.parts[entryOf[lo]], score.Sum(w.op, t.metric.P, x[lo:end], y[lo:end]))
		}
	}
	var span T // of runs, as in addRuns
	spanEnd := int32(q.run)
	eachPart(0, inLists, func(run int32, part T) {
		if run >= spanEnd {
			sum, span, spanEnd = sum+span, 0, (run/int32(q.run)+1)*int32(q.run)
		}
		span += part
	})
	sum += span
	eachPart(n, inPanels, func(_ int32, part T) { sum += part })
	return sum, norm, shared
}

// intersect returns the columns that a query shares with the table's entries from lo
// up to hi, in order.
func (w *Worker[T]) intersect(q *query[T], lo, hi int) []sharedColumn {
	w.shared = resize(w.shared, min(len(q.weights), hi-lo)+1)
	first, a, b := w.queries.Pointers.At(q.row), &w.queries.Columns, &w.table.Columns
	end := first + len(q.weights)
	switch {
	case a.Wide == nil && b.Wide == nil:
		return intersect(w.shared, a.Narrow[first:end], b.Narrow[lo:hi])
	case a.Wide == nil:
		return intersect(w.shared, a.Narrow[first:end], b.Wide[lo:hi])
	case b.Wide == nil:
		return intersect(w.shared, a.Wide[first:end], b.Narrow[lo:hi])
	}
	return intersect(w.shared, a.Wide[first:end], b.Wide[lo:hi])
}

// intersect needs room for one column more than it finds.
func intersect[I, J element.Index](out []sharedColumn, a []I, b []J) []sharedColumn {
	const lopsided = 16
	switch {
	case len(b) > lopsided*len(a):
		return lookUp(out[:0], a, b)
	case len(a) > lopsided*len(b):
		out = lookUp(out[:0], b, a)
		for i, c := range out {
			out[i] = sharedColumn{c.row, c.query}
		}
		return out
	}
	return merge(out, a, b)
}

func lookUp[I, J element.Index](out []sharedColumn, short []I, long []J) []sharedColumn {
	for i, column := range short {
		j := sort.Search(len(long), func(j int) bool { return int64(long[j]) >= int64(column) })
		if j < len(long) && int64(long[j]) == int64(column) {
			out = append(out, sharedColumn{int32(i), int32(j)})
		}
	}
	return out
}

// merge does not branch on the columns.
func merge[I, J element.Index](out []sharedColumn, a []I, b []J) []sharedColumn {
	n := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		out[n] = sharedColumn{int32(i), int32(j)}
		takeA, takeB := 0, 0
		if int64(a[i]) <= int64(b[j]) {
			takeA = 1
		}
		if int64(b[j]) <= int64(a[i]) {
			takeB = 1
		}
		i, j, n = i+takeA, j+takeB, n+takeA&takeB
	}
	return out[:n]
}
