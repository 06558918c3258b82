// Command probe generates the loops that measure a machine's limits.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../probe/probe_amd64.s -stubs ../../probe/stubs_amd64.go -pkg probe

const (
	vectorBytes = 32
	chains      = 12 // independent sums: enough for two units with a latency of six cycles
	loads       = 4  // vectors read in one step
)

func main() {
	simd.Begin()
	for _, f := range simd.All {
		multiplyAdd(f)
	}
	sum()
	Generate()
}

func multiplyAdd(f simd.Float) {
	name := "multiplyAdd" + f.Bits
	simd.Routine(name, fmt.Sprintf("func(sums []%s, x *%[1]s, rounds int)", f.Name),
		fmt.Sprintf("%s adds x·x to each of %d sums, rounds > 0 times.", name, chains*f.Lanes))
	sums, rounds := Mem{Base: simd.Slice("sums")}, simd.Int("rounds")
	x := f.Splat(Mem{Base: simd.Int("x")})
	var held [chains]VecVirtual
	for i := range held {
		held[i] = f.Vector()
		f.Move(sums.Offset(i*f.Bytes()), held[i])
	}
	Label("round")
	for _, v := range held {
		f.MulAdd(x, x, v)
	}
	DECQ(rounds)
	JNZ(LabelRef("round"))
	for i, v := range held {
		f.Move(v, sums.Offset(i*f.Bytes()))
	}
	simd.Return()
}

func sum() {
	simd.Routine("sumSteps", "func(sums *[4]int64, words []int64)",
		fmt.Sprintf("sumSteps sums words, a positive multiple of %d, into four parts.", loads*vectorBytes/8))
	words, left, total := simd.Slice("words"), simd.Len("words"), YMM()
	VPXOR(total, total, total)
	Label("step")
	for i := range loads {
		VPADDQ(Mem{Base: words, Disp: i * vectorBytes}, total, total)
	}
	ADDQ(U32(loads*vectorBytes), words)
	SUBQ(U32(loads*vectorBytes/8), left)
	JNZ(LabelRef("step"))
	VMOVDQU(total, Mem{Base: simd.Int("sums")})
	simd.Return()
}
