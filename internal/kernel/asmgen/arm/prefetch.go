package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

func prefetch() {
	Routine("fetch", "(base *byte, size int, positions []int)", "is At for elements of the given size, and at least one position.")
	base, size, positions, at := Int("base"), Int("size"), Slice("positions"), NewR()
	Repeat("position", Len("positions"), 1, func() {
		MOVD(positions.Next(8), at)
		MADD(size, base, at, at)
		Prefetch(at, 0, 1)
	})
	Return()

	Routine("fetchAll", "(base *byte, size int)", "is All for so many bytes.")
	at, end := Int("base"), Int("size")
	ADD(at, end)
	AND(-CacheLine, at)
	Do("line", BLO, func() {
		PRFM(at.At(0), "PLDL2KEEP")
		ADD(CacheLine, at)
		CMP(end, at)
	})
	Return()
}
