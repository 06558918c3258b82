package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/metric"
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
)

// nearest is the search of one table for one group.
type nearest[T Float] struct {
	*Worker[T]
	c          call.Call
	goal       *Goal
	selections []Selection[T]
	offset     int // the number of the table's first row
	sign       T
	floor      T    // a sum must be above it
	mask       bool // whether overlap needs a pass of its own
}

// Nearest offers the rows of a table, numbered from offset, to the selection of
// each query of the group. Tables must come in order of their rows: a tie with
// the farthest row so far is dropped unseen. If the call is cancelled, the
// selections are left unfinished.
func (w *Worker[T]) Nearest(c call.Call, t *Table[T], offset int, g Group[T], selections []Selection[T]) {
	w.load(c.Context(), t, g)
	defer w.release()
	n := nearest[T]{
		Worker: w, c: c, goal: selections[0].goal, selections: selections,
		offset: offset, sign: T(t.metric.Sign()), floor: T(math.Inf(-1)),
	}
	if n.goal.Overlapping {
		if n.mask = !t.metric.ScoreShowsOverlap(t.Traits.And(g.Queries.Traits)); !n.mask {
			n.floor = 0
		}
	}
	for i := range w.group {
		q := &w.group[i]
		q.done = q.done || selections[i].closed || n.goal.Overlapping && q.class == metric.Blank
	}
	w.sweep(n.visit)
	for i := range w.group {
		if q := &w.group[i]; q.class == metric.Irregular {
			for row := range t.Rows() {
				n.offerExact(q, row)
			}
		} else {
			for _, row := range t.irregular {
				n.offerExact(q, int(row))
			}
		}
	}
}

// visit scans a block. The filter tightens as rows are found, so a first block
// that takes no guess goes in pieces of growing size. Each begins on a tile, as
// the panels need.
func (n *nearest[T]) visit(q *query[T], b block[T]) {
	if n.mask {
		n.maskOverlap(q, b)
	}
	if n.offset+b.first > 0 || !n.scanByGuess(q, &b) {
		tile := score.Tile[T]()
		for lo := 0; lo < len(b.sums); {
			seen := n.offset + b.first + lo
			hi := min(len(b.sums), lo+max(tile, seen&^(tile-1)))
			n.scan(q, b.slice(lo, hi), hi-lo == len(b.sums))
			lo = hi
		}
	}
	s := &n.selections[q.place]
	q.done = s.closed || n.sign > 0 && s.isFull() && s.found[0].Rank == 0
}

func (n *nearest[T]) filter(q *query[T]) score.Filter[T] {
	farthest, inclusive := n.selections[q.place].farthest()
	distance, key := n.sign*farthest.Rank, farthest.key
	if math.IsNaN(float64(key)) {
		key = q.KeyOf(distance, inclusive)
	}
	f := q.Filter(distance, key, inclusive)
	f.Floor = n.floor
	return f
}

// scan offers the rows of a block that pass the filter. The block is whole if
// it is all that the cursors last covered.
func (n *nearest[T]) scan(q *query[T], b block[T], whole bool) {
	f := n.filter(q)
	if !b.complete && q.inPanels > 0 {
		if loose := q.loosen(f); n.table.passesFew(loose, b) {
			n.offerHits(q, f, b.first, n.completeHits(q, b, n.sift(q, b, loose, whole)))
			return
		}
		n.complete(q, &b)
	}
	n.offerHits(q, f, b.first, n.sift(q, b, f, whole))
}

// sift returns the rows of a block that pass a filter, in order, and clears it.
func (n *nearest[T]) sift(q *query[T], b block[T], f score.Filter[T], whole bool) []score.Entry[T] {
	t := n.table
	terms, lengths := t.terms[b.first:], t.lengths[b.first:]
	onlyPostings := whole && !n.mask && !b.complete
	if !onlyPostings || b.postings*revisitShare >= len(b.sums) || t.passesUntouched(f) {
		return score.Scan(b.sums, terms, lengths, f, n.hits)
	}
	hits := score.Revisit(b.sums, terms, lengths, f, n.hits, b.first, t.postings, n.cursors[q.cursorsFrom:q.cursorsTo])
	if len(hits) > 1 {
		slices.SortFunc(hits, func(a, b score.Entry[T]) int { return cmp.Compare(a.At, b.At) })
	}
	return hits
}

