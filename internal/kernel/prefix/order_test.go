package prefix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func TestPositionsAreThoseOfSorting(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		r, order := rand.New(rand.NewPCG(1, 3)), Order{}
		for _, n := range []int{0, 1, 7, 8, 9, mostCompared, mostCompared + 1, 1000, 33, 2} {
			keys, want := kerneltest.Guarded(t, make([]int32, n)), make([]int32, n)
			for i, position := range r.Perm(n) { // The keys span all of int32.
				keys[i], want[i] = int32(math.MinInt32+int64(position)*(math.MaxUint32/int64(max(1, n-1)))), int32(position)
			}
			if got := order.Positions(keys); !slices.Equal(got, want) {
				t.Errorf("%d keys: got %v, want %v", n, got, want)
			}
		}
	})
}
