package element

import (
	"math"
	"math/cmplx"
)

// Conjugate sets dst[i] to the conjugate of src[i], which for a real type is a
// copy. The slices may be the same.
func Conjugate[T Any](dst, src []T) {
	switch dst := any(dst).(type) {
	case []complex64:
		for i, x := range any(src).([]complex64) {
			dst[i] = complex(real(x), -imag(x))
		}
	case []complex128:
		for i, x := range any(src).([]complex128) {
			dst[i] = cmplx.Conj(x)
		}
	case []T:
		copy(dst[:len(src)], src)
	}
}

// Abs sets dst[i] to the absolute value of src[i]: for a complex type the
// modulus, with no imaginary part. The least integer wraps to itself. The
// slices may be the same.
func Abs[T Any](dst, src []T) {
	switch dst := any(dst).(type) {
	case []float32:
		for i, x := range any(src).([]float32) {
			dst[i] = math.Float32frombits(math.Float32bits(x) &^ (1 << 31))
		}
	case []float64:
		for i, x := range any(src).([]float64) {
			dst[i] = math.Abs(x)
		}
	case []int32:
		absInteger(dst, any(src).([]int32))
	case []int64:
		absInteger(dst, any(src).([]int64))
	case []complex64:
		modulus(dst, any(src).([]complex64))
	case []complex128:
		modulus(dst, any(src).([]complex128))
	}
}

func absInteger[T Index](dst, src []T) {
	for i, x := range src {
		dst[i] = max(x, -x)
	}
}

func modulus[T Complex](dst, src []T) {
	for i, x := range src {
		dst[i] = T(complex(cmplx.Abs(complex128(x)), 0))
	}
}

// OneIf returns 1 or 0. It compiles to a flag, not a branch.
func OneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Epsilon returns the gap between 1 and the next T.
func Epsilon[T Float]() float64 {
	if Of[T]() == Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// Magnitude returns |x|.
func Magnitude[T Any](x T) float64 {
	z := Widen(x)
	if imag(z) == 0 {
		return math.Abs(real(z))
	}
	return cmplx.Abs(z)
}

// Close reports whether |a-b| <= absolute + relative*|b|. NaN is close to
// nothing, and an infinity only to itself.
func Close[T Any](a, b T, relative, absolute float64) bool {
	if a == b {
		return true
	}
	x, y := Widen(a), Widen(b)
	if cmplx.IsInf(x) || cmplx.IsInf(y) {
		return false
	}
	gap := Magnitude(x - y)
	if i, ok := any(a).(int64); ok { // Distinct integers may round to one float.
		j := any(b).(int64)
		gap = float64(uint64(max(i, j) - min(i, j)))
	}
	return gap <= absolute+relative*Magnitude(y)
}

// A CompensatedSum carries what its additions have rounded away, so that its error does not grow
// with their number (Knuth's TwoSum; Ogita, Rump and Oishi, 2005). The zero value is 0.
type CompensatedSum struct{ sum, lost float64 }

// Plus returns s + x.
func (s CompensatedSum) Plus(x float64) CompensatedSum {
	sum := s.sum + x
	taken := sum - s.sum
	return CompensatedSum{sum, s.lost + ((s.sum - (sum - taken)) + (x - taken))}
}

// Merge returns s + other.
func (s CompensatedSum) Merge(other CompensatedSum) CompensatedSum {
	s.lost += other.lost
	return s.Plus(other.sum)
}

// Value returns the sum, rounded once.
func (s CompensatedSum) Value() float64 {
	if math.IsNaN(s.lost) { // The sum is not finite, and so has lost nothing.
		return s.sum
	}
	return s.sum + s.lost
}
