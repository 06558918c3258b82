package cuda

import (
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An Address is a location in a GPU's memory: a CUdeviceptr. The host cannot read it.
type Address uintptr

// UnsafeAddress returns where the first element of a tensor on a GPU lies. The
// others follow by its Strides. The address is valid until the tensor is freed or
// collected, so keep the tensor alive, as a deferred Free does.
func UnsafeAddress[T tensor.Element](d *tensor.Dense[T]) (Address, error) {
	c, a := call.Plain("cuda.UnsafeAddress", nil), (*backend.Typed[T])(d).Array()
	if _, err := gpuOf(c, d.Device()); err != nil {
		return 0, err
	}
	if err := backend.Hold(c, a.Buffer); err != nil {
		return 0, err
	}
	defer backend.Release(a.Buffer)
	return Address(a.Address()), nil
}

// UnsafeDense returns a row-major tensor whose storage is the caller's memory on
// the GPU d. That memory must outlive the tensor, and Free leaves it alone.
func UnsafeDense[T tensor.Element](d device.Device, shape []int, at Address) (*tensor.Dense[T], error) {
	a, err := wrap(call.Plain("cuda.UnsafeDense", nil), d, element.Of[T](), shape, at)
	if err != nil {
		return nil, err
	}
	return (*tensor.Dense[T])(backend.As[T](a)), nil
}

func wrap(c call.Call, d device.Device, t element.Type, shape []int, at Address) (backend.Array, error) {
	if _, err := gpuOf(c, d); err != nil {
		return backend.Array{}, err
	}
	count, err := backend.Count(c, shape)
	if err != nil {
		return backend.Array{}, err
	}
	buffer, err := backend.WrapRemote(c, backend.Device(d), t, backend.Address(at), count)
	if err != nil {
		return backend.Array{}, err
	}
	return backend.RowMajor(buffer, t, 0, shape), nil
}

// Arrays describes a CSR or CSC matrix in a GPU's memory, in the terms of
// cusparseCreateCsr and cusparseCreateCsc. Indices count from 0.
type Arrays struct {
	Layout                    sparse.Layout
	Rows, Columns, NNZ        int
	IndexBits                 int // of both pointers and indices: 32 or 64
	Pointers, Indices, Values Address

	_ struct{}
}

// UnsafeArrays returns where a CSR or CSC matrix on a GPU lies; for a batch, ask
// for a Member. The addresses are valid as that of [UnsafeAddress] is. The
// pointers and the indices must not be changed.
func UnsafeArrays[T tensor.Element](m *sparse.Compressed[T]) (Arrays, error) {
	c := call.Plain("cuda.UnsafeArrays", nil)
	if _, err := gpuOf(c, m.Device()); err != nil {
		return Arrays{}, err
	}
	if m.Rank() != 2 || !isPlain(m.Layout()) {
		return Arrays{}, c.Errorf(fault.Shape, "the operand must be a CSR or CSC matrix, but is %v", m)
	}
	values := (*backend.Typed[T])(m.Values()).Array()
	if err := backend.Hold(c, values.Buffer); err != nil {
		return Arrays{}, err
	}
	defer backend.Release(values.Buffer)
	p := values.Buffer.Pattern(m.Pattern())
	rows, columns := m.Dims()
	return Arrays{
		Layout: m.Layout(), Rows: rows, Columns: columns, NNZ: p.NNZ, IndexBits: m.IndexBits(),
		Pointers: Address(p.Pointers.Address()), Indices: Address(p.Indices.Address()), Values: Address(values.Address()),
	}, nil
}

func isPlain(l sparse.Layout) bool { return l == sparse.CSR || l == sparse.CSC }

// patternAlignment lets kernels read several indices at once.
const patternAlignment = 16

// UnsafeCompressed returns a matrix whose storage is the caller's memory on the
// GPU d. That memory must outlive the matrix, and Free leaves it alone.
//
// The pointers and the indices must be aligned to 16 bytes. They are read once,
// to check the rules of a [sparse.Pattern], and must not change after that.
func UnsafeCompressed[T tensor.Element](d device.Device, a Arrays) (*sparse.Compressed[T], error) {
	c := call.Plain("cuda.UnsafeCompressed", nil)
	switch {
	case a.IndexBits != 32 && a.IndexBits != 64:
		return nil, c.Errorf(fault.Invalid, "indices have 32 or 64 bits, not %d", a.IndexBits)
	case !isPlain(a.Layout):
		return nil, c.Errorf(fault.Invalid, "the layout must be CSR or CSC, not %v", a.Layout)
	case min(a.Rows, a.Columns, a.NNZ) < 0:
		return nil, c.Errorf(fault.Shape, "%d × %d with %d entries has a negative size", a.Rows, a.Columns, a.NNZ)
	case (a.Pointers|a.Indices)%patternAlignment != 0:
		return nil, c.Errorf(fault.Invalid, "the pointers at %#x and the indices at %#x must be aligned to %d bytes",
			a.Pointers, a.Indices, patternAlignment)
	}
	if a.IndexBits == 32 {
		return borrow[T, int32](c, d, a)
	}
	return borrow[T, int64](c, d, a)
}

// borrow wraps a's three arrays, and copies the pattern to the host to be checked.
func borrow[T tensor.Element, I sparse.Index](c call.Call, d device.Device, a Arrays) (*sparse.Compressed[T], error) {
	values, err := wrap(c, d, element.Of[T](), []int{a.NNZ}, a.Values)
	if err != nil {
		return nil, err
	}
	lines, width, t := a.Rows, a.Columns, element.Of[I]()
	if a.Layout == sparse.CSC {
		lines, width = width, lines
	}
	var remote, host [2]backend.Array
	for i, part := range []struct {
		at    Address
		count int
	}{{a.Pointers, lines + 1}, {a.Indices, a.NNZ}} {
		if remote[i], err = wrap(c, d, t, []int{part.count}, part.at); err != nil {
			return nil, err
		}
		if host[i], err = backend.Clone(c, backend.Device{}, t, &remote[i]); err != nil {
			return nil, err
		}
	}
	borrowed := &backend.Borrowed{Pattern: backend.AdoptPattern(t, width, remote[0].Buffer, remote[1].Buffer), Values: values}
	m, err := sparse.UnsafeCompressed[T](a.Layout, []int{a.Rows, a.Columns},
		backend.Host[I](&host[0]), backend.Host[I](&host[1]), nil, backend.BorrowedKey.Set(borrowed))
	return m, c.Wrap(err)
}
