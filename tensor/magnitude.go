package tensor

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Abs returns the absolute values: for a complex type the moduli, with no imaginary
// part. The least integer wraps to itself.
func Abs[T Element](ctx context.Context, d *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return mapElements(call.New(ctx, "tensor.Abs", opts), d, element.Abs[T])
}

// Norm returns (Σ|x|^p)^(1/p) along the given axes, or along all if there are none, for a positive p: with +Inf
// the largest magnitude. The powers neither overflow nor underflow. NaN among the elements gives NaN.
func Norm[T Element](ctx context.Context, d *Dense[T], axes []int, p float64, opts ...lacuna.Option) (*Dense[float64], error) {
	c := call.New(ctx, "tensor.Norm", opts)
	if !(p > 0) {
		return nil, c.Errorf(fault.Invalid, "the order of a norm must be positive, not %v", p)
	}
	magnitudes, err := mapElements(c, d, func(dst []float64, src []T) {
		for i, x := range src {
			dst[i] = element.Magnitude(x)
		}
	})
	if err != nil {
		return nil, err
	}
	defer magnitudes.Free()
	return reduce(c, magnitudes, axes, opts, powerSum(p).run)
}

// mapElements returns a new tensor, whose elements apply sets from those of d.
func mapElements[U, T Element](c call.Call, d *Dense[T], apply func(dst []U, src []T)) (*Dense[U], error) {
	src := d.array()
	return produce[U](c, nil, src.Shape, src, src, func(result *backend.Array) error {
		to, from := backend.Host[U](result), backend.Host[T](src)
		return strided.NewWalk(src.Shape, result.Strides, src.Strides).Each(c, func(_ int, r strided.Run) {
			if r.Step.A == 1 && r.Step.B == 1 {
				apply(to[r.At.A:][:r.Len], from[r.At.B:][:r.Len])
				return
			}
			for i := range r.Len {
				apply(to[r.At.A+i*r.Step.A:][:1], from[r.At.B+i*r.Step.B:][:1])
			}
		})
	})
}

// powers is a sum of powers of magnitudes, in units of the largest.
type powers struct{ largest, sum float64 }

func powerSum(p float64) fold[float64, powers] {
	merge := func(a, b powers) powers {
		if a.largest < b.largest || math.IsNaN(b.largest) {
			a, b = b, a
		}
		share := 1.0
		if b.largest != a.largest {
			share = b.largest / a.largest
		}
		if p == 2 {
			return powers{a.largest, a.sum + b.sum*share*share}
		}
		return powers{a.largest, a.sum + b.sum*math.Pow(share, p)}
	}
	return fold[float64, powers]{
		along: func(s powers, src []float64, step, n int) powers {
			for i := range n {
				s = merge(s, powers{src[i*step], 1})
			}
			return s
		},
		across: func(sums []powers, src []float64, step int) {
			for i, s := range sums {
				sums[i] = merge(s, powers{src[i*step], 1})
			}
		},
		merge:  merge,
		finish: func(s powers) float64 { return s.largest * math.Pow(s.sum, 1/p) },
	}
}
