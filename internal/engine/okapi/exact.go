package okapi

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
)

// scoring is the scratch space of score.
type scoring struct {
	scores  []float64
	lengths []uint32
}

// score offers some documents of the window at their scores, but for those with a term before place.
// The terms are summed in the query's order, so a score has the same bits in any segment and by any way.
func (w *searcher) score(docs []uint16, place int) {
	first := int(w.window) * postings.Window
	if len(w.part.log) > 0 || w.allowed != nil {
		docs = slices.DeleteFunc(docs, func(doc uint16) bool {
			return w.part.deleted.Has(first+int(doc)) || w.allowed != nil && !w.allowed.bits.Has(first+int(doc))
		})
	}
	if len(docs) == 0 {
		return
	}
	w.work.scored += len(docs)
	w.scores, w.lengths = resize(w.scores, len(docs)), resize(w.lengths, len(docs))
	runs := w.part.runsFrom(first + int(docs[0]))
	for i, doc := range docs {
		for int(runs[0].end) <= first+int(doc) {
			runs = runs[1:]
		}
		w.scores[i], w.lengths[i] = 0, runs[0].length
	}
	for i := range w.cursors {
		c := &w.cursors[i]
		own := c.in(w.window)
		if own == nil {
			continue
		}
		for _, m := range own.find(w.matches, docs) {
			if c.place < place {
				w.scores[m.A] = math.Inf(-1)
				continue
			}
			count := c.whole(first+int(docs[m.A]), own.counts[m.B])
			if count > w.lengths[m.A] {
				w.best.fail(w.part.damaged("a term is counted more often than its document is long"))
				return
			}
			// The conversion rounds, so that no processor fuses the product with the sum.
			w.scores[m.A] += float64(c.weight * w.saturate(float64(count), w.damping(w.lengths[m.A])))
		}
	}
	for i, score := range w.scores {
		if score > 0 {
			w.best.offer(&w.c, hit{score, w.part.Segment, uint32(first + int(docs[i])), w.lengths[i]})
		}
	}
}
