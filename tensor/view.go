package tensor

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Reshape returns a view of the same elements, in row-major order, under another
// shape. One length may be -1, which stands for whatever makes the counts equal.
//
// It never copies. Where no strides can describe the result, as when the axes of
// a transposed matrix are merged, it fails: call [Dense.Contiguous] first.
func (d *Dense[T]) Reshape(shape []int) (*Dense[T], error) {
	return restoreDense[T](view("tensor.Dense.Reshape", *d.array(), func(c call.Call, a *backend.Array) error {
		return reshape(c, a, shape)
	}))
}

// Share returns a view of the first elements of a contiguous tensor under
// another shape, which may have fewer elements but not more. It lets one buffer
// serve as scratch space of many shapes.
func (d *Dense[T]) Share(shape []int) (*Dense[T], error) {
	return restoreDense[T](view("tensor.Dense.Share", *d.array(), func(c call.Call, a *backend.Array) error {
		return share(c, a, shape)
	}))
}

// Slice returns a view of size steps along an axis, from start on.
func (d *Dense[T]) Slice(axis, start, size int) (*Dense[T], error) {
	return restoreDense[T](view("tensor.Dense.Slice", *d.array(), func(c call.Call, a *backend.Array) error {
		return narrow(c, a, axis, start, size)
	}))
}

// Select returns a view of one step along an axis, without that axis.
func (d *Dense[T]) Select(axis, index int) (*Dense[T], error) {
	return restoreDense[T](view("tensor.Dense.Select", *d.array(), func(c call.Call, a *backend.Array) error {
		return dropAxis(c, a, axis, index)
	}))
}

// Permute returns a view whose axis i is axis axes[i] of d.
func (d *Dense[T]) Permute(axes []int) (*Dense[T], error) {
	return restoreDense[T](view("tensor.Dense.Permute", *d.array(), func(c call.Call, a *backend.Array) error {
		return permute(c, a, axes)
	}))
}

// T returns a view with the last two axes swapped: the transpose of a matrix, or
// of each matrix in a batch. It does not conjugate. Below rank 2 it returns d.
func (d *Dense[T]) T() *Dense[T] {
	if d.Rank() < 2 {
		return d
	}
	return newDense[T](transposed(*d.array()))
}

func transposed(a backend.Array) backend.Array {
	a.Shape, a.Strides = slices.Clone(a.Shape), slices.Clone(a.Strides)
	slices.Reverse(a.Shape[len(a.Shape)-2:])
	slices.Reverse(a.Strides[len(a.Shape)-2:])
	return a
}

// view returns a after change, which must replace the shape and strides and not
// write to them.
func view(op string, a backend.Array, change func(call.Call, *backend.Array) error) (backend.Array, error) {
	c := call.Plain(op, nil)
	if err := backend.Hold(c, a.Buffer); err != nil {
		return a, err
	}
	defer backend.Release(a.Buffer)
	err := change(c, &a)
	return a, err
}

func reshape(c call.Call, a *backend.Array, asked []int) error {
	shape := slices.Clone(asked)
	open := slices.Index(shape, -1)
	if open >= 0 {
		shape[open] = 1
	}
	if len(shape) > 0 && slices.Min(shape) < 0 {
		return c.Errorf(fault.Shape, "shape %v has a negative length other than a single -1", asked)
	}
	count, err := backend.Count(c, shape)
	if err != nil {
		return err
	}
	if open >= 0 {
		if count == 0 {
			return c.Errorf(fault.Shape, "the -1 in shape %v is ambiguous beside a length of 0", asked)
		}
		shape[open] = a.Len() / count
		count *= shape[open]
	}
	if count != a.Len() {
		return c.Errorf(fault.Shape, "the %d elements of shape %v cannot take shape %v", a.Len(), a.Shape, asked)
	}
	strides, ok := restride(a, shape)
	if !ok {
		return c.Errorf(fault.Invalid, "shape %v with strides %v cannot be viewed as %v: call Contiguous first",
			a.Shape, a.Strides, shape)
	}
	a.Shape, a.Strides = shape, strides
	return nil
}

// restride deals the elements of a out to the axes of shape, last axis first.
// It fails if one of them would straddle two evenly spaced stretches of a.
func restride(a *backend.Array, shape []int) ([]int, bool) {
	strides := strided.RowMajor(shape)
	if a.IsContiguous() {
		return strides, true
	}
	old := len(a.Shape) - 1
	left, stride := 1, 1 // What remains of the current stretch.
	for axis, length := range slices.Backward(shape) {
		for ; left%length != 0; old-- {
			switch {
			case a.Shape[old] == 1:
			case left == 1:
				left, stride = a.Shape[old], a.Strides[old]
			case a.Strides[old] == left*stride:
				left *= a.Shape[old]
			default:
				return nil, false
			}
		}
		strides[axis] = stride
		left, stride = left/length, stride*length
	}
	return strides, true
}

func share(c call.Call, a *backend.Array, shape []int) error {
	count, err := backend.Count(c, shape)
	switch {
	case err != nil:
		return err
	case count > a.Len():
		return c.Errorf(fault.Shape, "shape %v needs %d elements, but shape %v has %d", shape, count, a.Shape, a.Len())
	case !a.IsContiguous():
		return c.Errorf(fault.Invalid, "shape %v with strides %v is not contiguous", a.Shape, a.Strides)
	}
	*a = backend.RowMajor(a.Buffer, a.Type, a.Offset, shape)
	return nil
}

func narrow(c call.Call, a *backend.Array, axis, start, size int) error {
	if err := strided.CheckSlice(c, a.Shape, axis, start, size); err != nil {
		return err
	}
	a.Shape = slices.Clone(a.Shape)
	a.Shape[axis] = size
	advance(a, start*a.Strides[axis])
	return nil
}

func dropAxis(c call.Call, a *backend.Array, axis, index int) error {
	if err := strided.CheckIndices(c, a.Shape, axis, index); err != nil {
		return err
	}
	advance(a, index*a.Strides[axis])
	a.Shape, a.Strides = strided.WithoutAxis(a.Shape, axis), strided.WithoutAxis(a.Strides, axis)
	return nil
}

// advance moves the start of a view. An empty one stays, and so inside its buffer.
func advance(a *backend.Array, elements int) {
	if a.Len() > 0 {
		a.Offset += elements
	}
}

func permute(c call.Call, a *backend.Array, axes []int) error {
	if err := strided.CheckPermutation(c, a.Shape, axes); err != nil {
		return err
	}
	a.Shape, a.Strides = strided.PickAxes(a.Shape, axes), strided.PickAxes(a.Strides, axes)
	return nil
}

// commonShape returns the shape to which both a and b broadcast, if there is one.
func commonShape(a, b []int) ([]int, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	tail := shape[len(a)-len(b):]
	for axis, length := range b {
		switch {
		case tail[axis] == 1:
			tail[axis] = length
		case length != 1 && length != tail[axis]:
			return nil, false
		}
	}
	return shape, true
}

// stretch returns a view of a under a shape to which it broadcasts, if it does.
// Such a view repeats elements, so it is only ever read.
func stretch(a *backend.Array, shape []int) (*backend.Array, bool) {
	if slices.Equal(a.Shape, shape) {
		return a, true
	}
	view := *a
	strides, ok := strided.Broadcast(a.Shape, a.Strides, shape)
	view.Shape, view.Strides = shape, strides
	return &view, ok
}
