package cluster

import (
	"cmp"
	"math"

	"github.com/lacuna-sparse/lacuna/distance"
)

// mergeFn keeps the K nearest of two blocks for the same queries. Its order is
// total, so the result does not depend on the order in which blocks arrive.
type mergeFn struct {
	K            int
	LargestFirst bool
}

func newMergeFn(search Search) *mergeFn {
	return &mergeFn{K: cmp.Or(search.K, math.MaxInt), LargestFirst: search.Metric == distance.Dot}
}

func (f *mergeFn) MergeAccumulators(a, b Block) Block {
	// Beam may start from the zero value.
	if len(a.Lists) == 0 && a.share.Done == 0 {
		return b
	}
	if a.share = a.share.plus(b.share); len(b.Lists) > 0 {
		a.Lists = f.merge(a.Lists, b.Lists)
	}
	return a
}

func (f *mergeFn) merge(a, b [][]neighbor) [][]neighbor {
	count := 0
	for i := range a {
		count += min(f.K, len(a[i])+len(b[i]))
	}
	lists, all := make([][]neighbor, len(a)), make([]neighbor, 0, count)
	for i := range lists {
		x, y := a[i], b[i]
		for range min(f.K, len(x)+len(y)) {
			if len(y) == 0 || len(x) > 0 && f.compare(x[0], y[0]) < 0 {
				all, x = append(all, x[0]), x[1:]
			} else {
				all, y = append(all, y[0]), y[1:]
			}
		}
		lists[i], all = cut(all)
	}
	return lists
}

// sign turns a distance into a rank, which is lower for nearer rows, and back.
func (f *mergeFn) sign() float64 {
	if f.LargestFirst {
		return -1
	}
	return 1
}

func (f *mergeFn) compare(a, b neighbor) int {
	switch {
	case a.Distance == b.Distance:
		return cmp.Compare(a.Row, b.Row)
	case (a.Distance < b.Distance) != f.LargestFirst:
		return -1
	}
	return 1
}
