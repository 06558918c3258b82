package coo

import (
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Within returns the entries that have one of size coordinates along axis, from start on.
func (l *List) Within(c call.Call, axis, start, size int) ([]int, error) {
	return listEntries(c, l.Count, func(dst []int, lo, hi int) []int {
		for entry := lo; entry < hi; entry++ {
			if uint(l.At(entry, axis)-start) < uint(size) {
				dst = append(dst, entry)
			}
		}
		return dst
	})
}

// Join returns each pair of an entry and a position in indices that holds the
// entry's coordinate along axis.
func (l *List) Join(c call.Call, axis int, indices []int) (entries, positions []int, err error) {
	asked := Adopt(1, len(indices), memory.As[int64](indices))
	g, err := asked.GroupBy(c, []int{0})
	if err != nil {
		return nil, nil, err
	}
	eachMatch := func(lo, hi int, do func(entry, first, end int)) {
		for entry := lo; entry < hi; entry++ {
			x := l.At(entry, axis)
			if group, found := sort.Find(g.Distinct.Count, func(i int) int { return x - g.Distinct.At(i, 0) }); found {
				first, end := g.span(group)
				do(entry, first, end)
			}
		}
	}
	starts, err := countRanges(c, l.Count, func(_, lo, hi int) (n int) {
		eachMatch(lo, hi, func(_, first, end int) { n += end - first })
		return n
	})
	if err != nil {
		return nil, nil, err
	}
	if entries, err = call.Raw[int](c, starts[len(starts)-1]); err != nil {
		return nil, nil, err
	}
	if positions, err = call.Raw[int](c, len(entries)); err != nil {
		return nil, nil, err
	}
	return entries, positions, c.Ranges(l.Count, Grain, func(_, lo, hi int) {
		at := starts[lo/Grain]
		eachMatch(lo, hi, func(entry, first, end int) {
			for i := first; i < end; i++ {
				entries[at], positions[at] = entry, EntryAt(g.order, i)
				at++
			}
		})
	})
}

// Nonzero returns the indices, and their row-major offsets in shape, at which any of the
// size values of src is not zero.
func Nonzero[T element.Any](c call.Call, src []T, shape []int, size int) (List, []int, error) {
	offsets, err := listEntries(c, len(src)/max(size, 1), func(dst []int, lo, hi int) []int {
		for offset := lo; offset < hi; offset++ {
			if slices.ContainsFunc(src[offset*size:][:size], func(v T) bool { return v != 0 }) {
				dst = append(dst, offset)
			}
		}
		return dst
	})
	if err != nil {
		return List{}, nil, err
	}
	l, err := Raw(c, len(shape), len(offsets), NeedsWide(shape))
	if err != nil {
		return l, nil, err
	}
	return l, offsets, c.Ranges(l.Count, GrainOf(l.Rank), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			rest := offsets[entry]
			for axis, length := range slices.Backward(shape) {
				l.Set(entry, axis, rest%length)
				rest /= length
			}
		}
	})
}

// Take returns the given entries, the i-th of them with coordinate(i) along axis.
func (l *List) Take(c call.Call, entries []int, axis int, coordinate func(int) int, wide bool) (List, error) {
	out, err := l.Gather(c, entries, AxesUpTo(l.Rank), wide)
	if err != nil {
		return out, err
	}
	return out, c.Ranges(len(entries), Grain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			out.Set(i, axis, coordinate(i))
		}
	})
}

// TakeDense copies src, of shape (outer, from, inner), to dst, of shape (outer, to, inner).
// Index i along the middle axis of dst is index source(i) of src.
func TakeDense(c call.Call, dst, src []uint32, from, to, inner int, source func(int) int) error {
	return c.Ranges(len(dst)/max(inner, 1), GrainOf(inner), func(_, lo, hi int) {
		for run := lo; run < hi; run++ {
			copy(dst[run*inner:][:inner], src[(run/to*from+source(run%to))*inner:])
		}
	})
}

// listEntries joins what pick appends to dst for each range of n items, which is
// at most one number an item. It calls pick twice a range, so as to allocate
// only once. The result is not nil.
func listEntries(c call.Call, n int, pick func(dst []int, lo, hi int) []int) ([]int, error) {
	scratch := make([][]int, c.Threads())
	starts, err := countRanges(c, n, func(worker, lo, hi int) int {
		scratch[worker] = pick(scratch[worker][:0], lo, hi)
		return len(scratch[worker])
	})
	if err != nil {
		return nil, err
	}
	entries, err := call.Raw[int](c, starts[len(starts)-1])
	if err != nil {
		return nil, err
	}
	return entries, c.Ranges(n, Grain, func(_, lo, hi int) {
		start := starts[lo/Grain]
		pick(entries[start:start], lo, hi)
	})
}

// countRanges cuts n items into ranges of Grain. It returns the sum of
// count over the ranges before each, and then over all.
func countRanges(c call.Call, n int, count func(worker, lo, hi int) int) ([]int, error) {
	starts := make([]int, (n+Grain-1)/Grain+1)
	err := c.Ranges(n, Grain, func(worker, lo, hi int) { starts[lo/Grain+1] = count(worker, lo, hi) })
	csr.CumSum(starts)
	return starts, err
}
