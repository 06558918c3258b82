package spgemm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A crowded row has at least crowdedLeast entries, and one more for every crowdedShare
// columns. It does better to read the whole bitmap than to note the words that it touches.
const crowdedLeast, crowdedShare = 8, 256

// So many entries of a row of B are fetched, so many rows early. The processor sees the stream after that.
const fetchedEntries, rowsAhead = 64, 2

func (p *Product[I]) isCrowded(entries int) bool { return entries >= crowdedLeast+p.width/crowdedShare }

// fillCrowded is sumCrowded for a row that has its place in C.
func (w *worker[T, I]) fillCrowded(c call.Call, p *Product[I], v *Values[T], row int) (err error) {
	indices := p.C.row(row)
	if w.columns, err = call.Grow(c, w.columns, len(indices)+bitset.Slack); err != nil {
		return err
	}
	if w.values, err = call.Grow(c, w.values, len(indices)+bitset.Slack); err != nil {
		return err
	}
	// Not straight into C, where the slack would overwrite another worker's row.
	columns, values := w.columns[:cap(w.columns)], w.values[:cap(w.values)]
	n := w.sumCrowded(p, v, row, columns, values)
	copy(indices, columns[:n])
	copy(v.C[p.C.Pointers[row]:], values[:n])
	return nil
}

// sumCrowded writes a row of C, leaves zeros behind, and returns its length. The arrays need [bitset.Slack].
func (w *worker[T, I]) sumCrowded(p *Product[I], v *Values[T], row int, columns []I, out []T) int {
	sums, rows := unsafe.SliceData(w.sums), p.a.Indices
	for a, end := int(p.a.Pointers[row]), int(p.a.Pointers[row+1]); a < end; a++ {
		if a+rowsAhead < len(rows) {
			from := p.b.Pointers[rows[a+rowsAhead]]
			to := min(from+fetchedEntries, p.b.Pointers[rows[a+rowsAhead]+1])
			prefetch.All(p.b.Indices[from:to])
			prefetch.All(v.B[from:to])
		}
		k := rows[a]
		addMarking(sums, &w.bitmap[0], p.b.row(int(k)), v.B[p.b.Pointers[k]:], v.A[a])
	}
	return bitset.Extract(columns, out, w.bitmap, w.sums)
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
