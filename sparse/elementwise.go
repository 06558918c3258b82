package sparse

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// mapValues returns a tensor with m's pattern, whose values apply writes in runs.
func mapValues[U, T tensor.Element](c call.Call, m *Compressed[T], apply func(dst []U, src []T)) (*Compressed[U], error) {
	release, err := m.raw.hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	out, err := allocateValues[U](c, m.raw.values.Buffer.Device(), m.raw.structure)
	if err != nil {
		return nil, err
	}
	dst, src := backend.Host[U](&out.raw.values), backend.Host[T](&m.raw.values)
	if err := c.Ranges(len(src), entryGrain, func(_, lo, hi int) { apply(dst[lo:hi], src[lo:hi]) }); err != nil {
		out.Free()
		return nil, err
	}
	return out, nil
}

// Map returns a tensor that shares m's pattern and holds f of each stored value.
// Absent entries stay absent, whatever f(0) is. Many goroutines call f at once.
func Map[U, T tensor.Element](
	ctx context.Context, m *Compressed[T], f func(T) U, opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Map", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = f(x)
		}
	})
}

// Scale returns m with each stored value multiplied by factor.
func Scale[T tensor.Element](
	ctx context.Context, m *Compressed[T], factor T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Scale", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = factor * x
		}
	})
}

// Abs returns the absolute values. A complex value gives its modulus, with no
// imaginary part, and the least integer wraps to itself.
func Abs[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Abs", opts), m, element.Abs[T])
}

// Neg returns -m.
func Neg[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Neg", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = -x
		}
	})
}

// Conj returns the complex conjugates, which for a real type is a copy.
func Conj[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Conj", opts), m, element.Conjugate[T])
}

// Sign returns x/|x| for each stored value x. Zero and NaN stay as they are.
func Sign[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Sign", opts), m, elementwise.Signs[T])
}

// ReLU returns max(x, 0) for each stored value x. NaN stays, and the new zeros are
// stored.
func ReLU[T tensor.Real](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.ReLU", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = max(x, 0)
		}
	})
}

// Sqrt returns the square root of each stored value: NaN for a negative real one.
func Sqrt[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Sqrt", opts), m, elementwise.InDouble[T](math.Sqrt, cmplx.Sqrt))
}

// Log1p returns log(1 + x) for each stored value x, accurately near zero.
func Log1p[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Log1p", opts), m, elementwise.InDouble[T](math.Log1p, elementwise.Log1p))
}

// Expm1 returns exp(x) - 1 for each stored value x, accurately near zero.
func Expm1[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Expm1", opts), m, elementwise.InDouble[T](math.Expm1, elementwise.Expm1))
}

// Tanh returns the hyperbolic tangent of each stored value.
func Tanh[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Tanh", opts), m, elementwise.InDouble[T](math.Tanh, cmplx.Tanh))
}

// Real returns the real parts of a complex tensor, as in Real[float32](ctx, m).
func Real[U tensor.Float, T complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Real", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = U(real(complex128(x)))
		}
	})
}

// Imag returns the imaginary parts of a complex tensor, as in Imag[float32](ctx, m).
func Imag[U tensor.Float, T complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Imag", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = U(imag(complex128(x)))
		}
	})
}

const valueBatch = elementwise.Batch
