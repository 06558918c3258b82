package convert

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// ToDense writes the entries of p into a dense matrix, whose rows and columns lie the given
// numbers of words apart. It leaves the other cells alone.
func ToDense[I element.Index](
	c call.Call, matrix, values []uint32, p csr.Pattern[I], block [2]int, cell, rowStep, columnStep int,
) error {
	pointers, indices := p.Pointers, p.Indices
	size := block[0] * block[1] * cell
	return csr.AcrossRows(c, pointers, size, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			for k := int(pointers[row]); k < int(pointers[row+1]); k++ {
				corner := row*block[0]*rowStep + int(indices[k])*block[1]*columnStep
				if size == cell {
					csr.MoveCell(matrix[corner:], values[k*cell:], cell)
					continue
				}
				for i := range block[0] {
					for j := range block[1] {
						csr.MoveCell(matrix[corner+i*rowStep+j*columnStep:], values[k*size+(i*block[1]+j)*cell:], cell)
					}
				}
			}
		}
	})
}

// A Finder appends to found those of n cells, numbered from first on, that hold
// a value other than zero. It counts them from 0.
type Finder func(found []int32, first, n int) []int32

// NewFinder returns the Finder for cells of cell values each.
func NewFinder[T element.Any](values []T, cell int) Finder {
	return func(found []int32, first, n int) []int32 {
		if cell == 1 {
			for j, v := range values[first : first+n] {
				if v != 0 {
					found = append(found, int32(j))
				}
			}
			return found
		}
		for j := range n {
			if slices.ContainsFunc(values[(first+j)*cell:][:cell], func(v T) bool { return v != 0 }) {
				found = append(found, int32(j))
			}
		}
		return found
	}
}

// eachOccupied visits, in runs, the occupied columns of each row of a batch.
func (find Finder) eachOccupied(c call.Call, rows, columns int, visit func(row, from int, found []int32)) error {
	const run = 1024
	return c.Ranges(rows, max(1, csr.Grain/columns), func(_, lo, hi int) {
		found := make([]int32, 0, min(run, columns))
		for row := lo; row < hi; row++ {
			for from := 0; from < columns; from += run {
				visit(row, from, find(found, row*columns+from, min(run, columns-from)))
			}
		}
	})
}

// Count returns the pointers of the occupied cells of a row-major matrix with some columns.
func (find Finder) Count(c call.Call, rows, columns int) ([]int, error) {
	starts, err := call.Make[int](c, rows+1)
	if err != nil {
		return nil, err
	}
	err = find.eachOccupied(c, rows, columns, func(row, _ int, found []int32) { starts[row+1] += len(found) })
	csr.CumSum(starts)
	return starts, err
}

// FromDense writes the indices and the words of the cells that were counted. It uses up starts.
func FromDense[I element.Index](
	c call.Call, find Finder, starts []int, columns int, indices []I, dst, src []uint32, cell int,
) error {
	return find.eachOccupied(c, len(starts)-1, columns, func(row, from int, found []int32) {
		for i, j := range found {
			k, column := starts[row]+i, from+int(j)
			indices[k] = I(column)
			csr.MoveCell(dst[k*cell:], src[(row*columns+column)*cell:], cell)
		}
		starts[row] += len(found)
	})
}
