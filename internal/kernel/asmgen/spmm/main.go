// Command spmm generates the kernels of sparse × dense products.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../spmm/spmm_amd64.s -stubs ../../spmm/stubs_amd64.go -pkg spmm

const (
	vectorBytes = 32 // on AVX2
	cacheLine   = 64
)

func main() {
	simd.Begin()
	for _, f := range simd.All {
		for vectors := 1; vectors <= tileBytes/f.Bytes(); vectors++ {
			tileRoutine(f, vectors)
		}
		for height := 1; height <= mostBlockRows; height++ {
			blockRoutine(f, height)
		}
	}
	for _, f := range simd.Floats {
		tileRoutine(f, 0)
		dotsRoutine(f)
		slicesRoutine(f, true)
		slicesRoutine(f, false)
	}
	Generate()
}

// when emits code that runs only if a parameter is not zero.
func when(name, after string, body func()) {
	CMPQ(simd.Argument(name), U8(0))
	JEQ(LabelRef(after))
	body()
	Label(after)
}

// while emits a loop that runs while counter is below end. The body advances it.
func while(name string, counter, end Op, body func()) {
	CMPQ(counter, end)
	JGE(LabelRef(name + "_end"))
	Label(name)
	body()
	CMPQ(counter, end)
	JLT(LabelRef(name))
	Label(name + "_end")
}

// repeat emits a loop that counts down to zero.
func repeat(name string, count Op, body func()) {
	TESTQ(count, count)
	JEQ(LabelRef(name + "_end"))
	Label(name)
	body()
	DECQ(count)
	JNE(LabelRef(name))
	Label(name + "_end")
}

// index loads a 32-bit index, which is never negative, into a whole register.
func index(from Mem) GPVirtual {
	r := GP64()
	MOVL(from, r.As32())
	return r
}

func indexAt(base, i Register) Mem { return Mem{Base: base, Index: i, Scale: 4} }

func zeros(f simd.Float, n int) []VecVirtual {
	all := make([]VecVirtual, n)
	for i := range all {
		all[i] = f.Zero()
	}
	return all
}

// store writes vectors, past the cache if the parameter stream is set.
func store(f simd.Float, vectors []VecVirtual, at func(i int) Mem) {
	when("stream", "cached", func() {
		for i, v := range vectors {
			VMOVNTPS(v, at(i))
		}
		JMP(LabelRef("stored"))
	})
	for i, v := range vectors {
		f.Move(v, at(i))
	}
	Label("stored")
}

// fence orders streamed stores before whatever tells another thread of them.
func fence() { when("stream", "fenced", func() { SFENCE() }) }
