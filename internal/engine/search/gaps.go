package search

import "github.com/lacuna-sparse/lacuna/internal/kernel/score"

// A query that has so many rows to be refined in one piece is amid near duplicates.
const manyRefined = 32

// scanByGaps offers a piece of a block to a query amid near duplicates, and reports
// whether it could. Their scores all lie within rounding of each other, so each
// would be computed from the definition. Sums of differences over the panels do not
// cancel, and rule out most of them at the speed of a scan. Near duplicates so rare
// that their columns are not in panels are too few to matter.
func (w *Worker[T]) scanByGaps(q *query[T], b block[T]) bool {
	farthest, inclusive := q.farthest()
	// The gaps bound exact distances, so every row in reach must be one to be refined.
	if allRefined := 2*q.KeyOf(farthest.rank, inclusive) < q.RefineBelow; q.inPanels == 0 || !allRefined {
		return false
	}
	op, near, ok := q.GapFilter(farthest.rank)
	if !ok {
		return false
	}
	gaps := block[T]{first: b.first, sums: w.spares[0][:len(b.sums)]}
	w.addPanels(op, q, gaps)
	hits := score.Scan(gaps.sums, gaps.sums, gaps.sums, near, w.hits)
	clear(w.spares[0][len(b.sums):][:-len(b.sums)&(score.Tile[T]()-1)]) // The rest of the last tile has gaps too.
	for i, hit := range hits {
		hits[i].Value = b.sums[hit.At]
	}
	clear(b.sums)
	if !b.complete {
		hits = w.completeHits(q, b, hits)
	}
	w.offerHits(q, w.filter(q), b.first, hits)
	return true
}
