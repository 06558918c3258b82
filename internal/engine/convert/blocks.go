// Package convert changes how a CSR matrix is stored: into blocks and out of them, and to a
// dense array and from one. Values keep their bits.
package convert

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// SplitPattern returns the pattern in which each cell of each block of p is an entry.
func SplitPattern[I element.Index](c call.Call, p csr.Pattern[I], block [2]int) (csr.Pattern[I], error) {
	pointers, indices := p.Pointers, p.Indices
	cells := block[0] * block[1]
	newPointers, newIndices, err := csr.Allocate[I](c, 1, p.Rows()*block[0], len(p.Indices)*cells)
	if err != nil {
		return p, err
	}
	newPointers[0] = 0
	err = csr.AcrossRows(c, pointers, cells, func(lo, hi int) {
		at := int(pointers[lo]) * cells
		for row := lo; row < hi; row++ {
			for i := range block[0] {
				for _, index := range indices[pointers[row]:pointers[row+1]] {
					for j := range block[1] {
						newIndices[at] = I(int(index)*block[1] + j)
						at++
					}
				}
				newPointers[row*block[0]+i+1] = I(at)
			}
		}
	})
	return csr.NewPattern(p.Columns*block[1], newPointers, newIndices), err
}

// SplitValues copies blocks of cells, each of cell words, in the order of [SplitPattern].
func SplitValues[I element.Index](c call.Call, dst, src []uint32, pointers []I, block [2]int, cell int) error {
	height, run := block[0], block[1]*cell
	return csr.AcrossRows(c, pointers, height*run, func(lo, hi int) {
		at := int(pointers[lo]) * height * run
		for row := lo; row < hi; row++ {
			for i := range height {
				for k := int(pointers[row]); k < int(pointers[row+1]); k++ {
					csr.MoveCell(dst[at:], src[(k*height+i)*run:], run)
					at += run
				}
			}
		}
	})
}

// JoinPattern returns the pattern of the blocks that hold an entry. It
// sorts each row of blocks, since marks would take memory for every column.
func JoinPattern[I element.Index](c call.Call, p csr.Pattern[I], block [2]int) (csr.Pattern[I], error) {
	pointers, indices := p.Pointers, p.Indices
	rows := p.Rows() / block[0]
	newPointers, found, err := csr.Allocate[I](c, 1, rows, len(p.Indices))
	if err != nil {
		return p, err
	}
	starts, err := call.Raw[I](c, rows+1)
	if err != nil {
		return p, err
	}
	for row := range starts {
		starts[row] = pointers[row*block[0]]
	}
	if err := csr.AcrossRows(c, starts, 1, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			own := found[starts[row]:starts[row]:starts[row+1]]
			for _, index := range indices[starts[row]:starts[row+1]] {
				if b := index / I(block[1]); len(own) == 0 || own[len(own)-1] != b {
					own = append(own, b)
				}
			}
			slices.Sort(own)
			newPointers[row+1] = I(len(slices.Compact(own)))
		}
	}); err != nil {
		return p, err
	}
	newIndices, err := csr.Pack(c, newPointers, starts, found)
	return csr.NewPattern(p.Columns/block[1], newPointers, newIndices), err
}

// JoinValues copies the cells of p into the blocks that [JoinPattern] found, and zeroes the rest.
func JoinValues[I element.Index](c call.Call, dst, src []uint32, blocks, p csr.Pattern[I], block [2]int, cell int) error {
	pointers, indices := p.Pointers, p.Indices
	blockPointers, blockIndices := blocks.Pointers, blocks.Indices
	size := block[0] * block[1] * cell
	return csr.AcrossRows(c, blockPointers, size, func(lo, hi int) {
		clear(dst[int(blockPointers[lo])*size : int(blockPointers[hi])*size])
		for row := lo * block[0]; row < hi*block[0]; row++ {
			b, i := int(blockPointers[row/block[0]]), row%block[0]
			for k := int(pointers[row]); k < int(pointers[row+1]); k++ {
				j := int(indices[k]) - int(blockIndices[b])*block[1]
				for j >= block[1] {
					b++
					j = int(indices[k]) - int(blockIndices[b])*block[1]
				}
				csr.MoveCell(dst[b*size+(i*block[1]+j)*cell:], src[k*cell:], cell)
			}
		}
	})
}
