package sparse

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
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
	line, place := e.layout.orient(index[axis], index[axis+1])
	entry, found := e.pattern(member).find(line/e.block[0], place/e.block[1])
	cell := ((e.start(member)+entry)*e.block[0]+line%e.block[0])*e.block[1] + place%e.block[1]
	return e.values.Offset + rowMajorOffset(cell, index[axis+2:], e.denseShape()), found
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

// Member returns a view of the matrix at an index into the batch axes. With an
// index into only the first of them, it returns the batch that is left.
func (m *Compressed[T]) Member(index ...int) (*Compressed[T], error) {
	s, firstValue, err := m.raw.memberAt(index)
	if err != nil {
		return nil, err
	}
	return m.viewAs(s, firstValue), nil
}

func (s *structure) memberAt(index []int) (member structure, firstValue int, err error) {
	if !withinShape(index, s.batchShape()) {
		return member, 0, call.Plain("sparse.Compressed.Member", nil).Errorf(fault.Invalid,
			"index %v is out of range for a batch of shape %v", slices.Clone(index), s.batchShape())
	}
	member = *s
	member.shape, member.batchAxes = s.shape[len(index):], s.batchAxes-len(index)
	first := rowMajorOffset(0, index, s.shape) * member.members()
	if !s.sharesPattern() {
		member = member.withPatterns(s.patterns[first : first+member.members()]...)
	}
	return member, s.start(first) * s.entrySize(), nil
}

// NewBatch copies tensors of one layout, block size and shape into a batch with
// one more leading axis. If their patterns are all equal, the batch shares one.
func NewBatch[T tensor.Element](members []*Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.NewBatch", opts)
	if len(members) == 0 {
		return nil, c.Errorf(fault.Shape, "there are no members to take a shape from: Zeros makes a batch of none")
	}
	parts, buffers := make([]*erased, len(members)), make([]*backend.Buffer, len(members))
	for i, m := range members {
		parts[i], buffers[i] = m.erase(), m.raw.values.Buffer
	}
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	s, err := batchStructure(c, parts)
	if err != nil {
		return nil, err
	}
	return restoreType[T](parts[0].derive(c, s, func(out *erased) error {
		dst, size := hostWords(&out.values), out.entryWords()
		return s.acrossBatch(c, len(parts), func(c call.Call, i int) error {
			return copyWords(c, dst[s.start(i*parts[0].members())*size:], hostWords(&parts[i].values))
		})
	}))
}

func batchStructure(c call.Call, parts []*erased) (structure, error) {
	first, shared, indexType := parts[0], true, element.Int32
	for i, e := range parts {
		if !e.sameOutline(&first.structure) {
			return structure{}, c.Errorf(fault.Shape, "member %d is %s, but member 0 is %s", i, e.outline(), first.outline())
		}
		if !e.patterns[0].narrow() {
			indexType = element.Int64
		}
		shared = shared && e.sharesPattern() && e.patterns[0].Equal(first.patterns[0])
	}
	s, err := outlineStructure(c, first.layout, append([]int{len(parts)}, first.shape...),
		len(first.denseShape()), first.blockDims())
	if err != nil {
		return structure{}, err
	}
	if shared || s.members() == 0 {
		return s.withPatterns(first.patterns[0]).withIndexType(c, indexType)
	}
	patterns, err := call.Make[*Pattern](c, s.members())
	if err != nil {
		return structure{}, err
	}
	each := first.members()
	for i := range patterns {
		patterns[i] = parts[i/each].pattern(i % each)
	}
	return s.withPatterns(patterns...).withIndexType(c, indexType)
}

// sameAxes reports whether two structures have the same batch, sparse and dense
// axes.
func (s *structure) sameAxes(other *structure) bool {
	return s.batchAxes == other.batchAxes && slices.Equal(s.shape, other.shape)
}

// sameOutline reports whether two structures differ at most in their patterns.
func (s *structure) sameOutline(other *structure) bool {
	return s.sameAxes(other) && s.layout == other.layout && s.block == other.block
}

// outline describes, for an error, what sameOutline compares.
func (s *structure) outline() string {
	text := fmt.Sprintf("%v of shape %v", s.layout, s.shape)
	if block := s.blockDims(); s.layout.blocked() {
		text += fmt.Sprintf(" in blocks of %d × %d", block[0], block[1])
	}
	if n := len(s.denseShape()); n > 0 {
		text += fmt.Sprintf(" with %d dense axes", n)
	}
	return text
}
