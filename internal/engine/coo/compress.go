package coo

import (
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// Compress turns entries that rise strictly by member of the batch, row and column into
// compressed rows. The batch axes are all but the last two of l. It fills pointers, which has
// rows+1 for each member, and passes the arrays of each member to keep, on any thread.
func Compress[I element.Index](
	c call.Call, l *List, shape []int, rowAxis, columnAxis int, pointers []I,
	keep func(member int, pointers, indices []I),
) error {
	indices, err := call.Raw[I](c, l.Count)
	if err != nil {
		return err
	}
	err = c.Ranges(l.Count, Grain, func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			indices[entry] = I(l.At(entry, columnAxis))
		}
	})
	if err != nil {
		return err
	}

	rows, strides := shape[rowAxis], strided.RowMajor(shape[:l.Rank-2])
	return c.Try(len(pointers)/(rows+1), func(_, member int) error {
		start := sort.Search(l.Count, func(entry int) bool { return l.Offset(entry, strides) >= member })
		end := sort.Search(l.Count, func(entry int) bool { return l.Offset(entry, strides) > member })
		own := slices.Clip(pointers[member*(rows+1):][:rows+1])
		err := fillPointers(c, own, l, rowAxis, start, end)
		keep(member, own, indices[start:end:end])
		return err
	})
}

// fillPointers writes the pointers of the entries from start up to end, whose
// rows never fall.
func fillPointers[I element.Index](c call.Call, pointers []I, l *List, rowAxis, start, end int) error {
	pointers[0] = 0
	ends := pointers[1:]
	return c.Ranges(len(ends), Grain/4, func(_, lo, hi int) {
		before := func(row int) int {
			return sort.Search(end-start, func(i int) bool { return l.At(start+i, rowAxis) >= row })
		}
		// Marks and a running maximum, unlike a scan for each row, have no
		// branch to mispredict.
		clear(ends[lo:hi])
		first := before(lo)
		for i, last := first, before(hi); i < last; i++ {
			ends[l.At(start+i, rowAxis)] = I(i + 1)
		}
		running := I(first)
		for row := lo; row < hi; row++ {
			running = max(running, ends[row])
			ends[row] = running
		}
	})
}

// A Member says where one matrix of a batch goes in a list.
type Member struct {
	Batch               []int  // the lengths of the list's leading axes
	Number, Start       int    // the members before this one, and the blocks that they store
	Block               [2]int // the rows and columns of a block
	RowAxis, ColumnAxis int
}

// Expand undoes Compress for one part of a member's rows. Each position in a block becomes an entry.
func Expand[I element.Index](l *List, m *Member, pointers, indices []I, part, parts int) {
	first, end := parallel.Cut(pointers, part, parts), parallel.Cut(pointers, part+1, parts)
	rowAxis, columnAxis, member := m.RowAxis, m.ColumnAxis, m.Number
	start := (m.Start + int(pointers[first])) * m.Block[0] * m.Block[1]
	at := start
	for row := first; row < end; row++ {
		for _, index := range indices[pointers[row]:pointers[row+1]] {
			for i := range m.Block[0] {
				for j := range m.Block[1] {
					l.Set(at, rowAxis, row*m.Block[0]+i)
					l.Set(at, columnAxis, int(index)*m.Block[1]+j)
					at++
				}
			}
		}
	}
	for axis, length := range slices.Backward(m.Batch) {
		coordinate := member % length
		for entry := start; entry < at; entry++ {
			l.Set(entry, axis, coordinate)
		}
		member /= length
	}
}
