package number

import (
	"math/big"
	"math/bits"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// The stored bits of a fraction, and the bias of an exponent, in IEEE 754.
const (
	fraction32, bias32 = 23, 127
	fraction64, bias64 = 52, 1023
)

const minPower, maxPower = -330, 330

// A power is the leading 128 bits of a power of ten, rounded up.
type power struct{ high, low uint64 }

var (
	powers     [maxPower - minPower + 1]power
	powersOnce sync.Once
)

func computePowers() {
	one := big.NewInt(1)
	for e := minPower; e <= maxPower; e++ {
		scale := 127 - log2OfTenTo(e)
		above := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(e, -e))), nil)
		below := big.NewInt(1)
		if e < 0 {
			above, below = below, above
		}
		above.Lsh(above, uint(max(scale, 0)))
		below.Lsh(below, uint(max(-scale, 0)))
		above.Add(above, below).Sub(above, one).Quo(above, below)
		low := new(big.Int).SetUint64(1<<64 - 1)
		powers[e-minPower] = power{low: low.And(low, above).Uint64(), high: new(big.Int).Rsh(above, 64).Uint64()}
	}
}

// log2OfTenTo returns ⌊log₂ 10^e⌋ for |e| up to 1,233.
func log2OfTenTo(e int) int { return e * 1741647 >> 19 }

// nearest returns the bits of the float nearest to mantissa × 10^exponent. It
// declines for subnormal or infinite results, and where the product lies too
// near the middle between two floats to tell: about one number in 4,000.
//
// As in Eisel-Lemire (Lemire, "Number parsing at a gigabyte per second", 2021),
// the mantissa is multiplied by the power's leading 64 bits. What was cut from
// the power adds less than the mantissa to the low word of that product.
func nearest(mantissa uint64, exponent int, fraction uint, bias int) (uint64, bool) {
	if mantissa == 0 {
		return 0, true
	}
	if exponent < minPower || exponent > maxPower {
		return 0, false
	}
	powersOnce.Do(computePowers)
	shift := bits.LeadingZeros64(mantissa)
	mantissa <<= uint(shift) & 63
	high, low := bits.Mul64(mantissa, powers[exponent-minPower].high)
	top := high >> 63
	dropped := (62 - fraction + uint(top)) & 63
	half := uint64(1) << ((dropped - 1) & 63)
	rest := high & (2*half - 1)
	if rest == half-1 && low+mantissa < low || rest == half && low == 0 {
		return 0, false
	}
	biased := log2OfTenTo(exponent) + 63 + int(top) - shift + bias
	if biased < 1 || biased >= 2*bias {
		return 0, false
	}
	// The leading bit, and a carry out of the rounding, add to the exponent.
	return uint64(biased-1)<<(fraction&63) + (high>>((dropped-1)&63)+1)>>1, true
}

// shortest returns the decimal of fewest digits that reads back as the positive
// finite float with these bits (Giulietti, "The Schubfach way to render doubles",
// 2020). The mantissa may end in zeros.
func shortest(float uint64, fraction uint, bias int) (mantissa uint64, exponent int) {
	powersOnce.Do(computePowers)
	significand, biased := float&(1<<(fraction&63)-1), int(float>>(fraction&63))
	lopsided := element.OneIf(significand == 0 && biased > 1) // The float below is nearer than the one above.
	if biased > 0 {
		significand |= 1 << (fraction & 63)
	}
	binary := max(biased, 1) - bias - int(fraction)
	exponent = (binary*1262611 - lopsided*524031) >> 22 // ⌊log₁₀⌋ of the gap between the float's bounds
	scale, shift := powers[-exponent-minPower], uint(binary+log2OfTenTo(-exponent)+1)&63

	// The float and the bounds of what rounds to it, in quarters of 10^exponent.
	odd := significand & 1
	lower := scale.times((4*significand-2+uint64(lopsided))<<shift) + odd
	middle := scale.times(4 * significand << shift)
	upper := scale.times((4*significand+2)<<shift) - odd

	mantissa = middle / 4
	if coarse := mantissa / 10; coarse > 0 {
		if down, up := element.OneIf(lower <= 40*coarse), element.OneIf(40*coarse+40 <= upper); down != up {
			return coarse + uint64(up), exponent + 1
		}
	}
	if down, up := element.OneIf(lower <= 4*mantissa), element.OneIf(4*mantissa+4 <= upper); down != up {
		return mantissa + uint64(up), exponent
	}
	return mantissa + uint64(element.OneIf(middle&3+mantissa&1 > 2)), exponent
}

// times returns the top word of p × x, made odd where that is not all of it.
func (p power) times(x uint64) uint64 {
	spill, _ := bits.Mul64(p.low, x)
	high, low := bits.Mul64(p.high, x)
	low, carry := bits.Add64(low, spill, 0)
	return (high + carry) | uint64(element.OneIf(low > 1))
}
