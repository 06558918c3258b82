package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const tileBytes = 256

func tileVectors(f simd.Float) int { return tileBytes / f.Bytes() }

// An op emits its constants, then its work for each query weight a, then its
// work for each vector b of a panel.
type op func(f simd.Float) func(a VecVirtual) func(b Mem, total VecVirtual)

// In the order of score.Op.
var (
	opNames = []string{"product", "min", "signed_min", "canberra", "match", "squared_gap", "gap"}
	ops     = []op{product, minimum, signedMin, canberra, match, squaredGap, gap}
)

func addPanels(f simd.Float) {
	signature := "func(loop int, sums, panels, entries, spans, walk *byte)"
	routine("addPanels"+f.Bits, signature, "is AddPanels for the Op loop.", opNames, func(i int, label func(string) string) {
		sums, panel, entries := simd.Int("sums"), simd.Int("panels"), simd.Int("entries")
		spans, walk := simd.Int("spans"), simd.Int("walk")
		field := func(i int) Register {
			r := GP64()
			MOVQ(Mem{Base: walk, Disp: 8 * i}, r)
			return r
		}
		steps, ahead := field(0), GP64()
		LEAQ(f.At(panel, field(4)), ahead)
		prepare := ops[i](f)

		Label(label("step"))
		PREFETCHT1(Mem{Base: ahead})
		PREFETCHT1(Mem{Base: ahead, Disp: 64})
		later := GP64()
		LEAQ(f.At(sums, field(1)), later)
		for offset := 0; offset < tileBytes; offset += cacheLine {
			PREFETCHT0(Mem{Base: later, Disp: offset})
		}
		entry, end := GP64(), GP64()
		for j, r := range []GPVirtual{entry, end} {
			MOVL(Mem{Base: spans, Disp: 4 * j}, r.As32())
			ADDQ(r, r)
			LEAQ(f.At(entries, r), r)
		}
		CMPQ(entry, end)
		JEQ(LabelRef(label("next")))
		totals := make([]VecVirtual, tileVectors(f))
		for v := range totals {
			totals[v] = f.Zero()
		}

		Label(label("entry"))
		column, a := GP64(), f.Vector()
		MOVL(Mem{Base: entry}, column.As32())
		LEAQ(f.At(panel, column), column)
		f.Broadcast(Mem{Base: entry, Disp: f.Size}, a)
		add := prepare(a)
		for v, total := range totals {
			add(Mem{Base: column, Disp: v * f.Bytes()}, total)
		}
		ADDQ(Imm(uint64(2*f.Size)), entry)
		CMPQ(entry, end)
		JNE(LabelRef(label("entry")))

		for v, total := range totals {
			f.Add(Mem{Base: sums, Disp: v * f.Bytes()}, total, total)
			f.Move(total, Mem{Base: sums, Disp: v * f.Bytes()})
		}
		Label(label("next"))
		LEAQ(f.At(sums, field(1)), sums)
		LEAQ(f.At(panel, field(2)), panel)
		LEAQ(Mem{Base: spans, Index: field(3), Scale: 4}, spans)
		LEAQ(f.At(ahead, field(5)), ahead)
		DECQ(steps)
		JNE(LabelRef(label("step")))
		simd.Return()
	})
}

// signBit returns a vector of -0.
func signBit(f simd.Float) VecVirtual {
	return f.Load(f.Constant("signBit", math.Copysign(0, -1)))
}

func product(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	return func(a VecVirtual) func(Mem, VecVirtual) {
		return func(b Mem, total VecVirtual) { f.MulAdd(b, a, total) }
	}
}

func minimum(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	return func(a VecVirtual) func(Mem, VecVirtual) {
		return func(b Mem, total VecVirtual) {
			t := f.Vector()
			f.Min(b, a, t)
			f.Add(t, total, total)
		}
	}
}

// signedMin clamps b between 0 and a, and gives the result a's sign again.
func signedMin(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	zero, signs := f.Zero(), signBit(f)
	return func(a VecVirtual) func(Mem, VecVirtual) {
		low, high, sign := f.Vector(), f.Vector(), f.Vector()
		f.Min(zero, a, low)
		f.Max(zero, a, high)
		f.And(signs, a, sign)
		f.Or(f.Constant("one", 1), sign, sign)
		return func(b Mem, total VecVirtual) {
			t := f.Vector()
			f.Max(b, low, t)
			f.Min(high, t, t)
			f.MulAdd(sign, t, total)
		}
	}
}

func canberra(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	zero, signs := f.Zero(), signBit(f)
	return func(a VecVirtual) func(Mem, VecVirtual) {
		size := f.Vector()
		f.AndNot(a, signs, size)
		return func(b Mem, total VecVirtual) {
			share, t := f.Vector(), f.Vector()
			f.Sub(b, a, share)
			f.AndNot(share, signs, share)
			f.AndNot(b, signs, t)
			f.Add(size, t, t)
			f.Div(t, share, share)
			f.Move(f.Constant("one", 1), t)
			f.MulSub(f.Constant("half", 0.5), share, t)
			f.AddWhere(simd.NotEqual, b, zero, t, total)
		}
	}
}

func match(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	zero, half := f.Zero(), f.Load(f.Constant("half", 0.5))
	return func(a VecVirtual) func(Mem, VecVirtual) {
		return func(b Mem, total VecVirtual) {
			f.AddWhere(simd.NotEqual, b, zero, half, total)
			f.AddWhere(simd.Equal, b, a, half, total)
		}
	}
}

func squaredGap(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	return func(a VecVirtual) func(Mem, VecVirtual) {
		return func(b Mem, total VecVirtual) {
			t := f.Vector()
			f.Sub(b, a, t)
			f.MulSub(t, t, total)
		}
	}
}

func gap(f simd.Float) func(VecVirtual) func(Mem, VecVirtual) {
	signs := signBit(f)
	return func(a VecVirtual) func(Mem, VecVirtual) {
		return func(b Mem, total VecVirtual) {
			t := f.Vector()
			f.Sub(b, a, t)
			f.Or(signs, t, t)
			f.Add(t, total, total)
		}
	}
}
