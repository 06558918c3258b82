// Command elementary generates the exponential and the logarithm of vectors.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../elementary/elementary_amd64.s -stubs ../../elementary/stubs_amd64.go -pkg elementary

type format struct {
	simd.Float
	fractionBits, bias int
	degree             int     // of a Taylor polynomial that is exact to rounding up to ln(2)/2
	least              float64 // the exponential of less is not a normal number
	shiftLeft, horner  func(...Op)
}

func main() {
	simd.Begin()
	for _, f := range simd.All {
		if f.Size == 4 {
			format{f, 23, 127, 7, -87.3, VPSLLD, VFMADD213PS}.exp()
			continue
		}
		double := format{f, 52, 1023, 13, -708.3, VPSLLQ, VFMADD213PD}
		double.exp()
		double.log()
	}
	Generate()
}

// replace ends a routine with the loop over work, which is whole vectors and not empty.
func (f format) replace(with func(x VecVirtual) VecVirtual) {
	work, n, at := simd.Slice("work"), simd.Len("work"), GP64()
	XORQ(at, at)
	Label("vector")
	f.Move(with(f.Load(f.At(work, at))), f.At(work, at))
	ADDQ(U8(uint8(f.Lanes)), at)
	CMPQ(at, n)
	JL(LabelRef("vector"))
	simd.Return()
}

func (f format) polynomial(name string, x VecVirtual, degree int, coefficient func(power int) float64) VecVirtual {
	term := func(power int) Mem { return f.Constant(fmt.Sprintf("%s%dx", name, power), coefficient(power)) }
	sum := f.Load(term(degree))
	for power := degree - 1; power >= 0; power-- {
		f.horner(term(power), x, sum)
	}
	return sum
}

// exp splits x into n·ln(2) + r (Cody and Waite, 1980), and multiplies a polynomial in r by 2ⁿ.
func (f format) exp() {
	f.Routine("exp", "work []%[1]s, scale *%[1]s", "is Exp.")
	scale := f.Splat(Mem{Base: simd.Int("scale")})
	// Adding this rounds to an integer, and leaves the exponent of 2ⁿ in the low bits.
	round := f.Load(f.Constant("rounder", math.Ldexp(1.5, f.fractionBits)+float64(f.bias)))
	const ln2High = 355.0 / 512 // so short that its product with n is exact
	ln2, ln2Rest := f.Load(f.Constant("lnHigh", ln2High)), f.Load(f.Constant("lnLow", math.Ln2-ln2High))
	perLn2, cutoff := f.Load(f.Constant("logE", math.Log2E)), f.Load(f.Constant("least", f.least))
	f.replace(func(x VecVirtual) VecVirtual {
		normal, whole := f.Vector(), f.Vector()
		f.Mul(scale, x, x)
		f.Compare(simd.NotLess, cutoff, x, normal)
		f.Max(x, cutoff, x) // keeps NaN, and keeps the slow subnormal numbers out
		power := f.Load(round)
		f.MulAdd(perLn2, x, power)
		f.Sub(round, power, whole)
		f.MulSub(ln2, whole, x)
		f.MulSub(ln2Rest, whole, x)
		f.shiftLeft(U8(uint8(f.fractionBits)), power, power)
		sum := f.polynomial("exp", x, f.degree, func(power int) float64 { return 1 / math.Gamma(float64(power+1)) })
		f.Mul(power, sum, sum)
		f.And(normal, sum, sum)
		return sum
	})
}

// log splits x into 2ⁿ·m with m near 1, and sums the series of 2 artanh((m-1)/(m+1)).
func (f format) log() {
	f.Routine("log", "work []%s", "is Log.")
	one, rootHalf := f.Load(f.Constant("one", 1)), f.Load(f.Constant("rootHalf", math.Sqrt2/2))
	fraction := f.Constant("fraction", math.Float64frombits(1<<f.fractionBits-1))
	f.replace(func(x VecVirtual) VecVirtual {
		n, sum, square := f.Vector(), f.Vector(), f.Vector()
		VPADDQ(one, x, x)
		VPSUBQ(rootHalf, x, x)
		VPSRLQ(U8(uint8(f.fractionBits)), x, n)
		f.Or(f.Constant("unit", 0x1p52), n, n)
		f.Sub(f.Constant("biasedUnit", 0x1p52+float64(f.bias)), n, n)
		f.And(fraction, x, x)
		VPADDQ(rootHalf, x, x)
		f.Add(one, x, sum)
		f.Sub(one, x, x)
		f.Div(sum, x, x)
		f.Mul(x, x, square)
		series := f.polynomial("log", square, 9, func(power int) float64 { return 2 / float64(2*power+1) })
		f.Mul(x, series, series)
		f.MulAdd(f.Constant("ln", math.Ln2), n, series)
		return series
	})
}
