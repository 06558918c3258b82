package okapi

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
)

// A probe is a term of the query in one window.
type probe struct {
	*container
	used   *use
	weight float32
	most   float32 // that it can add
	after  float32 // the most that the later probes can add
}

// enter goes on to a window, and lists as probes the terms there from some place on.
func (w *searcher) enter(window int32, place int) {
	w.window, w.bounds, w.probes = window, w.boundsIn(window), w.probes[:0]
	for _, c := range w.byWeight[place:] {
		if own := c.in(window); own != nil {
			w.probes = append(w.probes, probe{container: own, used: &c.used, weight: float32(c.weight), most: float32(c.weight) * w.bounds.of[own.most]})
		}
	}
	for i := len(w.probes) - 1; i > 0; i-- {
		w.probes[i-1].after = w.probes[i].after + w.probes[i].most
	}
}

// lead searches the documents whose heaviest term is the one at some place. This is MaxScore
// (Turtle and Flood, "Query Evaluation: Strategies and Optimizations", 1995), a term at a time:
// the rarest terms raise the threshold before a longer list is opened, most lists never
// lead, and a leader's bound holds only the lighter terms.
func (w *searcher) lead(place int) {
	leader := w.byWeight[place]
	for i := 0; i < len(leader.containers) && w.best.err == nil; i++ {
		if w.enter(leader.containers[i].window, place); i+1 < len(leader.containers) {
			w.fetchAhead(&leader.containers[i+1], place)
		}
		if w.probes[0].bitmap == nil {
			w.leadArray(place)
		} else {
			w.leadBitmap(place)
		}
	}
}

// leastCount returns the least count of a probe's term that leaves a document a chance, given
// the most that the others add. It is 0 where the term is not needed, and false if no count is enough.
func (w *searcher) leastCount(p *probe, others float32) (least byte, ok bool) {
	need := w.threshold() - others
	if p.most < need {
		return 0, false
	}
	for least < p.container.most && p.weight*w.bounds.of[least] < need {
		least++
	}
	return least, true
}

func (w *searcher) leadArray(place int) {
	leader := &w.probes[0]
	var worth postings.Worth
	for i := range worth {
		worth[i] = leader.weight * w.bounds.of[i+1]
	}
	worth[len(worth)-1] = leader.most
	for lo := 0; lo < len(leader.docs) && leader.most+leader.after >= w.threshold(); {
		hi := min(len(leader.docs), lo+w.nextPace())
		n := postings.Select(w.docs, w.sums, leader.docs[lo:hi], leader.counts[lo:hi], &worth, w.threshold()-leader.after)
		w.sieve(n, w.probes[1:], place)
		lo = hi
	}
}

// leadBitmap first crosses the leader with the other bitmaps that a document cannot do without.
func (w *searcher) leadBitmap(place int) {
	leader, bounds := &w.probes[0], &w.bounds.of
	for first := 0; first < postings.Words; {
		mask := w.mask[:min(postings.Words-first, max(1, w.nextPace()/64))]
		for i := range mask {
			mask[i] = ^uint64(0)
		}
		var before float32
		for i := range w.probes {
			p := &w.probes[i]
			least, ok := w.leastCount(p, before+p.after)
			if !ok {
				return
			}
			if before += p.most; i == 0 || least > 0 && p.bitmap != nil {
				postings.Narrow(mask, first, p.bitmap, p.ranks, p.counts, least)
				if p.used.candidates += len(mask); least > 1 {
					p.used.counts += len(mask)
				}
			}
		}
		docs, sums, n := w.docs, w.sums[:len(w.docs)], 0
		for i, word := range mask {
			for ; word != 0; word &= word - 1 {
				docs[n], n = uint16((first+i)<<6+bits.TrailingZeros64(word)), n+1
			}
		}
		for i, doc := range docs[:n] {
			sums[i] = leader.weight * bounds[leader.counts[leader.rank(doc)]]
		}
		leader.used.counts += n
		w.sieve(n, w.probes[1:], place)
		first += len(mask)
	}
}

// sieve takes the first n candidates of the batch, with bounds on what they have scored so far, through
// some probes. After each it drops those that can no longer reach the threshold. It scores the rest,
// but for those with a term before place, which had their turn.
func (w *searcher) sieve(n int, probes []probe, place int) {
	w.work.candidates += n
	docs, sums, bounds, threshold := w.docs[:n], w.sums[:n], &w.bounds.of, w.threshold()
	for i := 0; i < len(probes) && len(docs) > 0 && w.best.isFull(); i++ {
		p := &probes[i]
		matches := p.find(w.matches, docs)
		p.used.candidates, p.used.counts = p.used.candidates+len(docs), p.used.counts+len(matches)
		for _, m := range matches {
			sums[m.A] += p.weight * bounds[p.counts[m.B]]
		}
		if need := threshold - p.after; need > 0 {
			n = postings.Keep(docs, sums, need)
			docs, sums = docs[:n], sums[:n]
		}
	}
	if len(docs) > 0 {
		w.score(docs, place)
	}
}
