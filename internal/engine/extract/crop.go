package extract

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// CropPattern returns the first keep entries of p that lie inside a new shape.
func CropPattern[I element.Index](c call.Call, p csr.Pattern[I], rows, columns, keep int) (csr.Pattern[I], error) {
	pointers, indices := p.Pointers, p.Indices
	newPointers, _, err := csr.Allocate[I](c, 1, rows, 0)
	if err != nil {
		return p, err
	}
	kept := min(rows, p.Rows())
	for row := range kept {
		own := indices[pointers[row]:pointers[row+1]]
		n := len(own)
		if columns < p.Columns {
			n, _ = slices.BinarySearch(own, I(columns))
		}
		n = min(n, keep)
		newPointers[row+1], keep = I(n), keep-n
	}
	newIndices, err := csr.Pack(c, newPointers[:kept+1], pointers, indices)
	for row := kept; row < rows; row++ {
		newPointers[row+1] = newPointers[kept]
	}
	return csr.NewPattern(columns, newPointers, newIndices), err
}
