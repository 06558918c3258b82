package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const (
	tileBytes = 256
	// Up to this many vectors, one set of sums would wait on its own latency.
	mostPairedVectors = 4

	// The values of spmm.Reduction.
	reduceMean, reduceMax, reduceMin = 1, 2, 3

	unordered = U8(0x03)
)

// A tile is a few vectors of one row of the result, held in registers.
//
// Its last vector starts `last` bytes in, and so overlaps the one before it
// where the width is no multiple of a vector. Only a tile narrower than one
// vector needs a mask.
type tile struct {
	simd.Float
	sums []VecVirtual
	mask VecVirtual

	indices, values, x, xStride, last, entry, end Register
}

// tileRoutine emits the routine for tiles of so many vectors; 0 is the masked one.
func tileRoutine(f simd.Float, vectors int) {
	simd.Routine(fmt.Sprintf("tile%sx%d", f.Bits, vectors),
		`func(pointers, indices, mask *int32, values, x, start, y, rowBias, columnBias *byte, alpha, beta float64,
		rows, xStride, startStride, yStride, last, ahead, lastEntry, reduce, finish, keep, relu, stream int)`)
	t := &tile{
		Float: f, indices: simd.Int("indices"), values: simd.Int("values"), x: simd.Int("x"),
		xStride: simd.Int("xStride"), last: simd.Int("last"),
	}
	if vectors == 0 {
		t.mask = YMM()
		VMOVDQU(Mem{Base: simd.Int("mask")}, t.mask)
	}
	pointers, y, row := simd.Int("pointers"), simd.Int("y"), GP64()
	alpha, beta := t.scalar("alpha"), t.scalar("beta")
	t.entry = index(Mem{Base: pointers})
	XORQ(row, row)
	while("row", row, simd.Argument("rows"), func() {
		t.end = index(indexAt(pointers, row).Offset(4))
		t.sums = zeros(f, max(vectors, 1))
		when("start", "started", func() {
			start := simd.Int("startStride")
			IMULQ(row, start)
			ADDQ(simd.Argument("start"), start)
			t.each(start, func(sum VecVirtual, from Op) { f.Move(from, sum) })
		})
		t.reduce()
		when("finish", "finished", func() {
			t.mean(indexAt(pointers, row))
			t.finish(y, row, alpha, beta)
		})
		t.store(y)
		ADDQ(simd.Argument("yStride"), y)
		INCQ(row)
	})
	fence()
	simd.Return()
}

// scalar spreads a float64 parameter over a vector of the tile's type.
func (t *tile) scalar(name string) VecVirtual {
	one := XMM()
	VMOVSD(simd.Argument(name), one)
	if t.Size == 4 {
		VCVTSD2SS(one, one, one)
	}
	return t.Splat(one)
}

func (t *tile) address(base Register, vector int) Mem {
	if vector > 0 && vector == len(t.sums)-1 {
		return Mem{Base: base, Index: t.last, Scale: 1}
	}
	return Mem{Base: base, Disp: vector * t.Bytes()}
}

func (t *tile) operand(base Register, vector int) Op {
	if t.mask == nil {
		return t.address(base, vector)
	}
	v := YMM()
	t.MaskMove(Mem{Base: base}, t.mask, v)
	return v
}

// each pairs the sums with the vectors of the row at base.
func (t *tile) each(base Register, do func(sum VecVirtual, from Op)) {
	for i, sum := range t.sums {
		do(sum, t.operand(base, i))
	}
}

func (t *tile) denseRow(at Mem) Register {
	row := index(at)
	IMULQ(t.xStride, row)
	ADDQ(t.x, row)
	return row
}

// accumulate adds the product of the entry so far beyond the current one.
func (t *tile) accumulate(sums []VecVirtual, beyond int) {
	row := t.denseRow(indexAt(t.indices, t.entry).Offset(4 * beyond))
	value := t.Splat(t.At(t.values, t.entry).Offset(t.Size * beyond))
	for i, sum := range sums {
		t.MulAdd(t.operand(row, i), value, sum)
	}
}

