package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func TestSortIsStable(t *testing.T) {
	const low = 18
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ n, bits, spread int }{
		{0, 9, 9}, {1, 9, 9}, {insertionSize, 3, 3}, {insertionSize + 1, 46, 46}, {900, 0, 0}, {900, 17, 17},
		{5000, 11, 11}, {5000, 34, 34}, {serialSize + 1, 5, 5}, {serialSize + 1, 46, 46},
		{serialSize + 5000, 40, 12}, // Nearly all words share their high bits.
	} {
		words := make([]uint64, c.n)
		for i := range words {
			bits := c.spread
			if i%100 == 0 {
				bits = c.bits
			}
			words[i] = random.Uint64N(1<<bits)<<low | random.Uint64N(1<<low)
		}
		want := slices.Clone(words)
		slices.SortStableFunc(want, func(a, b uint64) int { return cmp.Compare(a>>low, b>>low) })
		if err := Sort(call.Plain("test", nil), words, make([]uint64, c.n), low, low+c.bits); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(words, want) {
			t.Errorf("%+v: the words are not in stable order", c)
		}
	}
}
