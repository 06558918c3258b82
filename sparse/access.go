package sparse

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// At returns the element at an index with one number for each axis: zero where
// nothing is stored. It searches one line, and panics if the index is out of
// range or the values are not on the CPU.
func (m *Compressed[T]) At(index ...int) T {
	if at, found := m.raw.locate(index); found {
		return backend.Slice[T](m.raw.values.Buffer)[at]
	}
	return 0
}

// locate returns where in its buffer an element is stored, if it is.
func (e *erased) locate(index []int) (at int, found bool) {
	if e.values.Buffer.Freed() {
		panic("sparse: element access after Free")
	}
	if e.isRemote() {
		panic(fmt.Sprintf("sparse: element access on %v", e.values.Buffer.Device()))
	}
	if len(index) != len(e.shape) || !withinShape(index, e.shape) {
		panic(fmt.Sprintf("sparse: index %v is out of range for shape %v", slices.Clone(index), e.shape))
	}
	axis := e.batchAxes
	member := rowMajorOffset(0, index[:axis], e.shape)
	line, across := e.layout.orient(index[axis], index[axis+1])
	cell, found := e.findCell(e.pattern(member), line, across)
	cell += e.start(member) * e.block[0] * e.block[1]
	return e.values.Offset + rowMajorOffset(cell, index[axis+2:], e.denseShape()), found
}

// findCell returns the number of a cell among those that p stores, if it is one of them.
func (s *structure) findCell(p *Pattern, line, index int) (cell int, found bool) {
	cells := s.block[0] * s.block[1]
	if cells > 1 {
		cell = line%s.block[0]*s.block[1] + index%s.block[1]
		line, index = line/s.block[0], index/s.block[1]
	}
	var entry int
	if p.narrow() {
		entry, found = findInLine[int32](p, line, index)
	} else {
		entry, found = findInLine[int64](p, line, index)
	}
	return entry*cells + cell, found
}

// withinShape reports whether index lies inside the leading axes of shape.
func withinShape(index, shape []int) bool {
	for axis, i := range index {
		if axis >= len(shape) || i < 0 || i >= shape[axis] {
			return false
		}
	}
	return true
}

// rowMajorOffset returns the row-major number of an index into the leading axes
// of shape, after outer whole arrays of those axes.
func rowMajorOffset(outer int, index, shape []int) int {
	for axis, i := range index {
		outer = outer*shape[axis] + i
	}
	return outer
}

// Pointers returns a copy of the pointers on the CPU, with the shape (batch...,
// lines+1). Those of each member start at 0. [UnsafeIndices] copies nothing.
func (m *Compressed[T]) Pointers(opts ...lacuna.Option) (*tensor.Dense[int64], error) {
	return restoreDense[int64](m.raw.exportIndices(call.Plain("sparse.Compressed.Pointers", opts), true))
}

// Indices returns a copy of the indices on the CPU, with the shape (batch...,
// nnz). Where the members of a batch differ in their numbers of entries they lie
// end to end on one axis. [UnsafeIndices] copies nothing.
func (m *Compressed[T]) Indices(opts ...lacuna.Option) (*tensor.Dense[int64], error) {
	return restoreDense[int64](m.raw.exportIndices(call.Plain("sparse.Compressed.Indices", opts), false))
}

// exportIndices joins the pointers, or the indices, of each member's pattern.
func (s *structure) exportIndices(c call.Call, ofPointers bool) (backend.Array, error) {
	if err := s.fetch(c); err != nil {
		return backend.Array{}, err
	}
	shape := s.entriesShape()
	if lines, _ := s.grid(); ofPointers {
		shape = append(slices.Clone(s.batchShape()), lines+1)
	}
	return filledArray(c, backend.Device{}, element.Int64, shape, func(out *backend.Array) error {
		for member, rest := 0, backend.Host[int64](out); len(rest) > 0; member++ {
			p := s.pattern(member)
			array := p.indices
			if ofPointers {
				array = p.pointers
			}
			if p.narrow() {
				element.Convert(rest, backend.Slice[int32](array))
			} else {
				copy(rest, backend.Slice[int64](array))
			}
			rest = rest[array.Size()/p.indexType.Size():]
		}
		return nil
	})
}

// UnsafeValues returns the storage of a tensor on the CPU, which is valid until
// Free. The values are in the order of [Compressed.Values], except that a block
// of a BSC tensor is column-major. Writing to them does not raise the version.
func (m *Compressed[T]) UnsafeValues() ([]T, error) {
	release, err := m.raw.hold(call.Plain("sparse.Compressed.UnsafeValues", nil))
	if err != nil {
		return nil, err
	}
	defer release()
	return backend.Host[T](&m.raw.values), nil
}
