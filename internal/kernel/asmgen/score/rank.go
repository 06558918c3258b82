package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// leastAbove compares every key with every other, which takes no branch on them.
func leastAbove(f simd.Float) {
	TEXT("leastAbove"+f.Bits, NOSPLIT, "func(found, keys *byte, k int)")
	Doc("leastAbove" + f.Bits + " is LeastAbove for one tile.")
	Pragma("noescape")
	keys, other, lacking := simd.Int("keys"), GP64(), make([]VecVirtual, tileVectors(f))
	vector := func(v int) Mem { return Mem{Base: keys, Disp: v * f.Bytes()} }
	// Each key counts down from k - 1 for every key below it. It is in when its sign is set.
	k := simd.Int("k")
	DECQ(k)
	for v := range lacking {
		lacking[v] = f.Vector()
		VMOVQ(k, lacking[v].AsX())
		VPBROADCASTD(lacking[v].AsX(), lacking[v])
	}
	XORQ(other, other)
	Label("other")
	key := f.Vector()
	f.Broadcast(f.At(keys, other), key)
	for v, count := range lacking {
		isBelow := f.Vector()
		f.Compare(simd.Less, vector(v), key, isBelow)
		VPADDD(isBelow, count, count)
	}
	INCQ(other)
	CMPQ(other, Imm(uint64(tileBytes/f.Size)))
	JLT(LabelRef("other"))

	none := f.Load(f.Constant("infinity", math.Inf(1)))
	least, swapped := f.Load(none), f.Vector()
	for v, count := range lacking {
		f.Blend(count, vector(v), none, count)
		f.Min(count, least, least)
	}
	VPERM2F128(U8(1), least, least, swapped)
	f.Min(swapped, least, least)
	for _, order := range []U8{0x4e, 0xb1}[:f.Lanes/4] {
		VPERMILPS(order, least, swapped)
		f.Min(swapped, least, least)
	}
	f.MoveOne(least.AsX(), Mem{Base: simd.Int("found")})
	simd.Return()
}
