package coo

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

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
