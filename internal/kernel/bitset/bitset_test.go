package bitset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func checkDecode[I element.Index](t *testing.T, size int, density float64) {
	t.Helper()
	r, words := rand.New(rand.NewPCG(1, uint64(size))), make([]uint64, size)
	var want []I
	for position := range 64 * size {
		if r.Float64() < density {
			words[position/64] |= 1 << (position % 64)
			want = append(want, I(position))
		}
	}
	words = kerneltest.Guarded(t, words)
	got := Decode(kerneltest.Guarded(t, make([]I, len(want)+Slack)), words)
	if !slices.Equal(got, want) || slices.ContainsFunc(words, func(word uint64) bool { return word != 0 }) {
		t.Errorf("%d words at density %v: got %v and left %x, want %v", size, density, got, words, want)
	}
}

func TestDecode(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for _, size := range []int{0, 1, 3, 4, 5, 63, 64, 65, 68, 259} {
			for _, density := range []float64{0, 0.001, 0.05, 0.6, 1} {
				checkDecode[int32](t, size, density)
				checkDecode[int64](t, size, density)
			}
		}
	})
}
