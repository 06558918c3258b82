package tensor

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
)

// mustBeReadable panics unless the host can read a's elements.
func mustBeReadable(a *backend.Array) {
	if a.Buffer.Freed() {
		panic("tensor: element access after Free")
	}
	if !a.Buffer.Device().IsHost() {
		panic(fmt.Sprintf("tensor: element access on %v", a.Buffer.Device()))
	}
}

// host returns the tensor's span of storage, and panics if it cannot be read.
func (d *Dense[T]) host() []T {
	mustBeReadable(d.array())
	return backend.Host[T](d.array())
}

// position returns where in a's buffer an index into its leading axes points.
func position(a *backend.Array, axes int, index []int) int {
	mustBeReadable(a)
	// The index is cloned for a message so that it need not escape otherwise.
	if len(index) != axes {
		panic(fmt.Sprintf("tensor: index %v for shape %v must have length %d", slices.Clone(index), a.Shape, axes))
	}
	at := a.Offset
	for axis, i := range index {
		if uint(i) >= uint(a.Shape[axis]) {
			panic(fmt.Sprintf("tensor: index %v is out of range for shape %v", slices.Clone(index), a.Shape))
		}
		at += i * a.Strides[axis]
	}
	return at
}

// At returns the element at an index, which has one number for each axis. It
// panics if the index is out of range, or the tensor is freed or not on the CPU.
// In a loop, an accessor such as [Dense.Accessor2] is faster.
func (d *Dense[T]) At(index ...int) T {
	at := position(d.array(), d.Rank(), index)
	return backend.Slice[T](d.array().Buffer)[at]
}

// Set sets the element at an index. It panics where [Dense.At] does.
func (d *Dense[T]) Set(value T, index ...int) {
	at := position(d.array(), d.Rank(), index)
	backend.Slice[T](d.array().Buffer)[at] = value
}

// Row returns the elements along the last axis, with no copy; the index has one
// number for each other axis. It panics where [Dense.At] does, and if those
// elements are not adjacent, as after [Dense.T].
func (d *Dense[T]) Row(index ...int) []T {
	a := d.array()
	last := len(a.Shape) - 1
	if last < 0 {
		panic("tensor: Row of a tensor of rank 0")
	}
	at, n := position(a, last, index), a.Shape[last]
	if n == 0 {
		return nil
	}
	if n > 1 && a.Strides[last] != 1 {
		panic(fmt.Sprintf("tensor: Row of a tensor with strides %v: call Contiguous first", a.Strides))
	}
	return backend.Slice[T](a.Buffer)[at : at+n : at+n]
}

// Data returns the elements of a contiguous tensor on the CPU, with no copy.
// It panics for any other tensor.
func (d *Dense[T]) Data() []T {
	if !d.IsContiguous() {
		panic("tensor: Data of a tensor that is not contiguous")
	}
	return d.host()
}
