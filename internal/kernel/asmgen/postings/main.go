// Command postings generates the routines of package kernel/postings.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../postings/postings_amd64.s -stubs ../../postings/stubs_amd64.go -pkg postings

const vectorBytes, vectorDocs = 32, 16

func main() {
	simd.Begin()
	extremes()
	falls()
	narrow()
	intersect()
	keep()
	selectByCounts()
	Generate()
}

func extremes() {
	simd.Routine("extremes", "func(counts *byte, n int) (least, most int)",
		"extremes returns the least and the greatest of some whole vectors of bytes.")
	counts, n, least, most := simd.Int("counts"), simd.Int("n"), YMM(), YMM()
	VMOVDQU(Mem{Base: counts}, least)
	VMOVDQU(least, most)
	Label("vector")
	VPMINUB(Mem{Base: counts}, least, least)
	VPMAXUB(Mem{Base: counts}, most, most)
	ADDQ(U8(vectorBytes), counts)
	SUBQ(U8(vectorBytes), n)
	JNE(LabelRef("vector"))
	for i, reduce := range []func(...Op){VPMINUB, VPMAXUB} {
		all, half, result := []VecVirtual{least, most}[i], XMM(), GP64()
		VEXTRACTI128(U8(1), all, half)
		for shift := 8; shift > 0; shift /= 2 {
			reduce(half, all.AsX(), all.AsX())
			VPSRLDQ(U8(shift), all.AsX(), half)
		}
		reduce(half, all.AsX(), all.AsX())
		VPEXTRB(U8(0), all.AsX(), result.As32())
		Store(result, ReturnIndex(i))
	}
	simd.Return()
}

func falls() {
	simd.Routine("falls", "func(docs *uint16, n int) int",
		"falls returns 0 if docs[i] < docs[i+1] for each i below n, a multiple of the vector's length.")
	docs, n, failed, zero := simd.Int("docs"), simd.Int("n"), YMM(), YMM()
	VPXOR(zero, zero, zero)
	VPXOR(failed, failed, failed)
	Label("vector")
	rise := YMM()
	VMOVDQU(Mem{Base: docs, Disp: 2}, rise)
	VPSUBUSW(Mem{Base: docs}, rise, rise)
	VPCMPEQW(zero, rise, rise)
	VPOR(rise, failed, failed)
	ADDQ(U8(vectorBytes), docs)
	SUBQ(U8(vectorDocs), n)
	JNE(LabelRef("vector"))
	result := GP64()
	VPMOVMSKB(failed, result.As32())
	Store(result, ReturnIndex(0))
	simd.Return()
}

func narrow() {
	simd.Routine("narrow", "func(mask *uint64, words int, bitmap *byte, ranks *uint16, counts *byte, least byte)",
		"narrow compares 64 counts from each word's rank on, and deposits the outcomes at the word's bits.")
	mask, words, bitmap, ranks, counts := simd.Int("mask"), simd.Int("words"), simd.Int("bitmap"), simd.Int("ranks"), simd.Int("counts")
	least, i := YMM(), GP64()
	VPBROADCASTB(simd.Argument("least"), least)
	XORQ(i, i)
	Label("word")
	rank, halves := GP64(), [2]GPVirtual{GP64(), GP64()}
	MOVWQZX(Mem{Base: ranks, Index: i, Scale: 2}, rank)
	for half, enough := range halves {
		v := YMM()
		VPMINUB(Mem{Base: counts, Index: rank, Scale: 1, Disp: half * vectorBytes}, least, v)
		VPCMPEQB(least, v, v)
		VPMOVMSKB(v, enough.As32())
	}
	SHLQ(U8(32), halves[1])
	ORQ(halves[1], halves[0])
	PDEPQ(Mem{Base: bitmap, Index: i, Scale: 8}, halves[0], halves[0])
	ANDQ(halves[0], Mem{Base: mask, Index: i, Scale: 8})
	INCQ(i)
	CMPQ(i, words)
	JL(LabelRef("word"))
	simd.Return()
}

