package main

import (
	"fmt"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// The routines of spmm have the parameters of those for AVX2, whose vector is a pair of NEON's.
func spmm() {
	for _, f := range Floats {
		for pairs := range tileBytes/pairBytes + 1 {
			tileRoutine(f, pairs)
		}
		for height := 1; height <= 4; height++ {
			blockRoutine(f, height)
		}
		rowDots(f)
		sliceDots(f, "nearSlices", 2)
		sliceDots(f, "farSlices", 4)
	}
}

// blockRoutine loads each vector of the dense side once for all the rows.
func blockRoutine(f Shape, height int) {
	Routine(fmt.Sprintf("block%sx%d", f.Bits(), height),
		"(indices *int32, values, x, y *byte, blocks, blockColumns, blockBytes, xStride, yStride, last int)",
		fmt.Sprintf("multiplies %d rows of some blocks by two pairs of vectors, the second last bytes after the first.", height))
	indices, block, x, columns, blockBytes := Int("indices"), Int("values"), Int("x"), Int("blockColumns"), Int("blockBytes")
	xStride, last, rowBytes, sums := Int("xStride"), Int("last"), NewR(), Zeros(4*height)
	LSL(Log2(f.Size()), columns, rowBytes)
	Repeat("block", Int("blocks"), 1, func() {
		row, high, values, dense := NewR(), NewR(), spaced(Copy(block), rowBytes, height), NewVs(4)
		MOVWU(indices.Next(4), row)
		MUL(columns, row)
		MADD(xStride, x, row, row)
		Repeat("column", Copy(columns), 1, func() {
			ADD(last, row, high)
			Load(row, 0, dense[:2]...)
			Load(high, 0, dense[2:]...)
			ADD(xStride, row)
			for r, from := range values {
				value := NewV()
				FMOV(f, from.Next(f.Size()), value)
				for v, factor := range dense {
					VFMLALow(f, value, factor, sums[4*r+v])
				}
			}
		})
		ADD(blockBytes, block)
	})
	y, yStride := Int("y"), Int("yStride")
	ADD(y, last)
	for r := range height {
		Store(y, 0, sums[4*r:][:2]...)
		Store(last, 0, sums[4*r+2:][:2]...)
		ADD(yStride, y)
		ADD(yStride, last)
	}
	Return()
}
