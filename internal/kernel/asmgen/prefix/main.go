// Command prefix generates the assembly of package kernel/prefix.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../prefix/prefix_amd64.s -stubs ../../prefix/stubs_amd64.go -pkg prefix

// The layouts of Block and Probe.
const (
	blockSize, chunkSize = 512, 128
	chunkBytes           = chunkSize / 8 // in a plane
	squaresAt            = 128 * blockSize / 8
	sizesAt              = squaresAt + blockSize
	probeBytes           = 12
	cacheLine            = 64
)

func main() {
	simd.Begin()
	test("test", "AVX2", narrow)
	test("testWide", "AVX-512", wide)
	verify()
	transposeBits()
	countBelow()
	Generate()
}

// lanes is the part of test that differs between the instruction sets. A vector has a byte for each posting.
type lanes struct {
	count  int
	vector func() VecVirtual
	// add adds the weights to the sums in the lanes whose bits are set.
	add func(bits Mem, weights, sums [2]VecVirtual)
	// store writes a bit for each lane in which both sums reach what is needed.
	store func(sums [2]VecVirtual, needed [2]Mem, to Mem)
}

func narrow() lanes {
	byteOfLane, bitOfLane := YMM(), YMM()
	VMOVDQU(constant("byteOfLane", 0, everyByte, 2*everyByte, 3*everyByte), byteOfLane)
	VMOVDQU(constant("bitOfLane", eachBit), bitOfLane)
	return lanes{
		count: 32, vector: YMM,
		add: func(bits Mem, weights, sums [2]VecVirtual) {
			set := YMM()
			VPBROADCASTD(bits, set)
			VPSHUFB(byteOfLane, set, set)
			VPAND(bitOfLane, set, set)
			VPCMPEQB(bitOfLane, set, set)
			for i, sum := range sums {
				norm := YMM()
				VPAND(weights[i], set, norm)
				VPADDUSB(norm, sum, sum)
			}
		},
		store: func(sums [2]VecVirtual, needed [2]Mem, to Mem) {
			for i, sum := range sums {
				larger := YMM()
				VPMAXUB(needed[i], sum, larger)
				VPCMPEQB(larger, sum, sum)
			}
			passed := GP32()
			VPAND(sums[0], sums[1], sums[1])
			VPMOVMSKB(sums[1], passed)
			MOVL(passed, to)
		},
	}
}

func wide() lanes {
	const notLess = U8(5)
	return lanes{
		count: 64, vector: ZMM,
		add: func(bits Mem, weights, sums [2]VecVirtual) {
			set := K()
			KMOVQ(bits, set)
			for i, sum := range sums {
				VPADDUSB(weights[i], sum, set, sum)
			}
		},
		store: func(sums [2]VecVirtual, needed [2]Mem, to Mem) {
			first, both := K(), K()
			VPCMPUB(notLess, needed[0], sums[0], first)
			VPCMPUB(notLess, needed[1], sums[1], first, both)
			KMOVQ(both, to)
		},
	}
}

