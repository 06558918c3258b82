package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/asmgen/simd"
)

// scan tests a tile of rows with one branch, and only where the least key
// passes looks at each.
func scan(f simd.Float) {
	signature := "func(loop, n int, sums, x, y, filter, hits *byte) int"
	doc := "is Scan for n rows, a multiple of the tile. It reads the first loop arrays of x and y."
	routine("scan"+f.Bits, signature, doc, []string{"none", "x", "xy"}, func(arrays int, label func(string) string) {
		n, sums, hits := simd.Int("n"), simd.Int("sums"), newHitList(f)
		terms := []Register{simd.Int("x"), simd.Int("y")}[:arrays]
		filter := fields(f, "filter", 5)
		base, factors, limit, floor := filter[0], filter[1:3], filter[3], filter[4]
		zero, row, mask := f.Zero(), GP64(), GP64()
		at := func(array Register, v int) Mem { return f.At(array, row).Offset(v * f.Bytes()) }
		key := func(v int) VecVirtual {
			key := base
			for j, array := range terms {
				t := f.Vector()
				f.Mul(at(array, v), factors[j], t)
				f.Add(key, t, t)
				key = t
			}
			t := f.Vector()
			f.Sub(at(sums, v), key, t)
			return t
		}
		XORQ(row, row)
		JMP(LabelRef(label("test")))

		Label(label("look"))
		XORQ(mask, mask)
		for v := range tileVectors(f) {
			bits := f.Test(simd.Less, limit, key(v))
			ANDQ(f.Test(simd.Less, at(sums, v), floor), bits)
			SHLQ(Imm(uint64(v*f.Lanes)), bits)
			ORQ(bits, mask)
		}
		JEQ(LabelRef(label("clear")))
		hits.add(mask, sums, row, label("hit"))
		JMP(LabelRef(label("clear")))

		Label(label("tile"))
		least := [2]VecVirtual{key(0), key(1)}
		for v := 2; v < tileVectors(f); v++ {
			f.Min(key(v), least[v%2], least[v%2])
		}
		f.Min(least[1], least[0], least[0])
		some := f.Test(simd.Less, limit, least[0])
		TESTQ(some, some)
		JNE(LabelRef(label("look")))
		Label(label("clear"))
		for v := range tileVectors(f) {
			f.Move(zero, at(sums, v))
		}
		ADDQ(Imm(uint64(tileBytes/f.Size)), row)
		Label(label("test"))
		CMPQ(row, n)
		JLT(LabelRef(label("tile")))
		hits.returnCount()
	})
}
