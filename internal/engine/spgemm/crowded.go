package spgemm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A crowded line has at least crowdedLeast entries, and one more for every crowdedShare
// places. It does better to read the whole bitmap than to note the words that it touches.
const crowdedLeast, crowdedShare = 8, 256

func (p *Product[I]) isCrowded(entries int) bool { return entries >= crowdedLeast+p.width/crowdedShare }

// fillCrowded writes a line of C, and leaves zeros behind.
func (w *worker[T, I]) fillCrowded(c call.Call, p *Product[I], v *Values[T], line int) (err error) {
	indices := p.C.line(line)
	if w.places, err = call.Grow(c, w.places, len(indices)+bitset.Slack); err != nil {
		return err
	}
	sums, factors := unsafe.SliceData(w.sums), v.A[p.a.Pointers[line]:]
	for a, k := range p.a.line(line) {
		addMarking(sums, &w.bitmap[0], p.b.line(int(k)), v.B[p.b.Pointers[k]:], factors[a])
	}
	// Not straight into C, where the slack would overwrite another worker's line.
	places := bitset.Spell(w.places[:cap(w.places)], w.bitmap)
	copy(indices, places)
	out := v.C[p.C.Pointers[line]:][:len(places)]
	for e, j := range places {
		out[e], *at(sums, j) = *at(sums, j), 0
	}
	return nil
}

// addMarking adds scaled values to the sums at their places, and marks those.
// Inlined, its loop would run out of registers.
//
//go:noinline
func addMarking[T element.Any, I element.Index](sums *T, bitmap *uint64, places []I, values []T, factor T) {
	for e, value := range values[:len(places)] {
		j := int(places[e])
		*at(sums, j) += factor * value
		*at(bitmap, j>>6) |= 1 << (j & 63)
	}
}
