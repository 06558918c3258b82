package spgemm

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// skewed returns a square matrix whose rows and columns run from empty to crowded, as a social graph's do.
func skewed(random *rand.Rand, n int) (p Pattern[int32], values []float32) {
	zipf := rand.NewZipf(random, 1.3, 30, uint64(n-1))
	p.Pointers = []int32{0}
	for i := range n {
		row := make([]int32, random.IntN(10+1000/(10+i)))
		for e := range row {
			row[e] = int32(zipf.Uint64())
		}
		slices.Sort(row)
		p.Indices = append(p.Indices, slices.Compact(row)...)
		p.Pointers = append(p.Pointers, int32(len(p.Indices)))
	}
	for range p.Indices {
		values = append(values, float32(random.NormFloat64()))
	}
	return p, values
}

func TestOnePassGivesTheBitsOfTwoWhateverItsRoom(t *testing.T) {
	const n = 30_000
	a, values := skewed(rand.New(rand.NewPCG(1, 1)), n)
	v := Values[float32]{A: values, B: values, Height: 1, Inner: 1, Width: 1}
	counted, err := New(testCall, a, a, n)
	check(t, err)
	check(t, counted.Count(testCall, 4))
	entries := len(counted.C.Indices)
	want := v
	want.C = make([]float32, entries)
	check(t, Fill(testCall, counted, want, nil))
	check(t, Refill(testCall, counted, want, nil)) // It shares no loop with the one pass.

	estimate, err := counted.estimate(testCall)
	check(t, err)
	if estimate < entries || estimate > entries+entries/7 || len(counted.cuts) < 5 {
		t.Errorf("the estimate is %d for %d entries in %d tasks", estimate, entries, len(counted.cuts)-1)
	}
	kerneltest.EachLevel(t, func(t *testing.T) {
		for i, room := range []int{estimate, entries, entries - 1, entries / 2, 1 << 50} {
			p, err := New(testCall, a, a, n)
			check(t, err)
			var done int64
			c := call.Plain("test", []call.Option{call.ThreadsKey.Set(1 + i%3), call.ProgressKey.Set(func(now, _ int64) { done = now })})
			got, err := multiplyWithin(c, p, v, room, c.Meter(n))
			check(t, err)
			if !slices.Equal(p.C.Pointers, counted.C.Pointers) || !slices.Equal(p.C.Indices, counted.C.Indices) || !slices.Equal(got, want.C) {
				t.Errorf("with room for %d of %d entries, the product differs", room, entries)
			}
			if done != n {
				t.Errorf("with room for %d of %d entries, it reports %d of %d rows", room, entries, done, n)
			}
		}
	})
}

func TestPiecesArePlacedInOrderOfTask(t *testing.T) {
	o := output[float32, int32]{
		Pattern: Pattern[int32]{[]int32{0, 1, 2, 1}, make([]int32, 4)}, values: make([]float32, 4), pending: make([]*piece[float32, int32], 4),
	}
	check(t, o.place(2, &piece[float32, int32]{indices: []int32{9}, values: []float32{4}, lo: 2, hi: 3}))
	check(t, o.place(0, &piece[float32, int32]{indices: []int32{5}, values: []float32{1}, lo: 0, hi: 1}))
	check(t, o.place(1, &piece[float32, int32]{indices: []int32{6, 7}, values: []float32{2, 3}, lo: 1, hi: 2}))
	if !slices.Equal(o.Pointers, []int32{0, 1, 3, 4}) || !slices.Equal(o.Indices, []int32{5, 6, 7, 9}) ||
		!slices.Equal(o.values, []float32{1, 2, 3, 4}) || len(o.spare) != 3 {
		t.Errorf("got %v and %v, with %d pieces to spare", o.Pattern, o.values, len(o.spare))
	}
}
