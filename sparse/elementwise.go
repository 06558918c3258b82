package sparse

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/lacuna-sparse/lacuna"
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
	return mapValues(call.New(ctx, "sparse.Sign", opts), m, signsOf[T])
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
	return mapValues(call.New(ctx, "sparse.Sqrt", opts), m, inDoublePrecision[T](math.Sqrt, cmplx.Sqrt))
}

// Log1p returns log(1 + x) for each stored value x, accurately near zero.
func Log1p[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Log1p", opts), m, inDoublePrecision[T](math.Log1p, complexLog1p))
}

// Expm1 returns exp(x) - 1 for each stored value x, accurately near zero.
func Expm1[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Expm1", opts), m, inDoublePrecision[T](math.Expm1, complexExpm1))
}

// Tanh returns the hyperbolic tangent of each stored value.
func Tanh[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Tanh", opts), m, inDoublePrecision[T](math.Tanh, cmplx.Tanh))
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

func signsOf[T tensor.Element](dst, src []T) {
	inDoublePrecision[T](func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	}, func(z complex128) complex128 {
		if z == 0 {
			return z
		}
		if cmplx.IsInf(z) {
			return cmplx.Rect(1, cmplx.Phase(z))
		}
		z = divideParts(z, max(math.Abs(real(z)), math.Abs(imag(z))))
		return divideParts(z, cmplx.Abs(z))
	})(dst, src)
}

func divideParts(z complex128, by float64) complex128 { return complex(real(z)/by, imag(z)/by) }

// inDoublePrecision returns a function that maps runs of values by whichever of
// two functions suits T.
func inDoublePrecision[T tensor.Element](f func(float64) float64, g func(complex128) complex128) func(dst, src []T) {
	if element.Of[T]().IsComplex() {
		return func(dst, src []T) { mapWidened(dst, src, g) }
	}
	return func(dst, src []T) { mapWidened(dst, src, f) }
}

// valueBatch is the number of values or offsets that are staged at a time.
const valueBatch = 512

func mapWidened[T tensor.Element, W float64 | complex128](dst, src []T, f func(W) W) {
	stage := make([]W, min(len(src), valueBatch))
	for at := 0; at < len(src); at += valueBatch {
		wide := stage[:min(valueBatch, len(src)-at)]
		element.Convert(wide, src[at:at+len(wide)])
		for i, x := range wide {
			wide[i] = f(x)
		}
		element.Convert(dst[at:], wide)
	}
}

func complexLog1p(z complex128) complex128 {
	if x, y := real(z), imag(z); cmplx.Abs(z) < 0.5 {
		return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
	}
	return cmplx.Log(1 + z)
}

func complexExpm1(z complex128) complex128 {
	if cmplx.Abs(z) < 0.5 {
		return 2 * cmplx.Exp(z/2) * cmplx.Sinh(z/2)
	}
	return cmplx.Exp(z) - 1
}
