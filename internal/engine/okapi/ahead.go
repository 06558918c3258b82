package okapi

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/postings"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
)

// A use is what a term was asked in one window.
type use struct {
	candidates int // that were looked up in it
	counts     int // that were read
}

const cacheLine = 64

// isWorthAll reports whether it is quicker to fetch so many bytes than to miss the cache so many times in them.
func isWorthAll(misses, bytes int) bool { return misses > 0 && 3*misses*cacheLine >= bytes }

// fetchAhead starts to fetch what a leader's next container will need, if that is as the last one was.
// Containers are too short for the processor to see a stream, and each look-up would wait for memory twice or more.
func (w *searcher) fetchAhead(next *container, place int) {
	prefetch.All(next.docs)
	for i, c := range w.byWeight[place:] {
		used := c.used
		if c.used = (use{}); i > 0 && used.candidates == 0 {
			continue
		}
		own := c.peek(next.window)
		if own == nil {
			c.used = used
			continue
		}
		switch {
		case i == 0 && own.bitmap == nil:
			used.counts = len(own.counts)
		case own.bitmap != nil && isWorthAll(used.candidates, len(own.bitmap)):
			prefetch.All(own.bitmap)
		case own.bitmap == nil && isWorthAll(used.candidates, 2*len(own.docs)):
			prefetch.All(own.docs)
		case len(next.docs) <= min(len(w.positions), 3*used.candidates+1):
			w.fetchFor(own, next.docs)
		}
		if own.bitmap != nil && isWorthAll(used.counts, 2*len(own.ranks)) {
			prefetch.All(own.ranks)
		}
		if isWorthAll(used.counts, len(own.counts)) {
			prefetch.All(own.counts)
		}
	}
}

// fetchFor starts to fetch the places where a container has some documents, or would have.
func (w *searcher) fetchFor(c *container, docs []uint16) {
	positions := w.positions[:len(docs)]
	if c.bitmap != nil {
		for i, doc := range docs {
			positions[i] = int(doc >> 3)
		}
		prefetch.At(c.bitmap, positions)
		return
	}
	for i, doc := range docs {
		positions[i] = int(doc) * len(c.docs) / postings.Window
	}
	prefetch.At(c.docs, positions)
}
