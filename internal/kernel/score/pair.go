package score

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// Sum returns the sum of op(a[i], b[i]), rounded as Scatter and AddPanels round it
// when they meet the same weights in the same order. No a[i] is 0.
func Sum[T Float](op Op, p float64, a, b []T) (total T) {
	b = b[:len(a)]
	switch {
	case op.isFused():
		for i := range a {
			x, y := factors(op, a[i], b[i])
			total = fma(x, y, total)
		}
	case op.IsElementary():
		return sumElementary(op, p, a, b)
	default:
		for i := range a {
			total += lane(op, b[i:], []Entry[T]{{Value: a[i]}})
		}
	}
	return total
}

// isFused reports whether the kernels in use add the op's product without rounding it.
func (op Op) isFused() bool {
	return (op == Product || op == SquaredGap) && kernel.Vectorized()
}

// factors returns the two numbers whose product a fused op is.
func factors[T Float](op Op, a, b T) (x, y T) {
	if op == SquaredGap {
		return a - b, b - a
	}
	return a, b
}

// fma returns a*b + c with one rounding, as the vector kernels do.
func fma[T Float](a, b, c T) T {
	if sizeOf[T]() == 8 {
		return T(math.FMA(float64(a), float64(b), float64(c)))
	}
	product := float64(a) * float64(b) // It is exact.
	sum := product + float64(c)
	// It may have been rounded onto a tie between two float32. Those have 29 bits fewer, and
	// more still below the least normal one.
	const leastNormal = (1023 - 126) << 52
	if size := math.Float64bits(sum) &^ (1 << 63); size&(1<<29-1) == 1<<28 || size-1 < leastNormal && size%2 == 0 {
		sum = roundToOdd(sum, product, float64(c))
	}
	return T(sum)
}

// roundToOdd moves the even sum of a and b one step towards their exact sum, if
// that differs. Rounding the result to fewer digits then equals rounding the exact
// sum (Boldo and Melquiond, "Emulation of FMA and Correctly Rounded Sums", 2008).
func roundToOdd(sum, a, b float64) float64 {
	fromB := sum - a
	if lost := (a - (sum - fromB)) + (b - fromB); lost != 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}
