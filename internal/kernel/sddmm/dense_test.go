package sddmm

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// checkAllDots uses factors that are linear in each index, so that every sum has a closed form.
func checkAllDots[T element.Float](t *testing.T, rows, depth int) {
	t.Helper()
	n, stride := StripRows[T](), depth+3
	strip, right := make([]T, depth*n), make([]T, (rows-1)*stride+depth)
	for k := range depth {
		for i := range n {
			strip[k*n+i] = T((i + 1) * (k + 1))
		}
		for row := range rows {
			right[row*stride+k] = T(row - 2)
		}
	}
	sums := kerneltest.Guarded(t, make([]T, rows*n))
	AllDots(sums, kerneltest.Guarded(t, strip), kerneltest.Guarded(t, right), stride)
	for at, got := range sums {
		if want := T((at%n + 1) * (at/n - 2) * depth * (depth + 1) / 2); got != want {
			t.Fatalf("depth %d: sum %d is %v, not %v", depth, at, got, want)
		}
	}
}

func TestAllDots(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, depth := range []int{1, 2, 37} {
			checkAllDots[float32](t, 2*RowGroup, depth)
			checkAllDots[float64](t, RowGroup, depth)
		}
	})
}
