package search

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// A way is one method of searching a table.
type way uint8

const (
	cheapest way = iota
	byScan
	byRescoring
	byTermAtATime
	byMaxScore
	byAllPairs
)

// Costs are in nanoseconds on one core with vector kernels. They decide only the
// speed, so they need be right only within a small factor.
const (
	costPerRow        = 0.12 // of a scan in float32
	costPerPanelEntry = 0.02 // for each row of a scan in float32
	costPerPanelTerm  = 0.3  // the same with powers or logarithms
	costPerPosting    = 1.2  // in a scan
	costPerMeeting    = 10   // of a posting, term at a time
	costPerBlock      = 80   // of a scan, beyond its rows and postings
	costPerLookUp     = 60   // of a row in one block of a list
	costPerCursor     = 10   // in each block
	costPerHit        = 60   // a row whose sketch passes
	costPerList       = 100  // its first cache miss
	costPerRescore    = 200  // beyond its entries
	costPerEntry      = 12   // of a row that is rescored
	costPerProbe      = 0.04 // for each posting whose signature is tested
	costPerCandidate  = 20   // beyond the entries of its sketch, which cost half each

	// A query with more entries is not short: the maxima of its parts add up to too much.
	longestShortQuery = 8
	// Each list of a query is tested against all its later entries, which is quadratic.
	longestProbe = 512
)

// work counts what a worker has done. Budgets and tests go by it.
type work struct {
	scanned    int // rows
	completed  int // those whose panels were added too
	postings   int // of the table, outside a scan
	tested     int // postings of the prefix index
	candidates int // rows that passed that test
	hits       int // those whose sketches passed too
	duplicates int // rows that were offered as equal to another
	rescored   int // rows
	exact      int // rows
}

// plus returns a + n·b.
func (a work) plus(n int, b work) work {
	return work{
		a.scanned + n*b.scanned, a.completed + n*b.completed, a.postings + n*b.postings, a.tested + n*b.tested,
		a.candidates + n*b.candidates, a.hits + n*b.hits, a.duplicates + n*b.duplicates,
		a.rescored + n*b.rescored, a.exact + n*b.exact,
	}
}

// skip searches the table for a query in whichever way beats the scan, and
// reports whether one did. Otherwise the query is ready to be scanned.
func (w *Worker[T]) skip(q *query[T]) bool {
	t := w.table
	if w.goal.join != nil && w.mayProbe(q, math.Inf(1)) && w.offerPartners(q, w.goal.join) {
		return true
	}
	best, budget := w.cheapestWithoutThreshold(q)
	if x := t.prefixes.Load(); x != nil && w.mayProbe(q, budget) && w.probe(q, x, budget) {
		return true
	}
	q.cost = budget
	switch best {
	case byRescoring:
		w.offerRows(q, w.allowedRows())
		return true
	case byTermAtATime:
		if w.termAtATime(q) {
			return true
		}
		w.restart(q)
		w.rewindAll(q)
		q.cost = w.scanCost(q)
	}
	if m := t.maxima.Load(); m != nil && w.isShort(q) {
		if cost := w.maxScoreCost(q); cost < q.cost {
			w.maxScore(q, m)
			q.cost = cost
			return true
		}
	}
	return false
}

// probe tries the prefix index. What a top k costs there shows only on the way, so
// while such attempts lose time, it makes only one now and then.
func (w *Worker[T]) probe(q *query[T], x *prefixIndex, budget float64) bool {
	const memory, pause = 32, 16 // queries
	isTopK := w.goal.K < w.table.Rows() && w.forced == cheapest
	if w.attempts++; isTopK && w.probingGain < 0 && w.attempts%pause != 0 {
		return false
	}
	before := w.work
	w.rankQuery(q, x)
	finished := w.allPairs(q, x, budget)
	gain := -w.probingCost(w.work.plus(-1, before))
	if finished {
		gain += budget
	} else {
		w.restart(q)
	}
	if isTopK {
		w.probingGain += (gain - w.probingGain) / memory
	}
	return finished
}

// cheapestWithoutThreshold compares the ways whose cost is known beforehand.
func (w *Worker[T]) cheapestWithoutThreshold(q *query[T]) (best way, cost float64) {
	if w.forced != cheapest {
		if w.forced == byTermAtATime && !w.isAllLists(q) {
			return byScan, math.Inf(1)
		}
		return w.forced, math.Inf(1)
	}
	best, cost = byScan, w.scanCost(q)
	if w.goal.Allowed != nil {
		if own := float64(len(w.allowedRows())) * w.rescoringCost(q); own < cost {
			best, cost = byRescoring, own
		}
	}
	if own := costPerMeeting * float64(q.postings); w.isAllLists(q) && own < cost {
		best, cost = byTermAtATime, own
	}
	return best, cost
}

func (w *Worker[T]) allowedRows() []int {
	return w.goal.Allowed.Between(w.offset, w.offset+w.table.Rows())
}

