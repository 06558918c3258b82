package main

import (
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// In the order of score.Form.
var forms = []string{"scaled", "root", "quotient", "ratio", "larger"}

func finish(f Shape) {
	const vectors = tileVectors / 4
	Routine("finish"+f.Bits(), "(loop, n int, out, sums, x, rule, hits *byte) int",
		"is Finish for the Form loop and n rows, a multiple of a quarter of the tile.")
	n, out, sums, x, hits, row := Int("n"), Int("out"), Int("sums"), Int("x"), newHitList(f), Copy(ZR)
	rule, zero := fields(f, "rule", 5), EveryByte(0)
	base, factor, scale, most, refineBelow := rule[0], rule[1], rule[2], rule[3], rule[4]
	distance := func(form string, sum, norm, both, key, d V) {
		switch form {
		case "scaled":
			VFMUL(f, scale, key, d)
			VFADD(f, zero, d, d)
			VFMINNM(f, most, d, d)
		case "root":
			VFMUL(f, scale, key, d)
			VFSQRT(f, d, d)
		case "quotient":
			VFDIV(f, scale, key, d)
		case "ratio":
			VFMUL(f, scale, sum, d)
			VFSUB(f, d, both, d)
			VFDIV(f, d, key, d)
		case "larger":
			VFMAX(f, scale, norm, d)
		}
	}
	Switch(Int("loop"), forms, func(form int) {
		Steps("rows", n, vectors*f.Lanes(), func() {
			own, norms, keys, results, both := NewVs(vectors), NewVs(vectors), NewVs(vectors), NewVs(vectors), NewV()
			Load(sums, 0, own...)
			LoadNext(x, norms...)
			for v, key := range keys {
				VFMUL(f, factor, norms[v], both)
				VFADD(f, base, both, both)
				VFSUB(f, own[v], both, key)
				distance(forms[form], own[v], norms[v], both, key, results[v])
			}
			StoreNext(out, results...)
			least := both
			VFMINNM(f, keys[1], keys[0], least)
			for _, key := range keys[2:] {
				VFMINNM(f, key, least, least)
			}
			VFCMGT(f, least, refineBelow, least)
			If(AnyLane(least), func() {
				for _, key := range keys {
					VFCMGT(f, key, refineBelow, key)
				}
				hits.add(keys, sums, row)
			})
			StoreNext(sums, slices.Repeat([]V{zero}, vectors)...)
			ADD(vectors*f.Lanes(), row)
		})
		hits.returnCount()
	})
}
