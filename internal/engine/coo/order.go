package coo

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// FirstDescent returns the first entry from lo up to hi that comes before its
// predecessor in the lexicographic order of the given axes, or equals it if
// strict is set. It returns hi if there is none.
func (l *List) FirstDescent(axes []int, strict bool, lo, hi int) int {
	if l.IsWide() {
		return firstDescent(l.Wide, l.Rank, axes, strict, lo, hi)
	}
	return firstDescent(l.Narrow, l.Rank, axes, strict, lo, hi)
}

func firstDescent[I element.Index](flat []I, rank int, axes []int, strict bool, lo, hi int) int {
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

// Ascends reports whether the list has no descent. On shuffled entries it
// returns at once.
func (l *List) Ascends(c call.Call, axes []int, strict bool) (bool, error) {
	var descends atomic.Bool
	err := c.Ranges(l.Count, GrainOf(l.Rank), func(_, lo, hi int) {
		if !descends.Load() && l.FirstDescent(axes, strict, lo, hi) < hi {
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
func (l *List) keyFields(c call.Call, axes []int, room int) ([][]keyField, error) {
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
func (l *List) bounds(c call.Call, axis int) (least, most int, err error) {
	var mu sync.Mutex
	least, most = math.MaxInt, math.MinInt
	err = c.Ranges(l.Count, Grain, func(_, lo, hi int) {
		low, high := math.MaxInt, math.MinInt
		for entry := lo; entry < hi; entry++ {
			x := l.At(entry, axis)
			low, high = min(low, x), max(high, x)
		}
		mu.Lock()
		defer mu.Unlock()
		least, most = min(least, low), max(most, high)
	})
	return least, most, err
}

// Order returns the entries in the stable lexicographic order of the given
// axes, or nil if they are in that order already. Keys too long for one word
// take several rounds, so the product of the axes' lengths does not matter.
// The rounds are a least-significant-digit radix sort (Knuth, The Art of Computer
// Programming, volume 3, section 5.2.5).
func (l *List) Order(c call.Call, axes []int) ([]int, error) {
	if sorted, err := l.Ascends(c, axes, false); sorted || err != nil {
		return nil, err
	}
	entryBits := bits.Len(uint(l.Count - 1))
	entryMask := uint64(1)<<entryBits - 1
	rounds, err := l.keyFields(c, axes, 64-entryBits)
	if err != nil {
		return nil, err
	}
	words, err := call.Raw[uint64](c, l.Count)
	if err != nil {
		return nil, err
	}
	spare, err := call.Raw[uint64](c, l.Count)
	if err != nil {
		return nil, err
	}
	for round, fields := range rounds {
		err := c.Ranges(l.Count, GrainOf(len(fields)), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				entry, key := uint64(i), uint64(0)
				if round > 0 {
					entry = words[i] & entryMask
				}
				for _, f := range fields {
					x := uint64(l.At(int(entry), f.axis) - f.least)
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
	return memory.As[int](words), c.Ranges(l.Count, Grain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			words[i] &= entryMask
		}
	})
}

// Groups collects the entries of a list that agree along some axes.
type Groups struct {
	Distinct List  // the distinct indices, rising
	order    []int // the entries, group after group; nil for 0, 1, 2, ...
	starts   []int // each group's start in order, then the end; nil for 0, 1, 2, ...
}

// span returns the part of order that holds a group.
func (g *Groups) span(group int) (lo, hi int) {
	return EntryAt(g.starts, group), EntryAt(g.starts, group+1)
}

// grain returns how many groups make a task, if an entry costs size steps.
func (g *Groups) grain(size int) int {
	return GrainOf(size * (EntryAt(g.starts, g.Distinct.Count) / max(1, g.Distinct.Count)))
}

// GroupBy groups the entries by the given axes, each group in the list's order.
func (l *List) GroupBy(c call.Call, axes []int) (*Groups, error) {
	order, err := l.Order(c, axes)
	if err != nil {
		return nil, err
	}
	g := &Groups{Distinct: *l, order: order}
	all := AxesUpTo(len(axes))
	if order != nil || len(axes) != l.Rank || !slices.IsSorted(axes) {
		if g.Distinct, err = l.Gather(c, order, axes, l.IsWide()); err != nil {
			return nil, err
		}
	}
	sorted := g.Distinct
	if distinct, err := sorted.Ascends(c, all, true); distinct || err != nil {
		return g, err
	}
	g.starts, err = listEntries(c, l.Count+1, func(dst []int, lo, hi int) []int {
		for i := lo; i < hi; i++ {
			if i == l.Count || sorted.FirstDescent(all, true, i, i+1) > i {
				dst = append(dst, i)
			}
		}
		return dst
	})
	if err != nil {
		return nil, err
	}
	g.Distinct, err = sorted.Gather(c, g.starts[:len(g.starts)-1], all, l.IsWide())
	return g, err
}
