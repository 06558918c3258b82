package search

import (
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/metric"
)

// rescoring is the scratch space for scores of single pairs.
type rescoring[T Float] struct {
	// For each entry of the query that was last described: its column's number,
	// or -1 if no row meets it, and the part of the score that it falls in. That is
	// its run of lists, or the complement of its strip of panels.
	described      *query[T]
	numbers, parts []int32

	shared     []sharedColumn
	rowWeights []T
	a, b       []T
	places     []int
}

// A sharedColumn is the places of one column in a query and in a row.
type sharedColumn struct{ query, row int32 }

func (w *Worker[T]) describe(q *query[T]) {
	if w.described == q {
		return
	}
	t, columns := w.table, w.queries.row(q.row).columns
	w.described, w.numbers, w.parts = q, resize(w.numbers, len(q.weights)), resize(w.parts, len(q.weights))
	run, inRun, stripSize := int32(0), 0, t.strip*t.columnStride
	for i, weight := range q.weights {
		number, ok := t.columns.number(columns.At(i))
		if !ok || weight == 0 || t.homes[number] == 0 {
			w.numbers[i] = -1
			continue
		}
		w.numbers[i], w.parts[i] = int32(number), run
		if home := t.homes[number]; home < 0 {
			w.parts[i] = ^int32(^home / stripSize)
		} else if inRun++; inRun == q.run {
			run, inRun = run+1, 0
		}
	}
}

// offerRows scores the given rows of the collection, which lie in the table. The
// query need not admit them in order, nor at all.
func (w *Worker[T]) offerRows(q *query[T], rows []int, admits func(row int) bool) {
	for ; len(rows) > 0 && w.c.Context().Err() == nil; rows = rows[min(len(rows), fetchedRows):] {
		some := w.batchOfRows[:0]
		for _, row := range rows[:min(len(rows), fetchedRows)] {
			if admits(row) && !w.table.isIrregular(row-w.offset) {
				some = append(some, row-w.offset)
			}
		}
		w.fetchRows(some)
		for _, row := range some {
			w.offerRow(q, row)
		}
	}
}

// So many rows are fetched at once, so that their cache misses overlap.
const fetchedRows = 16

// fetchRows starts to bring what rescore reads into the cache.
func (w *Worker[T]) fetchRows(rows []int) {
	t, places := w.table, w.places[:0]
	for _, row := range rows {
		lo, hi := t.Span(row)
		places = append(places, lo, (lo+hi)/2, hi-1)
	}
	prefetch.Places(t.Values, places)
	if w.places = places; t.Columns.Wide == nil {
		prefetch.Places(t.Columns.Narrow, places)
	} else {
		prefetch.Places(t.Columns.Wide, places)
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
	sum, term, shared := w.rescore(q, row)
	if !shared && w.goal.Overlapping {
		return candidate[T]{}, false
	}
	return w.judge(q, row, sum, term)
}

// rescore returns a row's score with the bits that a sweep gives it, its term, and
// whether it shares a column with the query.
func (w *Worker[T]) rescore(q *query[T], row int) (sum, term T, shared bool) {
	t, a, b := w.table, w.queries.row(q.row), w.table.row(row)
	w.work.rescored++
	if q.class == metric.Blank {
		if one := []T{1}; metric.IsZero(b.values) {
			sum = score.Sum(w.op, t.metric.P, one, one)
		}
		return sum, t.terms[row], false
	}
	var weights []T
	if long := t.longRowFor(row, a); long != nil {
		weights, term = long.weights, t.terms[row]
	} else {
		w.rowWeights = resize(w.rowWeights, len(b.values))
		weights = w.rowWeights
		term, _ = metric.Weigh(t.metric, b.values, weights)
	}
	w.describe(q)
	columns := w.intersect(a.columns, b.columns)

	// The lists come first and then the panels, each in order of columns.
	n := len(columns)
	w.a, w.b = resize(w.a, 2*n), resize(w.b, 2*n)
	x, y, inLists, inPanels := w.a, w.b, 0, n
	columns = append(columns, columns...)
	for _, c := range columns[:n] {
		if w.numbers[c.query] < 0 || weights[c.row] == 0 {
			continue
		}
		at, part := inLists, w.parts[c.query]
		if part < 0 {
			at, inPanels = inPanels, inPanels+1
		} else {
			inLists++
		}
		x[at], y[at], columns[at].query = q.weights[c.query], weights[c.row], part
	}
	w.shared = columns
	eachPart := func(lo, hi int, add func(part int32, sum T)) {
		for end := lo; lo < hi; lo = end {
			for end < hi && columns[end].query == columns[lo].query {
				end++
			}
			add(columns[lo].query, score.Sum(w.op, t.metric.P, x[lo:end], y[lo:end]))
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
	return sum, term, inLists > 0 || inPanels > n
}

// intersect returns the columns that a query and a row share, in order.
func (w *Worker[T]) intersect(a, b Ints) []sharedColumn {
	out := resize(w.shared, min(a.Len(), b.Len())+1)
	const lopsided = 16
	switch {
	case b.Len() > lopsided*a.Len():
		return lookUp(out[:0], a, b, func(i, j int) sharedColumn { return sharedColumn{int32(i), int32(j)} })
	case a.Len() > lopsided*b.Len():
		return lookUp(out[:0], b, a, func(j, i int) sharedColumn { return sharedColumn{int32(i), int32(j)} })
	case a.Wide == nil && b.Wide == nil:
		return merge(out, a.Narrow, b.Narrow)
	case a.Wide == nil:
		return merge(out, a.Narrow, b.Wide)
	case b.Wide == nil:
		return merge(out, a.Wide, b.Narrow)
	}
	return merge(out, a.Wide, b.Wide)
}

func lookUp(out []sharedColumn, short, long Ints, pair func(inShort, inLong int) sharedColumn) []sharedColumn {
	for i := range short.Len() {
		if j := long.search(short.At(i)); j < long.Len() && long.At(j) == short.At(i) {
			out = append(out, pair(i, j))
		}
	}
	return out
}

// merge needs room for one column more than it finds. It does not branch on the columns.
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