// test keeps the sums of a chunk in registers. They saturate at 255, which reaches any need.
func test(name, level string, setUp func() lanes) {
	TEXT(name, NOSPLIT, "func(passed *uint64, block, next *byte, lo, hi, nextLo int, probes *uint32, n int)")
	Doc(name + " is Block.Test on " + level + ".")
	Pragma("noescape")
	l := setUp()
	passed, block, at, hi, probes := simd.Int("passed"), simd.Int("block"), simd.Int("lo"), simd.Int("hi"), simd.Int("probes")
	end := simd.Int("n")
	IMUL3Q(U8(probeBytes), end, end)
	ADDQ(probes, end)
	weightsOf := func(probe Register) (weights [2]VecVirtual) {
		for i := range weights {
			weights[i] = l.vector()
			VPBROADCASTD(Mem{Base: probe, Disp: 4 + 4*i}, weights[i])
		}
		return weights
	}
	IMUL3Q(U8(chunkBytes), at, at)
	IMUL3Q(U8(chunkBytes), hi, hi)
	next, nextNeeds := simd.Int("next"), simd.Int("nextLo")
	IMUL3Q(U32(chunkSize), nextNeeds, nextNeeds)
	ADDQ(next, nextNeeds)

	// Fetching goes on throughout, since a processor drops what it has no room for.
	Label("chunk")
	for offset := 0; offset < chunkSize; offset += cacheLine {
		PREFETCHT0(Mem{Base: nextNeeds, Disp: squaresAt + offset})
		PREFETCHT0(Mem{Base: nextNeeds, Disp: sizesAt + offset})
	}
	SUBQ(I8(-chunkSize), nextNeeds)
	sums := make([][2]VecVirtual, chunkSize/l.count)
	for v := range sums {
		sums[v] = weightsOf(probes)
	}
	probe, planes, offset := GP64(), GP64(), GP64()
	MOVQ(probes, probe)
	LEAQ(Mem{Base: block, Index: at, Scale: 1}, planes)
	JMP(LabelRef("next"))
	Label("probe")
	MOVL(Mem{Base: probe}, offset.As32())
	PREFETCHT0(Mem{Base: next, Index: offset, Scale: 1})
	weights := weightsOf(probe)
	for v := range sums {
		l.add(Mem{Base: planes, Index: offset, Scale: 1, Disp: v * l.count / 8}, weights, sums[v])
	}
	Label("next")
	ADDQ(U8(probeBytes), probe)
	CMPQ(probe, end)
	JCS(LabelRef("probe"))
	for v := range sums {
		needs := Mem{Base: block, Index: at, Scale: 8, Disp: v * l.count}
		l.store(sums[v], [2]Mem{needs.Offset(squaresAt), needs.Offset(sizesAt)},
			Mem{Base: passed, Index: at, Scale: 1, Disp: v * l.count / 8})
	}
	ADDQ(U8(chunkBytes), at)
	CMPQ(at, hi)
	JLT(LabelRef("chunk"))
	simd.Return()
}

// transposeBits holds four words in a vector. The two smallest swaps are among its lanes.
func transposeBits() {
	TEXT("transposeBits", NOSPLIT, "func(m *uint64)")
	Doc("transposeBits is transpose.")
	Pragma("noescape")
	m := simd.Int("m")
	at := func(i int) Mem { return Mem{Base: m, Disp: 8 * i} }
	for half, bits := 32, uint64(1<<32-1); half > 0; half, bits = half/2, bits^bits<<(half/2) {
		masks, mask := GLOBL(fmt.Sprint("corners", half), RODATA|NOPTR), YMM()
		for lane := range 4 {
			DATA(8*lane, U64(bits*uint64(1-min(1, lane&half))))
		}
		VMOVDQU(masks, mask)
		for i := 0; i < 64; i += 4 {
			if i&half != 0 {
				continue
			}
			upper, lower, differ := YMM(), YMM(), YMM()
			partners := U8([]int{1: 0xb1, 2: 0x4e}[half%4])
			VMOVDQU(at(i), upper)
			if half >= 4 {
				VMOVDQU(at(i+half), lower)
			} else {
				VPERMQ(partners, upper, lower)
			}
			VPSRLQ(U8(half), upper, differ)
			VPXOR(lower, differ, differ)
			VPAND(mask, differ, differ)
			if half >= 4 {
				VPXOR(differ, lower, lower)
				VMOVDQU(lower, at(i+half))
			} else {
				VPERMQ(partners, differ, lower)
				VPXOR(lower, upper, upper)
			}
			VPSLLQ(U8(half), differ, differ)
			VPXOR(differ, upper, upper)
			VMOVDQU(upper, at(i))
		}
	}
	simd.Return()
}

func countBelow() {
	TEXT("countBelow", NOSPLIT, "func(positions, keys *int32, n int)")
	Doc("countBelow replaces each of n > 0 positions by the number of keys below it. It goes on to a whole vector.")
	Pragma("noescape")
	positions, keys, n, i, j := simd.Int("positions"), simd.Int("keys"), simd.Int("n"), GP64(), GP64()
	own, count, other := YMM(), YMM(), YMM()
	XORQ(i, i)
	Label("vector")
	VMOVDQU(Mem{Base: positions, Index: i, Scale: 4}, own)
	VPXOR(count, count, count)
	MOVQ(n, j)
	Label("key")
	VPBROADCASTD(Mem{Base: keys, Index: j, Scale: 4, Disp: -4}, other)
	VPCMPGTD(other, own, other)
	VPSUBD(other, count, count)
	DECQ(j)
	JNE(LabelRef("key"))
	VMOVDQU(count, Mem{Base: positions, Index: i, Scale: 4})
	ADDQ(U8(8), i)
	CMPQ(i, n)
	JLT(LabelRef("vector"))
	simd.Return()
}
