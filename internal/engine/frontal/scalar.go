package frontal

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
)

// Scalar is the set of types in which factors are computed.
type Scalar interface{ float64 | complex128 }

// IsComplex reports whether S is complex. Each instance of the code knows that as a constant.
func IsComplex[S Scalar]() bool { return unsafe.Sizeof(*new(S)) == 16 }

// Real returns the real part of x.
func Real[S Scalar](x S) float64 { return *(*float64)(unsafe.Pointer(&x)) }

// FromReal returns x as an S.
func FromReal[S Scalar](x float64) (s S) {
	*(*float64)(unsafe.Pointer(&s)) = x
	return s
}

// Conj returns the conjugate of x.
func Conj[S Scalar](x S) S {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= -1
	}
	return x
}

// Size returns |re x| + |im x|, which is within √2 of the modulus and far cheaper.
func Size[S Scalar](x S) float64 {
	if unsafe.Sizeof(x) == 16 {
		parts := (*[2]float64)(unsafe.Pointer(&x))
		return math.Abs(parts[0]) + math.Abs(parts[1])
	}
	return math.Abs(*(*float64)(unsafe.Pointer(&x)))
}

// Parts returns the memory of x, where each complex number has two parts.
func Parts[S Scalar](x []S) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*int(unsafe.Sizeof(x[0])/8))
}

// reals is Parts for an S that is known to be real.
func reals[S Scalar](x []S) []float64 { return *(*[]float64)(unsafe.Pointer(&x)) }

func scale[S Scalar](x []S, factor S) {
	if !IsComplex[S]() {
		dense.Scale(reals(x), Real(factor))
		return
	}
	for i := range x {
		x[i] *= factor
	}
}

// ScatterAdd adds each src[i] to dst[at[i]]. The places rise.
func ScatterAdd[S Scalar](dst, src []S, at []int32) {
	if !IsComplex[S]() {
		dense.ScatterAdd(reals(dst), reals(src), at)
		return
	}
	for i, place := range at {
		dst[place] += src[i]
	}
}

// subtractColumns takes from y each column a[j·stride:] times x[j].
func subtractColumns[S Scalar](y, a []S, stride int, x []S) {
	if !IsComplex[S]() {
		dense.Update(reals(y), 0, reals(a), stride, dense.TileRows, reals(x), 1, 0, len(y), 1, len(x))
		return
	}
	for j, factor := range x {
		for i, cell := range a[j*stride:][:len(y)] {
			y[i] -= cell * factor
		}
	}
}

// subtractDots takes from each y[j] the product of x with the column a[j·stride:]. It conjugates nothing.
func subtractDots[S Scalar](y, a []S, stride int, x []S) {
	if !IsComplex[S]() {
		dense.SubtractDots(reals(y), reals(a), stride, reals(x))
		return
	}
	for j := range y {
		var sum S
		for i, cell := range a[j*stride:][:len(x)] {
			sum += cell * x[i]
		}
		y[j] -= sum
	}
}

// inner returns vᴴ·x.
func inner[S Scalar](v, x []S) S {
	var sum [1]S
	if !IsComplex[S]() {
		dense.SubtractDots(reals(sum[:]), reals(v), 0, reals(x))
		return -sum[0]
	}
	for i, cell := range x {
		sum[0] += Conj(v[i]) * cell
	}
	return sum[0]
}
