package sparse

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// firstDescent returns the first entry from lo up to hi that comes before its
// predecessor in the lexicographic order of the given axes, or equals it if
// strict is set. It returns hi if there is none.
func (l *coordList) firstDescent(axes []int, strict bool, lo, hi int) int {
	if l.isWide() {
		return firstDescent(l.wide, l.rank, axes, strict, lo, hi)
	}
	return firstDescent(l.narrow, l.rank, axes, strict, lo, hi)
}

func firstDescent[I Index](flat []I, rank int, axes []int, strict bool, lo, hi int) int {
	for entry := max(lo, 1); entry < hi; entry++ {
		descends := strict
		for _, axis := range axes {
			at := entry*rank + axis
			if before, here := flat[at-rank], flat[at]; before != here {
				descends = before > here
				break
			}
		}
		if descends {
			return entry
		}
	}
	return hi
}

// ascends reports whether the list has no descent. On shuffled entries it
// returns at once.
func (l *coordList) ascends(c call.Call, axes []int, strict bool) (bool, error) {
	var descends atomic.Bool
	err := c.Ranges(l.count, grainOf(l.rank), func(_, lo, hi int) {
		if !descends.Load() && l.firstDescent(axes, strict, lo, hi) < hi {
			descends.Store(true)
		}
	})
	return !descends.Load(), err
}

// A keyField moves some bits of a coordinate into a sort key.
type keyField struct {
	axis, least int // the coordinate, and its least value in the list
	from, to    int // the lowest of the bits, in the coordinate and in the key
	bits        int
}

// keyFields cuts the bits in which the entries differ along axes into rounds of
// at most room bits, from the least significant on.
func (l *coordList) keyFields(c call.Call, axes []int, room int) ([][]keyField, error) {
	var rounds [][]keyField
	used := room
	for _, axis := range slices.Backward(axes) {
		least, most, err := l.bounds(c, axis)
		if err != nil {
			return nil, err
		}
		for from, need := 0, bits.Len64(uint64(most-least)); from < need; {
			if used == room {
				rounds, used = append(rounds, nil), 0
			}
			n := min(need-from, room-used)
			rounds[len(rounds)-1] = append(rounds[len(rounds)-1], keyField{axis, least, from, used, n})
			from, used = from+n, used+n
		}
	}
	return rounds, nil
}

// bounds returns the least and the greatest coordinate along an axis.
func (l *coordList) bounds(c call.Call, axis int) (least, most int, err error) {
	var mu sync.Mutex
	least, most = math.MaxInt, math.MinInt
	err = c.Ranges(l.count, coordGrain, func(_, lo, hi int) {
		low, high := math.MaxInt, math.MinInt
		for entry := lo; entry < hi; entry++ {
			x := l.at(entry, axis)
			low, high = min(low, x), max(high, x)
		}
		mu.Lock()
		defer mu.Unlock()
		least, most = min(least, low), max(most, high)
	})
	return least, most, err
}

// order returns the entries in the stable lexicographic order of the given
// axes, or nil if they are in that order already. Keys too long for one word
// take several rounds, so the product of the axes' lengths does not matter.
func (l *coordList) order(c call.Call, axes []int) ([]int, error) {
	if sorted, err := l.ascends(c, axes, false); sorted || err != nil {
		return nil, err
	}
	entryBits := bits.Len(uint(l.count - 1))
	entryMask := uint64(1)<<entryBits - 1
	rounds, err := l.keyFields(c, axes, 64-entryBits)
	if err != nil {
		return nil, err
	}
	words, err := call.Raw[uint64](c, l.count)
	if err != nil {
		return nil, err
	}
	spare, err := call.Raw[uint64](c, l.count)
	if err != nil {
		return nil, err
	}
	for round, fields := range rounds {
		err := c.Ranges(l.count, grainOf(len(fields)), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				entry, key := uint64(i), uint64(0)
				if round > 0 {
					entry = words[i] & entryMask
				}
				for _, f := range fields {
					x := uint64(l.at(int(entry), f.axis) - f.least)
					key |= x >> (f.from & 63) & (1<<(f.bits&63) - 1) << (f.to & 63)
				}
				words[i] = key<<(entryBits&63) | entry
			}
		})
		if err != nil {
			return nil, err
		}
		top := fields[len(fields)-1]
		if err := radix.Sort(c, words, spare, entryBits, entryBits+top.to+top.bits); err != nil {
			return nil, err
		}
	}
	return memory.As[int](words), c.Ranges(l.count, coordGrain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			words[i] &= entryMask
		}
	})
}

// A grouping collects the entries of a list that agree along some axes.
type grouping struct {
	coords coordList // the distinct indices, rising
	order  []int     // the entries, group after group; nil for 0, 1, 2, ...
	starts []int     // each group's start in order, then the end; nil for 0, 1, 2, ...
}

// span returns the part of order that holds a group.
func (g *grouping) span(group int) (lo, hi int) {
	return entryAt(g.starts, group), entryAt(g.starts, group+1)
}

// grain returns how many groups make a task, if an entry costs size steps.
func (g *grouping) grain(size int) int {
	return grainOf(size * (entryAt(g.starts, g.coords.count) / max(1, g.coords.count)))
}

// groupBy groups the entries by the given axes, each group in the list's order.
func (l *coordList) groupBy(c call.Call, axes []int) (*grouping, error) {
	order, err := l.order(c, axes)
	if err != nil {
		return nil, err
	}
	g := &grouping{coords: *l, order: order}
	all := axesUpTo(len(axes))
	if order != nil || len(axes) != l.rank || !slices.IsSorted(axes) {
		if g.coords, err = l.gather(c, order, axes, l.isWide()); err != nil {
			return nil, err
		}
	}
	sorted := g.coords
	if distinct, err := sorted.ascends(c, all, true); distinct || err != nil {
		return g, err
	}
	g.starts, err = listEntries(c, l.count+1, func(dst []int, lo, hi int) []int {
		for i := lo; i < hi; i++ {
			if i == l.count || sorted.firstDescent(all, true, i, i+1) > i {
				dst = append(dst, i)
			}
		}
		return dst
	})
	if err != nil {
		return nil, err
	}
	g.coords, err = sorted.gather(c, g.starts[:len(g.starts)-1], all, l.isWide())
	return g, err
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
	return entries, c.Ranges(n, coordGrain, func(_, lo, hi int) {
		start := starts[lo/coordGrain]
		pick(entries[start:start], lo, hi)
	})
}

// countRanges cuts n items into ranges of coordGrain. It returns the sum of
// count over the ranges before each, and then over all.
func countRanges(c call.Call, n int, count func(worker, lo, hi int) int) ([]int, error) {
	starts := make([]int, (n+coordGrain-1)/coordGrain+1)
	err := c.Ranges(n, coordGrain, func(worker, lo, hi int) { starts[lo/coordGrain+1] = count(worker, lo, hi) })
	for task := range starts[1:] {
		starts[task+1] += starts[task]
	}
	return starts, err
}
