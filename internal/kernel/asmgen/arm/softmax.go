package main

import (
	"fmt"
	"math"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

func softmax() {
	for _, f := range Floats {
		shift(f)
		normalize(f)
	}
}

// eachRow ends a routine with a loop over the lengths of the rows in the parameter ends.
func eachRow(body func(length R)) {
	ends, start, end, length := Slice("ends"), Copy(ZR), NewR(), NewR()
	Repeat("row", Len("ends"), 1, func() {
		MOVD(ends.Next(8), end)
		SUB(start, end, length)
		MOVD(end, start)
		body(length)
	})
	Return()
}

// mapRow writes op(element, by) for the elements of a row, and moves past them.
func mapRow(f Shape, from, to, length R, op func(Shape, ...V), by V) {
	sweep(f, length, 2, func(next func(R) []V) {
		x := next(from)
		for _, v := range x {
			op(f, by, v, v)
		}
		storeSwept(f, to, x)
	})
}

func shift(f Shape) {
	Routine("shift"+f.Bits(), fmt.Sprintf("(work, src []%s, ends []int)", f.Float()), "writes each row less its maximum.")
	// With a finite floor under the maximum, a row of -Inf does not become NaN.
	work, src, lowest := Slice("work"), Slice("src"), Number(f, map[Shape]float64{S4: -math.MaxFloat32, D2: -math.MaxFloat64}[f])
	eachRow(func(length R) {
		largest, at := NewV(), Copy(src)
		VMOV(lowest, largest)
		sweep(f, Copy(length), 2, func(next func(R) []V) {
			x := next(at)
			if len(x) == 1 {
				Spread(f, x[0])
			}
			VFMAXNM(f, Tree(x, func(first, second V) { VFMAXNM(f, second, first, first) }), largest, largest)
		})
		Fold(f, VFMAXNMP, largest)
		mapRow(f, src, work, length, VFSUB, largest)
	})
}

func normalize(f Shape) {
	const block = 1024 // elements summed apart, so that rounding grows slowly with a row's length
	Routine("normalize"+f.Bits(), fmt.Sprintf("(dst, work []%s, ends []int)", f.Float()), "writes each row over its sum.")
	dst, work, one, most := Slice("dst"), Slice("work"), Number(f, 1), Copy(block)
	eachRow(func(length R) {
		sum, at, left := EveryByte(0), Copy(work), Copy(length)
		Repeat("block", left, block, func() {
			parts, n := Zeros(2), NewR()
			CMP(most, left)
			CSEL("LT", left, most, n)
			sweep(f, n, len(parts), func(next func(R) []V) {
				for i, x := range next(at) {
					VFADD(f, x, parts[i], parts[i])
				}
			})
			VFADD(f, total(f, parts), sum, sum)
		})
		VFMAX(f, one, sum, sum) // Only a row of -Inf sums to less than 1. NaN stays.
		mapRow(f, work, dst, length, VFDIV, sum)
	})
}
