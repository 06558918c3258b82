package score

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomWeights[T Float](t *testing.T, r *rand.Rand, n int) []T {
	weights := make([]T, n)
	for i := range weights {
		weights[i] = weight[T](r, Product)
	}
	return guarded(t, weights)
}

// randomFilter returns a filter whose limit is a row's key or just above it, so that every bit counts.
func randomFilter[T Float](r *rand.Rand, sums, x, y []T) Filter[T] {
	maybe := func() T { return T(r.IntN(2)) * weight[T](r, Product) }
	f := Filter[T]{Base: maybe(), X: maybe(), Y: maybe(), Floor: []T{T(math.Inf(-1)), 0, 1}[r.IntN(3)]}
	row := r.IntN(len(sums))
	key := f.Key(sums[row], x[row], y[row])
	f.Limit = []T{key, key, above(key), above(key), T(math.Inf(1))}[r.IntN(5)]
	return f
}

func passing[T Float](f Filter[T], sums, x, y []T) (hits []Entry[T]) {
	for i, sum := range sums {
		if f.Passes(sum, x[i], y[i]) {
			hits = append(hits, Entry[T]{int32(i), sum})
		}
	}
	return hits
}

func checkHits[T Float](t *testing.T, rule any, got, want []Entry[T], sums []T) {
	t.Helper()
	if !slices.Equal(got, want) || slices.ContainsFunc(sums, func(sum T) bool { return sum != 0 }) {
		t.Fatalf("%+v: got %v and left %v, want %v", rule, got, sums, want)
	}
}

func checkScan[T Float](t *testing.T) {
	r, tile := rand.New(rand.NewPCG(3, 1)), Tile[T]()
	for _, n := range []int{1, tile - 1, tile, tile + 1, 4 * tile, 5*tile + 7} {
		x, y, hits := randomWeights[T](t, r, n), randomWeights[T](t, r, n), guarded(t, make([]Entry[T], n))
		for range 100 {
			sums := randomWeights[T](t, r, n)
			f := randomFilter(r, sums, x, y)
			want := passing(f, sums, x, y)
			checkHits(t, f, Scan(sums, x, y, f, hits), want, sums)
		}
	}
}

func TestScanFindsTheRowsThatPass(t *testing.T) { eachType(t, checkScan[float32], checkScan[float64]) }

func checkRevisit[T Float](t *testing.T) {
	const block = 70
	r := rand.New(rand.NewPCG(3, 2))
	x, y := randomWeights[T](t, r, block), randomWeights[T](t, r, block)
	sums, hits := guarded(t, make([]T, block)), guarded(t, make([]Entry[T], block))
	for round := range 50 {
		postings, cursors := randomLists[T](t, r, Product, 3*block, 1+round%5)
		for first := 0; first < 3*block; first += block {
			Scatter(Product, 0, sums, first, postings, cursors)
			f := randomFilter(r, sums, x, y)
			f.Floor = max(f.Floor, 0) // No row may pass with a sum of 0.
			want := passing(f, sums, x, y)
			got := Revisit(sums, x, y, f, hits, first, postings, cursors)
			slices.SortFunc(got, func(a, b Entry[T]) int { return int(a.At - b.At) })
			checkHits(t, f, got, want, sums)
		}
	}
}

func TestRevisitFindsTheRowsThatPass(t *testing.T) {
	eachType(t, checkRevisit[float32], checkRevisit[float64])
}
