package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// The layouts of Line, Query and Hit.
const (
	scaleAt, linesAt, entriesAt = 4, 6, 8
	slotBits, bucketBits        = 10, 6
	buckets                     = 1 << bucketBits
	usedAt                      = 8 << slotBits
	largestAt                   = usedAt + 2*buckets
	shiftAt                     = largestAt + buckets
	hitBytes                    = 16
)

// constant returns a vector in memory that is made of four words.
func constant(name string, words ...uint64) Mem {
	at := GLOBL(name, RODATA|NOPTR)
	for i := range 4 {
		DATA(8*i, U64(words[i%len(words)]))
	}
	return at
}

const everyByte, everyPair, eachBit = 0x0101010101010101, 0x0001000100010001, 0x8040201008040201

// verify bounds each sketch first by the query's summary, a line at a time, and
// then entry by entry only if it passes that.
func verify() {
	TEXT("verify", NOSPLIT, "func(hits, query *uint64, sketches *int32, refs *uint32, n int, least uint64) int")
	Doc("verify is Query.Verify for n > 0 sketches. It returns the number of hits.")
	Pragma("noescape")
	hit, query, sketches, ref, least := simd.Int("hits"), simd.Int("query"), simd.Int("sketches"), simd.Int("refs"), simd.Int("least")
	last, first, line, end, sum, a, b := simd.Int("n"), GP64(), GP64(), GP64(), GP64(), GP64(), GP64()
	LEAQ(Mem{Base: ref, Index: last, Scale: 4, Disp: -4}, last)
	// A processor drops prefetches beyond those that it can have under way. But each
	// waits for its page's translation, and those overlap only if they come together.
	const ahead, together = 8, 4
	fetchSketch := func(later int) {
		LEAQ(Mem{Base: ref, Disp: 4 * later}, a)
		CMPQ(a, last)
		CMOVQHI(last, a)
		MOVL(Mem{Base: a}, a.As32())
		SHLQ(U8(5), a) // Where there is one line this is its start, and else its middle.
		PREFETCHT0(Mem{Base: sketches, Index: a, Scale: 1})
		PREFETCHT0(Mem{Base: sketches, Index: a, Scale: 1, Disp: cacheLine / 2})
	}
	for i := range ahead + together - 1 {
		fetchSketch(i)
	}
	// compare goes on with the next sketch unless the sum passes.
	compare := func() {
		MOVWQZX(Mem{Base: first, Disp: scaleAt}, a)
		IMULQ(a, sum)
		CMPQ(sum, least)
		JLS(LabelRef("next"))
	}

	Label("sketch")
	TESTQ(U32(4*(together-1)), ref)
	JNE(LabelRef("fetched"))
	for i := range together {
		fetchSketch(ahead + i)
	}
	Label("fetched")
	MOVL(Mem{Base: ref}, first.As32())
	SHRQ(U8(1), first)
	SHLQ(U8(6), first)
	ADDQ(sketches, first)
	MOVWQZX(Mem{Base: first, Disp: linesAt}, end)
	MOVQ(I32(-1), sum)
	SHLQ(U8(6), end)
	JEQ(LabelRef("hit"))
	ADDQ(first, end)
	MOVQ(first, line)
	sums, half := YMM(), XMM()
	VPXOR(sums, sums, sums)
	Label("summary")
	VPADDD(boundLine(query, line), sums, sums)
	ADDQ(U8(cacheLine), line)
	CMPQ(line, end)
	JCS(LabelRef("summary"))
	VEXTRACTI128(U8(1), sums, half)
	VPADDD(half, sums.AsX(), sums.AsX())
	for _, swap := range []U8{0x4e, 0xb1} {
		VPSHUFD(swap, sums.AsX(), half)
		VPADDD(half, sums.AsX(), sums.AsX())
	}
	VMOVD(sums.AsX(), sum.As32())
	MOVQ(Mem{Base: query, Disp: shiftAt}, a)
	SHLXQ(a, sum, sum)
	compare()

	XORQ(sum, sum)
	Label("entries")
	SUBQ(U8(cacheLine), end)
	for at := entriesAt; at < cacheLine; at += 2 {
		MOVWQZX(Mem{Base: end, Disp: at}, a)
		MOVQ(a, b)
		ANDQ(U32(1<<slotBits-1), a)
		SHRQ(U8(slotBits), b)
		IMULQ(Mem{Base: query, Index: a, Scale: 8}, b)
		ADDQ(b, sum)
	}
	CMPQ(end, first)
	JHI(LabelRef("entries"))
	compare()
	Label("hit")
	MOVL(Mem{Base: first}, a.As32())
	MOVQ(sum, Mem{Base: hit})
	MOVQ(a, Mem{Base: hit, Disp: 8})
	ADDQ(U8(hitBytes), hit)
	Label("next")
	ADDQ(U8(4), ref)
	CMPQ(ref, last)
	JLS(LabelRef("sketch"))
	SUBQ(simd.Int("hits"), hit)
	SHRQ(U8(4), hit)
	Store(hit, ReturnIndex(0))
	simd.Return()
}

