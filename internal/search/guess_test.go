package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLeastAboveIsWhatSortingFinds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		keys, kinds := make([]float32, r.IntN(70)), 1+r.IntN(40)
		for i := range keys {
			keys[i] = float32(r.IntN(kinds) - 5)
		}
		k, sorted := 1+r.IntN(20), slices.Sorted(slices.Values(keys))
		at := slices.IndexFunc(sorted, func(key float32) bool { return slices.Index(sorted, key) >= k })
		if got, ok := leastAbove(keys, k); ok != (at >= 0) || ok && got != sorted[at] {
			t.Fatalf("above %d of %v: got %v, %v", k, sorted, got, ok)
		}
	}
}

func TestLeastAboveEndsOnKeysWithoutAnOrder(t *testing.T) {
	for _, key := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if got, ok := leastAbove(slices.Repeat([]float64{key}, 9), 2); ok {
			t.Errorf("among keys that are all %v: got %v", key, got)
		}
	}
}
