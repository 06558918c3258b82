package score

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkFinish[T Float](t *testing.T) {
	r, tile, inf := rand.New(rand.NewPCG(4, 1)), Tile[T](), T(math.Inf(1))
	for _, n := range []int{1, tile/4 - 1, tile / 4, tile + 1, 3 * tile} {
		x, out, hits := randomWeights[T](t, r, n), guarded(t, make([]T, n)), guarded(t, make([]Entry[T], n))
		for round := range 100 {
			sums := randomWeights[T](t, r, n)
			rule := Rule[T]{Form: Form(round) % (Larger + 1), Base: 2, X: T(r.IntN(2)) * weight[T](r, Product)}
			// An infinite scale makes NaN of a key of 0, and a negative one makes -0.
			rule.Scale, rule.Most = []T{weight[T](r, Min), -1, inf}[r.IntN(3)], []T{0, 2, inf}[r.IntN(3)]
			row := r.IntN(n)
			rule.RefineBelow = []T{-inf, rule.Key(sums[row], x[row])}[r.IntN(2)]
			var want []T
			var inexact []Entry[T]
			for i, sum := range sums {
				if want = append(want, rule.Distance(sum, x[i])); rule.Key(sum, x[i]) < rule.RefineBelow {
					inexact = append(inexact, Entry[T]{int32(i), sum})
				}
			}
			checkHits(t, rule, Finish(out, sums, x, &rule, hits), inexact, sums)
			for i, got := range out {
				if !sameBits(got, want[i]) && !(math.IsNaN(float64(got)) && math.IsNaN(float64(want[i]))) {
					t.Fatalf("%+v, row %d: got %v, want %v", rule, i, got, want[i])
				}
			}
		}
	}
}

func TestFinishHasTheBitsOfDistance(t *testing.T) {
	eachType(t, checkFinish[float32], checkFinish[float64])
}

func checkLeastKeys[T Float](t *testing.T) {
	r, tile := rand.New(rand.NewPCG(4, 2)), Tile[T]()
	for round := range 12 {
		n, got := (1+round%3)*tile, guarded(t, make([]T, tile))
		sums, x := randomWeights[T](t, r, n), randomWeights[T](t, r, n)
		rule := Rule[T]{Base: weight[T](r, Product), X: T(round%2) * weight[T](r, Product)}
		want := slices.Repeat([]T{T(math.Inf(1))}, tile)
		for i, sum := range sums {
			want[i%tile] = min(want[i%tile], rule.Key(sum, x[i]))
		}
		if LeastKeys(got, sums, x, &rule); !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, want %v", rule, got, want)
		}
	}
}

func TestLeastKeysAreThoseOfEachLane(t *testing.T) {
	eachType(t, checkLeastKeys[float32], checkLeastKeys[float64])
}

func checkFull[T Float](t *testing.T) {
	r, tile := rand.New(rand.NewPCG(4, 3)), Tile[T]()
	for _, queries := range []int{4, 7, 12} {
		for _, columns := range []int{1, 2, 19} {
			var entries []Entry[T]
			spans := []int32{0}
			for range queries {
				for column := range columns {
					entries = append(entries, Entry[T]{int32((1 + column) * tile), weight[T](r, Product)})
				}
				spans = append(spans, int32(len(entries)))
			}
			stride, panel := tile+8, randomWeights[T](t, r, (1+columns)*tile)
			got := randomWeights[T](t, r, (queries-1)*stride+tile)
			want := slices.Clone(got)
			done := AddFull(got, stride, panel, guarded(t, entries), queries)
			AddPanels(Product, want, panel, entries, spans, Walk{Steps: done, Sums: stride, Spans: 1})
			if !slices.Equal(got, want) {
				t.Fatalf("%d queries in %d columns: got %v, want %v", queries, columns, got, want)
			}
		}
	}
}

func TestAddFullHasTheBitsOfAddPanels(t *testing.T) {
	eachType(t, checkFull[float32], checkFull[float64])
}
