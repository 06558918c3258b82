package main

import . "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"

// The routines take a pair of vectors at a time, which is one of AVX2.
const stepDocs = pairBytes / 2

func postings() {
	extremes()
	falls()
	narrow()
	intersect()
	keep()
	selectByCounts()
}

func extremes() {
	Routine("extremes", "(counts *byte, n int) (least, most int)", "returns the least and the greatest of a positive multiple of 32 bytes.")
	counts, least, most := Int("counts"), EveryByte(255), EveryByte(0)
	Repeat("step", Int("n"), pairBytes, func() {
		loaded := NewVs(2)
		LoadNext(counts, loaded...)
		for _, v := range loaded {
			VUMIN(B16, v, least, least)
			VUMAX(B16, v, most, most)
		}
	})
	VUMINV(B16, least, least)
	VUMAXV(B16, most, most)
	FMOV(D2, least, Result(0))
	FMOV(D2, most, Result(1))
	Return()
}

func falls() {
	Routine("falls", "(docs *uint16, n int) int", "returns 0 if docs[i] < docs[i+1] for each i below n, a positive multiple of 16.")
	docs, successors, failed := Int("docs"), NewR(), EveryByte(0)
	ADD(2, docs, successors)
	Repeat("step", Int("n"), stepDocs, func() {
		own, next := NewVs(2), NewVs(2)
		LoadNext(docs, own...)
		LoadNext(successors, next...)
		for i, v := range own {
			VCMHS(H8, next[i], v, v)
			VORR(v, failed, failed)
		}
	})
	Return(AnyLane(failed))
}

// narrow has no instruction that deposits bits. So each of a word's 64 places counts the bits
// below it, and looks its count up. Half h of vector v has bit 2v+h of each byte.
func narrow() {
	Routine("narrow", "(mask *uint64, words int, bitmap *byte, ranks *uint16, counts *byte, least byte)",
		"is Narrow for some words. It reads 64 counts from each one's rank on.")
	mask, bitmap, ranks, counts, least := Int("mask"), Int("bitmap"), Int("ranks"), Int("counts"), NewV()
	word, kept, own, earlierBytes := NewR(), NewR(), NewR(), Copy(uint64(0x0101010101010100))
	MOVBU(Parameter("least"), word)
	VDUP(B16, word, least)
	var bit, below [4]V
	for v := range bit {
		bit[v] = Constant(B16, func(lane int) uint64 { return 1 << (2*v + lane/8) })
		below[v] = Constant(B16, func(lane int) uint64 { return 1<<(2*v+lane/8) - 1 })
	}
	Repeat("word", Int("words"), 1, func() {
		MOVD(bitmap.Next(8), word)
		MOVD(mask.At(0), kept)
		MOVHU(ranks.Next(2), own)
		ANDS(word, kept)
		Unless(BEQ, func() {
			table, bits, before, count, enough := NewVs(4), NewV(), NewV(), NewV(), EveryByte(0)
			ADD(counts, own)
			Load(own, 0, table...)
			VDUP(D2, word, bits)
			VCNT(bits, before)
			FMOV(D2, before, word)
			MUL(earlierBytes, word)
			VDUP(D2, word, before)
			for v := range bit {
				VAND(below[v], bits, count)
				VCNT(count, count)
				VADD(B16, before, count, count)
				VTBL(count, table, count)
				VCMHS(B16, least, count, count)
				VBIT(bit[v], count, enough)
			}
			VADDP(D2, enough, enough, enough)
			FMOV(D2, enough, word)
			AND(word, kept)
		})
		MOVD(kept, mask.Next(8))
	})
	Return()
}

func intersect() {
	const ownDocs = stepDocs / 2 // a is the shorter list, as a rule.
	Routine("intersect", "(matches, a, b *uint16, lastA, lastB int) (n, i, j int)",
		"merges by vectors, while one begins at lastA or before and the other at lastB or before.\n"+
			"It compares all of one with all of the other (Schlegel, Willhalm and Lehner, \"Fast Sorted-Set\n"+
			"Intersection using SIMD Instructions\", 2011).")
	matches, a, b, lastA, lastB := Int("matches"), Int("a"), Int("b"), Int("lastA"), Int("lastB")
	n, i, j, done := Copy(ZR), Copy(ZR), Copy(ZR), NewLabel("done")
	bitOfByte, positions := BitOfByte(), Constant(H8, func(lane int) uint64 { return uint64(lane) })
	Do("step", BLE, func() {
		atA, atB, own, theirs, met, turned, equal := NewR(), NewR(), NewV(), NewVs(2), NewVs(2), NewV(), NewV()
		ADD(i.Times(2), a, atA)
		ADD(j.Times(2), b, atB)
		Load(atA, 0, own)
		Load(atB, 0, theirs...)
		for v, docs := range theirs {
			VCMEQ(H8, own, docs, met[v])
		}
		for turn := 1; turn < ownDocs; turn++ {
			VEXT(2*turn, own, own, turned)
			for v, docs := range theirs {
				VCMEQ(H8, turned, docs, equal)
				VORR(equal, met[v], met[v])
			}
		}
		VORR(met[0], met[1], equal)
		If(AnyLane(equal), func() {
			EachBit("match", LaneBits(H8, met, bitOfByte), func(inB R) {
				inA := NewR()
				ADD(inB.Times(2), atB, inA)
				doc := Splat(H8, inA.At(0))
				VCMEQ(H8, own, doc, doc)
				VAND(positions, doc, doc)
				VUMAXV(H8, doc, doc)
				FMOV(S4, doc, inA)
				ADD(i, inA)
				ADD(j, inB)
				ORR(inB.Times(1<<16), inA)
				MOVW(inA, matches.Index(n, 4))
				ADD(1, n)
			})
		})
		MOVHU(atA.At(2*(ownDocs-1)), atA)
		MOVHU(atB.At(2*(stepDocs-1)), atB)
		CMP(atB, atA)
		ADD(ownDocs, i, atA)
		ADD(stepDocs, j, atB)
		CSEL("LE", atA, i, i)
		CSEL("GE", atB, j, j)
		CMP(lastA, i)
		BGT(done)
		CMP(lastB, j)
	})
	done.Here()
	Return(n, i, j)
}
