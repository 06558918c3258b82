package tensor

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
)

// On makes a constructor place its tensor on d. The default is the CPU.
func On(d device.Device) lacuna.Option { return backend.DeviceKey.Set(backend.Device(d)) }

// Empty returns a tensor whose elements are unspecified until they are written.
func Empty[T Element](shape []int, opts ...lacuna.Option) (*Dense[T], error) {
	c := call.Plain("tensor.Empty", opts)
	a, err := backend.NewArray(c, backend.DeviceKey.Get(opts, backend.Device{}), element.Of[T](), shape)
	if err != nil {
		return nil, err
	}
	return newDense[T](a), nil
}

// Wrap returns a row-major tensor whose storage is values, with no copy.
func Wrap[T Element](shape []int, values []T) (*Dense[T], error) {
	c := call.Plain("tensor.Wrap", nil)
	count, err := backend.Count(c, shape)
	if err != nil {
		return nil, err
	}
	if count != len(values) {
		return nil, c.Errorf(fault.Shape, "shape %v needs %d values, not %d", shape, count, len(values))
	}
	return newDense[T](backend.RowMajor(backend.WrapHost(values), element.Of[T](), 0, shape)), nil
}
