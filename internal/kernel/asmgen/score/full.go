package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const fullQueries = 4

// addFull shares each load of a panel among four queries, as a dense product does.
func addFull(f simd.Float) {
	TEXT("addFull"+f.Bits, NOSPLIT, "func(sums, panel, entries *byte, columns, stride, fours int)")
	Doc("addFull" + f.Bits + " is AddFull for a positive number of columns, and of fours of queries.")
	Pragma("noescape")
	sums, panel, entries := simd.Int("sums"), simd.Int("panel"), simd.Int("entries")
	rowBytes, stride, fours := simd.Int("columns"), simd.Int("stride"), simd.Int("fours")
	SHLQ(U8(2+f.Size/4), rowBytes)
	vectors := 2 // With their sums, these take half the registers.
	if f.IsWide() {
		vectors = 4
	}
	part := GP64()
	Label("four")
	XORQ(part, part)
	Label("part")
	totals := make([]VecVirtual, fullQueries*vectors)
	for i := range totals {
		totals[i] = f.Zero()
	}
	column, first, third, end := GP64(), GP64(), GP64(), GP64()
	LEAQ(Mem{Base: panel, Index: part, Scale: 1}, column)
	LEAQ(Mem{Base: entries, Disp: f.Size}, first)
	LEAQ(Mem{Base: first, Index: rowBytes, Scale: 2}, third)
	LEAQ(Mem{Base: first, Index: rowBytes, Scale: 1}, end)

	Label("column")
	weights := make([]VecVirtual, vectors)
	for v := range weights {
		weights[v] = f.Load(Mem{Base: column, Disp: v * f.Bytes()})
	}
	for q, value := range []Mem{
		{Base: first}, {Base: first, Index: rowBytes, Scale: 1}, {Base: third}, {Base: third, Index: rowBytes, Scale: 1},
	} {
		a := f.Vector()
		f.Broadcast(value, a)
		for v, b := range weights {
			f.MulAdd(b, a, totals[q*vectors+v])
		}
	}
	ADDQ(U32(tileBytes), column)
	ADDQ(U8(2*f.Size), third)
	ADDQ(U8(2*f.Size), first)
	CMPQ(first, end)
	JNE(LabelRef("column"))

	row := GP64()
	LEAQ(Mem{Base: sums, Index: part, Scale: 1}, row)
	for q := range fullQueries {
		for v, total := range totals[q*vectors:][:vectors] {
			f.Add(Mem{Base: row, Disp: v * f.Bytes()}, total, total)
			f.Move(total, Mem{Base: row, Disp: v * f.Bytes()})
		}
		LEAQ(f.At(row, stride), row)
	}
	ADDQ(U32(vectors*f.Bytes()), part)
	CMPQ(part, U32(tileBytes))
	JNE(LabelRef("part"))
	LEAQ(Mem{Base: row, Disp: vectors*f.Bytes() - tileBytes}, sums)
	LEAQ(Mem{Base: entries, Index: rowBytes, Scale: fullQueries}, entries)
	DECQ(fours)
	JNE(LabelRef("four"))
	simd.Return()
}
