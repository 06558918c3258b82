package search

import (
	"math"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Few of so many sums are touched, so they need not stay in cache.
const taatBlockRows = 1 << 18

// termAtATime searches for a query with no entries in panels by touching only the
// rows in its lists (Turtle and Flood, "Query Evaluation: Strategies and
// Optimizations", 1995). It reports whether it has finished.
func (w *Worker[T]) termAtATime(q *query[T]) bool {
	t, cursors := w.table, w.cursorsOf(q)
	w.reserve(min(t.Rows(), taatBlockRows) + score.Tile[T]())
	w.met.reset(t.Rows())
	readsNorms := q.X != 0 || q.Form == score.Larger
	for {
		first := int32(score.End)
		for _, c := range cursors {
			first = min(first, t.postings[c.At].At)
		}
		if first == score.End {
			return w.goal.Overlapping || w.offerStrangers(q)
		}
		sums := w.sums[:min(taatBlockRows, t.Rows()-int(first))]
		w.work.postings += score.Scatter(w.op, t.metric.P, sums, int(first), t.postings, cursors)
		known := len(w.met.rows)
		for _, c := range cursors {
			for _, e := range t.postings[c.From:c.At] {
				if e.Value != 0 {
					w.met.add(e.At)
				}
			}
		}
		f := w.tieFilter(q)
		for _, row := range w.met.rows[known:] {
			sum, norm := sums[row-first], T(0)
			if sums[row-first] = 0; readsNorms {
				norm = t.norms[row]
			}
			if f.Passes(sum, norm, 0) && q.admits(w.offset+int(row)) {
				if c, ok := w.candidateOf(q, int(row), sum, norm); ok && q.offer(&w.c, c) && q.isFull() && len(w.met.rows) > 4*w.goal.K {
					f = w.tieFilter(q)
				}
			}
		}
	}
}

// strangersTie reports whether all rows that share no column with a query are equally far.
func (t *Table[T]) strangersTie(q *query[T]) bool {
	return q.Form == score.Ratio || q.X == 0 && q.Form != score.Larger || t.leastNorm == t.mostNorm
}

// offerStrangers offers the rows that share no column with the query, and reports
// whether it could. Their distance follows from their norm, so they are taken
// nearest first, until no more can enter.
func (w *Worker[T]) offerStrangers(q *query[T]) bool {
	t, f := w.table, w.tieFilter(q)
	if !t.passesUntouched(f) {
		return true
	}
	if min(q.Key(0, T(t.leastNorm)), q.Key(0, T(t.mostNorm))) < q.RefineBelow {
		return false // Each has an exact distance of its own.
	}
	if t.strangersTie(q) {
		for row := w.nextWanted(0); row < t.Rows() && w.offerStranger(q, row); {
			row = w.nextWanted(row + 1)
		}
		return true
	}
	byNorm := t.byNorm.Load()
	if byNorm == nil {
		w.forgone.normOrder += w.scanCost(q)
		return false
	}
	// Distinct norms may tie in distance, and a filter may pass rows that are too far.
	// Where that goes on, a scan is quicker.
	patience := 64 + t.Rows()/256
	for rest := *byNorm; len(rest) > 0; {
		var equal []int32
		equal, rest = t.nextNorm(rest, q.X >= 0)
		if f = w.tieFilter(q); !f.Passes(0, t.norms[equal[0]], 0) {
			return true
		}
		found := len(q.found)
		for _, row := range equal {
			if patience--; !w.offerStranger(q, int(row)) {
				break
			}
		}
		if patience += len(q.found) - found; patience < 0 {
			return false
		}
	}
	return true
}

// offerStranger reports false if the query refuses the row, and so would refuse
// every later one at its distance.
func (w *Worker[T]) offerStranger(q *query[T], row int) bool {
	if w.met.bits.Has(row) || !q.admits(w.offset+row) || w.table.isIrregular(row) {
		return !q.closed
	}
	norm := w.table.norms[row]
	return q.offer(&w.c, candidate[T]{w.sign * q.Distance(0, norm), q.Key(0, norm), w.offset + row})
}

// nextNorm cuts the rows with the least norm, or else the greatest, off rows that are sorted by it.
func (t *Table[T]) nextNorm(rows []int32, least bool) (equal, rest []int32) {
	at := func(i int) T { return t.norms[rows[len(rows)-1-i]] }
	if least {
		at = func(i int) T { return t.norms[rows[i]] }
	}
	most := 1
	for most < len(rows) && at(most) == at(0) {
		most *= 2
	}
	n := sort.Search(min(most, len(rows)), func(i int) bool { return at(i) != at(0) })
	if least {
		return rows[:n], rows[n:]
	}
	return rows[len(rows)-n:], rows[:len(rows)-n]
}

// sortByNorm returns the table's rows in order of their norms, and then of their numbers.
func (t *Table[T]) sortByNorm(c call.Call) (*[]int32, error) {
	words, err := call.Raw[uint64](c, 2*t.Rows())
	if err != nil {
		return nil, err
	}
	rows, err := call.Raw[int32](c, t.Rows())
	if err != nil {
		return nil, err
	}
	words, spare := words[:len(rows)], words[len(rows):]
	for row := range words {
		words[row] = uint64(row)
	}
	// Each half of a norm's bits is sorted above the row, the lower first.
	for _, shift := range []int{32, 0} {
		for i, word := range words {
			bits := math.Float64bits(float64(t.norms[uint32(word)]) + 0) // Adding 0 turns -0 into 0.
			bits ^= uint64(int64(bits)>>63) | 1<<63
			words[i] = bits<<shift>>32<<32 | uint64(uint32(word))
		}
		if sorted := radix.Serial(words, spare, 32, 64); &sorted[0] != &words[0] {
			words, spare = spare, words
		}
	}
	for i, word := range words {
		rows[i] = int32(word)
	}
	return &rows, c.Err()
}
