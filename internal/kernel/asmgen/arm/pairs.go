package main

import (
	"math"
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// A pair is two vectors that go through a formula in step, since one alone would wait on its own latency.
type pair [2]V

const pairBytes = 2 * VectorBytes

func newPair() pair { return pair(NewVs(2)) }

func both(v V) pair { return pair{v, v} }

// A format is a floating-point type, with the formulas that several routines need.
type format struct {
	Shape
	fractionBits, bias int
}

func formatOf(f Shape) format {
	if f == S4 {
		return format{f, 23, 127}
	}
	return format{f, 52, 1023}
}

type instruction = func(Shape, ...V)

// These have the form of an instruction on (b, a, dst).
func added(f Shape, v ...V)   { VFMLA(f, v[0], v[1], v[2]) }
func taken(f Shape, v ...V)   { VFMLS(f, v[0], v[1], v[2]) }
func cleared(_ Shape, v ...V) { VBIC(v...) }
func copied(_ Shape, v ...V)  { VMOV(v[1], v[2]) }
func size(f Shape, v ...V)    { VFABS(f, v[1:]...) }
func root(f Shape, v ...V)    { VFSQRT(f, v[1:]...) }

// into emits an instruction for each vector, and returns dst.
func (f format) into(dst pair, do instruction, b, a pair) pair {
	for i := range dst {
		do(f.Shape, b[i], a[i], dst[i])
	}
	return dst
}

// apply is into for new registers.
func (f format) apply(do instruction, b, a pair) pair { return f.into(newPair(), do, b, a) }

func (f format) number(x float64) pair { return both(Number(f.Shape, x)) }

// rounder is a number whose addition rounds to an integer n, and leaves the exponent of 2ⁿ in the low bits.
func (f format) rounder() pair { return f.number(math.Ldexp(1.5, f.fractionBits) + float64(f.bias)) }

// twoToThe replaces a sum with the rounder by 2ⁿ.
func (f format) twoToThe(rounded pair) pair {
	for _, v := range rounded {
		VSHL(f.Shape, f.fractionBits, v, v)
	}
	return rounded
}

// polynomial returns what emits Horner's rule, for coefficients from the constant on. A fused product
// overwrites what it adds to, so each is loaded anew, for both vectors at once.
func (f format) polynomial(name string, coefficients []float64) func(x pair) pair {
	var lanes []float64
	for _, c := range coefficients {
		lanes = append(lanes, slices.Repeat([]float64{c}, 2*f.Lanes())...)
	}
	table := Table(name, f.Shape, lanes)
	return func(x pair) pair {
		result := newPair()
		Scope(func() {
			sums := [2]pair{result, newPair()}
			for power := range slices.Backward(coefficients) {
				if Load(table, power*pairBytes, sums[power%2][:]...); power+1 < len(coefficients) {
					f.into(sums[power%2], added, x, sums[1-power%2])
				}
			}
		})
		return result
	}
}

// logarithm returns what splits x into 2ⁿ·m with m near 1, returns n, and replaces x by an odd series
// in (m-1) / (m+1). Both are finite for 0.
func (f format) logarithm(coefficients []float64) func(x pair) (n pair) {
	one, rootHalf, series := f.number(1), f.number(math.Sqrt2/2), f.polynomial("log", coefficients)
	fraction := Constant(f.Shape, func(int) uint64 { return 1<<f.fractionBits - 1 })
	toExponent := Constant(f.Shape, func(int) uint64 { return uint64(-f.fractionBits) })
	return func(x pair) pair {
		n := newPair()
		for i, v := range x {
			VSUB(f.Shape, rootHalf[i], v, v)
			VSSHL(f.Shape, toExponent, v, n[i])
			VSCVTF(f.Shape, n[i], n[i])
			VAND(fraction, v, v)
			VADD(f.Shape, rootHalf[i], v, v)
		}
		Scope(func() {
			sum := f.apply(VFADD, one, x)
			f.into(x, VFDIV, sum, f.into(x, VFSUB, one, x))
			f.into(x, VFMUL, series(f.into(sum, VFMUL, x, x)), x)
		})
		return n
	}
}
