package main

import (
	"errors"
	"testing"

	"github.com/lacuna-sparse/lacuna/sparse"
)

func TestSolvesPassTheirCheckOnlyForTheirOwnMatrix(t *testing.T) {
	a := must(sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{4, 1, 1, 3}))
	in := &input[float64]{ctx: t.Context(), a: a, plain: must(plainOf(a))}
	check := must(must(in.cg()).run())
	err := check()
	for _, method := range []string{"cholesky", "lu", "qr"} {
		err = errors.Join(err, must(must(in.direct(method)).run())())
	}
	if err != nil {
		t.Error(err)
	}
	if *in.plain = *must(plainOf(must(sparse.Identity[float64](2)))); check() == nil {
		t.Error("a wrong result passed")
	}
}
