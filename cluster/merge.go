package cluster

// mergeFn keeps the K nearest of two blocks for the same queries. Its order is
// total, so the result does not depend on the order in which blocks arrive.
type mergeFn struct {
	K            int
	LargestFirst bool
}

func (f *mergeFn) MergeAccumulators(a, b Block) Block {
	// Beam may start from the zero value.
	if len(a.Lists) == 0 && a.share.Done == 0 {
		return b
	}
	if a.share = a.share.plus(b.share); len(b.Lists) == 0 {
		return a
	}
	count := 0
	for i := range a.Lists {
		count += min(f.K, len(a.Lists[i])+len(b.Lists[i]))
	}
	lists, all := make([][]neighbor, len(a.Lists)), make([]neighbor, 0, count)
	for i := range lists {
		x, y := a.Lists[i], b.Lists[i]
		for range min(f.K, len(x)+len(y)) {
			if len(y) == 0 || len(x) > 0 && f.precedes(x[0], y[0]) {
				all, x = append(all, x[0]), x[1:]
			} else {
				all, y = append(all, y[0]), y[1:]
			}
		}
		lists[i], all = cut(all)
	}
	a.Lists = lists
	return a
}

func (f *mergeFn) precedes(a, b neighbor) bool {
	if a.Distance == b.Distance {
		return a.Row < b.Row
	}
	return (a.Distance < b.Distance) != f.LargestFirst
}
