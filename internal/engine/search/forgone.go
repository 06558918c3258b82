package search

import (
	"math"
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// noteForgone estimates, for one query in a few, what it would have saved with the
// structures that the table lacks. The query is finished, so its threshold is known.
func (w *Worker[T]) noteForgone(q *query[T]) {
	// Forecasts count double: a structure that does not pay is worse than none.
	const sampled, caution = 4, 2
	t := w.table
	if t.stored != nil {
		w.forgone.table += w.storedCost(q) / caution
		return
	}
	if q.cost <= caution*leastProbingCost || !t.metric.HasBound() || w.forced != cheapest {
		return
	}
	if w.unnoted++; w.unnoted%sampled != 0 {
		return
	}
	if t.maxima.Load() == nil && w.isShort(q) && !t.passesUntouched(w.tieFilter(q)) {
		w.forgone.maxima += sampled * max(0, q.cost-w.maxScoreCost(q)) / caution
	}
	if w.mayProbe(q, q.cost) {
		if threshold, cost, ok := w.forecastProbing(q); ok {
			w.forgone.prefixes[floorBelow(threshold)] += sampled * max(0, q.cost-caution*cost)
			if q.isFull() {
				w.forgone.topK[floorBelow(threshold)] += sampled * q.cost
			}
		}
	}
}

// forecastProbing returns a finished query's threshold, and what allPairs would have
// cost. It fails where no other prefix index than the table's would have helped.
func (w *Worker[T]) forecastProbing(q *query[T]) (threshold, cost float64, ok bool) {
	t := w.table
	// Lists of about the same length stand in for the order of columns.
	var byLength [32]struct{ lists, postings, squares float64 }
	w.unsortedAmplitudes = resize(w.unsortedAmplitudes, len(q.weights))
	metric.Amplitudes(t.metric, q.weights, w.unsortedAmplitudes)
	squares := 0.0
	for i, info := range q.infos {
		if a, like := w.unsortedAmplitudes[i], &byLength[bits.Len32(uint32(info.count))%32]; info.at != 0 {
			like.lists, like.postings, like.squares, squares = like.lists+1, like.postings+float64(info.count), like.squares+a*a, squares+a*a
		}
	}
	w.length = math.Sqrt(squares)
	threshold = w.threshold(q, t.extent())
	if x := t.prefixes.Load(); !(threshold >= floorOf(0)) || x != nil && threshold >= x.floor {
		return 0, 0, false
	}
	// More pass the signatures as rows grow longer and the threshold lower.
	passing, perCandidate := min(1, t.meanEntries()*t.meanEntries()/3200*max(0.1, 1-threshold)), costPerCandidate+t.meanEntries()/2
	if w.op != score.Product { // A product of amplitudes is a loose bound on these.
		passing, perCandidate = min(1, 4*passing), perCandidate+costPerHit
	}
	perPosting := costPerProbe*vectorFactor()*float64(q.lists()+q.inPanels) + passing*perCandidate
	cost = leastProbingCost + 2*float64(len(q.found))*w.rescoringCost(q)
	suffix, least := 1.0, threshold*threshold
	for _, like := range &byLength {
		if like.lists > 0 && suffix >= least {
			probed := min(1, (suffix-least)/(like.squares/squares)+1/like.lists)
			cost += probed * (costPerList*like.lists + perPosting*like.postings*(1-least/suffix/2))
			suffix -= like.squares / squares
		}
	}
	return threshold, cost, true
}