func (t *tile) prefetch() {
	later := simd.Int("ahead")
	ADDQ(t.entry, later)
	CMPQ(later, simd.Argument("lastEntry"))
	CMOVQGT(simd.Argument("lastEntry"), later)
	row := t.denseRow(indexAt(t.indices, later))
	for offset := 0; offset < len(t.sums)*t.Bytes(); offset += cacheLine {
		PREFETCHT0(Mem{Base: row, Disp: offset})
	}
	if len(t.sums) > 1 {
		PREFETCHT0(t.address(row, len(t.sums)-1).Offset(t.Bytes() - 1))
	}
}

// reduce consumes the entries of one row.
func (t *tile) reduce() {
	CMPQ(simd.Argument("reduce"), U8(reduceMax))
	JLT(LabelRef("sum"))
	CMPQ(t.entry, t.end)
	JGE(LabelRef("reduced"))
	CMPQ(simd.Argument("reduce"), U8(reduceMin))
	JEQ(LabelRef("least"))
	t.extreme("max", t.Max)
	Label("least")
	t.extreme("min", t.Min)

	Label("sum")
	when("ahead", "near", func() {
		while("far", t.entry, t.end, func() {
			t.prefetch()
			t.accumulate(t.sums, 0)
			INCQ(t.entry)
		})
		JMP(LabelRef("reduced"))
	})
	if len(t.sums) <= mostPairedVectors {
		odd, pairsEnd := zeros(t.Float, len(t.sums)), GP64()
		LEAQ(Mem{Base: t.end, Disp: -1}, pairsEnd)
		while("pair", t.entry, pairsEnd, func() {
			t.accumulate(t.sums, 0)
			t.accumulate(odd, 1)
			ADDQ(U8(2), t.entry)
		})
		for i, sum := range t.sums {
			t.Add(odd[i], sum, sum)
		}
	}
	while("single", t.entry, t.end, func() {
		t.accumulate(t.sums, 0)
		INCQ(t.entry)
	})
	Label("reduced")
}

// extreme keeps the largest or least product of a row that is not empty.
func (t *tile) extreme(name string, pick func(...Op)) {
	products := func(do func(best, product VecVirtual)) {
		value := t.Splat(t.At(t.values, t.entry))
		t.each(t.denseRow(indexAt(t.indices, t.entry)), func(best VecVirtual, from Op) {
			product := t.Vector()
			t.Mul(from, value, product)
			do(best, product)
		})
		INCQ(t.entry)
	}
	products(func(best, product VecVirtual) { t.Move(product, best) })
	while(name, t.entry, t.end, func() {
		t.prefetch()
		products(func(best, product VecVirtual) {
			pick(best, product, best) // This keeps an old NaN, and the next two bring in a new one.
			t.Compare(unordered, product, product, product)
			t.Or(product, best, best)
		})
	})
	JMP(LabelRef("reduced"))
}

func (t *tile) mean(firstEntry Mem) {
	CMPQ(simd.Argument("reduce"), U8(reduceMean))
	JNE(LabelRef("averaged"))
	count, one := index(firstEntry), t.Zero().AsX()
	NEGQ(count)
	ADDQ(t.end, count)
	JEQ(LabelRef("averaged"))
	if t.Size == 4 {
		VCVTSI2SSQ(count, one, one)
	} else {
		VCVTSI2SDQ(count, one, one)
	}
	divisor := t.Splat(one)
	for _, sum := range t.sums {
		t.Div(divisor, sum, sum)
	}
	Label("averaged")
}

func (t *tile) finish(y, row Register, alpha, beta VecVirtual) {
	for _, sum := range t.sums {
		t.Mul(alpha, sum, sum)
	}
	when("keep", "kept", func() {
		t.each(y, func(sum VecVirtual, old Op) { t.MulAdd(old, beta, sum) })
	})
	when("rowBias", "row_biased", func() {
		bias := t.Splat(t.At(simd.Int("rowBias"), row))
		for _, sum := range t.sums {
			t.Add(bias, sum, sum)
		}
	})
	when("columnBias", "column_biased", func() {
		t.each(simd.Int("columnBias"), func(sum VecVirtual, bias Op) { t.Add(bias, sum, sum) })
	})
	when("relu", "rectified", func() {
		zero := t.Zero()
		for _, sum := range t.sums {
			t.Max(sum, zero, sum) // In this order NaN stays NaN.
		}
	})
}

func (t *tile) store(y Register) {
	if t.mask != nil {
		t.MaskMove(t.sums[0], t.mask, Mem{Base: y})
		return
	}
	store(t.Float, t.sums, func(i int) Mem { return t.address(y, i) })
}
