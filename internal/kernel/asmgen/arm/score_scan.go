package main

import (
	"math"
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// A keyRule computes base + Σ factors[j]*norms[j] - sums, and rounds each product as the Go code does.
type keyRule struct {
	f       Shape
	base    V
	factors []V
	norms   []R
	sums    R
}

// each loads a tile, and passes on the sum and the key of each vector. It keeps neither.
func (k keyRule) each(do func(v int, sum, key V)) {
	Scope(func() {
		sums, keys, terms := NewVs(2), NewVs(2), NewVs(2)
		for v := 0; v < tileVectors; v += len(keys) {
			both := []V{k.base, k.base}
			for j, array := range k.norms {
				Load(array, v*VectorBytes, terms...)
				for i, term := range terms {
					VFMUL(k.f, k.factors[j], term, term)
					VFADD(k.f, term, both[i], keys[i])
				}
				both = keys
			}
			Load(k.sums, v*VectorBytes, sums...)
			for i, key := range keys {
				VFSUB(k.f, sums[i], both[i], key)
				do(v+i, sums[i], key)
			}
		}
	})
}

// least returns the least key in each lane of a tile's vectors.
func (k keyRule) least() V {
	if len(k.norms) == 0 { // Then it is that of the greatest sum.
		sums := NewVs(tileVectors)
		Load(k.sums, 0, sums...)
		most := Tree(sums, func(first, second V) { VFMAXNM(k.f, second, first, first) })
		VFSUB(k.f, most, k.base, most)
		return most
	}
	least := NewVs(2)
	k.each(func(v int, _, key V) {
		if own := least[v%2]; v < 2 {
			VMOV(key, own)
		} else {
			VFMINNM(k.f, key, own, own)
		}
	})
	VFMINNM(k.f, least[1], least[0], least[0])
	return least[0]
}

func (k keyRule) nextTile() {
	for _, array := range append(slices.Clone(k.norms), k.sums) {
		ADD(tileBytes, array)
	}
}

// scan tests a tile of rows with one branch, and only where the least key passes looks at each.
func scan(f Shape) {
	Routine("scan"+f.Bits(), "(loop, n int, sums, x, y, filter, hits *byte) int",
		"is Scan for n rows, a multiple of the tile. It reads the first loop arrays of x and y.")
	n, sums, norms, hits, row := Int("n"), Int("sums"), []R{Int("x"), Int("y")}, newHitList(f), Copy(ZR)
	filter, zero := fields(f, "filter", 5), EveryByte(0)
	limit, floor := filter[3], filter[4]
	Switch(Int("loop"), []string{"none", "x", "xy"}, func(arrays int) {
		keys, rows := keyRule{f, filter[0], filter[1:3], norms[:arrays], sums}, tileBytes/f.Size()
		Steps("tile", n, rows, func() {
			some := NewV()
			Scope(func() { VFCMGT(f, keys.least(), limit, some) })
			If(AnyLane(some), func() {
				passes := NewVs(tileVectors)
				keys.each(func(v int, sum, key V) {
					VFCMGT(f, key, limit, key)
					VFCMGT(f, floor, sum, sum)
					VAND(key, sum, passes[v])
				})
				hits.add(passes, sums, row)
			})
			Store(sums, 0, slices.Repeat([]V{zero}, tileVectors)...)
			keys.nextTile()
			ADD(rows, row)
		})
		hits.returnCount()
	})
}

// leastKeys keeps the least key of each lane of a tile in registers.
func leastKeys(f Shape) {
	Routine("leastKeys"+f.Bits(), "(loop, n int, out, sums, x, rule *byte)",
		"is LeastKeys for n rows, a positive multiple of the tile. It reads x if loop is 1.")
	n, out, sums, norms, rule := Int("n"), Int("out"), Int("sums"), []R{Int("x")}, fields(f, "rule", 2)
	least, infinity := NewVs(tileVectors), Number(f, math.Inf(1))
	for _, v := range least {
		VMOV(infinity, v)
	}
	Switch(Int("loop"), []string{"none", "x"}, func(arrays int) {
		keys := keyRule{f, rule[0], rule[1:], norms[:arrays], sums}
		Repeat("tile", n, tileBytes/f.Size(), func() {
			keys.each(func(v int, _, key V) { VFMINNM(f, key, least[v], least[v]) })
			keys.nextTile()
		})
		Store(out, 0, least...)
		Return()
	})
}
