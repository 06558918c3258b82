package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Compressed is a sparse tensor in one of the four layouts CSR, CSC, BSR and
// BSC. Its shape is (batch..., rows, columns, dense...); a plain matrix has
// neither batch nor dense axes.
type Compressed[T tensor.Element] struct {
	structure
	values backend.Array // of rank 1, contiguous
}

// adoptValues joins a structure with its values on Go's heap.
func adoptValues[T tensor.Element](s structure, values []T) *Compressed[T] {
	flat := backend.RowMajor(backend.WrapHost(values), element.Of[T](), 0, []int{len(values)})
	return &Compressed[T]{structure: s, values: flat}
}

// allocateValues returns a tensor on d whose values are yet to be written.
func allocateValues[T tensor.Element](c call.Call, d backend.Device, s structure) (*Compressed[T], error) {
	count, err := backend.Count(c, []int{s.nnz(), s.entrySize()})
	if err != nil {
		return nil, err
	}
	flat, err := backend.NewArray(c, d, element.Of[T](), []int{count})
	if err != nil {
		return nil, err
	}
	return &Compressed[T]{structure: s, values: flat}, nil
}

// member returns one matrix of a tensor that is held on the CPU.
func (m *Compressed[T]) member(i int) (*Pattern, []T) {
	size := m.entrySize()
	return m.pattern(i), backend.Host[T](&m.values)[m.start(i)*size : m.start(i+1)*size]
}

// Layout returns the tensor's layout.
func (m *Compressed[T]) Layout() Layout { return m.layout }

// Shape returns the length of each axis: (batch..., rows, columns, dense...).
func (m *Compressed[T]) Shape() []int { return slices.Clone(m.shape) }

// Rank returns the number of axes.
func (m *Compressed[T]) Rank() int { return len(m.shape) }

// Dims returns the numbers of rows and columns.
func (m *Compressed[T]) Dims() (rows, columns int) { return m.dims() }

// NNZ returns the number of stored entries over the whole batch. A block counts
// as one entry.
func (m *Compressed[T]) NNZ() int { return m.nnz() }

// DType returns the element type.
func (m *Compressed[T]) DType() tensor.DType { return tensor.DTypeOf[T]() }

// Device returns the device that holds the storage.
func (m *Compressed[T]) Device() device.Device { return device.Device(m.values.Buffer.Device()) }

// Pattern returns the pattern of a matrix, or the one that a batch shares. It
// is nil for a batch whose members have a pattern each.
func (m *Compressed[T]) Pattern() *Pattern {
	if !m.sharesPattern() {
		return nil
	}
	return m.patterns[0]
}

// Values returns a view of the stored values, with the shape (batch..., nnz,
// [block rows, block columns], dense...). Where the members of a batch differ in
// their numbers of entries they lie end to end, and one axis replaces the batch
// axes and nnz.
func (m *Compressed[T]) Values() *tensor.Dense[T] {
	shape := []int{m.nnz()}
	first := m.patterns[0].nnz
	if !slices.ContainsFunc(m.patterns, func(p *Pattern) bool { return p.nnz != first }) {
		shape = append(slices.Clone(m.batchShape()), first)
	}
	blockAxis := len(shape)
	if m.layout == BSR || m.layout == BSC {
		shape = append(shape, m.block[:]...)
	}
	view := backend.RowMajor(m.values.Buffer, m.values.Type, m.values.Offset, append(shape, m.denseShape()...))
	if m.layout == BSC {
		slices.Reverse(view.Shape[blockAxis : blockAxis+2])
		slices.Reverse(view.Strides[blockAxis : blockAxis+2])
	}
	return (*tensor.Dense[T])(backend.As[T](view))
}

// T returns the transpose as a view that shares the storage: a CSR matrix
// becomes CSC, and so on. It does not conjugate.
func (m *Compressed[T]) T() *Compressed[T] {
	view := *m
	view.structure = m.transposed()
	return &view
}

// Free waits for running calls and releases the values, for this tensor and
// every view of it; see [tensor.Dense.Free].
func (m *Compressed[T]) Free() { m.values.Buffer.Free() }
