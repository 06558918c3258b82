package reduce

import (
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/csrtest"
)

var testCall = call.Plain("test", nil)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMoments(t *testing.T) {
	const n = 3 * pieceLength // Two thirds of them are absent.
	var stored []float64
	var sum, squares float64
	for _, v := range csrtest.Random(1, n, 1) {
		if x := float64(v); x != 0 {
			stored, sum, squares = append(stored, x), sum+x, squares+x*x
		}
	}
	ctx := t.Context()
	for name, c := range map[string][2]float64{
		"Sum":          {Sum(ctx, stored, 1, 1), sum},
		"Mean":         {Mean(ctx, stored, 1, n), sum / n},
		"Variance":     {Variance(ctx, slices.Clone(stored), 1, n, 1), (squares - sum*sum/n) / (n - 1)},
		"Norm":         {Norm(ctx, slices.Clone(stored), 2), math.Sqrt(squares)},
		"huge Norm":    {Norm(ctx, []float64{3e300, -4e300}, 2), 5e300},
		"least":        {Extreme(ctx, stored, n, false), 0},
		"greatest":     {Extreme(ctx, stored, n, true), slices.Max(stored)},
		"CountNonzero": {float64(CountNonzero(ctx, []float64{0, math.NaN(), 2})), 2},
	} {
		if !element.Close(c[0], c[1], 1e-12, 0) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}

func TestLargest(t *testing.T) {
	// 5 . 5
	// 7 1 2
	r := csr.Reader{Pointers: csr.Ints{Narrow: []int32{0, 2, 5}}, Indices: csr.Ints{Narrow: []int32{0, 2, 0, 1, 2}}}
	values, flags := []int32{5, 5, 7, 1, 2}, make([]bool, 5)
	flag := func(entries []int) { FlagLargest(entries, values, flags, 1) }
	check(t, EachRow(testCall, &r, flag))
	if !slices.Equal(flags, []bool{true, false, true, false, false}) {
		t.Errorf("by row: got %v", flags)
	}
	clear(flags)
	check(t, EachColumn(testCall, &r, flag))
	if !slices.Equal(flags, []bool{false, true, true, true, false}) {
		t.Errorf("by column: got %v", flags)
	}
}
