package elementwise

import (
	"math"
	"math/cmplx"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// batch is the number of values or offsets that are staged at a time.
const batch = 512

// InDouble returns a function that maps runs of values by whichever of
// two functions suits T.
func InDouble[T element.Any](f func(float64) float64, g func(complex128) complex128) func(dst, src []T) {
	if element.Of[T]().IsComplex() {
		return func(dst, src []T) { mapWidened(dst, src, g) }
	}
	return func(dst, src []T) { mapWidened(dst, src, f) }
}

func mapWidened[T element.Any, W float64 | complex128](dst, src []T, f func(W) W) {
	stage := make([]W, min(len(src), batch))
	for at := 0; at < len(src); at += batch {
		wide := stage[:min(batch, len(src)-at)]
		element.Convert(wide, src[at:at+len(wide)])
		for i, x := range wide {
			wide[i] = f(x)
		}
		element.Convert(dst[at:], wide)
	}
}

// Sign returns x/|x|. Zero and NaN stay as they are.
func Sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// ComplexSign is [Sign] for a complex number.
func ComplexSign(z complex128) complex128 {
	if z == 0 {
		return z
	}
	if cmplx.IsInf(z) {
		return cmplx.Rect(1, cmplx.Phase(z))
	}
	z = divideParts(z, max(math.Abs(real(z)), math.Abs(imag(z))))
	return divideParts(z, cmplx.Abs(z))
}

func divideParts(z complex128, by float64) complex128 { return complex(real(z)/by, imag(z)/by) }

// Log1p returns log(1 + z), accurately near zero.
func Log1p(z complex128) complex128 {
	if x, y := real(z), imag(z); cmplx.Abs(z) < 0.5 {
		return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
	}
	return cmplx.Log(1 + z)
}

// Expm1 returns exp(z) - 1, accurately near zero.
func Expm1(z complex128) complex128 {
	if cmplx.Abs(z) < 0.5 {
		return 2 * cmplx.Exp(z/2) * cmplx.Sinh(z/2)
	}
	return cmplx.Exp(z) - 1
}
