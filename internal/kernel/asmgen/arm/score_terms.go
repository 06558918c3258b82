package main

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/chebyshev"
	"math"
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// In the order of score.formula. They take the steps of those for x86-64, on which score.TermError rests.
var formulas = []string{"entropy", "cube", "fourth", "root", "root_cubed", "power"}

// A term emits its work on a query's weights a alone, and returns what replaces a row's weights b by the terms.
type term func(a pair) func(b pair)

func terms(f format) {
	Routine("terms"+f.Bits(), "(loop int, a, b *byte, n int, order *byte)",
		"replaces each a by its term with b, in whole pairs of vectors that cover n > 0.")
	a, b, n := Int("a"), Int("b"), Int("n")
	Switch(Int("loop"), formulas, func(i int) {
		prepare := f.term(formulas[i])
		Repeat("pair", n, 2*f.Lanes(), func() {
			own, theirs := newPair(), newPair()
			Load(a, 0, own[:]...)
			LoadNext(b, theirs[:]...)
			prepare(own)(theirs)
			StoreNext(a, theirs[:]...)
		})
		Return()
	})
}

// addTerms keeps its totals in the frame, since a term needs most of the registers.
func addTerms(f format) {
	totals := RoutineWithFrame("addTerms"+f.Bits(), "(loop int, sums, panel, entries *byte, n int, order *byte)",
		"is one step of AddPanels, for n > 0 entries.", tileBytes)
	panel, entry, n, done := Int("panel"), Int("entries"), Int("n"), NewLabel("done")
	Scope(func() { Store(totals, 0, slices.Repeat(Zeros(1), tileVectors)...) })
	Switch(Int("loop"), formulas, func(i int) {
		prepare := f.term(formulas[i])
		Repeat("entry", n, 1, func() {
			column, total := NewR(), Copy(totals)
			MOVWU(entry.Next(f.Size()), column)
			ADD(column.Times(f.Size()), panel, column)
			with := prepare(both(Splat(f.Shape, entry.Next(f.Size()))))
			Repeat("pair", Copy(tileBytes), pairBytes, func() {
				b := newPair()
				LoadNext(column, b[:]...)
				Scope(func() { with(b) })
				eachLoaded(total, b[:], func(sum, term V) { VFADD(f.Shape, sum, term, term) })
				StoreNext(total, b[:]...)
			})
		})
		B(done)
	})
	done.Here()
	all := NewVs(tileVectors)
	Load(totals, 0, all...)
	addTo(f.Shape, Int("sums"), all)
	Return()
}

func (f format) term(formula string) term {
	half := f.number(0.5)
	if formula == "entropy" {
		return f.entropy(half)
	}
	raise := f.power(formula)
	power := func(x pair) pair {
		Scope(func() { raise(x) })
		return x
	}
	return func(a pair) func(pair) {
		ofA := power(f.apply(size, a, a))
		return func(b pair) {
			ofGap := power(f.apply(VFABD, b, a))
			f.into(b, VFADD, ofA, power(f.into(b, size, b, b)))
			f.into(b, VFMUL, half, f.into(b, VFSUB, ofGap, b))
		}
	}
}

// entropy is min(a, b)·(g(x) - log2 x) / 2, where x = min(a, b) / (a+b) and g(x) = -(1-x) log2(1-x) / x.
func (f format) entropy(half pair) term {
	log2 := f.log2()
	g := f.polynomial("entropy", f.fit(0, 0.5, func(x float64) float64 { return (x - 1) * math.Log1p(-x) / x * math.Log2E }))
	return func(a pair) func(pair) {
		return func(x pair) {
			small := f.apply(VFMIN, x, a)
			ofX := g(f.into(x, VFDIV, f.into(x, VFADD, x, a), small))
			f.into(x, VFSUB, f.into(x, VFADD, log2(x), x), ofX)
			f.into(x, VFMUL, small, f.into(x, VFMUL, half, x))
		}
	}
}

// fit returns a polynomial that is within 2^-22 or 2^-45 of a function.
func (f format) fit(lo, hi float64, function func(float64) float64) []float64 {
	return chebyshev.Approximate(function, lo, hi, map[Shape]float64{S4: 0x1p-22, D2: 0x1p-45}[f.Shape])
}

func (f format) log2() func(x pair) (whole pair) {
	const most = (math.Sqrt2 - 1) / (math.Sqrt2 + 1)
	return f.logarithm(f.fit(0, most*most, func(square float64) float64 {
		return 2 * math.Log2E * math.Atanh(math.Sqrt(square)) / math.Sqrt(square)
	}))
}

// power returns what replaces x >= 0 by its power.
func (f format) power(formula string) func(x pair) {
	switch formula {
	case "cube":
		return func(x pair) { f.into(x, VFMUL, f.apply(VFMUL, x, x), x) }
	case "fourth":
		return func(x pair) { f.into(x, VFMUL, f.into(x, VFMUL, x, x), x) }
	case "root":
		return func(x pair) { f.into(x, root, x, x) }
	case "root_cubed":
		return func(x pair) { f.into(x, VFMUL, f.apply(root, x, x), x) }
	}
	const reach = 0.501 // The sum that is rounded is itself a little off.
	p, log2, rounder, exp2 := fields(f.Shape, "order", 4), f.log2(), f.rounder(), f.polynomial("exp", f.fit(-reach, reach, math.Exp2))
	order, orderHigh, orderLow, tiny := both(p[0]), both(p[1]), both(p[2]), both(p[3])
	return func(x pair) {
		vanishes, whole := f.apply(VFCMGT, x, tiny), log2(x)
		// The large part of order·log2(x) is exact, so that the error does not grow with it.
		small := f.into(f.into(x, VFMUL, order, x), added, orderLow, whole)
		large := f.into(whole, VFMUL, orderHigh, whole)
		rounded := f.apply(VFADD, small, large)
		f.into(rounded, VFADD, rounder, rounded)
		Scope(func() { f.into(large, VFSUB, f.apply(VFSUB, rounder, rounded), large) })
		fraction := f.into(small, VFADD, small, large)
		f.into(x, VFMUL, f.into(rounded, cleared, vanishes, f.twoToThe(rounded)), exp2(fraction))
	}
}
