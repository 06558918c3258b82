package backend

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// DenseKernels is what a back end needs to rearrange arrays in its own memory.
// The arrays are held, are not empty and have any strides.
type DenseKernels interface {
	// FillDense sets each element of dst to value, the bytes of one element.
	FillDense(ctx context.Context, dst *Array, value []byte) error
	// CopyDense copies src to dst, converting by the rules of element.Convert.
	// They have one shape and do not overlap.
	CopyDense(ctx context.Context, dst, src *Array) error
}

// Address returns where the first element of an array that is not on the CPU lies.
func (a *Array) Address() Address { return a.Buffer.address + Address(a.Offset*a.Type.Size()) }

// SameElements reports whether two held arrays are one view of the same memory.
func (a *Array) SameElements(b *Array) bool {
	if a.Type != b.Type || a.Buffer.device.backend != b.Buffer.device.backend || !slices.Equal(a.Shape, b.Shape) {
		return false
	}
	for axis, length := range a.Shape {
		if length > 1 && a.Strides[axis] != b.Strides[axis] {
			return false
		}
	}
	aStart, _ := a.extent()
	bStart, _ := b.extent()
	return aStart == bStart
}

// Fill sets each element of a held array, on any device.
func Fill[T element.Any](c call.Call, dst *Array, value T) error {
	d := dst.Buffer.device
	if d.IsHost() || dst.Len() == 0 {
		return strided.Fill(c, dst.Shape, Host[T](dst), dst.Strides, value)
	}
	kernels, err := Kernels[DenseKernels](c, d)
	if err != nil {
		return err
	}
	return c.Wrap(kernels.FillDense(c.Context(), dst, memory.Bytes([]T{value})))
}

// Clone returns a row-major copy of a held array, with type t and on device d.
func Clone(c call.Call, d Device, t element.Type, src *Array) (Array, error) {
	if err := checkConversion(c, t, src.Type); err != nil {
		return Array{}, err
	}
	dst, err := NewArray(c, d, t, src.Shape)
	if err != nil {
		return Array{}, err
	}
	if err := Copy(c, &dst, src); err != nil {
		dst.Buffer.Free()
		return Array{}, err
	}
	return dst, nil
}

// Contiguous returns an array that is held on the CPU if it is contiguous, and otherwise a row-major copy.
func Contiguous(c call.Call, a *Array) (*Array, error) {
	if a.IsContiguous() {
		return a, nil
	}
	own, err := Clone(c, Device{}, a.Type, a)
	return &own, err
}

func checkConversion(c call.Call, to, from element.Type) error {
	if !element.CanConvert(to, from) {
		return c.Errorf(fault.Invalid, "converting %v to %v would drop the imaginary parts", from, to)
	}
	return nil
}

// Copy copies between held arrays of one shape. They may differ in type,
// strides and device, and may overlap.
func Copy(c call.Call, dst, src *Array) error {
	if err := checkConversion(c, dst.Type, src.Type); err != nil {
		return err
	}
	if err := c.Err(); err != nil || dst.Len() == 0 || dst.SameElements(src) {
		return err
	}
	to, from := dst.Buffer.device, src.Buffer.device
	switch {
	case dst.Overlaps(src):
		return copyThrough(c, from.Scratch(), src.Type, dst, src)
	case to.backend != from.backend:
		return transfer(c, dst, src)
	case to.IsHost():
		return hostCopies[dst.Type](c, dst, src)
	}
	kernels, err := Kernels[DenseKernels](c, to)
	if err != nil {
		return err
	}
	return c.Wrap(kernels.CopyDense(c.Context(), dst, src))
}

// Scratch returns d without a caller's allocator, which serves only tensors.
func (d Device) Scratch() Device { return Device{backend: d.backend} }

// transfer copies between devices. Only contiguous bytes can cross, to or from
// the host, so each step brings the arrays closer to that case.
func transfer(c call.Call, dst, src *Array) error {
	to, from := dst.Buffer.device, src.Buffer.device
	switch {
	case !from.IsHost() && !src.IsContiguous():
		return copyThrough(c, from, src.Type, dst, src)
	case !to.IsHost() && !dst.IsContiguous():
		return copyThrough(c, to, dst.Type, dst, src)
	}
	direct := dst.Type == src.Type && dst.IsContiguous() && src.IsContiguous()
	switch {
	case direct && from.IsHost():
		return c.Wrap(to.backend.Upload(dst.Address(), src.hostBytes()))
	case direct && to.IsHost():
		return c.Wrap(from.backend.Download(dst.hostBytes(), src.Address()))
	case from.IsHost():
		return copyThrough(c, Device{}, dst.Type, dst, src)
	}
	return copyThrough(c, Device{}, src.Type, dst, src)
}

func (a *Array) hostBytes() []byte {
	size := a.Type.Size()
	return a.Buffer.host[a.Offset*size:][:a.Span()*size]
}

// copyThrough copies by way of a row-major array of type t on d.
func copyThrough(c call.Call, d Device, t element.Type, dst, src *Array) error {
	staged, err := Clone(c, d, t, src)
	if err != nil {
		return err
	}
	defer staged.Buffer.Free()
	return Copy(c, dst, &staged)
}

// hostCopies is indexed by the type of dst.
var hostCopies = element.Table[func(c call.Call, dst, src *Array) error]{
	element.Float32: copyTo[float32], element.Float64: copyTo[float64],
	element.Int32: copyTo[int32], element.Int64: copyTo[int64],
	element.Complex64: copyTo[complex64], element.Complex128: copyTo[complex128],
}

func copyTo[U element.Any](c call.Call, dst, src *Array) error {
	switch src.Type {
	case element.Float32:
		return copyAs[U, float32](c, dst, src)
	case element.Float64:
		return copyAs[U, float64](c, dst, src)
	case element.Int32:
		return copyAs[U, int32](c, dst, src)
	case element.Int64:
		return copyAs[U, int64](c, dst, src)
	case element.Complex64:
		return copyAs[U, complex64](c, dst, src)
	default:
		return copyAs[U, complex128](c, dst, src)
	}
}

func copyAs[U, T element.Any](c call.Call, dst, src *Array) error {
	return strided.Convert(c, dst.Shape, Host[U](dst), dst.Strides, Host[T](src), src.Strides)
}
