// Package csr holds what the algorithms on compressed matrices share: the pattern as plain
// slices, prefix sums, the sharing of rows among threads, and moves of values.
//
// They all speak of rows and columns, as CSparse does (Davis, Direct Methods for Sparse
// Linear Systems, 2006): a CSC matrix is passed as its transpose. An entry is a block of
// cells, and a cell is some 32-bit words, so that a move keeps the bits of any type.
package csr

import (
	"bytes"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/kernel/prefetch"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// Grain is about the least number of entries that is worth a task.
const Grain = 1 << 15

// A Pattern says where the entries of a matrix are. Those of row i are numbered from
// Pointers[i] up to Pointers[i+1], and Indices gives their columns, which rise.
type Pattern[I element.Index] struct {
	Columns           int
	Pointers, Indices []I
}

// NewPattern joins arrays that are valid by construction.
func NewPattern[I element.Index](columns int, pointers, indices []I) Pattern[I] {
	return Pattern[I]{columns, pointers, indices}
}

// Rows returns the number of rows.
func (p Pattern[I]) Rows() int { return len(p.Pointers) - 1 }

// Allocate returns the arrays, yet to be written, of count patterns that
// lie end to end.
func Allocate[I element.Index](c call.Call, count, rows, nnz int) (pointers, indices []I, err error) {
	if err := c.Afford(rows, 4*count); err != nil { // Also keeps the length from overflowing.
		return nil, nil, err
	}
	if pointers, err = call.Raw[I](c, count*(rows+1)); err != nil {
		return nil, nil, err
	}
	indices, err = call.Raw[I](c, nnz)
	return pointers, indices, err
}

// CumSum sums the lengths in pointers[1:], and returns their total, even if that overflows I.
func CumSum[I int | int32 | int64](pointers []I) (total int) {
	pointers[0] = 0
	for row, n := range pointers {
		total += int(n)
		pointers[row] = I(total)
	}
	return total
}

// Pack turns the lengths of rows, in pointers[1:], into pointers, and
// returns the rows end to end. Row i begins at indices[starts[i]].
func Pack[I element.Index](c call.Call, pointers, starts, indices []I) ([]I, error) {
	packed, err := call.Raw[I](c, CumSum(pointers))
	if err != nil {
		return nil, err
	}
	return packed, CopyRows(c, packed, indices, pointers, starts, 1)
}

// CopyRows fills each row of dst from the entry of src at which starts says that it begins.
// An entry has size elements.
func CopyRows[I element.Index, V any](c call.Call, dst, src []V, pointers, starts []I, size int) error {
	return AcrossRows(c, pointers, size, func(lo, hi int) {
		for row := lo; row < hi; row++ {
			copy(dst[int(pointers[row])*size:int(pointers[row+1])*size], src[int(starts[row])*size:])
		}
	})
}

// AcrossRows calls do for runs of rows that hold about the same work, where
// each entry is entryWords long.
func AcrossRows[I element.Index](c call.Call, pointers []I, entryWords int, do func(lo, hi int)) error {
	rows := len(pointers) - 1
	parts := min(rows, 1+(int(pointers[rows])*max(entryWords, 1)+rows)/Grain)
	return c.For(parts, func(_, part int) {
		do(parallel.Cut(pointers, part, parts), parallel.Cut(pointers, part+1, parts))
	})
}

// Ints is an array of indices, in exactly one of two widths.
type Ints struct {
	Narrow []int32
	Wide   []int64
}

// Len returns the length of the array.
func (s *Ints) Len() int { return len(s.Narrow) + len(s.Wide) }

// At returns element i.
func (s *Ints) At(i int) int {
	if s.Wide == nil {
		return int(s.Narrow[i])
	}
	return int(s.Wide[i])
}

// Slice returns the elements from lo up to hi.
func (s *Ints) Slice(lo, hi int) Ints {
	if s.Wide == nil {
		return Ints{Narrow: s.Narrow[lo:hi]}
	}
	return Ints{Wide: s.Wide[lo:hi]}
}

// Prefetch asks for the elements at some positions.
func (s *Ints) Prefetch(positions []int) {
	if s.Wide == nil {
		prefetch.At(s.Narrow, positions)
	} else {
		prefetch.At(s.Wide, positions)
	}
}

// Search returns the position of the first element that is at least x, in a sorted array.
func (s *Ints) Search(x int) int {
	return sort.Search(s.Len(), func(i int) bool { return s.At(i) >= x })
}

// Equal compares two arrays of one length.
func (s *Ints) Equal(t Ints) bool {
	if s.Wide == nil && t.Wide == nil {
		return bytes.Equal(memory.Bytes(s.Narrow), memory.Bytes(t.Narrow))
	}
	for i := range s.Len() {
		if s.At(i) != t.At(i) {
			return false
		}
	}
	return true
}

// A Reader reads a pattern of either index width, for work that is done once
// a row or once a run, or that is not worth an instance for each width.
type Reader struct{ Pointers, Indices Ints }

// Span returns the entries of a row.
func (r *Reader) Span(row int) (from, to int) { return r.Pointers.At(row), r.Pointers.At(row + 1) }

// Between returns the entries of a row whose columns are from lo up to hi.
func (r *Reader) Between(row, lo, hi int) (from, to int) {
	start, end := r.Span(row)
	own := r.Indices.Slice(start, end)
	return start + own.Search(lo), start + own.Search(hi)
}

// AcrossRows is the function of that name for either index width.
func (r *Reader) AcrossRows(c call.Call, entrySize int, do func(lo, hi int)) error {
	if r.Pointers.Wide == nil {
		return AcrossRows(c, r.Pointers.Narrow, entrySize, do)
	}
	return AcrossRows(c, r.Pointers.Wide, entrySize, do)
}
