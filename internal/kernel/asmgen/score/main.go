// Command score generates the assembly of package kernel/score.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

//go:generate go run . -out ../../score/score_amd64.s -stubs ../../score/stubs_amd64.go -pkg score

func main() {
	simd.Begin()
	for _, f := range simd.All {
		addPanels(f)
		addFull(f)
		scan(f)
		leastKeys(f)
		finish(f)
	}
	for _, f := range simd.Floats {
		scatter(f)
		leastAbove(f)
		newTerms(f).ofPairs()
		newTerms(f).ofPanel()
	}
	Generate()
}

// routine starts a function whose first argument picks one of its loops. Each
// loop is emitted whole, with a prefix for its labels.
func routine(name, signature, doc string, loops []string, emit func(loop int, label func(string) string)) {
	TEXT(name, NOSPLIT, signature)
	Doc(fmt.Sprintf("%s %s", name, doc))
	Pragma("noescape")
	choice := simd.Int("loop")
	for i := 1; i < len(loops); i++ {
		CMPQ(choice, Imm(uint64(i)))
		JEQ(LabelRef(loops[i]))
	}
	for i := range loops {
		Label(loops[i])
		emit(i, func(s string) string { return loops[i] + "_" + s })
	}
}

// fields broadcasts the first n fields of the struct of floats at a parameter.
func fields(f simd.Float, parameter string, n int) []VecVirtual {
	base := simd.Int(parameter)
	vectors := make([]VecVirtual, n)
	for i := range vectors {
		vectors[i] = f.Vector()
		f.Broadcast(Mem{Base: base, Disp: i * f.Size}, vectors[i])
	}
	return vectors
}

// hitList is the output of scan and finish: an array of Entry.
type hitList struct {
	f           simd.Float
	start, next Register
}

func newHitList(f simd.Float) hitList { return hitList{f, simd.Int("hits"), simd.Int("hits")} }

// add appends row+b and its sum for each bit b of mask, which is not 0.
func (h hitList) add(mask GPVirtual, sums, row Register, loop string) {
	at, sum := GP64(), XMM()
	Label(loop)
	TZCNTQ(mask, at)
	ADDQ(row, at)
	h.f.MoveOne(h.f.At(sums, at), sum)
	MOVL(at.As32(), Mem{Base: h.next})
	h.f.MoveOne(sum, Mem{Base: h.next, Disp: h.f.Size})
	ADDQ(Imm(uint64(2*h.f.Size)), h.next)
	BLSRQ(mask, mask)
	JNE(LabelRef(loop))
}

// returnCount ends the routine with the number of hits.
func (h hitList) returnCount() {
	SUBQ(h.start, h.next)
	SHRQ(Imm(uint64(2+h.f.Size/4)), h.next)
	Store(h.next, ReturnIndex(0))
	simd.Return()
}
