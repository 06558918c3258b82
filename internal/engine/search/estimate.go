package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// scanByEstimate offers the rows of a query's first block, and reports whether it has.
// If not, the block holds its sums and the selection is empty.
//
// Taken in order, n rows cost about k ln(n/k) offers, nearly all of which are
// pushed out again. A limit that is estimated beforehand leaves little more than k.
// The estimate decides only the speed: it is checked against the rows that it found.
func (w *Worker[T]) scanByEstimate(q *query[T], b *block[T]) bool {
	if !q.RanksByKey() || w.goal.Allowed != nil || w.goal.from > 0 || w.goal.K > len(b.sums)/leastRowsPerNeighbor {
		return false
	}
	w.complete(q, b)
	limit, ok := w.estimateLimit(q, *b)
	if !ok {
		return false
	}
	f := score.Filter[T]{Base: q.Base, X: q.X, Limit: limit, Floor: w.floor}
	w.offerHits(q, f, b.first, score.Scan(b.sums, w.table.norms[b.first:], w.table.lengths[b.first:], f, w.hits))

	// Rows were skipped out of order, so one that ties with the farthest counts too.
	farthest, _ := q.farthest()
	distance := w.sign * farthest.rank
	if q.closed || q.Filter(distance, q.KeyOf(distance, true), true).Limit <= limit {
		return true
	}
	q.found = q.found[:0]
	rewind(w.cursorsOf(q))
	b.postings, b.complete = w.addPostings(q, *b), false
	if w.mask {
		w.maskOverlap(q, *b)
	}
	return false
}

const (
	leastRowsPerNeighbor = 8
	lanesPerNeighbor     = 2
)

// estimateLimit returns a key that a few more than k rows of a block are below,
// unless too many tie. It deals the rows out into lanes: if k lanes each have a
// key below some limit, so do k rows.
func (w *Worker[T]) estimateLimit(q *query[T], b block[T]) (limit T, ok bool) {
	tile, wanted := score.Tile[T](), w.goal.K+1 // One may be the query's own row.
	tiles, parts := len(b.sums)/tile, (wanted*lanesPerNeighbor+tile-1)/tile
	if tiles < 2*parts {
		return 0, false
	}
	w.least = resize(w.least, parts*tile)
	for i := range parts {
		lo, hi := i*tiles/parts*tile, (i+1)*tiles/parts*tile
		score.LeastKeys(w.least[i*tile:], b.sums[lo:hi], w.table.norms[b.first+lo:], &q.Rule)
	}
	limit = score.LeastAbove(w.least, wanted)
	return limit, !math.IsInf(float64(limit), 1)
}
