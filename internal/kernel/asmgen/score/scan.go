package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// scan tests a tile of rows with one branch, and only where the least key
// passes looks at each.
func scan(f simd.Float) {
	signature := "func(loop, n int, sums, x, y, filter, hits *byte) int"
	doc := "is Scan for n rows, a multiple of the tile. It reads the first loop arrays of x and y."
	routine("scan"+f.Bits, signature, doc, []string{"none", "x", "xy"}, func(arrays int, label func(string) string) {
		n, sums, hits := simd.Int("n"), simd.Int("sums"), newHitList(f)
		norms := []Register{simd.Int("x"), simd.Int("y")}[:arrays]
		filter := fields(f, "filter", 5)
		base, factors, limit, floor := filter[0], filter[1:3], filter[3], filter[4]
		zero, row, mask := f.Zero(), GP64(), GP64()
		at := func(array Register, v int) Mem { return f.At(array, row).Offset(v * f.Bytes()) }
		key := func(v int) VecVirtual { return keyOf(f, base, factors, norms, sums, row, v) }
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

// leastKeys keeps the least key of each lane of a tile in registers.
func leastKeys(f simd.Float) {
	signature := "func(loop, n int, out, sums, x, rule *byte)"
	doc := "is LeastKeys for n rows, a positive multiple of the tile. It reads x if loop is 1."
	routine("leastKeys"+f.Bits, signature, doc, []string{"none", "x"}, func(arrays int, label func(string) string) {
		n, out, sums, row := simd.Int("n"), simd.Int("out"), simd.Int("sums"), GP64()
		norms, rule := []Register{simd.Int("x")}[:arrays], fields(f, "rule", 2)
		XORQ(row, row)
		least := make([]VecVirtual, tileVectors(f))
		for v := range least {
			least[v] = keyOf(f, rule[0], rule[1:], norms, sums, row, v)
		}
		Label(label("tile"))
		for v := range least {
			f.Min(keyOf(f, rule[0], rule[1:], norms, sums, row, v), least[v], least[v])
		}
		ADDQ(Imm(uint64(tileBytes/f.Size)), row)
		CMPQ(row, n)
		JLT(LabelRef(label("tile")))
		for v := range least {
			f.Move(least[v], Mem{Base: out, Disp: v * f.Bytes()})
		}
		simd.Return()
	})
}

// keyOf returns base + Σ factors[j]*norms[j] - sums for vector v of the tile at row.
func keyOf(f simd.Float, base VecVirtual, factors []VecVirtual, norms []Register, sums, row Register, v int) VecVirtual {
	at := func(array Register) Mem { return f.At(array, row).Offset(v * f.Bytes()) }
	for j, array := range norms {
		t := f.Vector()
		f.Mul(at(array), factors[j], t)
		f.Add(base, t, t)
		base = t
	}
	key := f.Vector()
	f.Sub(at(sums), base, key)
	return key
}
