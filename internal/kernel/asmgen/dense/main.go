// Command dense generates the loops of package kernel/dense.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../dense/dense_amd64.s -stubs ../../dense/stubs_amd64.go -pkg dense

const (
	lanes       = 4
	tileVectors = 3 // With four columns, twelve sums: all that the registers hold beside the factors.
	tileColumns = 4
)

// masks has a vector of ones and then one of zeros.
var masks Mem

func main() {
	simd.Begin()
	masks = GLOBL("masks", RODATA|NOPTR)
	for i := range 2 * lanes {
		DATA(8*i, U64(-uint64(1-i/lanes)))
	}
	for columns := 1; columns <= tileColumns; columns++ {
		update(columns)
		dots(columns)
	}
	scatterAdd()
	scale()
	Generate()
}

// stride loads a parameter that counts elements, as bytes.
func stride(name string) Register {
	r := simd.Int(name)
	SHLQ(U8(3), r)
	return r
}

// columnsAt returns the addresses of up to four columns that lie step bytes apart.
func columnsAt(step Register) func(base Register, j int) Mem {
	triple := GP64()
	LEAQ(Mem{Base: step, Index: step, Scale: 2}, triple)
	return func(base Register, j int) Mem {
		return []Mem{
			{Base: base}, {Base: base, Index: step, Scale: 1}, {Base: base, Index: step, Scale: 2},
			{Base: base, Index: triple, Scale: 1},
		}[j]
	}
}

// maskFor returns the address of a mask of the first count lanes. It spoils count.
func maskFor(count Register) Mem {
	base := GP64()
	LEAQ(masks.Offset(8*lanes), base)
	SHLQ(U8(3), count)
	SUBQ(count, base)
	return Mem{Base: base}
}

func update(columns int) {
	name := fmt.Sprint("update", columns)
	simd.Routine(name, "func(c *float64, cColumn int, a *float64, aStep, aTile int, b *float64, bStep, bColumn, rows, depth int)",
		fmt.Sprintf("%s is Update for a width of %d, and a positive depth.", name, columns))
	c, a, rows := simd.Int("c"), simd.Int("a"), simd.Int("rows")
	aStep, bStep := stride("aStep"), stride("bStep")
	cAt, bAt := columnsAt(stride("cColumn")), columnsAt(stride("bColumn"))

	tile := func(label string, vectors int, mask *Mem) {
		sums := []VecPhysical{Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10, Y11}
		left, right := []VecPhysical{Y12, Y13, Y14}, Y15
		isMasked := func(v int) bool { return mask != nil && v == vectors-1 }
		for _, sum := range sums[:vectors*columns] {
			VXORPD(sum, sum, sum)
		}
		if mask == nil && columns == tileColumns {
			for j := range columns {
				PREFETCHT0(cAt(c, j).Offset(24))
				PREFETCHT0(cAt(c, j).Offset(88))
			}
		}
		nextA, nextB, depth := GP64(), simd.Int("b"), simd.Int("depth")
		MOVQ(a, nextA)
		Label(label)
		for v := range vectors {
			if from := (Mem{Base: nextA, Disp: 32 * v}); isMasked(v) {
				VMOVUPD(*mask, left[v])
				VMASKMOVPD(from, left[v], left[v])
			} else {
				VMOVUPD(from, left[v])
			}
		}
		for j := range columns {
			VBROADCASTSD(bAt(nextB, j), right)
			for v := range vectors {
				VFMADD231PD(left[v], right, sums[j*vectors+v])
			}
		}
		ADDQ(aStep, nextA)
		ADDQ(bStep, nextB)
		DECQ(depth)
		JNZ(LabelRef(label))
		if mask != nil {
			VMOVUPD(*mask, right)
		}
		for j := range columns {
			for v := range vectors {
				if cell, sum := cAt(c, j).Offset(32*v), sums[j*vectors+v]; isMasked(v) {
					VMASKMOVPD(cell, right, left[0])
					VSUBPD(sum, left[0], sum)
					VMASKMOVPD(sum, right, cell)
				} else {
					VMOVUPD(cell, left[0])
					VSUBPD(sum, left[0], sum)
					VMOVUPD(sum, cell)
				}
			}
		}
	}

	Label("whole")
	CMPQ(rows, U8(tileVectors*lanes))
	JL(LabelRef("rest"))
	tile("wholeDepth", tileVectors, nil)
	ADDQ(U8(8*tileVectors*lanes), c)
	LEAQ(Mem{Base: a, Index: simd.Int("aTile"), Scale: 8}, a)
	SUBQ(U8(tileVectors*lanes), rows)
	JMP(LabelRef("whole"))
	Label("rest")
	for vectors := tileVectors; vectors > 0; vectors-- {
		fewer := fmt.Sprint("below", vectors)
		CMPQ(rows, U8((vectors-1)*lanes))
		JLE(LabelRef(fewer))
		SUBQ(U8((vectors-1)*lanes), rows)
		mask := maskFor(rows)
		tile(fmt.Sprint("depth", vectors), vectors, &mask)
		simd.Return()
		Label(fewer)
	}
	simd.Return()
}

