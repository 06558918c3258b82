package probe

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

func TestEverySumGetsEveryRound(t *testing.T) {
	kerneltest.EachLevel(t, testRounds[float32])
	kerneltest.EachLevel(t, testRounds[float64])
}

func testRounds[T element.Float](t *testing.T) {
	for _, rounds := range []int{0, 1, 7} {
		var sums [Sums]T
		for i := range sums {
			sums[i] = T(i)
		}
		MultiplyAdd(&sums, 3, rounds)
		for i, got := range sums {
			if want := T(i + 9*rounds); got != want {
				t.Fatalf("after %d rounds, sum %d is %v, want %v", rounds, i, got, want)
			}
		}
	}
}

func TestSumReadsEveryWord(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		var words []int64
		for n := range int64(50) {
			if got, want := Sum(kerneltest.Guarded(t, words)), n*(n+1)/2; got != want {
				t.Fatalf("1 to %d sum to %d, want %d", n, got, want)
			}
			words = append(words, n+1)
		}
	})
}
