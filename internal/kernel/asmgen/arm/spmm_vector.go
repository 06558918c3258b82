package main

import (
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// rowDots is scalar, since NEON cannot gather. It loads indices and values in pairs.
func rowDots(f Shape) {
	Routine("dots"+f.Bits(), "(pointers, indices *int32, values, x, y *byte, rows int)", "is Dots.")
	pointers, indices, values, x, y := Int("pointers"), Int("indices"), Int("values"), Int("x"), Int("y")
	first, count, columns, own, dense := NewR(), NewR(), []R{NewR(), NewR()}, NewVs(2), NewV()
	MOVWU(pointers.At(0), first)
	ADD(first.Times(4), indices)
	ADD(first.Times(f.Size()), values)
	add := func(sums []V) {
		for i, sum := range sums {
			FMOV(f, x.Index(columns[i], f.Size()), dense)
			FMADD(f, dense, sum, own[i], sum)
		}
	}
	Steps("row", Int("rows"), 1, func() {
		sums := Zeros(4)
		LDPW(pointers.Next(4), Pair(first, count))
		SUB(first, count)
		Steps("four", count, len(sums), func() {
			for pair := range slices.Chunk(sums, 2) {
				LDPW(indices.Next(8), Pair(columns[0], columns[1]))
				FLDP(f, values.Next(2*f.Size()), Pair(own[0], own[1]))
				add(pair)
			}
		})
		Steps("single", count, 1, func() {
			MOVWU(indices.Next(4), columns[0])
			FMOV(f, values.Next(f.Size()), own[0])
			add(sums[:1])
		})
		FMOV(f, Tree(sums, func(first, second V) { FADD(f, second, first) }), y.Next(f.Size()))
	})
	Return()
}

// gather loads a vector from x by indices of 2 or 4 bytes, which lie so many bytes after words.
func gather(f Shape, x, words R, offset, indexBytes int) V {
	lanes, columns := NewVs(f.Lanes()), []R{NewR(), NewR()}
	for pair := range slices.Chunk(lanes, 2) {
		if indexBytes == 4 {
			LDPW(words.At(offset), Pair(columns[0], columns[1]))
		} else {
			MOVHU(words.At(offset), columns[0])
			MOVHU(words.At(offset+2), columns[1])
		}
		offset += 2 * indexBytes
		for i, lane := range pair {
			FMOV(f, x.Index(columns[i], f.Size()), lane)
		}
		VZIP1(f, pair[1], pair[0], pair[0])
	}
	if f == S4 {
		VZIP1(D2, lanes[2], lanes[0], lanes[0])
	}
	return lanes[0]
}

func sliceDots(f Shape, name string, indexBytes int) {
	const sliceRows, valuesAhead, wordsAhead = 8, 1024, 512
	Routine(name+f.Bits(), "(words *uint32, order *uint16, values, x, y *byte, slices, stream int)",
		"is WindowDots. It leaves streaming to the processor.")
	words, order, values, x, y := Int("words"), Int("order"), Int("values"), Int("x"), Int("y")
	padding := Constant(f, func(int) uint64 { return 1 << (8*f.Size() - 1) })
	Steps("slice", Int("slices"), 1, func() {
		sums, runs, gathers, base, at := Zeros(sliceRows/f.Lanes()), NewR(), NewR(), NewR(), NewR()
		Prefetch(words, wordsAhead, 1)
		LDPW(words.Next(8), Pair(runs, gathers))
		MOVWU(words.Next(4), base)
		ADD(base.Times(f.Size()), x, base)
		nextValues := func() []V {
			own := NewVs(len(sums))
			Prefetch(values, valuesAhead, 1)
			LoadNext(values, own...)
			return own
		}
		Steps("run", runs, 1, func() {
			own, dense := nextValues(), NewVs(len(sums))
			MOVWU(words.Next(4), at)
			ADD(at.Times(f.Size()), x, at)
			Load(at, 0, dense...)
			for i, sum := range sums {
				VFMLA(f, dense[i], own[i], sum)
			}
		})
		Steps("gather", gathers, 1, func() {
			for i, value := range nextValues() {
				dense, absent := gather(f, base, words, i*f.Lanes()*indexBytes, indexBytes), NewV()
				VCMEQ(f, padding, value, absent)
				VBIC(absent, dense, dense)
				VFMLA(f, dense, value, sums[i])
			}
			ADD(sliceRows*indexBytes, words)
		})
		stored := NewLabel("stored")
		If(order, func() {
			for row := range sliceRows {
				MOVHU(order.Next(2), at)
				ADD(at.Times(f.Size()), y, at)
				VST1(f, f.Lane(sums[row/f.Lanes()], row%f.Lanes()), at.At(0))
			}
			B(stored)
		})
		StoreNext(y, sums...)
		stored.Here()
	})
	Return()
}
