package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// The part of a list that lies in one block is too short for the processor to
// see a stream in it, so the routine fetches ahead both within a list and in the
// lists that follow.
const (
	cacheLine    = 64
	bytesAhead   = 4 * cacheLine
	cursorsAhead = 3
	cursorBytes  = 24
)

func scatter(f simd.Float) {
	signature := "func(loop int, sums *byte, first, end int, postings, cursors *byte, n int) int"
	doc := "is Scatter for the Op loop, the rows from first up to end, and n > 0 cursors."
	routine("scatter"+f.Bits, signature, doc, opNames[:2], func(op int, label func(string) string) {
		sums, first, end := simd.Int("sums"), simd.Int("first"), simd.Int("end")
		postings, cursor, last, added := simd.Int("postings"), simd.Int("cursors"), simd.Int("n"), GP64()
		entryBytes, entryShift := 2*f.Size, U8(2+f.Size/4)
		NEGQ(first)
		LEAQ(f.At(sums, first), sums)
		IMUL3Q(U8(cursorBytes), last, last)
		LEAQ(Mem{Base: cursor, Index: last, Scale: 1, Disp: -cursorBytes}, last)
		XORQ(added, added)

		Label(label("cursor"))
		later := GP64()
		LEAQ(Mem{Base: cursor, Disp: cursorsAhead * cursorBytes}, later)
		CMPQ(later, last)
		CMOVQHI(last, later)
		MOVQ(Mem{Base: later, Disp: 8}, later)
		SHLQ(entryShift, later)
		for offset := 0; offset < bytesAhead; offset += cacheLine {
			PREFETCHT0(Mem{Base: postings, Index: later, Scale: 1, Disp: offset})
		}
		entry, weight := GP64(), XMM()
		MOVQ(Mem{Base: cursor, Disp: 8}, entry)
		MOVQ(entry, Mem{Base: cursor})
		SUBQ(entry, added)
		SHLQ(entryShift, entry)
		ADDQ(postings, entry)
		f.MoveOne(Mem{Base: cursor, Disp: 16}, weight)

		const unrolled = 4
		stop := func(i int) string { return label(fmt.Sprint("stop", i)) }
		Label(label("posting"))
		PREFETCHT0(Mem{Base: entry, Disp: bytesAhead})
		for i := range unrolled {
			row, norm, value := GP64(), XMM(), Mem{Base: entry, Disp: i*entryBytes + f.Size}
			MOVL(Mem{Base: entry, Disp: i * entryBytes}, row.As32())
			CMPQ(row, end)
			JGE(LabelRef(stop(i)))
			if opNames[op] == "product" {
				f.MoveOne(f.At(sums, row), norm)
				f.MulAddOne(value, weight, norm)
			} else {
				f.MinOne(value, weight, norm)
				f.AddOne(f.At(sums, row), norm, norm)
			}
			f.MoveOne(norm, f.At(sums, row))
		}
		ADDQ(U8(unrolled*entryBytes), entry)
		JMP(LabelRef(label("posting")))
		for i := unrolled - 1; i > 0; i-- {
			Label(stop(i))
			ADDQ(U8(entryBytes), entry)
		}
		Label(stop(0))

		SUBQ(postings, entry)
		SHRQ(entryShift, entry)
		MOVQ(entry, Mem{Base: cursor, Disp: 8})
		ADDQ(entry, added)
		ADDQ(U8(cursorBytes), cursor)
		CMPQ(cursor, last)
		JLS(LabelRef(label("cursor")))
		Store(added, ReturnIndex(0))
		RET()
	})
}
