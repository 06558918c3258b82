package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

const (
	// A search skips the panels, and adds them only for the rows that a bound
	// cannot rule out, as long as those are fewer than one in this many.
	skipShare = 48
	// It does not try where the bound lets one of so many rows pass.
	sampledRows = 24
	// Postings are revisited in place of a scan where they are fewer than one for
	// this many rows.
	revisitShare = 64
	// The rows of a filter are picked from a block where they are at most one in this many.
	pickShare = 16
)

// scan offers every row of the table to each query of the group that is not done.
// Rows come in order, so a tie with the farthest so far is dropped unseen.
func (w *Worker[T]) scan(task task[T]) {
	if !task.postsInScan {
		w.sweep(w.nextWanted, w.scanBlock)
		return
	}
	w.sweep(w.nextWanted, func(q *query[T], b block[T]) {
		w.complete(q, &b)
		w.leaveInBlock(task.inbox, q, task.self+q.row, b)
		w.scanBlock(q, b)
		q.done = false // Later rows may want the query, though it wants no more.
	})
}

// nextWanted returns the first of the table's rows, from a given one on, that the
// goal's filter allows.
func (w *Worker[T]) nextWanted(row int) int {
	row = max(row, w.goal.from-w.offset)
	if w.goal.Allowed == nil {
		return row
	}
	if rest := w.goal.Allowed.Between(w.offset+row, math.MaxInt); len(rest) > 0 {
		return rest[0] - w.offset
	}
	return math.MaxInt
}

// scanBlock offers a block. The filter tightens as rows are found, so a first
// block that takes no estimate goes in pieces of growing size. Each begins on a tile,
// as the panels need.
func (w *Worker[T]) scanBlock(q *query[T], b block[T]) {
	w.work.scanned += len(b.sums)
	if w.mask {
		w.maskOverlap(q, b)
	}
	isFirst := !q.hasBegun && !q.isFull()
	if q.hasBegun = true; !isFirst || len(q.found) > 0 || !w.scanByEstimate(q, &b) {
		tile := score.Tile[T]()
		for lo := 0; lo < len(b.sums); {
			hi := len(b.sums)
			if isFirst {
				hi = min(hi, lo+max(tile, lo))
			}
			w.scanPiece(q, b.slice(lo, hi), hi-lo == len(b.sums))
			if lo = hi; w.isSettled(q) {
				clear(b.sums[lo:])
				break
			}
		}
	}
	q.done = w.isSettled(q)
}

// isSettled reports whether no later row can enter a query's selection.
func (w *Worker[T]) isSettled(q *query[T]) bool {
	return q.closed || w.sign > 0 && q.isFull() && q.found[0].rank == 0
}

// filter passes the rows after all those found that may enter the selection.
func (w *Worker[T]) filter(q *query[T]) score.Filter[T] {
	farthest, inclusive := q.farthest()
	distance, key := w.sign*farthest.rank, farthest.key
	if math.IsNaN(float64(key)) {
		key = q.KeyOf(distance, inclusive)
	}
	f := q.Filter(distance, key, inclusive)
	f.Floor = w.floor
	return f
}

// scanPiece offers the rows of a block that pass the filter. The block is whole if
// it is all that the cursors last covered.
func (w *Worker[T]) scanPiece(q *query[T], b block[T], whole bool) {
	if w.table.stored != nil && q.inPanels > 0 { // It has neither panels nor their lengths.
		w.complete(q, &b)
	} else if q.amidNearDuplicates && w.scanByGaps(q, b) {
		return
	}
	f := w.filter(q)
	if w.goal.Allowed != nil && !b.complete {
		first := w.offset + b.first
		if rows := w.goal.Allowed.Between(first, first+len(b.sums)); len(rows)*pickShare <= len(b.sums) {
			hits := w.hits[:len(rows)]
			for i, row := range rows {
				hits[i] = score.Entry[T]{At: int32(row - first), Value: b.sums[row-first]}
			}
			clear(b.sums)
			w.offerHits(q, f, b.first, w.completeHits(q, b, w.byLengths(q, f, b, hits)))
			return
		}
	}
	if !b.complete && q.inPanels > 0 {
		if loose := q.withoutPanels(f); w.table.passesFew(loose, b) {
			w.offerHits(q, f, b.first, w.completeHits(q, b, w.passing(q, b, loose, whole)))
			return
		}
		w.complete(q, &b)
	}
	w.offerHits(q, f, b.first, w.passing(q, b, f, whole))
}

// passing returns the rows of a block that pass a filter, in order, and clears it.
func (w *Worker[T]) passing(q *query[T], b block[T], f score.Filter[T], whole bool) []score.Entry[T] {
	t := w.table
	norms, lengths := t.norms[b.first:], t.lengths[b.first:]
	onlyPostings := whole && !w.mask && !b.complete
	if !onlyPostings || b.postings*revisitShare >= len(b.sums) || t.passesUntouched(f) {
		return score.Scan(b.sums, norms, lengths, f, w.hits)
	}
	hits := score.Revisit(b.sums, norms, lengths, f, w.hits, b.first, t.postings, w.cursorsOf(q))
	return inOrder(hits)
}

