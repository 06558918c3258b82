package score

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func checkLeastAbove[T Float](t *testing.T) {
	r, room := rand.New(rand.NewPCG(1, 1)), kerneltest.Guarded(t, make([]T, 70))
	for round := range 2000 {
		size := []int{r.IntN(len(room)), Tile[T]()}[round%2]
		keys, kinds := room[len(room)-size:], 1+r.IntN(80)
		for i := range keys {
			keys[i] = T(r.IntN(kinds) - 5)
		}
		k, sorted, want := 1+r.IntN(len(room)), slices.Sorted(slices.Values(keys)), T(math.Inf(1))
		if at := slices.IndexFunc(sorted, func(key T) bool { return slices.Index(sorted, key) >= k }); at >= 0 {
			want = sorted[at]
		}
		if got := LeastAbove(keys, k); got != want {
			t.Fatalf("above %d of %v: got %v, want %v", k, sorted, got, want)
		}
	}
	for _, key := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		for _, size := range []int{9, Tile[T]()} {
			if got := LeastAbove(slices.Repeat([]T{T(key)}, size), 2); got != T(math.Inf(1)) {
				t.Errorf("among keys that are all %v: got %v", key, got)
			}
		}
	}
}

func TestLeastAboveIsWhatSortingFinds(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		checkLeastAbove[float32](t)
		checkLeastAbove[float64](t)
	})
}
