package tensor

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
)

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
