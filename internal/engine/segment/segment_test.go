package segment

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPlan(t *testing.T) {
	for _, c := range []struct {
		sizes []Size
		most  int
		want  []Span
	}{
		{[]Size{{10_000, 0}, {1000, 0}}, math.MaxInt, []Span{{0, 1, false}, {1, 2, false}}},
		{[]Size{{10_000, 0}, {1000, 0}, {900, 0}}, math.MaxInt, []Span{{0, 3, true}}},
		{[]Size{{10_000, 0}, {1000, 0}, {900, 0}}, 5000, []Span{{0, 1, false}, {1, 3, true}}},
		{[]Size{{7500, 2500}, {0, 1000}, {74, 26}}, math.MaxInt, []Span{{0, 1, false}, {2, 3, true}}},
		{[]Size{{0, 5}}, math.MaxInt, nil},
	} {
		if got := Plan(c.sizes, c.most); !slices.Equal(got, c.want) {
			t.Errorf("%v up to %d: got %v, want %v", c.sizes, c.most, got, c.want)
		}
	}
}

func TestAnyHistoryCostsLittleMoreThanItsLiveRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var sizes []Size
	added, rebuilt := 0, 0
	for step := range 100_000 {
		if i, n := r.IntN(len(sizes)+1), 1+r.IntN(50); i < len(sizes) && r.IntN(100_000) < step {
			n = min(n, sizes[i].Live)
			sizes[i] = Size{sizes[i].Live - n, sizes[i].Stale + n}
		} else {
			sizes, added = append(sizes, Size{Live: n}), added+n
		}
		var next []Size
		var total Size
		for _, span := range Plan(sizes, math.MaxInt) {
			size := sizes[span.Lo]
			for _, other := range sizes[span.Lo+1 : span.Hi] {
				size.Live += other.Live
			}
			if span.Rebuild {
				size.Stale, rebuilt = 0, rebuilt+size.Live
			}
			next, total = append(next, size), Size{total.Live + size.Live, total.Stale + size.Stale}
		}
		if sizes = next; 3*total.Stale > total.Live || len(sizes) > 8 {
			t.Fatalf("step %d leaves %v", step, sizes)
		}
	}
	if rebuilt > 40*added {
		t.Errorf("%d rows were rebuilt for %d added", rebuilt, added)
	}
}

func TestBitsAreAppendedAtAnyOffset(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		rows := r.Perm(300)[:r.IntN(300)]
		lo, first := r.IntN(350), 1+r.IntN(200)
		hi, want := lo+r.IntN(200), []int{0}
		for _, row := range slices.Sorted(slices.Values(rows)) {
			if lo <= row && row < hi {
				want = append(want, first+row-lo)
			}
		}
		if got := slices.Collect(Bits{1}.Append(first, Bits(nil).With(rows), lo, hi).Between(0, math.MaxInt)); !slices.Equal(got, want) {
			t.Fatalf("%d up to %d at %d: got %v, want %v", lo, hi, first, got, want)
		}
	}
}
