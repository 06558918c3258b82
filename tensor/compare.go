package tensor

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Equal reports whether a and b have the same shape and equal elements, under
// Go's ==: NaN equals nothing, and the two zeros are equal.
func Equal[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (bool, error) {
	return agree(call.New(ctx, "tensor.Equal", opts), a, b, func(T, T) bool { return false })
}

// AllClose reports whether a and b have the same shape, and each pair of
// elements x and y has |x-y| <= absolute + relative*|y|. NaN is close to nothing,
// and an infinity only to itself.
func AllClose[T Element](
	ctx context.Context, a, b *Dense[T], relative, absolute float64, opts ...lacuna.Option,
) (bool, error) {
	c := call.New(ctx, "tensor.AllClose", opts)
	if valid := relative >= 0 && absolute >= 0; !valid {
		return false, c.Errorf(fault.Invalid, "tolerances must be 0 or more, not %v and %v", relative, absolute)
	}
	return agree(c, a, b, func(x, y T) bool { return element.Close(x, y, relative, absolute) })
}

// agree reports whether each pair of elements is equal or tolerated.
func agree[T Element](c call.Call, a, b *Dense[T], tolerated func(x, y T) bool) (bool, error) {
	left, right := a.array(), b.array()
	if err := backend.HoldOnHost(c, left.Buffer, right.Buffer); err != nil {
		return false, err
	}
	defer backend.Release(left.Buffer, right.Buffer)
	if !slices.Equal(left.Shape, right.Shape) {
		return false, nil
	}
	var differ atomic.Bool
	xs, ys := backend.Host[T](left), backend.Host[T](right)
	err := strided.NewWalk(left.Shape, left.Strides, right.Strides).Each(c, func(_ int, r strided.Run) {
		if differ.Load() {
			return
		}
		for i := range r.Len {
			if x, y := xs[r.At.A+i*r.Step.A], ys[r.At.B+i*r.Step.B]; x != y && !tolerated(x, y) {
				differ.Store(true)
				return
			}
		}
	})
	return err == nil && !differ.Load(), err
}