func dots(columns int) {
	name := fmt.Sprint("dots", columns)
	simd.Routine(name, "func(y, a *float64, aColumn int, x *float64, rows int)",
		fmt.Sprintf("%s is SubtractDots for a width of %d.", name, columns))
	a, x, rows := simd.Int("a"), simd.Int("x"), simd.Int("rows")
	aAt := columnsAt(stride("aColumn"))
	sums := make([]VecVirtual, columns)
	for j := range sums {
		sums[j] = simd.Floats[1].Zero()
	}
	factor, mask, cell := YMM(), YMM(), YMM()
	Label("whole")
	CMPQ(rows, U8(lanes))
	JL(LabelRef("rest"))
	VMOVUPD(Mem{Base: x}, factor)
	for j, sum := range sums {
		VFMADD231PD(aAt(a, j), factor, sum)
	}
	ADDQ(U8(8*lanes), a)
	ADDQ(U8(8*lanes), x)
	SUBQ(U8(lanes), rows)
	JMP(LabelRef("whole"))
	Label("rest")
	VMOVUPD(maskFor(rows), mask)
	VMASKMOVPD(Mem{Base: x}, mask, factor)
	y := simd.Int("y")
	for j, sum := range sums {
		high, old := XMM(), XMM()
		VMASKMOVPD(aAt(a, j), mask, cell)
		VFMADD231PD(cell, factor, sum)
		VEXTRACTF128(U8(1), sum, high)
		VADDPD(sum.AsX(), high, high)
		VHADDPD(high, high, high)
		VMOVSD(Mem{Base: y, Disp: 8 * j}, old)
		VSUBSD(high, old, old)
		VMOVSD(old, Mem{Base: y, Disp: 8 * j})
	}
	simd.Return()
}

func scatterAdd() {
	simd.Routine("scatterAdd", "func(dst, src *float64, at *int32, n int)", "scatterAdd is ScatterAdd.")
	dst, src, at, n := simd.Int("dst"), simd.Int("src"), simd.Int("at"), simd.Int("n")
	place, span, run := GP64(), GP64(), YMM()
	one := func(i int) {
		sum := XMM()
		MOVLQSX(Mem{Base: at, Disp: 4 * i}, place)
		VMOVSD(Mem{Base: src, Disp: 8 * i}, sum)
		VADDSD(Mem{Base: dst, Index: place, Scale: 8}, sum, sum)
		VMOVSD(sum, Mem{Base: dst, Index: place, Scale: 8})
	}
	advance := func(count int, label string) {
		ADDQ(U8(8*count), src)
		ADDQ(U8(4*count), at)
		SUBQ(U8(count), n)
		JMP(LabelRef(label))
	}
	Label("whole")
	CMPQ(n, U8(lanes))
	JL(LabelRef("rest"))
	MOVLQSX(Mem{Base: at}, place)
	MOVLQSX(Mem{Base: at, Disp: 4 * (lanes - 1)}, span)
	SUBQ(place, span)
	CMPQ(span, U8(lanes-1))
	JNE(LabelRef("apart"))
	VMOVUPD(Mem{Base: src}, run)
	VADDPD(Mem{Base: dst, Index: place, Scale: 8}, run, run)
	VMOVUPD(run, Mem{Base: dst, Index: place, Scale: 8})
	advance(lanes, "whole")
	Label("apart")
	for i := range lanes {
		one(i)
	}
	advance(lanes, "whole")
	Label("rest")
	TESTQ(n, n)
	JZ(LabelRef("done"))
	one(0)
	advance(1, "rest")
	Label("done")
	simd.Return()
}

func scale() {
	simd.Routine("scale", "func(x *float64, n int, factor float64)", "scale is Scale for a positive multiple of 4 elements.")
	x, n, factor, product := simd.Int("x"), simd.Int("n"), YMM(), YMM()
	VBROADCASTSD(simd.Argument("factor"), factor)
	Label("loop")
	VMULPD(Mem{Base: x}, factor, product)
	VMOVUPD(product, Mem{Base: x})
	ADDQ(U8(8*lanes), x)
	SUBQ(U8(lanes), n)
	JG(LabelRef("loop"))
	simd.Return()
}
