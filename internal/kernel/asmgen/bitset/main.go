// Command bitset generates the routines of package kernel/bitset.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../bitset/bitset_amd64.s -stubs ../../bitset/stubs_amd64.go -pkg bitset

const vectorBytes = 32

func main() {
	simd.Begin()
	const parameters = "positions *int32, bitmap *uint64, from, to int, used *int32, decoded *[256][8]int32"
	simd.Routine("decodeBytes", "func("+parameters+") int",
		"decodeBytes writes the positions of the bits in some whole vectors of bytes, and returns their number.",
		"It first lists in used the bytes that are not zero. Neither loop branches on the bits.")
	decode(false)
	simd.Routine("extractBytes", "func("+parameters+", out, values *byte) int",
		"extractBytes is decodeBytes that also moves the values of four bytes at those positions to out.")
	decode(true)
	Generate()
}

func decode(withValues bool) {
	bitmap, used, decoded := simd.Int("bitmap"), simd.Int("used"), simd.Int("decoded")
	// appendBits stores eight positions for a byte, and counts those of its bits.
	appendBits := func(list, n Register, set GPVirtual, first VecVirtual) {
		found := YMM()
		SHLQ(U8(5), set)
		VPADDD(Mem{Base: decoded, Index: set, Scale: 1}, first, found)
		VMOVDQU(found, Mem{Base: list, Index: n, Scale: 4})
		POPCNTQ(set, set)
		ADDQ(set, n)
	}

	at, to, count := simd.Int("from"), simd.Int("to"), GP64()
	MOVQ(U32(8), count)
	first, eight, zero := broadcast(at), broadcast(count), YMM()
	VPXOR(zero, zero, zero)
	XORQ(count, count)
	Label("vector")
	isZero, sets := YMM(), GP64()
	VPCMPEQB(Mem{Base: bitmap, Index: at, Scale: 1}, zero, isZero)
	VPMOVMSKB(isZero, sets.As32())
	NOTL(sets.As32())
	for range vectorBytes / 8 {
		set := GP64()
		MOVBQZX(sets.As8(), set)
		SHRQ(U8(8), sets)
		appendBits(used, count, set, first)
		VPADDD(eight, first, first)
	}
	ADDQ(U8(vectorBytes), at)
	CMPQ(at, to)
	JL(LabelRef("vector"))

	positions, n, set := simd.Int("positions"), GP64(), GP64()
	XORQ(n, n)
	var out, values Register
	if withValues {
		out, values = simd.Int("out"), simd.Int("values")
	}
	TESTQ(count, count)
	JE(LabelRef("done"))
	Label("byte")
	MOVLQSX(Mem{Base: used}, set)
	own := Mem{Base: values, Index: GP64(), Scale: 4}
	if withValues {
		IMUL3Q(U8(8), set, own.Index)
	}
	MOVBQZX(Mem{Base: bitmap, Index: set, Scale: 1}, set)
	if withValues { // The positions of a byte's bits are also the shuffle that packs its values.
		packed, row := YMM(), GP64()
		IMUL3Q(U8(8), set, row)
		VMOVDQU(Mem{Base: decoded, Index: row, Scale: 4}, packed)
		VPERMD(own, packed, packed)
		VMOVDQU(packed, Mem{Base: out, Index: n, Scale: 4})
		VMOVDQU(zero, own)
	}
	VPBROADCASTD(Mem{Base: used}, first)
	VPSLLD(U8(3), first, first)
	appendBits(positions, n, set, first)
	ADDQ(U8(4), used)
	DECQ(count)
	JNE(LabelRef("byte"))
	Label("done")
	Store(n, ReturnIndex(0))
	simd.Return()
}

func broadcast(x Register) VecVirtual {
	v := YMM()
	VMOVQ(x, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}
