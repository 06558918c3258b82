package tensor

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Clone returns a row-major copy on the same device.
func (d *Dense[T]) Clone(opts ...lacuna.Option) (*Dense[T], error) {
	return restoreDense[T](clone(call.Plain("tensor.Dense.Clone", opts), d.array().Buffer.Device(), element.Of[T](), d.array()))
}

// Contiguous returns d itself if it is contiguous, and otherwise a row-major copy.
func (d *Dense[T]) Contiguous(opts ...lacuna.Option) (*Dense[T], error) {
	c := call.Plain("tensor.Dense.Contiguous", opts)
	if d.IsContiguous() && !d.array().Buffer.Freed() && c.Err() == nil {
		return d, nil
	}
	return restoreDense[T](clone(c, d.array().Buffer.Device(), element.Of[T](), d.array()))
}

// ToDevice returns a row-major copy on a device. It copies even if d is there
// already, so the result can always be freed without harm to d.
func (d *Dense[T]) ToDevice(to device.Device, opts ...lacuna.Option) (*Dense[T], error) {
	return restoreDense[T](clone(call.Plain("tensor.Dense.ToDevice", opts), backend.Device(to), element.Of[T](), d.array()))
}

// Cast returns a row-major copy with elements of type U, on the same device.
//
// Values convert as they do in Go: a float is cut toward zero to make an
// integer, and a narrowed integer wraps. A float beyond the range of an integer
// type gives the nearest integer, and NaN gives 0. Complex to real is an error.
func Cast[U, T Element](ctx context.Context, d *Dense[T], opts ...lacuna.Option) (*Dense[U], error) {
	return restoreDense[U](clone(call.New(ctx, "tensor.Cast", opts), d.array().Buffer.Device(), element.Of[U](), d.array()))
}

func clone(c call.Call, to backend.Device, t element.Type, src *backend.Array) (backend.Array, error) {
	if err := backend.Hold(c, src.Buffer); err != nil {
		return backend.Array{}, err
	}
	defer backend.Release(src.Buffer)
	return backend.Clone(c, to, t, src)
}

// Resized returns a copy with another shape of the same rank. Each element keeps
// its index: the axes are cropped, or padded with zeros, at their ends.
func (d *Dense[T]) Resized(shape []int, opts ...lacuna.Option) (*Dense[T], error) {
	c, src := call.Plain("tensor.Dense.Resized", opts), *d.array()
	if len(shape) != len(src.Shape) {
		return nil, c.Errorf(fault.Shape, "shapes %v and %v differ in rank", src.Shape, shape)
	}
	if err := backend.Hold(c, src.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(src.Buffer)
	return build[T](c, src.Buffer.Device(), shape, func(result *backend.Array) error {
		kept := d.Shape()
		for axis, length := range shape {
			kept[axis] = min(kept[axis], length)
		}
		if !slices.Equal(kept, shape) {
			if err := backend.Fill[T](c, result, 0); err != nil {
				return err
			}
		}
		dst := *result
		dst.Shape, src.Shape = kept, kept
		return backend.Copy(c, &dst, &src)
	})
}

// CopyTo overwrites dst with src, broadcast to the shape of dst and converted as
// by [Cast]. The two may be on different devices. They may also overlap, at the
// cost of a temporary copy.
func CopyTo[U, T Element](ctx context.Context, dst *Dense[U], src *Dense[T], opts ...lacuna.Option) error {
	return assign(call.New(ctx, "tensor.CopyTo", opts), dst.array(), src.array())
}

// CopyValuesTo overwrites dst, in row-major order, with the first dst.Len() of
// values, converted as by [Cast]. Fewer values than that are an error.
func CopyValuesTo[U, T Element](ctx context.Context, dst *Dense[U], values []T, opts ...lacuna.Option) error {
	c := call.New(ctx, "tensor.CopyValuesTo", opts)
	src, err := wrap(c, dst.array().Shape, values[:min(len(values), dst.Len())])
	if err != nil {
		return err
	}
	return assign(c, dst.array(), &src)
}

func assign(c call.Call, dst, src *backend.Array) error {
	spread, ok := stretch(src, dst.Shape)
	if !ok {
		return c.Errorf(fault.Shape, "shape %v cannot be broadcast to %v", src.Shape, dst.Shape)
	}
	// One at a time, since they may be on different devices.
	if err := backend.Hold(c, dst.Buffer); err != nil {
		return err
	}
	defer backend.Release(dst.Buffer)
	if err := backend.Hold(c, src.Buffer); err != nil {
		return err
	}
	defer backend.Release(src.Buffer)
	return backend.Copy(c, dst, spread)
}

// Fill sets every element to value.
func (d *Dense[T]) Fill(ctx context.Context, value T, opts ...lacuna.Option) error {
	return d.fill(call.New(ctx, "tensor.Dense.Fill", opts), value)
}

// Zero sets every element to zero.
func (d *Dense[T]) Zero(ctx context.Context, opts ...lacuna.Option) error {
	return d.fill(call.New(ctx, "tensor.Dense.Zero", opts), 0)
}

func (d *Dense[T]) fill(c call.Call, value T) error {
	if err := backend.Hold(c, d.array().Buffer); err != nil {
		return err
	}
	defer backend.Release(d.array().Buffer)
	return backend.Fill(c, d.array(), value)
}
