package sparse

import (
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Compressed is a sparse tensor in one of the four layouts CSR, CSC, BSR and
// BSC. Its shape is (batch..., rows, columns, dense...); a plain matrix has
// neither batch nor dense axes.
//
// Its pattern is valid by construction; see [Pattern]. Any number of goroutines
// may read a tensor at once, but a change in place needs it to itself. The zero
// value is not usable: start from a constructor such as [NewCSR], or a [Builder].
type Compressed[T tensor.Element] struct {
	raw rawCompressed // Not embedded: each promoted method would be compiled again for every T.
	identity
}

// identity is what a tensor keeps when it is changed in place.
type identity struct {
	version    *atomic.Uint64
	fixedShape bool
	borrowed   bool              // The values came from another tensor.
	retired    []*backend.Buffer // earlier values that only Free can give back
}

// adoptArray joins a structure with values that no other tensor has.
func adoptArray[T tensor.Element](s structure, values backend.Array) *Compressed[T] {
	return &Compressed[T]{rawCompressed{s, values}, identity{version: new(atomic.Uint64)}}
}

// adoptValues joins a structure with its values on Go's heap.
func adoptValues[T tensor.Element](s structure, values []T) *Compressed[T] {
	return adoptArray[T](s, backend.RowMajor(backend.WrapHost(values), element.Of[T](), 0, []int{len(values)}))
}

// allocateValues returns a tensor on d whose values are yet to be written.
func allocateValues[T tensor.Element](c call.Call, d backend.Device, s structure) (*Compressed[T], error) {
	return restoreType[T](allocateRaw(c, d, element.Of[T](), s))
}

// viewAs returns a tensor that shares m's version, and reads m's values from the
// given one on with another structure.
func (m *Compressed[T]) viewAs(s structure, firstValue int) *Compressed[T] {
	return &Compressed[T]{m.raw.viewAs(s, firstValue), identity{version: m.version, borrowed: true}}
}

// touch raises the version. Whatever changes a tensor in place calls it.
func (m *Compressed[T]) touch() { m.version.Add(1) }

// member returns one matrix of a tensor that is held on the CPU.
func (m *Compressed[T]) member(i int) (*Pattern, []T) {
	return m.raw.pattern(i), memberValues[T](&m.raw, i)
}

// Layout returns the tensor's layout.
func (m *Compressed[T]) Layout() Layout { return m.raw.layout }

// Shape returns the length of each axis: (batch..., rows, columns, dense...).
func (m *Compressed[T]) Shape() []int { return slices.Clone(m.raw.shape) }

// Rank returns the number of axes.
func (m *Compressed[T]) Rank() int { return len(m.raw.shape) }

// Dims returns the numbers of rows and columns.
func (m *Compressed[T]) Dims() (rows, columns int) { return m.raw.dims() }

// NNZ returns the number of stored entries over the whole batch. A block counts
// as one entry.
func (m *Compressed[T]) NNZ() int { return m.raw.nnz() }

// BlockSize returns the rows and columns of one block: 1 × 1 for CSR and CSC.
func (m *Compressed[T]) BlockSize() (rows, columns int) {
	return m.raw.layout.orient(m.raw.block[0], m.raw.block[1])
}

// BatchAxes returns the number of axes before the rows.
func (m *Compressed[T]) BatchAxes() int { return m.raw.batchAxes }

// SparseAxes returns 2, for the rows and the columns.
func (m *Compressed[T]) SparseAxes() int { return 2 }

// DenseAxes returns the number of axes after the columns.
func (m *Compressed[T]) DenseAxes() int { return len(m.raw.denseShape()) }

// IndexBits returns the size of a stored index: 32 or 64.
func (m *Compressed[T]) IndexBits() int { return m.raw.patterns[0].IndexBits() }

// String describes the tensor in one line, without its entries.
func (m *Compressed[T]) String() string { return m.raw.String() }

func (e *rawCompressed) String() string {
	entries, blocks := "entries", "blocks"
	if e.nnz() == 1 {
		entries, blocks = "entry", "block"
	}
	if block := e.blockDims(); e.layout.blocked() {
		entries = fmt.Sprintf("%s of %d×%d", blocks, block[0], block[1])
	}
	return fmt.Sprintf("%v %v %v, %d %s, on %v",
		e.layout, e.values.Type, e.shape, e.nnz(), entries, e.values.Buffer.Device())
}

// DType returns the element type.
func (m *Compressed[T]) DType() tensor.DType { return tensor.DTypeOf[T]() }

// Device returns the device that holds the storage.
func (m *Compressed[T]) Device() device.Device { return device.Device(m.raw.values.Buffer.Device()) }

// Pattern returns the pattern of a matrix, or the one that a batch shares. It
// is nil for a batch whose members have a pattern each.
func (m *Compressed[T]) Pattern() *Pattern {
	if !m.raw.sharesPattern() {
		return nil
	}
	return m.raw.patterns[0]
}

// Values returns a view of the stored values, with the shape (batch..., nnz,
// [block rows, block columns], dense...). Where the members of a batch differ in
// their numbers of entries they lie end to end, and one axis replaces the batch
// axes and nnz.
//
// In BSC the view is strided, so [tensor.Dense.Data] panics on it: use the
// operations of package tensor, or [Compressed.UnsafeValues].
func (m *Compressed[T]) Values() *tensor.Dense[T] { return asDense[T](m.raw.entries()) }

func (e *rawCompressed) entries() backend.Array {
	shape := e.entriesShape()
	blockAxis := len(shape)
	if e.layout.blocked() {
		shape = append(shape, e.block[:]...)
	}
	view := backend.RowMajor(e.values.Buffer, e.values.Type, e.values.Offset, append(shape, e.denseShape()...))
	if e.layout == BSC {
		slices.Reverse(view.Shape[blockAxis : blockAxis+2])
		slices.Reverse(view.Strides[blockAxis : blockAxis+2])
	}
	return view
}

// T returns the transpose as a view that shares the storage: a CSR matrix
// becomes CSC, and so on. It does not conjugate.
func (m *Compressed[T]) T() *Compressed[T] { return m.viewAs(m.raw.transposed(), 0) }

// Free waits for running calls and releases the values, for this tensor and
// every view of it; see [tensor.Dense.Free]. Where they are not on Go's heap, it
// also releases the values that changes in place have left behind.
func (m *Compressed[T]) Free() {
	m.raw.values.Buffer.Free()
	for _, b := range m.retired {
		b.Free()
	}
}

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
func (e *rawCompressed) locate(index []int) (at int, found bool) {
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
			r := s.pattern(member).reader()
			array := r.Indices
			if ofPointers {
				array = r.Pointers
			}
			element.Convert(rest, array.Narrow)
			copy(rest, array.Wide)
			rest = rest[array.Len():]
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

// All iterates over the stored values in the order of storage, each with its
// index (batch..., row, column, dense...). The index is reused from one step to
// the next. Like [Compressed.At], it panics after Free or away from the CPU.
func (m *Compressed[T]) All() iter.Seq2[[]int, T] {
	return func(yield func([]int, T) bool) {
		values, err := m.UnsafeValues()
		if err != nil {
			panic(fault.In("sparse.Compressed.All", err))
		}
		m.raw.eachIndex(len(values), func(index []int, at int) bool { return yield(index, values[at]) })
	}
}

// eachIndex yields the index and the number of each of the count stored values.
func (s *structure) eachIndex(count int, yield func(index []int, at int) bool) {
	index, size := make([]int, len(s.shape)), s.entrySize()
	batch, matrix, dense := index[:s.batchAxes], index[s.batchAxes:], index[s.batchAxes+2:]
	cell := size / (s.block[0] * s.block[1])
	for member, at := 0, 0; at < count; member++ {
		r := s.pattern(member).reader()
		for line := range s.pattern(member).lines {
			for k, end := r.Span(line); k < end; k++ {
				for i := range size {
					along, across := line, r.Indices.At(k)
					if size > 1 {
						along, across = along*s.block[0]+i/cell/s.block[1], across*s.block[1]+i/cell%s.block[1]
						strided.Unravel(dense, i%cell, s.denseShape())
					}
					strided.Unravel(batch, member, s.batchShape())
					matrix[0], matrix[1] = s.layout.orient(along, across)
					if !yield(index, at) {
						return
					}
					at++
				}
			}
		}
	}
}
