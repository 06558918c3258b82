package main

import (
	"fmt"
	"math"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// The values of spmm.Reduction. Sum comes before them, and Min after.
const reduceMean, reduceMax = 1, 2

// A tile is a piece of one row of the result, held in registers: a head from its start on, and a
// tail that ends with it. They overlap where the width is no multiple of a register, so nothing is masked.
type tile struct {
	f          Shape
	head, tail int // registers
	bytes      int // that each of them holds

	indices, values, x, xStride, tailAt, ahead, lastEntry, entry, end R
}

// tileRoutine emits the routine for tiles of so many pairs of vectors; 0 is for less than one.
func tileRoutine(f Shape, pairs int) {
	Routine(fmt.Sprintf("tile%sx%d", f.Bits(), pairs),
		`(pointers, indices, mask *int32, values, x, start, y, rowBias, columnBias *byte, alpha, beta float64,
		rows, xStride, startStride, yStride, last, ahead, lastEntry, reduce, finish, keep, relu, stream int)`,
		"is Rows for a width of last + 32 bytes. It needs no mask, and leaves streaming to the processor.")
	t := tile{
		f: f, indices: Int("indices"), values: Int("values"), x: Int("x"), xStride: Int("xStride"),
		tailAt: Int("last"), ahead: Int("ahead"), lastEntry: Int("lastEntry"), entry: NewR(), end: NewR(),
	}
	if pairs > 0 {
		t.head, t.tail, t.bytes = 2*(pairs-1), 2, VectorBytes
		t.rows()
		return
	}
	ADD(pairBytes, t.tailAt)
	for t.bytes = VectorBytes; t.bytes > f.Size(); t.bytes /= 2 {
		CMP(t.bytes, t.tailAt)
		Unless(BLT, func() {
			t.head, t.tail = 1, 1
			SUB(t.bytes, t.tailAt)
			t.rows()
		})
	}
	t.head, t.tail = 1, 0
	t.rows()
}

func (t tile) rows() {
	pointers, y, yStride, start, row := Int("pointers"), Int("y"), Int("yStride"), Int("start"), Copy(ZR)
	reduce, finish := Int("reduce"), Int("finish")
	Steps("row", Int("rows"), 1, func() {
		sums, count := Zeros(t.head+t.tail), NewR()
		LDPW(pointers.Next(4), Pair(t.entry, t.end))
		If(start, func() {
			t.move(start, sums, false)
			ADD(Int("startStride"), start)
		})
		SUBS(t.entry, t.end, count)
		Unless(BEQ, func() { t.reduce(reduce, count, sums) })
		If(finish, func() { t.finish(y, row, sums) })
		t.move(y, sums, true)
		ADD(yStride, y)
		ADD(1, row)
	})
	Return()
}

// transfer loads or stores consecutive registers.
func (t tile) transfer(p R, vectors []V, stores bool) {
	switch {
	case t.bytes < VectorBytes && stores:
		FMOV(Shape(t.bytes), vectors[0], p.At(0))
	case t.bytes < VectorBytes:
		FMOV(Shape(t.bytes), p.At(0), vectors[0])
	case stores:
		Store(p, 0, vectors...)
	default:
		Load(p, 0, vectors...)
	}
}

// parts passes on the address and the registers of the head of the row at base, and then those of its tail.
func (t tile) parts(base R, vectors []V, do func(p R, own []V)) {
	if t.head == 0 {
		do(base, vectors)
		return
	}
	do(base, vectors[:t.head])
	if t.tail > 0 {
		Scope(func() {
			tail := NewR()
			ADD(t.tailAt, base, tail)
			do(tail, vectors[t.head:])
		})
	}
}

func (t tile) move(base R, sums []V, stores bool) {
	t.parts(base, sums, func(p R, own []V) { t.transfer(p, own, stores) })
}

// each pairs the sums with the vectors of the row at base.
func (t tile) each(base R, sums []V, do func(loaded, sum V)) {
	t.parts(base, sums, func(p R, own []V) {
		if t.bytes == VectorBytes {
			eachLoaded(p, own, do)
			return
		}
		loaded := NewVs(1)
		t.transfer(p, loaded, false)
		do(loaded[0], own[0])
	})
}

func (t tile) denseRow(entry R) R {
	row := NewR()
	MOVWU(t.indices.Index(entry, 4), row)
	MADD(t.xStride, t.x, row, row)
	return row
}

// consume passes on the value of the next entry with each vector of its dense row.
func (t tile) consume(sums []V, do func(value, dense, sum V)) {
	Scope(func() {
		row, value := t.denseRow(t.entry), NewV()
		FMOV(t.f, t.values.Index(t.entry, t.f.Size()), value)
		ADD(1, t.entry)
		t.each(row, sums, func(dense, sum V) { do(value, dense, sum) })
	})
}

func (t tile) accumulate(sums []V) {
	t.consume(sums, func(value, dense, sum V) { VFMLALow(t.f, value, dense, sum) })
}

func (t tile) prefetch() {
	later, bytes := NewR(), (t.head+t.tail)*t.bytes
	ADD(t.ahead, t.entry, later)
	CMP(t.lastEntry, later)
	CSEL("GT", t.lastEntry, later, later)
	row := t.denseRow(later)
	if Prefetch(row, 0, bytes); bytes > pairBytes {
		Prefetch(row, bytes-8, 1) // A row need not begin with a line.
	}
}

// reduce consumes the entries of a row that is not empty.
func (t tile) reduce(how, count R, sums []V) {
	reduced := NewLabel("reduced")
	CMP(reduceMax, how)
	Unless(BLT, func() {
		Unless(BNE, func() {
			t.extreme(VFMAX, math.Inf(-1), count, sums)
			B(reduced)
		})
		t.extreme(VFMIN, math.Inf(1), count, sums)
		B(reduced)
	})
	Scope(func() { t.sum(Copy(count), sums) })
	CMP(reduceMean, how)
	BNE(reduced)
	divisor := NewV()
	SCVTF(t.f, count, divisor)
	Spread(t.f, divisor)
	for _, sum := range sums {
		VFDIV(t.f, divisor, sum, sum)
	}
	reduced.Here()
}

func (t tile) sum(count R, sums []V) {
	If(t.ahead, func() {
		Repeat("far", count, 1, func() {
			t.prefetch()
			t.accumulate(sums)
		})
	})
	if len(sums) <= tileVectors/2 { // One set of sums would wait on its own latency.
		odd := Zeros(len(sums))
		Steps("pair", count, 2, func() {
			t.accumulate(sums)
			t.accumulate(odd)
		})
		for i, sum := range sums {
			VFADD(t.f, odd[i], sum, sum)
		}
	}
	Steps("single", count, 1, func() { t.accumulate(sums) })
}

func (t tile) extreme(pick func(Shape, ...V), worst float64, count R, best []V) {
	first := Number(t.f, worst)
	for _, v := range best {
		VMOV(first, v)
	}
	Repeat("extreme", count, 1, func() {
		t.prefetch()
		t.consume(best, func(value, dense, best V) {
			VFMULLow(t.f, value, dense, dense)
			pick(t.f, dense, best, best)
		})
	})
}

// scalar loads a float64 parameter into the lowest lane of the tile's type.
func (t tile) scalar(name string) V {
	v := NewV()
	if FMOV(D2, Parameter(name), v); t.f == S4 {
		FCVTDS(v, v)
	}
	return v
}

func (t tile) finish(y, row R, sums []V) {
	all := func(op func(Shape, ...V), by V) {
		for _, sum := range sums {
			op(t.f, by, sum, sum)
		}
	}
	all(VFMULLow, t.scalar("alpha"))
	given := NewR()
	when := func(parameter string, body func()) {
		MOVD(Parameter(parameter), given)
		If(given, body)
	}
	when("keep", func() {
		beta := t.scalar("beta")
		t.each(y, sums, func(old, sum V) { VFMLALow(t.f, beta, old, sum) })
	})
	when("rowBias", func() {
		ADD(row.Times(t.f.Size()), given)
		all(VFADD, Splat(t.f, given.At(0)))
	})
	when("columnBias", func() { t.each(given, sums, func(bias, sum V) { VFADD(t.f, bias, sum, sum) }) })
	when("relu", func() { all(VFMAX, EveryByte(0)) })
}
