package sparse

import (
	"context"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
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
	raw rawCOO
}

// rawCOO is to COO what rawCompressed is to Compressed.
type rawCOO struct {
	shape  []int // may be shared, like coords, and never changes
	coords coo.List
	values backend.Array // of rank 1, contiguous, entry after entry
}

func (e *rawCOO) sparseShape() []int { return e.shape[:e.coords.Rank] }
func (e *rawCOO) denseShape() []int  { return e.shape[e.coords.Rank:] }

// entrySize returns the number of values in one entry.
func (e *rawCOO) entrySize() int {
	n, _ := memory.Product(e.denseShape()...)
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

// check reports whether a tensor from outside is sound.
func (e *rawCOO) check(c call.Call) error {
	values := e.values.Len()
	if want, ok := memory.Product(e.coords.Count, e.entrySize()); !ok || want != values {
		return c.Errorf(fault.Shape, "there are %d values for %d entries of %d each",
			values, e.coords.Count, e.entrySize())
	}
	return e.coords.CheckRange(c, e.sparseShape())
}

// NewCOO checks and copies a tensor. The first coords.Rank() axes of shape are
// sparse and the rest are dense; values holds the entries one after another,
// each in row-major order.
func NewCOO[T tensor.Element](shape []int, coords *Coords, values []T, opts ...lacuna.Option) (*COO[T], error) {
	return copyCOO(call.Plain("sparse.NewCOO", opts), shape, coords, values, opts)
}

func copyCOO[T tensor.Element](
	c call.Call, shape []int, coords *Coords, values []T, opts []lacuna.Option,
) (*COO[T], error) {
	if err := checkCOOShape(c, shape, coords.Rank()); err != nil {
		return nil, err
	}
	e := adoptCOO(slices.Clone(shape), coords.list, values)
	err := e.check(c)
	if err != nil {
		return nil, err
	}
	if e.coords, err = coords.list.Clone(c, coords.list.IsWide() && coo.NeedsWide(e.sparseShape())); err != nil {
		return nil, err
	}
	return restoreCOO[T](e.copyAs(c, backend.DeviceKey.Get(opts, backend.Device{}), element.Of[T]()))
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
	e := adoptCOO(slices.Clone(shape), coo.Adopt(rank, len(coords)/max(rank, 1), coords), values)
	if e.coords.Count*rank != len(coords) {
		return nil, c.Errorf(fault.Shape, "%d coordinates do not make whole indices of rank %d", len(coords), rank)
	}
	if rank == 0 {
		e.coords.Count = len(values) / max(e.entrySize(), 1)
	}
	return restoreCOO[T](e, e.check(c))
}

// UnsafeCoords returns a tensor's own flat coordinates, which must not be
// changed. It fails unless they are stored as I; see [COO.IndexBits].
func UnsafeCoords[I Index, T tensor.Element](m *COO[T]) ([]I, error) {
	if have, want := m.raw.coords.IndexType(), element.Of[I](); have != want {
		return nil, call.Plain("sparse.UnsafeCoords", nil).Errorf(fault.Invalid, "the coordinates are %v, not %v",
			have, want)
	}
	if m.raw.coords.IsWide() {
		return memory.As[I](m.raw.coords.Wide), nil
	}
	return memory.As[I](m.raw.coords.Narrow), nil
}

// restoreCOO returns a new tensor, or passes an error on.
func restoreCOO[T tensor.Element](e *rawCOO, err error) (*COO[T], error) {
	if err != nil {
		return nil, err
	}
	return &COO[T]{*e}, nil
}

// adoptCOO joins coordinates with their values on Go's heap.
func adoptCOO[T tensor.Element](shape []int, coords coo.List, values []T) *rawCOO {
	return &rawCOO{shape, coords, flatArray(backend.WrapHost(values), element.Of[T]())}
}

// makeCOO checks a shape, and returns a tensor on the CPU device d whose values fill has written.
func makeCOO(
	c call.Call, d backend.Device, t element.Type, shape []int, coords coo.List, fill func(*backend.Array) error,
) (*rawCOO, error) {
	if err := checkCOOShape(c, shape, coords.Rank); err != nil {
		return nil, err
	}
	e := &rawCOO{shape: shape, coords: coords}
	count, err := backend.Count(c, []int{coords.Count, e.entrySize()})
	if err != nil {
		return nil, err
	}
	if e.values, err = filledArray(c, d, t, []int{count}, fill); err != nil {
		return nil, err
	}
	return e, nil
}

// cloneCOO returns a tensor on d with a copy of values, converted to t.
func cloneCOO(
	c call.Call, d backend.Device, t element.Type, shape []int, coords coo.List, values *backend.Array,
) (*rawCOO, error) {
	own, err := backend.Clone(c, d, t, values)
	if err != nil {
		return nil, err
	}
	return &rawCOO{shape, coords, backend.RowMajor(own.Buffer, t, 0, []int{own.Len()})}, nil
}

func (e *rawCOO) device() backend.Device { return e.values.Buffer.Device() }

// hold keeps e from being freed until release. It fails unless e is on the CPU.
func (e *rawCOO) hold(c call.Call) error { return backend.HoldOnHost(c, e.values.Buffer) }

func (e *rawCOO) release() { backend.Release(e.values.Buffer) }

// words returns the 32-bit words that n values take.
func (e *rawCOO) words(n int) int { return n * e.values.Type.Size() / 4 }

// Shape returns the length of each axis: (sparse..., dense...).
func (m *COO[T]) Shape() []int { return slices.Clone(m.raw.shape) }

// Rank returns the number of axes.
func (m *COO[T]) Rank() int { return len(m.raw.shape) }

// SparseAxes returns the number of leading axes that have coordinates.
func (m *COO[T]) SparseAxes() int { return m.raw.coords.Rank }

// DenseAxes returns the number of trailing axes that are stored in full.
func (m *COO[T]) DenseAxes() int { return len(m.raw.shape) - m.raw.coords.Rank }

// NNZ returns the number of stored entries, counting every repeat.
func (m *COO[T]) NNZ() int { return m.raw.coords.Count }

// IndexBits returns the size of a stored coordinate: 32 or 64.
func (m *COO[T]) IndexBits() int { return 8 * m.raw.coords.IndexType().Size() }

// String describes the tensor in one line, without its entries.
func (m *COO[T]) String() string { return m.raw.String() }

func (e *rawCOO) String() string {
	return fmt.Sprintf("COO %v %v, %d entries, on %v", e.values.Type, e.shape, e.coords.Count, e.device())
}

// DType returns the element type.
func (m *COO[T]) DType() tensor.DType { return tensor.DTypeOf[T]() }

// Device returns the device that holds the values.
func (m *COO[T]) Device() device.Device { return device.Device(m.raw.device()) }

// Coords returns the coordinates in constant time. The list copies itself
// before its first change, so nothing done to it affects the tensor.
func (m *COO[T]) Coords() *Coords { return &Coords{list: m.raw.coords, most: -1, borrowed: true} }

// Values returns a view of the stored values, with the shape (nnz, dense...).
func (m *COO[T]) Values() *tensor.Dense[T] { return asDense[T](m.raw.entries()) }

func (e *rawCOO) entries() backend.Array {
	shape := append([]int{e.coords.Count}, e.denseShape()...)
	return backend.RowMajor(e.values.Buffer, e.values.Type, e.values.Offset, shape)
}

// Free waits for running calls and releases the values, for this tensor and
// every view of them; see [tensor.Dense.Free].
func (m *COO[T]) Free() { m.raw.values.Buffer.Free() }

// Clone returns a tensor with a copy of the values, on the same device. The two
// share their coordinates, which never change.
func (m *COO[T]) Clone(opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.copyAs(call.Plain("sparse.COO.Clone", opts), m.raw.device(), m.raw.values.Type))
}

// ToDevice returns a tensor with a copy of the values on a device. The coordinates stay
// in host memory, shared with m, so Coords works wherever the values are.
// Operations that move entries need the CPU: to compute on another device,
// compress first and move the result.
func (m *COO[T]) ToDevice(to device.Device, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.copyAs(call.Plain("sparse.COO.ToDevice", opts), backend.Device(to), m.raw.values.Type))
}

// CastCOO returns m with each stored value converted to U as by [tensor.Cast].
// Repeats are converted one by one, so coalesce first where U would round them.
func CastCOO[U, T tensor.Element](ctx context.Context, m *COO[T], opts ...lacuna.Option) (*COO[U], error) {
	return restoreCOO[U](m.raw.copyAs(call.New(ctx, "sparse.CastCOO", opts), m.raw.device(), element.Of[U]()))
}

func (e *rawCOO) copyAs(c call.Call, d backend.Device, t element.Type) (*rawCOO, error) {
	if err := backend.Hold(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer e.release()
	return cloneCOO(c, d, t, e.shape, e.coords, &e.values)
}
