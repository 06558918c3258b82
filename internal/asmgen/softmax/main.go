// Command softmax generates the three sweeps of package kernel/softmax.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/asmgen/simd"
)

//go:generate go run . -out ../../kernel/softmax/softmax_amd64.s -stubs ../../kernel/softmax/stubs_amd64.go -pkg softmax

const (
	vectorBytes = 32
	sumBlock    = 128 // vectors summed apart, so that rounding grows slowly with a row's length
)

// format is what the exponential needs to know of a type.
type format struct {
	simd.Float
	fractionBits, bias int
	degree             int     // of a Taylor polynomial that is exact to rounding up to ln(2)/2
	least              float64 // the exponential of less is not a normal number
	lowest             float64
	shiftLeft          func(...Op)

	masks Mem
}

func main() {
	simd.Begin()
	masks := GLOBL("masks", RODATA|NOPTR)
	for offset := 0; offset < vectorBytes; offset += 8 {
		DATA(offset, U64(math.MaxUint64))
	}
	DATA(2*vectorBytes-8, U64(0))
	for _, f := range []format{
		{simd.Floats[0], 23, 127, 7, -87.3, -math.MaxFloat32, VPSLLD, masks},
		{simd.Floats[1], 52, 1023, 13, -708.3, -math.MaxFloat64, VPSLLQ, masks},
	} {
		f.shift()
		f.exp()
		f.normalize()
	}
	Generate()
}

// constant returns a vector in memory with x in every lane.
func (f format) constant(name string, x float64) Mem {
	table := GLOBL(name+f.Bits, RODATA|NOPTR)
	bits := math.Float64bits(x)
	if f.Size == 4 {
		bits = uint64(math.Float32bits(float32(x))) * (1<<32 + 1)
	}
	for offset := 0; offset < vectorBytes; offset += 8 {
		DATA(offset, U64(bits))
	}
	return table
}

func (f format) load(from Op) VecVirtual {
	v := YMM()
	f.Move(from, v)
	return v
}

func (f format) begin(name, parameters, doc string) {
	TEXT(name+f.Bits, NOSPLIT, fmt.Sprintf("func("+parameters+")", f.Name))
	Doc(name + f.Bits + " " + doc)
	Pragma("noescape")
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
	floor := f.constant("lowest", f.lowest)
	f.begin("shift", "work, src []%s, ends []int", "writes each row less its maximum, and up to a vector beyond.")
	work, src, lowest := simd.Slice("work"), simd.Slice("src"), f.load(floor)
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
				v := f.load(f.At(src, at))
				f.Sub(largest, v, v)
				f.Move(v, f.At(work, at))
			})
		})
		f.Sub(largest, last, last)
		f.Move(last, f.At(work, r.tail))
	})
}

// exp splits x into n·ln(2) + r, and multiplies a polynomial in r by 2ⁿ.
func (f format) exp() {
	horner := VFMADD213PS
	if f.Size == 8 {
		horner = VFMADD213PD
	}
	// Adding this rounds to an integer, and leaves the exponent of 2ⁿ in the low bits.
	rounder := f.constant("rounder", math.Ldexp(1.5, f.fractionBits)+float64(f.bias))
	const ln2High = 355.0 / 512 // so short that its product with n is exact
	high, low := f.constant("lnHigh", ln2High), f.constant("lnLow", math.Ln2-ln2High)
	log2e, least := f.constant("logE", math.Log2E), f.constant("least", f.least)
	var terms []Mem
	for power, factorial := 0, 1.0; power <= f.degree; power++ {
		terms = append(terms, f.constant(fmt.Sprintf("term%dx", power), 1/factorial))
		factorial *= float64(power + 1)
	}

	f.begin("exp", "work []%[1]s, scale %[1]s", "replaces x ≤ 0 by exp(scale·x), in whole vectors.")
	work, n, at, scale := simd.Slice("work"), simd.Len("work"), GP64(), YMM()
	address, err := Param("scale").Resolve()
	if err != nil {
		panic(err)
	}
	f.Broadcast(address.Addr, scale)
	round, ln2, ln2Rest, perLn2, cutoff := f.load(rounder), f.load(high), f.load(low), f.load(log2e), f.load(least)
	XORQ(at, at)
	f.until("vector", at, n, func() {
		x, normal, whole := YMM(), YMM(), YMM()
		f.Mul(f.At(work, at), scale, x)
		f.Compare(simd.NotLess, cutoff, x, normal)
		f.Max(x, cutoff, x) // keeps NaN, and keeps the slow subnormal numbers out
		power := f.load(round)
		f.MulAdd(perLn2, x, power)
		f.Sub(round, power, whole)
		f.MulSub(ln2, whole, x)
		f.MulSub(ln2Rest, whole, x)
		f.shiftLeft(U8(uint8(f.fractionBits)), power, power)
		sum := f.load(terms[f.degree])
		for i := f.degree - 1; i >= 0; i-- {
			horner(terms[i], x, sum)
		}
		f.Mul(power, sum, sum)
		f.And(normal, sum, sum)
		f.Move(sum, f.At(work, at))
	})
	simd.Return()
}

func (f format) normalize() {
	unit := f.constant("one", 1)
	f.begin("normalize", "dst, work []%s, ends []int", "writes each row over its sum. It reads up to a vector beyond.")
	dst, work, one := simd.Slice("dst"), simd.Slice("work"), f.load(unit)
	lastWhole := simd.Len("dst")
	SUBQ(U8(uint8(f.Lanes)), lastWhole)
	f.eachRow(func(r row) {
		last := YMM()
		f.And(f.At(work, r.tail), r.mask, last)
		sum := f.load(last)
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
				v := f.load(f.At(work, at))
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
