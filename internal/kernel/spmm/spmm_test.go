package spmm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// integers returns small whole numbers, whose sums are exact in any order, against a guard page.
func integers[T element.Float](t *testing.T, r *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(r.IntN(19) - 9)
	}
	return kerneltest.Guarded(t, x)
}

// checkTwins holds what a kernel leaves in y against what its twin does.
func checkTwins[T element.Float](t *testing.T, y []T, what any, run func()) {
	t.Helper()
	before, level := slices.Clone(y), kernel.Current()
	kernel.Use(kernel.Go)
	run()
	want := slices.Clone(y)
	copy(y, before)
	kernel.Use(level)
	if run(); !slices.Equal(y, want) {
		t.Fatalf("%+v: got %v, want %v", what, y, want)
	}
}

func checkRows[T element.Float](t *testing.T) {
	const rows, inner = 4, 5
	r := rand.New(rand.NewPCG(1, 1))
	a := CSR[T, int32]{
		kerneltest.Guarded(t, []int32{1, 6, 6, 7, 9}), kerneltest.Guarded(t, []int32{0, 0, 1, 2, 3, 4, 2, 0, 4}), integers[T](t, r, 9),
	}
	for width := 1; width <= TileBytes/4+10; width++ {
		panel := func(rows int) Panel[T] { return Panel[T]{integers[T](t, r, rows*(width+1)-1), width + 1} }
		x, y := panel(inner), panel(rows)
		for _, p := range []Product[T]{
			{}, {Ahead: 3}, {Start: panel(rows)},
			{Finish: Finish[T]{Reduce: Mean}}, {Finish: Finish[T]{Reduce: Max}}, {Finish: Finish[T]{Reduce: Min}},
			{Finish: Finish[T]{Scaled: true, Alpha: 2, Beta: -3, RowBias: integers[T](t, r, rows)}},
			{Finish: Finish[T]{ColumnBias: integers[T](t, r, width), ReLU: true}},
		} {
			p.X, p.Y, p.Width = x, y, width
			checkTwins(t, y.Data, p, func() { Rows(a, &p) })
		}
	}
}

func TestRowsOfEveryWidthEqualTheirTwin(t *testing.T) {
	kerneltest.EachLevel(t, checkRows[float32])
	kerneltest.EachLevel(t, checkRows[float64])
}

// checkWindow takes one slice of one run and one gather, in which a row has run out.
func checkWindow[T element.Float](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, w := range []Window{{}, {Near: true}, {Order: []uint16{3, 0, 7, 1, 2, 6, 5, 4}}} {
		words := append([]uint32{1, 1, 2, 4}, make([]uint32, w.GatherWords())...)
		for lane := range SliceRows {
			w.SetOffset(words[HeaderWords+1:], lane, uint32(r.IntN(10)))
		}
		w.Slices, w.Words = 1, kerneltest.Guarded(t, words)
		values, x, y := integers[T](t, r, 2*SliceRows), integers[T](t, r, 12), integers[T](t, r, SliceRows)
		FillWindow(values[SliceRows+5:], nil, []int32{-1})
		checkTwins(t, y, w, func() { WindowDots(y, &w, values, x, false) })
	}
}

func TestWindowDotsEqualTheirTwin(t *testing.T) {
	kerneltest.EachLevel(t, checkWindow[float32])
	kerneltest.EachLevel(t, checkWindow[float64])
}
