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
	TEXT("fetch", NOSPLIT, "func(base *byte, size int, places []int)")
	Doc("fetch is Places for elements of the given size, and at least one place.")
	Pragma("noescape")
	base, size, places, n := simd.Int("base"), simd.Int("size"), simd.Slice("places"), simd.Len("places")
	Label("place")
	offset := GP64()
	MOVQ(Mem{Base: places}, offset)
	IMULQ(size, offset)
	PREFETCHT0(Mem{Base: base, Index: offset, Scale: 1})
	ADDQ(U8(8), places)
	DECQ(n)
	JNE(LabelRef("place"))
	RET()
	Generate()
}
