package coo

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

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
