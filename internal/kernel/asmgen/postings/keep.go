package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

const (
	vectorSums     = 8
	keepParameters = "docs *uint16, sums *float32, n int, need float32, lanes *uint64"
)

func keep() {
	simd.Routine("keep", "func("+keepParameters+") int", "keep is Keep for some whole vectors of sums.")
	docs, sums := simd.Int("docs"), simd.Int("sums")
	compress(docs, sums, docs, func(i Register, into VecVirtual) { VMOVUPS(Mem{Base: sums, Index: i, Scale: 4}, into) })
}

func selectByCounts() {
	simd.Routine("selectByCounts", "func("+keepParameters+", from *uint16, counts *byte, worth *float32) int",
		"selectByCounts is Select for some whole vectors of sums.")
	counts, worth, minusOne, last := simd.Int("counts"), YMM(), YMM(), YMM()
	VMOVUPS(Mem{Base: simd.Int("worth")}, worth)
	VPXOR(minusOne, minusOne, minusOne)
	VPCMPEQD(minusOne, minusOne, minusOne)
	VPSRLD(U8(29), minusOne, last)
	compress(simd.Int("docs"), simd.Int("sums"), simd.Int("from"), func(i Register, into VecVirtual) {
		VPMOVZXBD(Mem{Base: counts, Index: i, Scale: 1}, into)
		VPADDD(minusOne, into, into)
		VPMINUD(last, into, into)
		VPERMPS(worth, into, into)
	})
}

// compress ends a routine with the loop that stores the documents of from, and the sums that
// load gives them, where those are at least need.
func compress(docs, sums, from Register, load func(i Register, into VecVirtual)) {
	n, lanes, need, i, kept := simd.Int("n"), simd.Int("lanes"), YMM(), GP64(), GP64()
	VBROADCASTSS(simd.Argument("need"), need)
	XORQ(i, i)
	XORQ(kept, kept)
	Label("vector")
	own, order, wide, high := YMM(), YMM(), YMM(), XMM()
	load(i, own)
	set := simd.Floats[0].Test(simd.NotLess, need, own)
	VPMOVZXBD(Mem{Base: lanes, Index: set.As64(), Scale: 8}, order)
	VPMOVZXWD(Mem{Base: from, Index: i, Scale: 2}, wide)
	VPERMPS(own, order, own)
	VPERMD(wide, order, wide)
	VEXTRACTI128(U8(1), wide, high)
	VPACKUSDW(high, wide.AsX(), high)
	VMOVUPS(own, Mem{Base: sums, Index: kept, Scale: 4})
	VMOVDQU(high, Mem{Base: docs, Index: kept, Scale: 2})
	POPCNTQ(set.As64(), set.As64())
	ADDQ(set.As64(), kept)
	ADDQ(U8(vectorSums), i)
	CMPQ(i, n)
	JL(LabelRef("vector"))
	Store(kept, ReturnIndex(0))
	simd.Return()
}
