package product

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Cells returns a without blocks, with an entry for each of their cells, which
// is how every reduction but the sum takes it. The values stay where they are.
// The new indices lie in *space, which grows if it must.
func (a Matrix[T, I]) Cells(c call.Call, space *[]I) (Matrix[T, I], error) {
	size := a.entrySize()
	if size == 1 {
		return a, nil
	}
	height, width := a.Block[0], a.Block[1]
	rows, columns, n := a.Len()*height, a.Width*width, len(a.Indices)*size
	if largest := max(rows, columns, n); int(I(largest)) != largest {
		return a, c.Errorf(fault.Unsupported, "the cells of the blocks need 64-bit indices: convert the matrix with ToLayout")
	}
	if err := reserve(c, space, rows+1+2*n); err != nil {
		return a, err
	}
	pointers, indices, order := (*space)[:rows+1], (*space)[rows+1:][:n], (*space)[rows+1+n:][:n]
	cell := 0
	for row := range rows {
		pointers[row] = I(cell)
		blockRow, within := row/height, row%height
		for k := a.Pointers[blockRow]; k < a.Pointers[blockRow+1]; k++ {
			source, step := int(k)*size+within*width, 1
			if a.Order != nil {
				source, step = int(a.Order[k])*size+within, height
			}
			for j := range width {
				indices[cell], order[cell] = I(int(a.Indices[k])*width+j), I(source+j*step)
				cell++
			}
		}
	}
	pointers[rows] = I(cell)
	cells := spmm.CSR[T, I]{Pointers: pointers, Indices: indices, Values: a.Values}
	return Matrix[T, I]{CSR: cells, Width: columns, Block: [2]int{1, 1}, Order: order}, c.Err()
}
