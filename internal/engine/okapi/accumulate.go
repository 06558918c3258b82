package okapi

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
)

// accumulating is the scratch space of accumulate. Between windows it is all zero.
type accumulating struct {
	totals  *[postings.Window]float32
	touched [postings.Words]uint64
	decoded []uint16
}

// accumulate searches the documents that have no term before some place, in time linear in the lists:
// the way for long queries. In each window it sums the essential terms, without one of which
// no document reaches the threshold, and leaves the others to the sieve.
func (w *searcher) accumulate(place int) {
	if w.totals == nil {
		w.totals = new([postings.Window]float32)
	}
	for window := 0; window < len(w.part.shortest) && !w.isOver(); window++ {
		w.enter(int32(window), place)
		essential := 0
		for ; essential < len(w.probes) && w.probes[essential].most+w.probes[essential].after >= w.threshold(); essential++ {
			p, totals, bounds := &w.probes[essential], w.totals, &w.bounds.of
			for i, doc := range p.documents(&w.decoded) {
				totals[doc] += p.weight * bounds[p.counts[i]]
				w.touched[doc>>6] |= 1 << (doc & 63)
			}
		}
		if essential > 0 {
			w.drain(w.probes[essential-1].after, w.probes[essential:], place)
		}
	}
}

// drain hands the documents that were touched to the sieve, whose probes can add at most rest.
func (w *searcher) drain(rest float32, probes []probe, place int) {
	words := min(postings.Words, (w.part.docs-int(w.window)*postings.Window+63)/64)
	for i := 0; i < words; {
		n, size, need := 0, min(w.nextPace(), batchSize-64), w.threshold()-rest
		for ; i < words && n < size; i++ {
			for word := w.touched[i]; word != 0; word &= word - 1 {
				doc := uint16(i<<6 + bits.TrailingZeros64(word))
				if w.docs[n], w.sums[n] = doc, w.totals[doc]; w.totals[doc] >= need {
					n++
				}
				w.totals[doc] = 0
			}
			w.touched[i] = 0
		}
		w.sieve(n, probes, place)
	}
}
