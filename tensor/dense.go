package tensor

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
)

// Dense is a tensor of any rank that stores every element: a view, with a shape
// and strides, of storage on a device. The shape of a Dense never changes. Its
// zero value is not usable: start from a constructor such as [Zeros].
type Dense[T Element] backend.Typed[T]

func newDense[T Element](a backend.Array) *Dense[T] { return (*Dense[T])(backend.As[T](a)) }

// restoreDense is newDense for the results of a function that can fail.
func restoreDense[T Element](a backend.Array, err error) (*Dense[T], error) {
	if err != nil {
		return nil, err
	}
	return newDense[T](a), nil
}

func (d *Dense[T]) array() *backend.Array { return (*backend.Typed[T])(d).Array() }

// Shape returns the length of each axis.
func (d *Dense[T]) Shape() []int { return slices.Clone(d.array().Shape) }

// Strides returns, for each axis, how many elements apart its steps lie.
func (d *Dense[T]) Strides() []int { return slices.Clone(d.array().Strides) }

// Rank returns the number of axes.
func (d *Dense[T]) Rank() int { return len(d.array().Shape) }

// Len returns the number of elements.
func (d *Dense[T]) Len() int { return d.array().Len() }

// DType returns the element type.
func (d *Dense[T]) DType() DType { return DType(d.array().Type) }

// Device returns the device that holds the storage.
func (d *Dense[T]) Device() device.Device { return device.Device(d.array().Buffer.Device()) }

// IsContiguous reports whether the elements lie in row-major order with no gap.
func (d *Dense[T]) IsContiguous() bool { return d.array().IsContiguous() }

// Free waits for running calls and releases the storage, for this tensor and
// every view of it. Later calls on them are errors, and slices taken from them
// must no longer be used. A second Free does nothing.
//
// Storage on Go's heap needs no Free.
func (d *Dense[T]) Free() { d.array().Buffer.Free() }
