package main

import (
	"fmt"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

func probe() {
	const chains = 24 // independent sums: more than four units with a latency of four cycles need
	for _, f := range Floats {
		Routine("multiplyAdd"+f.Bits(), fmt.Sprintf("(sums []%s, x *%[1]s, rounds int)", f.Float()),
			fmt.Sprintf("adds x·x to each of %d sums, rounds > 0 times.", chains*f.Lanes()))
		sums, x, held := Slice("sums"), Splat(f, Int("x").At(0)), NewVs(chains)
		Load(sums, 0, held...)
		Repeat("round", Int("rounds"), 1, func() {
			for _, sum := range held {
				VFMLA(f, x, x, sum)
			}
		})
		Store(sums, 0, held...)
		Return()
	}

	Routine("sumSteps", "(sums *[4]int64, words []int64)", "sums words, a positive multiple of 16, into four parts.")
	words, totals := Slice("words"), Zeros(2)
	Repeat("step", Len("words"), 16, func() {
		loaded := NewVs(8)
		LoadNext(words, loaded...)
		for i, v := range loaded {
			VADD(D2, v, totals[i%2], totals[i%2])
		}
	})
	Store(Int("sums"), 0, totals...)
	Return()
}
