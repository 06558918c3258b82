package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const (
	sliceRows = 8
	// How far ahead the streams of values and of indices are fetched.
	valuesAhead, wordsAhead = 1024, 512
)

// gather loads a vector from x by indices of 2 or 4 bytes. Broadcasts need only
// a load port and blends run on any vector port, whereas a gather instruction is
// microcoded on many processors.
func gather(f simd.Float, x Register, indices Mem, indexBytes int) VecVirtual {
	lanes := make([]VecVirtual, 0, f.Lanes)
	for pair := range f.Lanes / 2 {
		both, first := GP64(), GP64()
		if indexBytes == 2 {
			MOVL(indices.Offset(4*pair), both.As32())
			MOVWLZX(both.As16(), first.As32())
		} else {
			MOVQ(indices.Offset(8*pair), both)
			MOVL(both.As32(), first.As32())
		}
		SHRQ(U8(8*indexBytes), both)
		lanes = append(lanes, f.Splat(f.At(x, first)), f.Splat(f.At(x, both)))
	}
	words := f.Size / 4
	for step := 1; step < f.Lanes; step *= 2 {
		for i := 0; i < f.Lanes; i += 2 * step {
			upper := (1<<(step*words) - 1) << ((i + step) * words)
			VBLENDPS(U8(upper), lanes[i+step], lanes[i], lanes[i])
		}
	}
	return lanes[0]
}

// dotsRoutine emits y = A·x for compressed rows.
func dotsRoutine(f simd.Float) {
	simd.Routine("dots"+f.Bits, "func(pointers, indices *int32, values, x, y *byte, rows int)")
	pointers, indices, values := simd.Int("pointers"), simd.Int("indices"), simd.Int("values")
	x, y := simd.Int("x"), simd.Int("y")
	entry := index(Mem{Base: pointers})
	repeat("row", simd.Int("rows"), func() {
		ADDQ(U8(4), pointers)
		end, stepsEnd, sum := index(Mem{Base: pointers}), GP64(), f.Zero()
		LEAQ(Mem{Base: end, Disp: 1 - sliceRows}, stepsEnd)
		CMPQ(entry, stepsEnd)
		JGE(LabelRef("short"))
		sums := append(zeros(f, sliceRows/f.Lanes-1), sum)
		while("step", entry, stepsEnd, func() {
			for i, s := range sums {
				dense := gather(f, x, indexAt(indices, entry).Offset(4*i*f.Lanes), 4)
				f.MulAdd(f.At(values, entry).Offset(i*vectorBytes), dense, s)
			}
			ADDQ(U8(sliceRows), entry)
		})
		if len(sums) > 1 {
			f.Add(sums[0], sum, sum)
		}
		addLanes(f, sum)
		Label("short")
		while("single", entry, end, func() {
			value := XMM()
			f.MoveOne(f.At(values, entry), value)
			f.MulAddOne(f.At(x, index(indexAt(indices, entry))), value, sum.AsX())
			INCQ(entry)
		})
		f.MoveOne(sum.AsX(), Mem{Base: y})
		ADDQ(U8(f.Size), y)
	})
	simd.Return()
}

// addLanes leaves the sum of v's lanes in the lowest.
func addLanes(f simd.Float, v VecVirtual) {
	low, high := v.AsX(), XMM()
	VEXTRACTF128(U8(1), v, high)
	f.Add(high, low, low)
	VUNPCKHPD(low, low, high)
	f.Add(high, low, low)
	if f.Size == 4 {
		VMOVSHDUP(low, high)
		f.AddOne(high, low, low)
	}
}

// slicesRoutine emits y = A·x for the slices of one spmm.Window.
func slicesRoutine(f simd.Float, near bool) {
	name, indexBytes := "farSlices", 4
	if near {
		name, indexBytes = "nearSlices", 2
	}
	simd.Routine(name+f.Bits, "func(words *uint32, order *uint16, values, x, y *byte, slices, stream int)")
	words, order, values := simd.Int("words"), simd.Int("order"), simd.Int("values")
	x, y := simd.Int("x"), simd.Int("y")
	equal, shift, padding := VPCMPEQD, VPSLLD, YMM()
	if f.Size == 8 {
		equal, shift = VPCMPEQQ, VPSLLQ
	}
	VPCMPEQD(padding, padding, padding)
	shift(U8(8*f.Size-1), padding, padding)

	repeat("slice", simd.Int("slices"), func() {
		runs, gathers, base := index(Mem{Base: words}), index(Mem{Base: words, Disp: 4}), index(Mem{Base: words, Disp: 8})
		PREFETCHT0(Mem{Base: words, Disp: wordsAhead})
		ADDQ(U8(12), words)
		LEAQ(f.At(x, base), base)
		sums := zeros(f, sliceRows/f.Lanes)
		step := func(wordBytes int, multiply func(i int, value VecVirtual)) {
			PREFETCHT0(Mem{Base: values, Disp: valuesAhead})
			for i := range sums {
				value := YMM()
				f.Move(Mem{Base: values, Disp: i * vectorBytes}, value)
				multiply(i, value)
			}
			ADDQ(U8(sliceRows*f.Size), values)
			ADDQ(U8(wordBytes), words)
		}
		repeat("run", runs, func() {
			column := index(Mem{Base: words})
			step(4, func(i int, value VecVirtual) { f.MulAdd(f.At(x, column).Offset(i*vectorBytes), value, sums[i]) })
		})
		repeat("gather", gathers, func() {
			step(sliceRows*indexBytes, func(i int, value VecVirtual) {
				dense, absent := gather(f, base, Mem{Base: words, Disp: i * f.Lanes * indexBytes}, indexBytes), YMM()
				equal(padding, value, absent)
				f.AndNot(dense, absent, dense)
				f.MulAdd(dense, value, sums[i])
			})
		})
		when("order", "in_order", func() {
			scatter(f, sums, y, order)
			JMP(LabelRef("scattered"))
		})
		store(f, sums, func(i int) Mem { return Mem{Base: y, Disp: i * vectorBytes} })
		ADDQ(U8(sliceRows*f.Size), y)
		Label("scattered")
	})
	fence()
	simd.Return()
}

// scatter stores the sums at the rows that order names, and advances order.
func scatter(f simd.Float, sums []VecVirtual, y, order Register) {
	next := Mem{Base: order}
	for _, sum := range sums {
		high := XMM()
		VEXTRACTF128(U8(1), sum, high)
		for _, half := range []Register{sum.AsX(), high} {
			for lane := range f.Lanes / 2 {
				row := GP64()
				MOVWLZX(next, row.As32())
				next = next.Offset(2)
				switch {
				case lane == 0:
					f.MoveOne(half, f.At(y, row))
				case f.Size == 8:
					VMOVHPD(half, f.At(y, row))
				default:
					VEXTRACTPS(U8(lane), half, f.At(y, row))
				}
			}
		}
	}
	ADDQ(U8(2*sliceRows), order)
}
