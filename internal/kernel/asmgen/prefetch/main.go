// Command prefetch generates the one routine of package kernel/prefetch.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../prefetch/prefetch_amd64.s -stubs ../../prefetch/stubs_amd64.go -pkg prefetch

func main() {
	simd.Begin()
	simd.Routine("fetch", "func(base *byte, size int, positions []int)",
		"fetch is At for elements of the given size, and at least one position.")
	base, size, positions, n := simd.Int("base"), simd.Int("size"), simd.Slice("positions"), simd.Len("positions")
	Label("position")
	offset := GP64()
	MOVQ(Mem{Base: positions}, offset)
	IMULQ(size, offset)
	PREFETCHT0(Mem{Base: base, Index: offset, Scale: 1})
	ADDQ(U8(8), positions)
	DECQ(n)
	JNE(LabelRef("position"))
	RET()

	simd.Routine("fetchAll", "func(base *byte, size int)", "fetchAll is All for so many bytes.")
	at, end := simd.Int("base"), simd.Int("size")
	ADDQ(at, end)
	ANDQ(I8(-64), at)
	Label("line")
	PREFETCHT1(Mem{Base: at})
	ADDQ(U8(64), at)
	CMPQ(at, end)
	JCS(LabelRef("line"))
	RET()
	Generate()
}
