package sparse

import (
	"context"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/strided"
)

// Select returns a copy of the part of m at one index along an axis, without
// that axis. It reads every entry, and keeps their order.
func (m *COO[T]) Select(ctx context.Context, axis, index int, opts ...lacuna.Option) (*COO[T], error) {
	return onHost(ctx, "sparse.COO.Select", opts, m, func(c call.Call) (*COO[T], error) {
		if err := m.checkIndices(c, axis, index); err != nil {
			return nil, err
		}
		out, err := m.slice(c, axis, index, 1)
		if err != nil {
			return nil, err
		}
		out.shape = withoutAxis(out.shape, axis)
		if rank := m.coords.rank; axis < rank {
			out.coords, err = out.coords.gather(c, nil, withoutAxis(axesUpTo(rank), axis), needsWide(out.shape[:rank-1]))
		}
		if err != nil {
			out.Free()
			return nil, err
		}
		return out, nil
	})
}

func (s *cooStructure) checkIndices(c call.Call, axis int, indices ...int) error {
	if err := strided.CheckAxes(c, s.shape, axis); err != nil {
		return err
	}
	for _, index := range indices {
		if index < 0 || index >= s.shape[axis] {
			return c.Errorf(fault.Invalid, "index %d is out of range for axis %d of shape %v", index, axis, s.shape)
		}
	}
	return nil
}

// Slice returns a copy of size indices along an axis, from start on. It reads
// every entry, and keeps their order.
func (m *COO[T]) Slice(ctx context.Context, axis, start, size int, opts ...lacuna.Option) (*COO[T], error) {
	return onHost(ctx, "sparse.COO.Slice", opts, m, func(c call.Call) (*COO[T], error) {
		if err := strided.CheckSlice(c, m.shape, axis, start, size); err != nil {
			return nil, err
		}
		return m.slice(c, axis, start, size)
	})
}

func (m *COO[T]) slice(c call.Call, axis, start, size int) (*COO[T], error) {
	l := &m.coords
	if axis >= l.rank {
		return m.takeDense(c, axis, size, func(i int) int { return start + i })
	}
	entries, err := listEntries(c, l.count, func(dst []int, lo, hi int) []int {
		for entry := lo; entry < hi; entry++ {
			if uint(l.at(entry, axis)-start) < uint(size) {
				dst = append(dst, entry)
			}
		}
		return dst
	})
	if err != nil {
		return nil, err
	}
	return m.takeEntries(c, axis, size, entries, func(i int) int { return l.at(entries[i], axis) - start })
}

// Gather returns the tensor whose index i along an axis is a copy of index
// indices[i] of m. The indices may come in any order, and repeat. Each entry
// costs a binary search among them, whatever the axis's length.
func (m *COO[T]) Gather(ctx context.Context, axis int, indices []int, opts ...lacuna.Option) (*COO[T], error) {
	return onHost(ctx, "sparse.COO.Gather", opts, m, func(c call.Call) (*COO[T], error) {
		if err := m.checkIndices(c, axis, indices...); err != nil {
			return nil, err
		}
		if axis >= m.coords.rank {
			return m.takeDense(c, axis, len(indices), func(i int) int { return indices[i] })
		}
		entries, places, err := m.coords.join(c, axis, indices)
		if err != nil {
			return nil, err
		}
		return m.takeEntries(c, axis, len(indices), entries, func(i int) int { return places[i] })
	})
}

// join returns each pair of an entry and a place in indices that holds the
// entry's coordinate along axis.
func (l *coordList) join(c call.Call, axis int, indices []int) (entries, places []int, err error) {
	asked := adoptCoords(1, len(indices), memory.As[int64](indices))
	g, err := asked.groupBy(c, []int{0})
	if err != nil {
		return nil, nil, err
	}
	eachMatch := func(lo, hi int, do func(entry, first, end int)) {
		for entry := lo; entry < hi; entry++ {
			x := l.at(entry, axis)
			if group, found := sort.Find(g.coords.count, func(i int) int { return x - g.coords.at(i, 0) }); found {
				first, end := g.span(group)
				do(entry, first, end)
			}
		}
	}
	starts, err := countRanges(c, l.count, func(_, lo, hi int) (n int) {
		eachMatch(lo, hi, func(_, first, end int) { n += end - first })
		return n
	})
	if err != nil {
		return nil, nil, err
	}
	if entries, err = call.Raw[int](c, starts[len(starts)-1]); err != nil {
		return nil, nil, err
	}
	if places, err = call.Raw[int](c, len(entries)); err != nil {
		return nil, nil, err
	}
	return entries, places, c.Ranges(l.count, coordGrain, func(_, lo, hi int) {
		at := starts[lo/coordGrain]
		eachMatch(lo, hi, func(entry, first, end int) {
			for i := first; i < end; i++ {
				entries[at], places[at] = entry, entryAt(g.order, i)
				at++
			}
		})
	})
}

// takeEntries copies entries into a tensor in which a sparse axis has a new
// length, and the i-th of them has coordinate(i) along it.
func (m *COO[T]) takeEntries(c call.Call, axis, length int, entries []int, coordinate func(int) int) (*COO[T], error) {
	s := cooStructure{shape: slices.Clone(m.shape)}
	s.shape[axis] = length
	rank := m.coords.rank
	var err error
	if s.coords, err = m.coords.gather(c, entries, axesUpTo(rank), needsWide(s.shape[:rank])); err != nil {
		return nil, err
	}
	err = c.Ranges(len(entries), coordGrain, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			s.coords.set(i, axis, coordinate(i))
		}
	})
	if err != nil {
		return nil, err
	}
	return makeCOO(c, m.device(), s, func(dst []T) error { return gatherEntries(c, dst, m.host(), entries, m.entrySize()) })
}

// takeDense returns m with a new length for a dense axis, whose index i is a
// copy of index source(i).
func (m *COO[T]) takeDense(c call.Call, axis, length int, source func(int) int) (*COO[T], error) {
	s := cooStructure{slices.Clone(m.shape), m.coords}
	s.shape[axis] = length
	if err := checkCOOShape(c, s.shape, s.coords.rank); err != nil {
		return nil, err
	}
	inner, _ := memory.Product(m.shape[axis+1:]...)
	return makeCOO(c, m.device(), s, func(dst []T) error {
		src := m.host()
		return c.Ranges(len(dst)/max(inner, 1), grainOf(inner), func(_, lo, hi int) {
			for run := lo; run < hi; run++ {
				copy(dst[run*inner:][:inner], src[(run/length*m.shape[axis]+source(run%length))*inner:])
			}
		})
	})
}
