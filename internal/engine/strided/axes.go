package strided

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// CheckAxes returns an error unless shape has each of the axes, and none comes twice.
func CheckAxes(c call.Call, shape []int, axes ...int) error {
	for i, axis := range axes {
		switch {
		case uint(axis) >= uint(len(shape)):
			return c.Errorf(fault.Invalid, "shape %v has no axis %d", shape, axis)
		case slices.Index(axes, axis) < i:
			return c.Errorf(fault.Invalid, "axes %v name axis %d twice", axes, axis)
		}
	}
	return nil
}

// CheckPermutation is CheckAxes for axes that must leave none out.
func CheckPermutation(c call.Call, shape, axes []int) error {
	if len(axes) != len(shape) {
		return c.Errorf(fault.Shape, "axes %v do not name each axis of shape %v", axes, shape)
	}
	return CheckAxes(c, shape, axes...)
}

// CheckSlice returns an error unless shape has the axis, and that has size steps
// from start on.
func CheckSlice(c call.Call, shape []int, axis, start, size int) error {
	if err := CheckAxes(c, shape, axis); err != nil {
		return err
	}
	if start < 0 || size < 0 || size > shape[axis]-start {
		return c.Errorf(fault.Invalid, "start %d and size %d do not fit axis %d of shape %v", start, size, axis, shape)
	}
	return nil
}

// Broadcast returns the strides that read a view as one of the target shape, if
// NumPy's rules allow that.
func Broadcast(shape, strides, target []int) ([]int, bool) {
	spread, lead := make([]int, len(target)), len(target)-len(shape)
	for axis, length := range shape {
		if lead < 0 || length != 1 && length != target[lead+axis] {
			return nil, false
		}
		if length != 1 {
			spread[lead+axis] = strides[axis]
		}
	}
	return spread, true
}

// Unravel writes the index of the element with a row-major number.
func Unravel(index []int, number int, shape []int) {
	for axis, length := range slices.Backward(shape) {
		number, index[axis] = number/length, number%length
	}
}

// CheckIndices returns an error unless a shape has the axis, and that has each index.
func CheckIndices(c call.Call, shape []int, axis int, indices ...int) error {
	if err := CheckAxes(c, shape, axis); err != nil {
		return err
	}
	for _, index := range indices {
		if index < 0 || index >= shape[axis] {
			return c.Errorf(fault.Invalid, "index %d is out of range for axis %d of shape %v", index, axis, shape)
		}
	}
	return nil
}

// WithoutAxis returns a copy of numbers without the one for an axis.
func WithoutAxis(numbers []int, axis int) []int {
	return slices.Concat(numbers[:axis], numbers[axis+1:])
}

// PickAxes returns the numbers that belong to the given axes.
func PickAxes(numbers, axes []int) []int {
	picked := make([]int, len(axes))
	for i, axis := range axes {
		picked[i] = numbers[axis]
	}
	return picked
}