// complete adds the panels to a block that lacks them.
func (n *nearest[T]) complete(q *query[T], b *block[T]) {
	if !b.complete {
		n.addPanels(n.op, q, *b)
		b.complete = true
	}
}

// completeHits adds the panels to some rows of a block that was cleared.
func (n *nearest[T]) completeHits(q *query[T], b block[T], hits []score.Entry[T]) []score.Entry[T] {
	if len(hits)*skipShare > len(b.sums) {
		n.addPanels(n.op, q, b.holding(hits))
		for i, hit := range hits {
			hits[i].Value = b.sums[hit.At]
		}
		clear(b.sums)
	} else if len(hits) > 0 {
		n.addLanes(q, b.first, hits)
	}
	return hits
}

// offerHits offers the rows of a block that pass the filter.
func (n *nearest[T]) offerHits(q *query[T], f score.Filter[T], first int, hits []score.Entry[T]) {
	t, s := n.table, &n.selections[q.place]
	readsTerms := q.X != 0 || f.X != 0 || q.Form == score.Larger // Each would miss the cache.
	for _, hit := range hits {
		row, sum, term := first+int(hit.At), hit.Value, T(0)
		if readsTerms {
			term = t.terms[row]
		}
		if !f.Passes(sum, term, 0) || !s.admits(n.offset+row) || t.isIrregular(row) {
			continue
		}
		if key := q.Key(sum, term); key >= q.Doubt {
			if q.Form <= score.Quotient && s.isFull() && key >= s.found[0].key {
				continue // The filter is older than the farthest row.
			}
			s.offer(&n.c, Candidate[T]{n.sign * q.Distance(sum, term), key, n.offset + row})
		} else if f = n.filter(q); f.Passes(sum, term, 0) && (!s.isFull() || s.found[0].Rank > 0) {
			n.offerExact(q, row)
		}
	}
}

// loosen returns a filter for sums that lack the panels. It passes every row that
// f might pass with them.
func (q *query[T]) loosen(f score.Filter[T]) score.Filter[T] {
	f.Y, f.Floor = -q.panelFactor, T(math.Inf(-1))
	f.Limit += q.panelBound + (score.Abs(f.Base)+score.Abs(f.Limit))*0x1p-19
	return f
}

// passesFew reports whether the filter stops the first rows of a block.
func (t *Table[T]) passesFew(f score.Filter[T], b block[T]) bool {
	for i, sum := range b.sums[:min(sampledRows, len(b.sums))] {
		if f.Passes(sum, t.terms[b.first+i], t.lengths[b.first+i]) {
			return false
		}
	}
	return true
}

// passesUntouched reports whether a row with a sum of 0 might pass the filter.
func (t *Table[T]) passesUntouched(f score.Filter[T]) bool {
	length := T(t.mostLength)
	return f.Passes(0, T(t.leastTerm), length) || f.Passes(0, T(t.mostTerm), length)
}

func (n *nearest[T]) offerExact(q *query[T], row int) {
	s := &n.selections[q.place]
	if !s.admits(n.offset + row) {
		return
	}
	if distance, shared := n.exact(q, row); shared || !n.goal.Overlapping {
		s.offer(&n.c, Candidate[T]{n.sign * distance, T(math.NaN()), n.offset + row})
	}
}

// maskOverlap sets the sums of the rows that share no column with the query to
// -Inf, which passes no filter.
func (w *Worker[T]) maskOverlap(q *query[T], b block[T]) {
	w.rewound = append(w.rewound[:0], w.cursors[q.cursorsFrom:q.cursorsTo]...)
	cursors := w.rewound
	rewind(cursors)
	shared := block[T]{first: b.first, sums: w.spare[:len(b.sums)]}
	score.Scatter(score.Match, 0, shared.sums, b.first, w.table.postings, cursors)
	w.addPanels(score.Match, q, shared)
	for i, count := range shared.sums {
		if count == 0 {
			b.sums[i] = T(math.Inf(-1))
		}
	}
	clear(shared.sums)
}
