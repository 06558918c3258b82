package sparse

import (
	"context"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// COO is a sparse tensor that lists its entries with their coordinates. Its
// shape is (sparse..., dense...): an entry has one coordinate for each sparse
// axis, and a dense array of values. Entries may come in any order and repeat,
// and repeats stand for their sum.
//
// Memory follows the entries alone, and the product of the sparse axes' lengths
// may pass 2^63. The coordinates are always in range and never change.
type COO[T tensor.Element] struct {
	cooStructure
	values backend.Array // of rank 1, contiguous, entry after entry
}

// cooStructure is everything about a COO tensor but its values. Its slices may
// be shared, and never change.
type cooStructure struct {
	shape  []int
	coords coordList
}

func (s *cooStructure) sparseShape() []int { return s.shape[:s.coords.rank] }
func (s *cooStructure) denseShape() []int  { return s.shape[s.coords.rank:] }

// entrySize returns the number of values in one entry.
func (s *cooStructure) entrySize() int {
	n, _ := memory.Product(s.denseShape()...)
	return n
}

func checkCOOShape(c call.Call, shape []int, sparseAxes int) error {
	if sparseAxes < 0 || sparseAxes > len(shape) {
		return c.Errorf(fault.Shape, "shape %v cannot have %d sparse and %d dense axes",
			shape, sparseAxes, len(shape)-sparseAxes)
	}
	if len(shape) > 0 && slices.Min(shape) < 0 {
		return c.Errorf(fault.Shape, "shape %v has a negative length", shape)
	}
	_, err := backend.Count(c, shape[sparseAxes:])
	return err
}

// check reports whether a structure from outside is sound and has so many values.
func (s *cooStructure) check(c call.Call, values int) error {
	if want, ok := memory.Product(s.coords.count, s.entrySize()); !ok || want != values {
		return c.Errorf(fault.Shape, "there are %d values for %d entries of %d each", values, s.coords.count, s.entrySize())
	}
	return s.coords.checkRange(c, s.sparseShape())
}

// NewCOO checks and copies a tensor. The first coords.Rank() axes of shape are
// sparse and the rest are dense; values holds the entries one after another,
// each in row-major order.
func NewCOO[T tensor.Element](shape []int, coords *Coords, values []T, opts ...lacuna.Option) (*COO[T], error) {
	c := call.Plain("sparse.NewCOO", opts)
	if err := checkCOOShape(c, shape, coords.Rank()); err != nil {
		return nil, err
	}
	s := cooStructure{slices.Clone(shape), coords.list}
	err := s.check(c, len(values))
	if err != nil {
		return nil, err
	}
	if s.coords, err = coords.list.clone(c, coords.list.isWide() && needsWide(s.sparseShape())); err != nil {
		return nil, err
	}
	return copyCOO[T](c, backend.DeviceKey.Get(opts, backend.Device{}), adoptCOO(s, values))
}

// UnsafeCOO is NewCOO without the copies, for flat coordinates: those of the
// first entry, then those of the second, and so on. It checks their range, and
// the caller must never change them again. All axes are sparse unless the
// option [DenseAxes] says otherwise.
func UnsafeCOO[T tensor.Element, I Index](shape []int, coords []I, values []T, opts ...lacuna.Option) (*COO[T], error) {
	c := call.Plain("sparse.UnsafeCOO", opts)
	rank := len(shape) - denseAxesKey.Get(opts, 0)
	if err := checkCOOShape(c, shape, rank); err != nil {
		return nil, err
	}
	s := cooStructure{slices.Clone(shape), adoptCoords(rank, len(coords)/max(rank, 1), coords)}
	if s.coords.count*rank != len(coords) {
		return nil, c.Errorf(fault.Shape, "%d coordinates do not make whole indices of rank %d", len(coords), rank)
	}
	if rank == 0 {
		s.coords.count = len(values) / max(s.entrySize(), 1)
	}
	if err := s.check(c, len(values)); err != nil {
		return nil, err
	}
	return adoptCOO(s, values), nil
}

// UnsafeCoords returns a tensor's own flat coordinates, which must not be
// changed. It fails unless they are stored as I; see [COO.IndexBits].
func UnsafeCoords[I Index, T tensor.Element](m *COO[T]) ([]I, error) {
	if have, want := m.coords.indexType(), element.Of[I](); have != want {
		return nil, call.Plain("sparse.UnsafeCoords", nil).Errorf(fault.Invalid, "the coordinates are %v, not %v", have, want)
	}
	if m.coords.isWide() {
		return memory.As[I](m.coords.wide), nil
	}
	return memory.As[I](m.coords.narrow), nil
}

// adoptCOO joins a structure with its values on Go's heap.
func adoptCOO[T tensor.Element](s cooStructure, values []T) *COO[T] {
	return &COO[T]{s, backend.RowMajor(backend.WrapHost(values), element.Of[T](), 0, []int{len(values)})}
}

// makeCOO returns a tensor on the CPU device d whose values fill has written.
func makeCOO[T tensor.Element](c call.Call, d backend.Device, s cooStructure, fill func([]T) error) (*COO[T], error) {
	count, err := backend.Count(c, []int{s.coords.count, s.entrySize()})
	if err != nil {
		return nil, err
	}
	flat, err := backend.NewArray(c, d, element.Of[T](), []int{count})
	if err != nil {
		return nil, err
	}
	if err := fill(backend.Slice[T](flat.Buffer)); err != nil {
		flat.Buffer.Free()
		return nil, err
	}
	return &COO[T]{s, flat}, nil
}

// host returns the values of a tensor that is held on the CPU.
func (m *COO[T]) host() []T { return backend.Host[T](&m.values) }

func (m *COO[T]) device() backend.Device { return m.values.Buffer.Device() }

// onHost runs the operation op while m is held on the CPU.
func onHost[T tensor.Element, R any](
	ctx context.Context, op string, opts []lacuna.Option, m *COO[T], do func(call.Call) (*R, error),
) (*R, error) {
	c := call.New(ctx, op, opts)
	if err := backend.HoldOnHost(c, m.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(m.values.Buffer)
	return do(c)
}

// Shape returns the length of each axis: (sparse..., dense...).
func (m *COO[T]) Shape() []int { return slices.Clone(m.shape) }

// Rank returns the number of axes.
func (m *COO[T]) Rank() int { return len(m.shape) }

// SparseAxes returns the number of leading axes that have coordinates.
func (m *COO[T]) SparseAxes() int { return m.coords.rank }

// DenseAxes returns the number of trailing axes that are stored in full.
func (m *COO[T]) DenseAxes() int { return len(m.shape) - m.coords.rank }

// NNZ returns the number of stored entries, counting every repeat.
func (m *COO[T]) NNZ() int { return m.coords.count }

// IndexBits returns the size of a stored coordinate: 32 or 64.
func (m *COO[T]) IndexBits() int { return 8 * m.coords.indexType().Size() }

// String describes the tensor in one line, without its entries.
func (m *COO[T]) String() string {
	return fmt.Sprintf("COO %v %v, %d entries, on %v", m.DType(), m.shape, m.coords.count, m.Device())
}

// DType returns the element type.
func (m *COO[T]) DType() tensor.DType { return tensor.DTypeOf[T]() }

// Device returns the device that holds the values.
func (m *COO[T]) Device() device.Device { return device.Device(m.device()) }

// Coords returns the coordinates in constant time. The list copies itself
// before its first change, so nothing done to it affects the tensor.
func (m *COO[T]) Coords() *Coords { return &Coords{list: m.coords, most: -1, borrowed: true} }

// Values returns a view of the stored values, with the shape (nnz, dense...).
func (m *COO[T]) Values() *tensor.Dense[T] { return (*tensor.Dense[T])(backend.As[T](m.entries())) }

func (m *COO[T]) entries() backend.Array {
	shape := append([]int{m.coords.count}, m.denseShape()...)
	return backend.RowMajor(m.values.Buffer, m.values.Type, m.values.Offset, shape)
}

// Free waits for running calls and releases the values, for this tensor and
// every view of them; see [tensor.Dense.Free].
func (m *COO[T]) Free() { m.values.Buffer.Free() }

// IsCoalesced reports whether the entries are in lexicographic order with no
// repeats. It reads the coordinates up to the first that are not.
func (m *COO[T]) IsCoalesced() bool {
	return m.coords.firstDescent(axesUpTo(m.coords.rank), true, 0, m.coords.count) == m.coords.count
}

// Coalesce returns the tensor with its entries in lexicographic order, and each
// set of repeats summed in the order given. Zeros stay stored. Time and memory
// are linear in the entries.
func (m *COO[T]) Coalesce(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	return onHost(ctx, "sparse.COO.Coalesce", opts, m, func(c call.Call) (*COO[T], error) {
		return m.merge(c, m.device(), axesUpTo(m.coords.rank))
	})
}

// merge returns on d the coalesced tensor that has the given sparse axes of m,
// and sums over the others.
func (m *COO[T]) merge(c call.Call, d backend.Device, axes []int) (*COO[T], error) {
	return m.mergeWith(c, d, axes, sumGroups[T])
}

// mergeWith is merge with another way to add.
func (m *COO[T]) mergeWith(
	c call.Call, d backend.Device, axes []int, sum func(c call.Call, dst, src []T, g *grouping, size int) error,
) (*COO[T], error) {
	g, err := m.coords.groupBy(c, axes)
	if err != nil {
		return nil, err
	}
	s := cooStructure{append(pickAxes(m.shape, axes), m.denseShape()...), g.coords}
	return makeCOO(c, d, s, func(dst []T) error { return sum(c, dst, m.host(), g, m.entrySize()) })
}

// pickAxes returns the numbers that belong to the given axes.
func pickAxes(numbers, axes []int) []int {
	picked := make([]int, len(axes))
	for i, axis := range axes {
		picked[i] = numbers[axis]
	}
	return picked
}

// sumGroups writes the sum of each group's entries, which have size values. A
// lone entry keeps its bits.
func sumGroups[T tensor.Element](c call.Call, dst, src []T, g *grouping, size int) error {
	if g.starts == nil {
		return gatherEntries(c, dst, src, g.order, size)
	}
	return c.Ranges(g.coords.count, g.grain(size), func(_, first, end int) {
		for group := first; group < end; group++ {
			lo, hi := g.span(group)
			sum := dst[group*size:][:size]
			copy(sum, src[entryAt(g.order, lo)*size:])
			for i := lo + 1; i < hi; i++ {
				for j, v := range src[entryAt(g.order, i)*size:][:size] {
					sum[j] += v
				}
			}
		}
	})
}