func intersect() {
	simd.Routine("intersect", "func(matches, a, b *uint16, lastA, lastB int) (n, i, j int)",
		"intersect merges by vectors, while one begins at lastA or before and the other at lastB or before.",
		"It compares all of one with all of the other (Schlegel, Willhalm and Lehner, \"Fast Sorted-Set",
		"Intersection using SIMD Instructions\", 2011).")
	matches, a, b := simd.Int("matches"), simd.Int("a"), simd.Int("b")
	n, i, j := GP64(), GP64(), GP64()
	for _, r := range []Register{n, i, j} {
		XORQ(r, r)
	}
	swapHalves := func(from VecVirtual) VecVirtual {
		low, high := YMM(), YMM()
		VPSLLD(U8(16), from, high)
		VPSRLD(U8(16), from, low)
		VPOR(high, low, low)
		return low
	}
	Label("step")
	// A broadcast of 32 bits needs no shuffle, so pairs of a meet b both ways round.
	straight := YMM()
	VMOVDQU(Mem{Base: b, Index: j, Scale: 2}, straight)
	sides, met := [2]VecVirtual{straight, swapHalves(straight)}, [2]VecVirtual{YMM(), YMM()}
	for pair := range vectorDocs / 2 {
		own := YMM()
		VPBROADCASTD(Mem{Base: a, Index: i, Scale: 2, Disp: 4 * pair}, own)
		for side, theirs := range sides {
			if equal := YMM(); pair == 0 {
				VPCMPEQW(own, theirs, met[side])
			} else {
				VPCMPEQW(own, theirs, equal)
				VPOR(equal, met[side], met[side])
			}
		}
	}
	VPOR(swapHalves(met[1]), met[0], met[0])
	lanes := GP64()
	VPMOVMSKB(met[0], lanes.As32())
	ANDL(U32(0x55555555), lanes.As32())
	JE(LabelRef("advance"))

	Label("match")
	inA, inB, doc := GP64(), GP64(), YMM()
	TZCNTL(lanes.As32(), inB.As32())
	SHRQ(U8(1), inB)
	ADDQ(j, inB)
	VPBROADCASTW(Mem{Base: b, Index: inB, Scale: 2}, doc)
	VPCMPEQW(Mem{Base: a, Index: i, Scale: 2}, doc, doc)
	VPMOVMSKB(doc, inA.As32())
	TZCNTL(inA.As32(), inA.As32())
	SHRQ(U8(1), inA)
	ADDQ(i, inA)
	SHLQ(U8(16), inB)
	ORQ(inB, inA)
	MOVL(inA.As32(), Mem{Base: matches, Index: n, Scale: 4})
	INCQ(n)
	BLSRL(lanes.As32(), lanes.As32())
	JNE(LabelRef("match"))

	Label("advance")
	endA, endB, nextI, nextJ := GP32(), GP32(), GP64(), GP64()
	MOVWLZX(Mem{Base: a, Index: i, Scale: 2, Disp: vectorBytes - 2}, endA)
	MOVWLZX(Mem{Base: b, Index: j, Scale: 2, Disp: vectorBytes - 2}, endB)
	LEAQ(Mem{Base: i, Disp: vectorDocs}, nextI)
	LEAQ(Mem{Base: j, Disp: vectorDocs}, nextJ)
	CMPL(endA, endB)
	CMOVQLE(nextI, i)
	CMOVQGE(nextJ, j)
	CMPQ(i, simd.Argument("lastA"))
	JG(LabelRef("done"))
	CMPQ(j, simd.Argument("lastB"))
	JLE(LabelRef("step"))
	Label("done")
	for index, r := range []Register{n, i, j} {
		Store(r, ReturnIndex(index))
	}
	simd.Return()
}
