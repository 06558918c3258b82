package main

import (
	"fmt"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// The sums of a tile take 24 vectors, and its factors the other eight.
const frontRows, frontColumns = 12, 4

func dense() {
	for columns := 1; columns <= frontColumns; columns++ {
		update(columns)
		subtractDots(columns)
	}
	scatterAdd()
	scale()
}

// stride loads a parameter that counts float64, as bytes.
func stride(name string) R {
	r := Int(name)
	LSL(3, r)
	return r
}

func update(columns int) {
	Routine(fmt.Sprint("update", columns),
		"(c *float64, cColumn int, a *float64, aStep, aTile int, b *float64, bStep, bColumn, rows, depth int)",
		fmt.Sprintf("is Update for a width of %d, and a positive depth.", columns))
	a, aStep, aTile, rows, depth := Int("a"), stride("aStep"), stride("aTile"), Int("rows"), Int("depth")
	c, b, bStep := spaced(Int("c"), stride("cColumn"), columns), spaced(Int("b"), stride("bColumn"), columns), stride("bStep")
	// tile does an even number of rows, or one, and moves c past them.
	tile := func(height int) {
		vectors := (height + 1) / 2
		sums, left, right, nextA, inB := Zeros(vectors*columns), NewVs(vectors), NewVs(2), Copy(a), Copy(ZR)
		load := func(p R) {
			if height == 1 {
				FMOV(D2, p.At(0), left[0])
			} else {
				Load(p, 0, left...)
			}
		}
		Repeat("depth", Copy(depth), 1, func() {
			load(nextA)
			for j, column := range b {
				FMOV(D2, column.Index(inB, 1), right[j%2])
				for v, factor := range left {
					VFMLALow(D2, right[j%2], factor, sums[j*vectors+v])
				}
			}
			ADD(aStep, nextA)
			ADD(bStep, inB)
		})
		for j, column := range c {
			load(column)
			for v, cell := range left {
				VFSUB(D2, sums[j*vectors+v], cell, cell)
			}
			if height == 1 {
				FMOV(D2, left[0], column.At(0))
			} else {
				Store(column, 0, left...)
				ADD(8*height, column)
			}
		}
	}
	Steps("tile", rows, frontRows, func() {
		for _, column := range c {
			Prefetch(column, 24, 2*CacheLine)
		}
		tile(frontRows)
		ADD(aTile, a)
	})
	for bit := 3; bit >= 0; bit-- {
		Unless(TBZ, func() {
			tile(1 << bit)
			ADD(8<<bit, a)
		}, bit, rows)
	}
	Return()
}

func subtractDots(columns int) {
	const vectors = 2
	Routine(fmt.Sprint("dots", columns), "(y, a *float64, aColumn int, x *float64, rows int)",
		fmt.Sprintf("is SubtractDots for a width of %d.", columns))
	y, a, x, sums := Int("y"), spaced(Int("a"), stride("aColumn"), columns), Int("x"), Zeros(vectors*columns)
	sweep(D2, Int("rows"), vectors, func(next func(R) []V) {
		factors := next(x)
		for j, column := range a {
			for v, cell := range next(column) {
				VFMLA(D2, factors[v], cell, sums[j*vectors+v])
			}
		}
	})
	old := NewV()
	for j := range columns {
		FMOV(D2, y.At(8*j), old)
		FSUB(D2, total(D2, sums[j*vectors:][:vectors]), old)
		FMOV(D2, old, y.At(8*j))
	}
	Return()
}

// scatterAdd adds by vectors where the places are consecutive. They rise, so the ends of a run show that.
func scatterAdd() {
	Routine("scatterAdd", "(dst, src *float64, at *int32, n int)", "is ScatterAdd.")
	dst, src, at, n, place, span := Int("dst"), Int("src"), Int("at"), Int("n"), NewR(), NewR()
	terms, sums := NewVs(4), NewVs(4)
	one := func() {
		MOVWU(at.Next(4), place)
		FMOV(D2, src.Next(8), terms[0])
		FMOV(D2, dst.Index(place, 8), sums[0])
		FADD(D2, terms[0], sums[0])
		FMOV(D2, sums[0], dst.Index(place, 8))
	}
	// run does so many elements: at once, or else by halves.
	var run func(length int)
	run = func(length int) {
		if length < 4 {
			one()
			one()
			return
		}
		done := NewLabel("added")
		MOVWU(at.At(0), place)
		MOVWU(at.At(4*(length-1)), span)
		SUB(place, span)
		CMP(length-1, span)
		Unless(BEQ, func() {
			run(length / 2)
			run(length / 2)
			B(done)
		})
		ADD(place.Times(8), dst, place)
		ADD(4*length, at)
		LoadNext(src, terms[:length/2]...)
		addTo(D2, place, terms[:length/2])
		done.Here()
	}
	Steps("eight", n, 8, func() { run(8) })
	Steps("single", n, 1, one)
	Return()
}

func scale() {
	Routine("scale", "(x *float64, n int, factor float64)", "is Scale.")
	from, to, factor := Int("x"), Int("x"), NewV()
	FMOV(D2, Parameter("factor"), factor)
	sweep(D2, Int("n"), 4, func(next func(R) []V) {
		x := next(from)
		for _, v := range x {
			VFMULLow(D2, factor, v, v)
		}
		storeSwept(D2, to, x)
	})
	Return()
}
