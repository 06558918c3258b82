package main

import (
	"fmt"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/chebyshev"
	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// In the order of score.formula.
var formulas = []string{"entropy", "cube", "fourth", "root", "root_cubed", "power"}

// A bundle is vectors that go through a formula in step, since each alone would wait on its own latency.
type bundle []Op

const (
	bundleVectors = 4
	frameVectors  = 40
)

// terms emits the elementary ops. Both routines emit the same steps, and so give the same bits.
type terms struct {
	simd.Float
	fractionBits, bias               int
	tolerance                        float64 // of each polynomial
	addInts, subInts, left, right    func(...Op)
	horner                           func(...Op)
	frame                            Mem // its first unused vector
	order, orderHigh, orderLow, tiny Mem
}

func newTerms(f simd.Float) *terms {
	if f.Size == 4 {
		return &terms{
			Float: f, fractionBits: 23, bias: 127, tolerance: 0x1p-22,
			addInts: VPADDD, subInts: VPSUBD, left: VPSLLD, right: VPSRLD, horner: VFMADD213PS,
		}
	}
	return &terms{
		Float: f, fractionBits: 52, bias: 1023, tolerance: 0x1p-45,
		addInts: VPADDQ, subInts: VPSUBQ, left: VPSLLQ, right: VPSRLQ, horner: VFMADD213PD,
	}
}

// routine emits a function with a loop for each formula, and an aligned frame.
func (t *terms) routine(name, parameters, doc string, emit func(formula string, label func(string) string)) {
	var local Mem
	signature := "func(loop int, " + parameters + ", order *byte)"
	routine(name+t.Bits, signature, doc, formulas, func(i int, label func(string) string) {
		if i == 0 {
			Attributes(0) // The frame is too large to skip the stack's check.
			local = AllocLocal((frameVectors + 1) * t.Bytes())
		}
		t.frame = Mem{Base: GP64()}
		LEAQ(local.Offset(t.Bytes()-1), t.frame.Base)
		ANDQ(I8(-t.Bytes()), t.frame.Base)
		if formulas[i] == "power" {
			order := t.spill(bundleOf(fields(t.Float, "order", 4)))
			t.order, t.orderHigh, t.orderLow, t.tiny = order[0].(Mem), order[1].(Mem), order[2].(Mem), order[3].(Mem)
		}
		emit(formulas[i], label)
		simd.Return()
	})
}

func (t *terms) ofPairs() {
	t.routine("terms", "a, b *byte, n int", "replaces each a by its term with b, in whole bundles that cover n > 0.",
		func(formula string, label func(string) string) {
			a, b, n := simd.Int("a"), simd.Int("b"), simd.Int("n")
			Label(label("bundle"))
			weights := t.at(Mem{Base: a}, bundleVectors)
			t.store(t.term(formula, weights)(t.at(Mem{Base: b}, bundleVectors)), weights)
			ADDQ(U32(bundleVectors*t.Bytes()), a)
			ADDQ(U32(bundleVectors*t.Bytes()), b)
			SUBQ(U8(bundleVectors*t.Lanes), n)
			JG(LabelRef(label("bundle")))
		})
}

func (t *terms) ofPanel() {
	t.routine("addTerms", "sums, panel, entries *byte, n int", "is one step of AddPanels, for n > 0 entries.",
		func(formula string, label func(string) string) {
			panel, entry, n := simd.Int("panel"), simd.Int("entries"), simd.Int("n")
			totals := t.spill(slices.Repeat(bundle{t.Zero()}, tileVectors(t.Float)))
			Label(label("entry"))
			column, part := GP64(), GP64()
			MOVL(Mem{Base: entry}, column.As32())
			LEAQ(t.At(panel, column), column)
			with := t.term(formula, t.spill(bundle{t.Splat(Mem{Base: entry, Disp: t.Size})}))
			XORQ(part, part)
			Label(label("bundle"))
			own := t.at(totals[0].(Mem).Idx(part, 1), bundleVectors)
			t.store(t.apply(t.Add, own, with(t.at(Mem{Base: column, Index: part, Scale: 1}, bundleVectors))), own)
			ADDQ(U32(bundleVectors*t.Bytes()), part)
			CMPQ(part, U32(tileBytes))
			JNE(LabelRef(label("bundle")))
			ADDQ(U8(2*t.Size), entry)
			DECQ(n)
			JNE(LabelRef(label("entry")))
			sums := t.at(Mem{Base: simd.Int("sums")}, len(totals))
			t.store(t.apply(t.Add, sums, totals), sums)
		})
}

// term emits the work on a alone, and returns what emits the rest. Both weights lie in memory.
func (t *terms) term(formula string, a bundle) func(b bundle) bundle {
	if formula == "entropy" {
		return func(b bundle) bundle { return t.entropy(a, b) }
	}
	power := func(x bundle) bundle {
		return t.power(formula, t.apply(t.AndNot, x, t.constant("signBit", math.Copysign(0, -1))))
	}
	ofA := t.spill(power(a))
	return func(b bundle) bundle {
		both := t.spill(t.apply(t.Add, ofA, power(b)))
		return t.apply(t.Mul, t.constant("half", 0.5), t.apply(t.Sub, power(t.apply(t.Sub, b, a)), both))
	}
}

// entropy is min(a, b)·(g(x) - log2 x) / 2, where x = min(a, b) / (a+b) and g(x) = -(1-x) log2(1-x) / x.
// Nothing cancels, since g(x) and -log2 x are both at least 1.
func (t *terms) entropy(a, b bundle) bundle {
	x := t.apply(t.Div, t.apply(t.Add, b, a), t.apply(t.Min, b, a))
	g := t.spill(t.polynomial("entropy", x, 0, 0.5, func(x float64) float64 { return (x - 1) * math.Log1p(-x) / x * math.Log2E }))
	whole, rest := t.log2(x)
	factor := t.apply(t.Sub, t.apply(t.Add, whole, rest), g)
	return t.apply(t.Mul, t.apply(t.Mul, t.constant("half", 0.5), factor), t.apply(t.Min, b, a))
}

// log2 returns a whole number, in memory, and a rest of at most 1/2 in size. Both are finite for 0.
// With x = 2ⁿ·m, the rest is an odd series in (m-1) / (m+1).
func (t *terms) log2(x bundle) (whole, rest bundle) {
	one, rootHalf, unit := t.constant("one", 1), t.constant("rootHalf", math.Sqrt2/2), math.Ldexp(1, t.fractionBits)
	x = t.apply(t.subInts, rootHalf, t.apply(t.addInts, one, x))
	whole = t.apply(t.Or, t.constant("unit", unit), t.apply(t.right, bundle{U8(t.fractionBits)}, x))
	whole = t.spill(t.apply(t.Sub, t.constant("biasedUnit", unit+float64(t.bias)), whole))
	largestSubnormal := math.Ldexp(1-1/unit, 1-t.bias)
	m := t.apply(t.addInts, rootHalf, t.apply(t.And, t.constant("fraction", largestSubnormal), x))
	s := t.apply(t.Div, t.apply(t.Add, one, m), t.apply(t.Sub, one, m))
	const most = (math.Sqrt2 - 1) / (math.Sqrt2 + 1)
	series := t.polynomial("log", t.apply(t.Mul, s, s), 0, most*most, func(square float64) float64 {
		return 2 * math.Log2E * math.Atanh(math.Sqrt(square)) / math.Sqrt(square)
	})
	return whole, t.apply(t.Mul, s, series)
}

func (t *terms) power(formula string, x bundle) bundle {
	switch formula {
	case "cube":
		return t.apply(t.Mul, x, t.apply(t.Mul, x, x))
	case "fourth":
		x = t.apply(t.Mul, x, x)
		return t.apply(t.Mul, x, x)
	case "root":
		return t.apply(t.sqrt, x, x)
	case "root_cubed":
		return t.apply(t.Mul, x, t.apply(t.sqrt, x, x))
	}
	counts := t.spill(t.apply(func(ops ...Op) { t.Compare(simd.NotLess, ops[0], ops[1], ops[2]) }, bundle{t.tiny}, x))
	// The large part of order·log2(x) is exact, so that the error does not grow with it.
	whole, rest := t.log2(x)
	small := t.apply(t.Mul, bundle{t.order}, rest)
	for i, sum := range small {
		t.MulAdd(t.orderLow, t.Load(whole[i]), sum)
	}
	large := t.apply(t.Mul, bundle{t.orderHigh}, whole)
	// Adding this rounds to an integer n, and leaves the exponent of 2ⁿ in the low bits.
	rounder := t.constant("rounder", math.Ldexp(1.5, t.fractionBits)+float64(t.bias))
	rounded := t.apply(t.Add, rounder, t.apply(t.Add, small, large))
	t.store(t.apply(func(ops ...Op) {
		t.left(U8(t.fractionBits), ops[1], ops[2])
		t.And(ops[0], ops[2], ops[2])
	}, counts, rounded), counts)
	fraction := t.apply(t.Add, small, t.apply(t.Sub, t.apply(t.Sub, rounder, rounded), large))
	const reach = 0.501 // The sum that was rounded is itself a little off.
	return t.apply(t.Mul, counts, t.polynomial("exp", fraction, -reach, reach, math.Exp2))
}

func (t *terms) sqrt(ops ...Op) { t.Sqrt(ops[1], ops[2]) }

func (t *terms) polynomial(name string, x bundle, lo, hi float64, f func(float64) float64) (sums bundle) {
	for power, c := range slices.Backward(chebyshev.Approximate(f, lo, hi, t.tolerance)) {
		coefficient := t.Constant(fmt.Sprintf("%s%dx", name, power), c)
		for i := range x {
			if len(sums) == i {
				sums = append(sums, t.Load(coefficient))
			} else {
				t.horner(coefficient, x[i], sums[i])
			}
		}
	}
	return sums
}

// apply emits an instruction for each vector, into new registers. A bundle of one serves all.
func (t *terms) apply(instruction func(...Op), b, a bundle) (results bundle) {
	for i := range max(len(a), len(b)) {
		x, result := a[i%len(a)], t.Vector()
		if IsMem(x) {
			t.Move(x, result)
			x = result
		}
		instruction(b[i%len(b)], x, result)
		results = append(results, result)
	}
	return results
}

func (t *terms) constant(name string, x float64) bundle { return bundle{t.Constant(name, x)} }

func (t *terms) at(first Mem, vectors int) (b bundle) {
	for v := range vectors {
		b = append(b, first.Offset(v*t.Bytes()))
	}
	return b
}

func (t *terms) store(from, to bundle) {
	for i, v := range from {
		t.Move(v, to[i])
	}
}

// spill moves a bundle to the frame, to free its registers.
func (t *terms) spill(b bundle) bundle {
	slots := t.at(t.frame, len(b))
	if t.frame.Disp += len(b) * t.Bytes(); t.frame.Disp > frameVectors*t.Bytes() {
		panic("the frame is too small")
	}
	t.store(b, slots)
	return slots
}

func bundleOf(vectors []VecVirtual) (b bundle) {
	for _, v := range vectors {
		b = append(b, v)
	}
	return b
}