// isAllLists reports whether a query's score is one run of posting lists.
func (w *Worker[T]) isAllLists(q *query[T]) bool { return q.inPanels == 0 && q.lists() <= q.run }

// isShort reports whether MaxScore suits a query.
func (w *Worker[T]) isShort(q *query[T]) bool {
	suits := w.forced == byMaxScore || w.forced == cheapest && q.lists()+q.inPanels <= longestShortQuery
	return suits && w.op <= score.SignedMin && w.table.metric.HasBound() && !w.mask && q.lists()+q.inPanels <= q.run
}

// mayProbe reports whether the prefix index could take a query for less than a budget.
func (w *Worker[T]) mayProbe(q *query[T], budget float64) bool {
	suits := w.forced == byAllPairs || w.forced == cheapest && budget > leastProbingCost
	entries := q.lists() + q.inPanels
	return suits && w.table.metric.HasBound() && q.class == metric.Regular && 0 < entries && entries <= longestProbe
}

const leastProbingCost = 1500

// vectorFactor is how much longer than in the costs the loops take that have vector kernels.
func vectorFactor() float64 {
	if !kernel.Vectorized() {
		return 6
	}
	return 1
}

func (t *Table[T]) panelEntryCost() float64 {
	if t.metric.Op(true).IsElementary() {
		return costPerPanelTerm
	}
	return costPerPanelEntry
}

func (w *Worker[T]) scanCost(q *query[T]) float64 {
	t := w.table
	perRow := (costPerRow + t.panelEntryCost()*float64(q.inPanels)) * vectorFactor() * float64(unsafe.Sizeof(T(0))/4)
	rows := float64(t.Rows() - max(0, w.goal.from-w.offset))
	postings := float64(q.postings) * rows / float64(t.Rows())
	if w.goal.Allowed != nil && !t.isCrowded() {
		if picked := float64(len(w.allowedRows())); picked*pickShare <= rows {
			perRow = costPerRow/2 + costPerMeeting*float64(1+q.inPanels)*picked/rows
		}
	}
	if q.inPanels == 0 && q.postings*revisitShare < t.Rows() && t.strangersTie(q) { // It revisits postings in place of rows.
		blocks := rows / float64(blockTiles*score.Tile[T]())
		return leastProbingCost + blocks*(costPerBlock+costPerCursor*float64(q.lists())) + 2*costPerPosting*postings
	}
	return leastProbingCost + perRow*rows + costPerPosting*postings
}

func (w *Worker[T]) rescoringCost(q *query[T]) float64 {
	return costPerRescore + costPerEntry*(w.table.meanEntries()+float64(len(q.weights)))/2
}

func (t *Table[T]) meanEntries() float64 { return float64(len(t.Values)) / float64(max(1, t.Rows())) }

func (w *Worker[T]) probingCost(done work) float64 {
	entries := float64(len(w.ranks))
	return float64(done.tested)*costPerProbe*vectorFactor()*entries + float64(done.candidates)*(costPerCandidate+w.table.meanEntries()/2) +
		float64(done.hits)*costPerHit + float64(done.duplicates)*costPerMeeting + float64(done.rescored+done.exact)*(costPerRescore+costPerEntry*entries)
}

// maxScoreCost expects the lists that are far longer than the shortest to be skipped half of the time.
func (w *Worker[T]) maxScoreCost(q *query[T]) float64 {
	shortest, skipped, rows := q.postings, 0, w.table.Rows()
	for _, info := range q.infos {
		if info.at > 0 {
			shortest = min(shortest, int(info.count))
		}
	}
	for _, info := range q.infos {
		if info.at > 0 && int(info.count) > 2*lopsidedLists*shortest {
			skipped += int(info.count) / 2
		}
	}
	read, blocks := float64(q.postings-skipped), float64(rows)/float64(blockTiles*score.Tile[T]())
	if read*revisitShare >= float64(rows) { // Then it scans most blocks.
		return w.scanCost(q) + leastProbingCost
	}
	inPanels := costPerRow/4*float64(q.inPanels*rows) + costPerMeeting*read*float64(min(q.inPanels, 1))
	return 4*leastProbingCost + 4*costPerBlock*blocks + 2*costPerPosting*read + inPanels
}

// gainsByScanningOnce reports whether a top k of the collection's own rows can leave
// hints, and would save more by half the scan than those cost.
func (s *Collection[T]) gainsByScanningOnce(goal Goal) bool {
	for _, segment := range s.Segments {
		if len(segment.irregular) > 0 || goal.Overlapping {
			return false
		}
	}
	if goal.forced != cheapest {
		return goal.forced == byScan
	}
	t := s.Segments[0]
	rows, k := float64(t.Rows()), float64(goal.K)
	// A row meets about k·ln(n/k) hints that are the best so far.
	hints := costPerRow*rows + k*(costPerRescore+costPerEntry*t.meanEntries()+costPerHit*math.Log(rows/k))
	return t.isCrowded() && t.prefixes.Load() == nil && t.panelEntryCost()*float64(t.inPanels)*vectorFactor()/2 > hints
}
