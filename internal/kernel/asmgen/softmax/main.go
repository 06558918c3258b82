// Command softmax generates the sweeps of package kernel/softmax.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../softmax/softmax_amd64.s -stubs ../../softmax/stubs_amd64.go -pkg softmax

const (
	vectorBytes = 32
	sumBlock    = 128 // vectors summed apart, so that rounding grows slowly with a row's length
)

type format struct {
	simd.Float
	lowest float64
	masks  Mem
}

func main() {
	simd.Begin()
	masks := GLOBL("masks", RODATA|NOPTR)
	for offset := 0; offset < vectorBytes; offset += 8 {
		DATA(offset, U64(math.MaxUint64))
	}
	DATA(2*vectorBytes-8, U64(0))
	for _, f := range []format{
		{simd.Floats[0], -math.MaxFloat32, masks},
		{simd.Floats[1], -math.MaxFloat64, masks},
	} {
		f.shift()
		f.normalize()
	}
	Generate()
}

// spread combines all lanes of v into each of them.
func (f format) spread(combine func(...Op), v VecVirtual) {
	other := YMM()
	VPERM2F128(U8(1), v, v, other)
	combine(other, v, v)
	VSHUFPS(U8(0x4e), v, v, other)
	combine(other, v, v)
	if f.Size == 4 {
		VSHUFPS(U8(0xb1), v, v, other)
		combine(other, v, v)
	}
}

// A row is whole vectors from start up to tail, and then one under a mask,
// which is all that a short row has.
type row struct {
	start, tail Register
	mask        VecVirtual
}

// eachRow emits a loop over the rows in the parameter ends.
func (f format) eachRow(body func(row)) {
	ends, rows, masks := simd.Slice("ends"), simd.Len("ends"), GP64()
	LEAQ(f.masks.Offset(vectorBytes), masks)
	r := row{GP64(), GP64(), YMM()}
	XORQ(r.start, r.start)
	Label("row")
	end, spare := GP64(), GP64()
	MOVQ(Mem{Base: ends}, end)
	LEAQ(Mem{Base: end, Disp: -1}, r.tail)
	SUBQ(r.start, r.tail)
	ANDQ(I8(-int8(f.Lanes)), r.tail)
	ADDQ(r.start, r.tail)
	MOVQ(r.tail, spare)
	SUBQ(end, spare)
	f.Move(f.At(masks, spare), r.mask)
	body(r)
	MOVQ(end, r.start)
	ADDQ(U8(8), ends)
	DECQ(rows)
	JNZ(LabelRef("row"))
	simd.Return()
}

// until emits a loop that steps at by vectors up to end, which lies ahead of it.
func (f format) until(label string, at, end Register, body func()) {
	Label(label)
	body()
	ADDQ(U8(uint8(f.Lanes)), at)
	CMPQ(at, end)
	JL(LabelRef(label))
}

// unlessShort emits code that only rows of more than one vector run.
func (r row) unlessShort(label string, body func(at Register)) {
	CMPQ(r.start, r.tail)
	JE(LabelRef(label))
	at := GP64()
	MOVQ(r.start, at)
	body(at)
	Label(label)
}

func (f format) shift() {
	// With a finite floor under the maximum, a row of -Inf does not become NaN.
	floor := f.Constant("lowest", f.lowest)
	f.Routine("shift", "work, src []%s, ends []int", "writes each row less its maximum, and up to a vector beyond.")
	work, src, lowest := simd.Slice("work"), simd.Slice("src"), f.Load(floor)
	f.eachRow(func(r row) {
		last, largest := YMM(), YMM()
		f.MaskMove(f.At(src, r.tail), r.mask, last)
		f.Blend(r.mask, last, lowest, largest)
		f.Max(lowest, largest, largest)
		r.unlessShort("found", func(at Register) {
			f.until("find", at, r.tail, func() { f.Max(f.At(src, at), largest, largest) })
		})
		f.spread(f.Max, largest)
		r.unlessShort("shifted", func(at Register) {
			f.until("subtract", at, r.tail, func() {
				v := f.Load(f.At(src, at))
				f.Sub(largest, v, v)
				f.Move(v, f.At(work, at))
			})
		})
		f.Sub(largest, last, last)
		f.Move(last, f.At(work, r.tail))
	})
}

func (f format) normalize() {
	unit := f.Constant("one", 1)
	f.Routine("normalize", "dst, work []%s, ends []int", "writes each row over its sum. It reads up to a vector beyond.")
	dst, work, one := simd.Slice("dst"), simd.Slice("work"), f.Load(unit)
	lastWhole := simd.Len("dst")
	SUBQ(U8(uint8(f.Lanes)), lastWhole)
	f.eachRow(func(r row) {
		last := YMM()
		f.And(f.At(work, r.tail), r.mask, last)
		sum := f.Load(last)
		r.unlessShort("summed", func(at Register) {
			Label("block")
			stop, part := GP64(), f.Zero()
			LEAQ(Mem{Base: at, Disp: sumBlock * f.Lanes}, stop)
			CMPQ(stop, r.tail)
			CMOVQGT(r.tail, stop)
			f.until("add", at, stop, func() { f.Add(f.At(work, at), part, part) })
			f.Add(part, sum, sum)
			CMPQ(at, r.tail)
			JL(LabelRef("block"))
		})
		f.spread(f.Add, sum)
		f.Max(sum, one, sum) // only a row of -Inf sums to less than 1; NaN stays
		r.unlessShort("divided", func(at Register) {
			f.until("divide", at, r.tail, func() {
				v := f.Load(f.At(work, at))
				f.Div(sum, v, v)
				f.Move(v, f.At(dst, at))
			})
		})
		f.Div(sum, last, last)
		// Masked stores are slow, so spill into the rows that follow where there are any.
		CMPQ(r.tail, lastWhole)
		JG(LabelRef("masked"))
		f.Move(last, f.At(dst, r.tail))
		JMP(LabelRef("stored"))
		Label("masked")
		f.MaskMove(last, r.mask, f.At(dst, r.tail))
		Label("stored")
	})
}
