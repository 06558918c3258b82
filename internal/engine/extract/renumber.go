package extract

import (
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// UsedColumns returns, in rising order, the columns in which any of the patterns has an
// entry. It sorts the entries, of which there are nnz, and takes no memory for each column.
func UsedColumns(c call.Call, patterns []csr.Reader, nnz, columns int) ([]int64, error) {
	used, err := call.Grow(c, []int64{}, nnz)
	if err != nil {
		return nil, err
	}
	for _, p := range patterns {
		used = append(used, p.Indices.Wide...)
		for _, index := range p.Indices.Narrow {
			used = append(used, int64(index))
		}
	}
	spare, err := call.Raw[uint64](c, nnz)
	if err != nil {
		return nil, err
	}
	err = radix.Sort(c, memory.As[uint64](used), spare, 0, bits.Len(uint(columns)))
	return slices.Compact(used), err
}

// Renumber returns p with only the columns that [UsedColumns] found.
func Renumber[I element.Index](c call.Call, p csr.Pattern[I], used []int64) (csr.Pattern[I], error) {
	pointers, old := p.Pointers, p.Indices
	indices, err := call.Raw[I](c, len(old))
	if err != nil {
		return p, err
	}
	return csr.NewPattern(len(used), pointers, indices), c.Ranges(len(old), 1<<14, func(_, lo, hi int) {
		for e := lo; e < hi; e++ {
			column, _ := slices.BinarySearch(used, int64(old[e]))
			indices[e] = I(column)
		}
	})
}