// boundLine returns eight sums of the levels of a line's entries whose slots the
// query uses, each times the largest weight in its bucket.
func boundLine(query, line Register) VecVirtual {
	halves := [2]VecVirtual{YMM(), YMM()}
	VMOVDQU(constant("entriesOnly", 0, 1<<64-1, 1<<64-1, 1<<64-1), halves[0])
	VPAND(Mem{Base: line}, halves[0], halves[0])
	VMOVDQU(Mem{Base: line, Disp: cacheLine / 2}, halves[1])
	// field returns some bits of each entry as a byte.
	field := func(name string, from, bits int) VecVirtual {
		parts, mask := [2]VecVirtual{YMM(), YMM()}, constant(name, (1<<bits-1)*everyPair)
		for i, part := range parts {
			whole := halves[i]
			if from > 0 {
				VPSRLW(U8(from), whole, part)
				whole = part
			}
			if from+bits < 16 {
				VPAND(mask, whole, part)
			}
		}
		VPACKUSWB(parts[1], parts[0], parts[0])
		return parts[0]
	}
	bucket, tag := field("bucketOnly", 0, bucketBits), field("tagOnly", bucketBits, slotBits-bucketBits)
	level := field("levelOnly", slotBits, 16-slotBits)

	// A shuffle looks up 16 bytes, and gives 0 where the index's top bit is set.
	tables, found := [3]int{usedAt, usedAt + buckets, largestAt}, [3]VecVirtual{YMM(), YMM(), YMM()}
	sixteen, outside := constant("sixteen", 16*everyByte), constant("outside", 0x70*everyByte)
	for part := range buckets / 16 {
		index, looked := YMM(), YMM()
		if part > 0 {
			VPSUBB(sixteen, bucket, bucket)
		}
		VPADDUSB(outside, bucket, index)
		for i, table := range tables {
			VBROADCASTI128(Mem{Base: query, Disp: table + 16*part}, looked)
			if part == 0 {
				VPSHUFB(index, looked, found[i])
			} else {
				VPSHUFB(index, looked, looked)
				VPOR(looked, found[i], found[i])
			}
		}
	}
	for i, bitOfTag := range []Mem{constant("lowTags", eachBit, 0), constant("highTags", 0, eachBit)} {
		bit := YMM()
		VMOVDQU(bitOfTag, bit)
		VPSHUFB(tag, bit, bit)
		VPAND(bit, found[i], found[i])
	}
	unused, zero := found[0], YMM()
	VPXOR(zero, zero, zero)
	VPOR(found[1], unused, unused)
	VPCMPEQB(zero, unused, unused)
	VPANDN(level, unused, level)
	VPMADDUBSW(level, found[2], level) // Two products of 255 and 63 do not saturate.
	VPMADDWD(constant("ones", everyPair), level, level)
	return level
}
