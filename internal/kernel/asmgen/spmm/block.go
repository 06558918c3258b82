package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const mostBlockRows = 4

// blockRoutine emits the routine that multiplies so many rows of one row of
// blocks by two vectors of columns, the second `last` bytes after the first.
// Each vector of the dense side is loaded once for all the rows.
func blockRoutine(f simd.Float, height int) {
	simd.Routine(fmt.Sprintf("block%sx%d", f.Bits, height),
		"func(indices *int32, values, x, y *byte, blocks, blockColumns, blockBytes, xStride, yStride, last int)")
	indices, block, xStride, last := simd.Int("indices"), simd.Int("values"), simd.Int("xStride"), simd.Int("last")
	rowBytes := []Register{nil, GP64(), GP64(), GP64()}
	for r := 1; r < height; r++ {
		IMUL3Q(U8(r*f.Size), simd.Int("blockColumns"), rowBytes[r])
	}
	sums := zeros(f, 2*height)
	repeat("block", simd.Int("blocks"), func() {
		row, value, columns := index(Mem{Base: indices}), GP64(), simd.Int("blockColumns")
		IMULQ(columns, row)
		IMULQ(xStride, row)
		ADDQ(simd.Argument("x"), row)
		MOVQ(block, value)
		repeat("column", columns, func() {
			low, high := f.Vector(), f.Vector()
			f.Move(Mem{Base: row}, low)
			f.Move(Mem{Base: row, Index: last, Scale: 1}, high)
			for r := range height {
				v := f.Splat(Mem{Base: value, Index: rowBytes[r], Scale: uint8(min(r, 1))})
				f.MulAdd(low, v, sums[2*r])
				f.MulAdd(high, v, sums[2*r+1])
			}
			ADDQ(xStride, row)
			ADDQ(U8(f.Size), value)
		})
		ADDQ(U8(4), indices)
		ADDQ(simd.Argument("blockBytes"), block)
	})
	y := simd.Int("y")
	for r := range height {
		f.Move(sums[2*r], Mem{Base: y})
		f.Move(sums[2*r+1], Mem{Base: y, Index: last, Scale: 1})
		ADDQ(simd.Argument("yStride"), y)
	}
	simd.Return()
}
