//go:build (amd64 || arm64) && !purego

package score

import "math"

// An order is what ofAnyPowers needs of p. Assembly relies on this layout.
type order[T Float] struct {
	rounded, high, low T // The high part is so short that its product with an exponent is exact.
	tiny               T
}

// vectorFormula returns a formula and its order, and reports whether assembly serves.
func vectorFormula[T Float](op Op, p float64) (f formula, o order[T], ok bool) {
	if f = formulaOf[T](op, p); f == ofAnyPowers {
		const fractionBits = 12
		high := math.Float64frombits(math.Float64bits(p) &^ (1<<(52-fractionBits) - 1))
		o = order[T]{T(p), T(high), T(p - high), T(tiny[T](p))}
	}
	return f, o, HasVectorTerms[T](op, p)
}

// termsVector replaces each a by its term, and reports whether it could. It may
// use both slices up to the size of a batch.
func termsVector[T Float](op Op, p float64, a, b []T) bool {
	f, o, ok := vectorFormula[T](op, p)
	switch {
	case !ok:
	case sizeOf[T]() == 4:
		terms32(int(f), start(a), start(b), len(a), address(&o))
	default:
		terms64(int(f), start(a), start(b), len(a), address(&o))
	}
	return ok
}

// addTermsVector is addTerms in assembly, and reports whether it ran.
func addTermsVector[T Float](op Op, p float64, sums, panel []T, entries []Entry[T]) bool {
	f, o, ok := vectorFormula[T](op, p)
	switch {
	case !ok:
	case sizeOf[T]() == 4:
		addTerms32(int(f), start(sums), start(panel), start(entries), len(entries), address(&o))
	default:
		addTerms64(int(f), start(sums), start(panel), start(entries), len(entries), address(&o))
	}
	return ok
}
