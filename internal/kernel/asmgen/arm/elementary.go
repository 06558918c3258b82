package main

import (
	"fmt"
	"math"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// A format is a floating-point type. Its methods round as those for x86-64 do.
type format struct {
	f                  Shape
	fractionBits, bias int
	degree             int     // of a Taylor polynomial that is exact to rounding up to ln(2)/2
	least              float64 // the exponential of less is not a normal number
}

func elementary() {
	double := format{D2, 52, 1023, 13, -708.3}
	format{S4, 23, 127, 7, -87.3}.exp()
	double.exp()
	double.log()
}

// replace ends a routine with the loop over work, which is not empty. It goes on to a whole pair of vectors.
func replace(f Shape, change func(x V)) {
	work := Slice("work")
	Repeat("pair", Len("work"), 2*f.Lanes(), func() {
		pair := NewVs(2)
		Load(work, 0, pair...)
		for _, x := range pair {
			Scope(func() { change(x) })
		}
		StoreNext(work, pair...)
	})
	Return()
}

// polynomial loads the coefficients, and returns what emits Horner's rule.
func polynomial(f Shape, degree int, coefficient func(power int) float64) func(x V) V {
	terms := make([]V, degree+1)
	for power := range terms {
		terms[power] = Number(f, coefficient(power))
	}
	return func(x V) V {
		sum, turns := terms[degree], NewVs(2) // A fused product overwrites what it adds to.
		for power := degree - 1; power >= 0; power-- {
			VMOV(terms[power], turns[power%2])
			VFMLA(f, x, sum, turns[power%2])
			sum = turns[power%2]
		}
		return sum
	}
}

// exp splits x into n·ln(2) + r (Cody and Waite, 1980), and multiplies a polynomial in r by 2ⁿ.
func (t format) exp() {
	f := t.f
	Routine("exp"+f.Bits(), fmt.Sprintf("(work []%s, scale *%[1]s)", f.Float()), "is Exp.")
	const ln2High = 355.0 / 512 // so short that its product with n is exact
	scale, cutoff := Splat(f, Int("scale").At(0)), Number(f, t.least)
	perLn2, ln2, ln2Rest := Number(f, math.Log2E), Number(f, ln2High), Number(f, math.Ln2-ln2High)
	// Adding this rounds to an integer, and leaves the exponent of 2ⁿ in the low bits.
	round := Number(f, math.Ldexp(1.5, t.fractionBits)+float64(t.bias))
	taylor := polynomial(f, t.degree, func(power int) float64 { return 1 / math.Gamma(float64(power+1)) })
	replace(f, func(x V) {
		vanishes, power, whole := NewV(), NewV(), NewV()
		VFMUL(f, scale, x, x)
		VFCMGT(f, x, cutoff, vanishes)
		VMOV(round, power)
		VFMLA(f, perLn2, x, power)
		VFSUB(f, round, power, whole)
		VFMLS(f, ln2, whole, x)
		VFMLS(f, ln2Rest, whole, x)
		VSHL(f, t.fractionBits, power, power)
		VFMUL(f, power, taylor(x), x)
		VBIC(vanishes, x, x)
	})
}

// log splits x into 2ⁿ·m with m near 1, and sums the series of 2 artanh((m-1)/(m+1)).
func (t format) log() {
	f := t.f
	Routine("log"+f.Bits(), "(work []"+f.Float()+")", "is Log.")
	one, rootHalf, ln2 := Number(f, 1), Number(f, math.Sqrt2/2), Number(f, math.Ln2)
	fraction := Constant(f, func(int) uint64 { return 1<<t.fractionBits - 1 })
	toExponent := Constant(f, func(int) uint64 { return uint64(-t.fractionBits) })
	series := polynomial(f, 9, func(power int) float64 { return 2 / float64(2*power+1) })
	replace(f, func(x V) {
		n, sum, square := NewV(), NewV(), NewV()
		VSUB(f, rootHalf, x, x)
		VSSHL(f, toExponent, x, n)
		VSCVTF(f, n, n)
		VAND(fraction, x, x)
		VADD(f, rootHalf, x, x)
		VFADD(f, one, x, sum)
		VFSUB(f, one, x, x)
		VFDIV(f, sum, x, x)
		VFMUL(f, x, x, square)
		VFMUL(f, series(square), x, x)
		VFMLA(f, ln2, n, x)
	})
}