func inOrder[T Float](hits []score.Entry[T]) []score.Entry[T] {
	if len(hits) > 1 {
		slices.SortFunc(hits, func(a, b score.Entry[T]) int { return cmp.Compare(a.At, b.At) })
	}
	return hits
}

// complete adds the panels to a block that lacks them.
func (w *Worker[T]) complete(q *query[T], b *block[T]) {
	if !b.complete {
		w.addPanels(w.op, q, *b)
		b.complete, w.work.completed = true, w.work.completed+len(b.sums)
	}
}

// completeHits adds the panels to some rows of a block that was cleared.
func (w *Worker[T]) completeHits(q *query[T], b block[T], hits []score.Entry[T]) []score.Entry[T] {
	if w.work.completed += len(hits); len(hits)*skipShare > len(b.sums) {
		w.addPanels(w.op, q, b.holding(hits))
		for i, hit := range hits {
			hits[i].Value = b.sums[hit.At]
		}
		clear(b.sums)
	} else if len(hits) > 0 {
		w.addLanes(q, b.first, hits)
	}
	return hits
}

// offerHits offers the rows of a block that pass the filter, which are in order.
func (w *Worker[T]) offerHits(q *query[T], f score.Filter[T], first int, hits []score.Entry[T]) {
	t, inexact := w.table, 0
	readsNorms := q.X != 0 || f.X != 0 || q.Form == score.Larger // Each would miss the cache.
	for _, hit := range hits {
		row, sum, norm := first+int(hit.At), hit.Value, T(0)
		if readsNorms {
			norm = t.norms[row]
		}
		if !f.Passes(sum, norm, 0) || !q.admits(w.offset+row) || t.isIrregular(row) {
			continue
		}
		if key := q.Key(sum, norm); key >= q.RefineBelow {
			if q.Form <= score.Quotient && q.isFull() && key >= q.found[0].key {
				continue // The filter is older than the farthest row.
			}
			q.offer(&w.c, candidate[T]{w.sign * q.Distance(sum, norm), key, w.offset + row})
		} else if f = w.filter(q); f.Passes(sum, norm, 0) {
			w.offerExact(q, row)
			inexact++
		}
		if w.isSettled(q) {
			return
		}
	}
	q.amidNearDuplicates = q.amidNearDuplicates || inexact >= manyRefined
}

// withoutPanels returns a filter for sums that lack the panels. It passes every row
// that f might pass with them.
func (q *query[T]) withoutPanels(f score.Filter[T]) score.Filter[T] {
	f = q.Relax(f)
	f.Y, f.Limit = -q.panelFactor, f.Limit+q.panelBound
	return f
}

// byLengths keeps the hits that the bound on the panels leaves a chance to pass f.
func (w *Worker[T]) byLengths(q *query[T], f score.Filter[T], b block[T], hits []score.Entry[T]) []score.Entry[T] {
	loose, norms, lengths := q.withoutPanels(f), w.table.norms[b.first:], w.table.lengths[b.first:]
	if loose.X == 0 {
		norms = lengths // They do not count, and each would miss the cache.
	}
	n := 0
	for _, hit := range hits { // These misses overlap, since no branch depends on them.
		passes := 0
		if loose.Key(hit.Value, norms[hit.At], lengths[hit.At]) < loose.Limit {
			passes = 1
		}
		hits[n], n = hit, n+passes
	}
	return hits[:n]
}

// passesFew reports whether the filter stops the first rows of a block.
func (t *Table[T]) passesFew(f score.Filter[T], b block[T]) bool {
	for i, sum := range b.sums[:min(sampledRows, len(b.sums))] {
		if f.Passes(sum, t.norms[b.first+i], t.lengths[b.first+i]) {
			return false
		}
	}
	return true
}

// passesUntouched reports whether a row with a sum of 0 might pass the filter.
func (t *Table[T]) passesUntouched(f score.Filter[T]) bool {
	length := T(t.mostLength)
	return f.Passes(0, T(t.leastNorm), length) || f.Passes(0, T(t.mostNorm), length)
}

// maskOverlap sets the sums of the rows that share no column with the query to
// -Inf, which passes no filter.
func (w *Worker[T]) maskOverlap(q *query[T], b block[T]) {
	w.rewound = append(w.rewound[:0], w.cursorsOf(q)...)
	cursors := w.rewound
	rewind(cursors)
	shared := block[T]{first: b.first, sums: w.spares[0][:len(b.sums)]}
	score.Scatter(score.Match, 0, shared.sums, b.first, w.table.postings, cursors)
	w.addPanels(score.Match, q, shared)
	for i, count := range shared.sums {
		if count == 0 {
			b.sums[i] = T(math.Inf(-1))
		}
	}
	clear(shared.sums)
}
