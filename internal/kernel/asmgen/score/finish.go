package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/simd"
)

// In the order of score.Form.
var forms = []string{"scaled", "root", "quotient", "ratio", "larger"}

// The processor's own prefetching stops at each page of the result.
const resultsAhead = 2048

func finish(f simd.Float) {
	signature := "func(loop, n int, out, sums, x, rule, hits *byte) int"
	doc := "is Finish for the Form loop and n rows, a multiple of the vector."
	routine("finish"+f.Bits, signature, doc, forms, func(form int, label func(string) string) {
		n, out, sums, x, hits := simd.Int("n"), simd.Int("out"), simd.Int("sums"), simd.Int("x"), newHitList(f)
		rule := fields(f, "rule", 5)
		base, factor, scale, most, refine := rule[0], rule[1], rule[2], rule[3], rule[4]
		zero, row, mask := f.Zero(), GP64(), GP64()
		XORQ(row, row)
		JMP(LabelRef(label("test")))

		Label(label("refine"))
		hits.add(mask, sums, row, label("hit"))
		JMP(LabelRef(label("clear")))

		Label(label("vector"))
		both, key, d := f.Vector(), f.Vector(), f.Vector()
		f.Mul(f.At(x, row), factor, both)
		f.Add(base, both, both)
		f.Sub(f.At(sums, row), both, key)
		switch forms[form] {
		case "scaled":
			f.Mul(scale, key, d)
			f.Add(zero, d, d)
			f.Min(most, d, d)
		case "root":
			f.Mul(scale, key, d)
			f.Sqrt(d, d)
		case "quotient":
			f.Div(scale, key, d)
		case "ratio":
			f.Mul(f.At(sums, row), scale, d)
			f.Sub(d, both, d)
			f.Div(d, key, d)
		case "larger":
			f.Max(f.At(x, row), scale, d)
		}
		PREFETCHT0(f.At(out, row).Offset(resultsAhead))
		f.Move(d, f.At(out, row))
		MOVQ(f.Test(simd.Less, refine, key), mask)
		TESTQ(mask, mask)
		JNE(LabelRef(label("refine")))
		Label(label("clear"))
		f.Move(zero, f.At(sums, row))
		ADDQ(Imm(uint64(f.Lanes)), row)
		Label(label("test"))
		CMPQ(row, n)
		JLT(LabelRef(label("vector")))
		hits.returnCount()
	})
}
