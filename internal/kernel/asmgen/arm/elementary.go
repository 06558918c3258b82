package main

import (
	"fmt"
	"math"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

func elementary() {
	for _, f := range Floats {
		exp(formatOf(f))
	}
	log(formatOf(D2))
}

// replace ends a routine with the loop over work, which is not empty. It goes on to a whole pair.
func replace(f format, change func(x pair)) {
	work := Slice("work")
	Repeat("pair", Len("work"), 2*f.Lanes(), func() {
		x := newPair()
		Load(work, 0, x[:]...)
		change(x)
		StoreNext(work, x[:]...)
	})
	Return()
}

// exp splits x into n·ln(2) + r (Cody and Waite, 1980), and multiplies a polynomial in r by 2ⁿ.
func exp(f format) {
	Routine("exp"+f.Bits(), fmt.Sprintf("(work []%s, scale *%[1]s)", f.Float()), "is Exp.")
	// Of that degree, Taylor's polynomial is exact to rounding up to ln(2)/2. Below least, no result is normal.
	degree, least := 7, -87.3
	if f.Shape == D2 {
		degree, least = 13, -708.3
	}
	terms := make([]float64, degree+1)
	for power := range terms {
		terms[power] = 1 / math.Gamma(float64(power+1))
	}
	const ln2High = 355.0 / 512 // so short that its product with n is exact
	scale, cutoff, rounder, taylor := both(Splat(f.Shape, Int("scale").At(0))), f.number(least), f.rounder(), f.polynomial("exp", terms)
	perLn2, ln2, ln2Rest := f.number(math.Log2E), f.number(ln2High), f.number(math.Ln2-ln2High)
	replace(f, func(x pair) {
		f.into(x, VFMUL, scale, x)
		vanishes, power := f.apply(VFCMGT, x, cutoff), f.apply(copied, rounder, rounder)
		f.into(power, added, perLn2, x)
		whole := f.apply(VFSUB, rounder, power)
		f.into(x, taken, ln2, whole)
		f.into(x, taken, ln2Rest, whole)
		f.into(x, VFMUL, f.twoToThe(power), taylor(x))
		f.into(x, cleared, vanishes, x)
	})
}

// log splits x into 2ⁿ·m with m near 1, and sums the series of 2 artanh((m-1)/(m+1)).
func log(f format) {
	Routine("log"+f.Bits(), "(work []"+f.Float()+")", "is Log.")
	terms := make([]float64, 10)
	for power := range terms {
		terms[power] = 2 / float64(2*power+1)
	}
	ln2, split := f.number(math.Ln2), f.logarithm(terms)
	replace(f, func(x pair) { f.into(x, added, ln2, split(x)) })
}
