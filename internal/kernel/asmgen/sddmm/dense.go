package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const rowGroup = 6 // The kernel package knows this too.

// allDots keeps the sums of a strip and six right rows in three quarters of the registers.
func allDots(f simd.Float) {
	simd.Routine("allDots"+f.Bits, "func(sums, strip, right *byte, rightBytes, depth, groups int)",
		"allDots"+f.Bits+" is AllDots for a positive depth and number of groups.")
	sums, strip, right := simd.Int("sums"), simd.Int("strip"), simd.Int("right")
	stride, depth, groups := simd.Int("rightBytes"), simd.Int("depth"), simd.Int("groups")
	vectors := 2
	if f.IsWide() {
		vectors = 4
	}
	Label("group")
	totals := make([]VecVirtual, rowGroup*vectors)
	for i := range totals {
		totals[i] = f.Zero()
	}
	column, left, halves := GP64(), GP64(), [2]GPVirtual{GP64(), GP64()}
	MOVQ(strip, column)
	MOVQ(depth, left)
	for _, half := range halves {
		MOVQ(right, half)
		LEAQ(Mem{Base: right, Index: stride, Scale: 2}, right)
		ADDQ(stride, right)
	}

	Label("step")
	factors := make([]VecVirtual, vectors)
	for v := range factors {
		factors[v] = f.Load(Mem{Base: column, Disp: v * f.Bytes()})
	}
	for row := range rowGroup {
		value, b := Mem{Base: halves[row/3]}, f.Vector()
		if row%3 > 0 {
			value = value.Idx(stride, uint8(row%3))
		}
		f.Broadcast(value, b)
		for v, a := range factors {
			f.MulAdd(a, b, totals[row*vectors+v])
		}
	}
	ADDQ(U32(vectors*f.Bytes()), column)
	ADDQ(U8(f.Size), halves[0])
	ADDQ(U8(f.Size), halves[1])
	DECQ(left)
	JNE(LabelRef("step"))

	for i, total := range totals {
		f.Move(total, Mem{Base: sums, Disp: i * f.Bytes()})
	}
	ADDQ(U32(len(totals)*f.Bytes()), sums)
	DECQ(groups)
	JNE(LabelRef("group"))
	simd.Return()
}
