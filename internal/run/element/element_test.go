package element

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func TestFloatsSaturateAsIntegers(t *testing.T) {
	got := make([]int64, 5)
	Convert(got, []float32{-1.9, 1 << 63, -1 << 63, float32(math.Inf(-1)), float32(math.NaN())})
	if !slices.Equal(got, []int64{-1, math.MaxInt64, math.MinInt64, math.MinInt64, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestAbsAndConjugate(t *testing.T) {
	z, x, n := []complex64{3 + 4i, 3 + 4i}, []float32{-2, -3}, []int32{-5, math.MinInt32}
	Abs(z, z[:1])
	Conjugate(z[1:], z[1:])
	Abs(x, x[:1])
	Conjugate(x, x)
	Abs(n, n)
	if got := fmt.Sprint(z, x, n); got != "[(5+0i) (3-4i)] [2 -3] [5 -2147483648]" {
		t.Errorf("got %s", got)
	}
}

func TestCloseTellsLargeIntegersApart(t *testing.T) {
	if Close[int64](1<<60, 1<<60+1, 0, 0) || Close[int64](math.MinInt64, math.MaxInt64, 0, 1) ||
		!Close[int64](1<<60, 1<<60+1, 0, 1) {
		t.Error("the gap between large integers is wrong")
	}
}
