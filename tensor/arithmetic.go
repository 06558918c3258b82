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

// Add returns a + b, element by element, with broadcasting.
func Add[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return combine(call.New(ctx, "tensor.Add", opts), strided.Add, nil, a, b)
}

// AddTo is [Add] into dst, which may be a or b.
func AddTo[T Element](ctx context.Context, dst, a, b *Dense[T], opts ...lacuna.Option) error {
	return combineTo(call.New(ctx, "tensor.AddTo", opts), strided.Add, dst, a, b)
}

// Sub returns a - b, element by element, with broadcasting.
func Sub[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return combine(call.New(ctx, "tensor.Sub", opts), strided.Sub, nil, a, b)
}

// SubTo is [Sub] into dst, which may be a or b.
func SubTo[T Element](ctx context.Context, dst, a, b *Dense[T], opts ...lacuna.Option) error {
	return combineTo(call.New(ctx, "tensor.SubTo", opts), strided.Sub, dst, a, b)
}

// Mul returns a * b, element by element, with broadcasting. For the matrix
// product, see [MatMul].
func Mul[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return combine(call.New(ctx, "tensor.Mul", opts), strided.Mul, nil, a, b)
}

// MulTo is [Mul] into dst, which may be a or b.
func MulTo[T Element](ctx context.Context, dst, a, b *Dense[T], opts ...lacuna.Option) error {
	return combineTo(call.New(ctx, "tensor.MulTo", opts), strided.Mul, dst, a, b)
}

// Div returns a / b, element by element, with broadcasting. Integers divide as
// in Go, toward zero, and an integer divisor of zero is an error.
func Div[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return combine(call.New(ctx, "tensor.Div", opts), strided.Div, nil, a, b)
}

// DivTo is [Div] into dst, which may be a or b.
func DivTo[T Element](ctx context.Context, dst, a, b *Dense[T], opts ...lacuna.Option) error {
	return combineTo(call.New(ctx, "tensor.DivTo", opts), strided.Div, dst, a, b)
}

func combineTo[T Element](c call.Call, op strided.Operator, dst, a, b *Dense[T]) error {
	if dst == nil {
		return c.Errorf(fault.Invalid, "dst is nil")
	}
	_, err := combine(c, op, dst, a, b)
	return err
}

// combine sets dst, or a new tensor if dst is nil, to a op b.
func combine[T Element](c call.Call, op strided.Operator, dst, a, b *Dense[T]) (*Dense[T], error) {
	shape, ok := commonShape(a.array().Shape, b.array().Shape)
	if !ok {
		return nil, c.Errorf(fault.Shape, "shapes %v and %v cannot be broadcast together", a.Shape(), b.Shape())
	}
	left, _ := stretch(a.array(), shape)
	right, _ := stretch(b.array(), shape)
	return produce(c, dst, shape, left, right, func(result *backend.Array) error {
		if clobbers(result, left) || clobbers(result, right) {
			return c.Errorf(fault.Invalid, "dst overlaps an operand without being the same view")
		}
		if op == strided.Div && result.Len() > 0 && (result.Type == element.Int32 || result.Type == element.Int64) {
			if err := checkDivisor[T](c, b.array()); err != nil {
				return err
			}
		}
		zs, xs, ys := backend.Host[T](result), backend.Host[T](left), backend.Host[T](right)
		walk := strided.NewWalk(shape, result.Strides, left.Strides, right.Strides)
		return walk.Each(c, func(_ int, r strided.Run) { strided.ApplyRun(op, zs, xs, ys, r) })
	})
}

// produce holds two operands on the CPU while write sets dst, which must have
// the given shape. If dst is nil, write sets a new tensor.
func produce[T Element](
	c call.Call, dst *Dense[T], shape []int, a, b *backend.Array, write func(*backend.Array) error,
) (*Dense[T], error) {
	buffers := []*backend.Buffer{a.Buffer, b.Buffer}
	if dst != nil {
		if !slices.Equal(dst.array().Shape, shape) {
			return nil, c.Errorf(fault.Shape, "dst has shape %v, but the result has shape %v", dst.Shape(), shape)
		}
		buffers = append(buffers, dst.array().Buffer)
	}
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	if dst == nil {
		return build[T](c, a.Buffer.Device(), shape, write)
	}
	return dst, write(dst.array())
}

// clobbers reports whether writing dst could change an element of src before it is read.
func clobbers(dst, src *backend.Array) bool { return !dst.SameElements(src) && dst.Intersects(src) }

func checkDivisor[T Element](c call.Call, divisor *backend.Array) error {
	var found atomic.Bool
	values, walk := backend.Host[T](divisor), strided.NewWalk(divisor.Shape, divisor.Strides)
	err := walk.Each(c, func(_ int, r strided.Run) {
		for i := range r.Len {
			if values[r.At.A+i*r.Step.A] == 0 {
				found.Store(true)
				return
			}
		}
	})
	if err != nil || !found.Load() {
		return err
	}
	first := 0
	for values[walk.At(first).A] != 0 {
		first++
	}
	index := make([]int, len(divisor.Shape))
	strided.Unravel(index, first, divisor.Shape)
	return c.Errorf(fault.Invalid, "integer division by zero: the divisor is 0 at index %v", index)
}
