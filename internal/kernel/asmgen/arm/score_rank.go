package main

import (
	"math"
	"math/bits"
	"slices"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// sortTile is Batcher's bitonic network ("Sorting Networks and their Applications", 1968). A position's
// low bits are its vector and its high bits its lane, so that most steps compare whole vectors.
func sortTile(f Shape) {
	Routine("sortTile"+f.Bits(), "(keys *byte)",
		"sorts a tile of keys, with +Inf for NaN. Each lane rises from vector to vector, and the next lane goes on from there.")
	p, keys, infinity := Int("keys"), NewVs(tileVectors), Number(f, math.Inf(1))
	Load(p, 0, keys...)
	for _, key := range keys {
		VFMINNM(f, infinity, key, key)
	}
	spare := NewV()
	// exchange orders each position with the one that differs from it in some bits.
	exchange := func(differ int) {
		vectors, lanes := differ%tileVectors, differ/tileVectors
		if lanes > 0 {
			Scope(func() { exchangeLanes(f, keys, vectors, lanes) })
			return
		}
		for i := range keys {
			if j := i ^ vectors; i < j {
				VFMIN(f, keys[j], keys[i], spare)
				VFMAX(f, keys[j], keys[i], keys[j])
				keys[i], spare = spare, keys[i]
			}
		}
	}
	for sorted := 2; sorted <= tileVectors*f.Lanes(); sorted *= 2 {
		exchange(sorted - 1)
		for gap := sorted / 4; gap > 0; gap /= 2 {
			exchange(gap)
		}
	}
	Store(p, 0, keys...)
	Return()
}

// exchangeLanes is a step of the network whose partners differ in some bits of the lane, and maybe of the vector.
func exchangeLanes(f Shape, keys []V, vectors, lanes int) {
	order := Constant(B16, func(b int) uint64 { return uint64(b ^ lanes*f.Size()) })
	isLater := Constant(f, func(lane int) uint64 { return -uint64(lane >> (bits.Len(uint(lanes)) - 1) & 1) })
	partners, greater := NewVs(2), NewV()
	for i := range keys {
		if i > i^vectors {
			continue
		}
		pair := slices.Compact([]V{keys[i], keys[i^vectors]})
		for side := range pair {
			VTBL(order, []V{pair[len(pair)-1-side]}, partners[side])
		}
		for side, key := range pair {
			VFMAX(f, partners[side], key, greater)
			VFMIN(f, partners[side], key, key)
			VBIT(isLater, greater, key)
		}
	}
}
