package spgemm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A crowded row has at least crowdedLeast entries, and one more for every crowdedShare
// columns. It does better to read the whole bitmap than to note the words that it touches.
const crowdedLeast, crowdedShare = 8, 256

func (p *Product[I]) isCrowded(entries int) bool { return entries >= crowdedLeast+p.width/crowdedShare }

// fillCrowded writes a row of C, and leaves zeros behind.
func (w *worker[T, I]) fillCrowded(c call.Call, p *Product[I], v *Values[T], row int) (err error) {
	indices := p.C.row(row)
	if w.columns, err = call.Grow(c, w.columns, len(indices)+bitset.Slack); err != nil {
		return err
	}
	sums, factors := unsafe.SliceData(w.sums), v.A[p.a.Pointers[row]:]
	for a, k := range p.a.row(row) {
		addMarking(sums, &w.bitmap[0], p.b.row(int(k)), v.B[p.b.Pointers[k]:], factors[a])
	}
	// Not straight into C, where the slack would overwrite another worker's row.
	columns := bitset.Decode(w.columns[:cap(w.columns)], w.bitmap)
	copy(indices, columns)
	out := v.C[p.C.Pointers[row]:][:len(columns)]
	for e, j := range columns {
		out[e], *at(sums, j) = *at(sums, j), 0
	}
	return nil
}

// addMarking adds scaled values to the sums at their columns, and marks those.
// Inlined, its loop would run out of registers.
//
//go:noinline
func addMarking[T element.Any, I element.Index](sums *T, bitmap *uint64, columns []I, values []T, factor T) {
	for e, value := range values[:len(columns)] {
		j := int(columns[e])
		*at(sums, j) += factor * value
		*at(bitmap, j>>6) |= 1 << (j & 63)
	}
}
