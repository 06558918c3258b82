// Package elementary computes exponentials, logarithms and powers of whole
// slices, within a few roundings of the truth. An element's result does not
// depend on its position.
package elementary

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Slack is the spare capacity that every slice written here must have. It is
// overwritten, so that assembly needs no loop for the last elements.
const Slack = 16

// Exp replaces each x by exp(scale·x), which must not overflow. A result that
// would be subnormal may be 0.
func Exp[T element.Float](work []T, scale T) {
	if len(work) == 0 || expVector(work[:len(work):len(work)+Slack], scale) {
		return
	}
	for i, x := range work {
		work[i] = T(math.Exp(float64(scale * x)))
	}
}

// Log replaces each positive normal number by its natural logarithm, and any
// other by something unspecified.
func Log(work []float64) {
	if len(work) == 0 || logVector(work[:len(work):len(work)+Slack]) {
		return
	}
	for i, x := range work {
		work[i] = math.Log(x)
	}
}

// Pow is math.Pow for x >= 0, and quicker for the usual small orders.
func Pow(x, p float64) float64 {
	switch {
	case isUsual(p):
		return usualPow(x, p)
	case 0 < x && x < 0x1p-1022: // On some processors, math.Pow is wrong for subnormal numbers.
		return math.Pow(x*0x1p64, p) * math.Pow(0x1p-64, p)
	}
	return math.Pow(x, p)
}

func isUsual(p float64) bool { return p == 3 || p == 4 || p == 0.5 || p == 1.5 }

// usualPow is small enough to be inlined.
func usualPow(x, p float64) float64 {
	switch p {
	case 3:
		return x * x * x
	case 4:
		return x * x * (x * x)
	case 0.5:
		return math.Sqrt(x)
	}
	return x * math.Sqrt(x)
}

// PowersError bounds the relative error of Powers. The logarithm's rounding grows
// with the size of the exponent.
const PowersError = 4e-13

// Powers writes each x >= 0 to the power p > 0 to dst, which does not overlap x.
func Powers(dst, x []float64, p float64) {
	dst = dst[:len(x)]
	if isUsual(p) {
		for i, v := range x {
			dst[i] = usualPow(v, p)
		}
		return
	}
	copy(dst, x)
	Log(dst)
	Exp(dst, p)
	// Within so many doublings of 1, both a number and its power are normal.
	reach := uint64(1000 / max(p, 1))
	for i, v := range x {
		if exponent := math.Float64bits(v) >> 52; exponent+reach-1023 >= 2*reach {
			dst[i] = Pow(v, p)
		}
	}
}
