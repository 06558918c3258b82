package sparse

import (
	"context"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Select returns a copy of the part of m at one index along an axis, without
// that axis. It reads every entry, and keeps their order.
func (m *COO[T]) Select(ctx context.Context, axis, index int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.selectAt(call.New(ctx, "sparse.COO.Select", opts), axis, index))
}

func (e *erasedCOO) selectAt(c call.Call, axis, index int) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckIndices(c, e.shape, axis, index); err != nil {
		return nil, err
	}
	out, err := e.slice(c, axis, index, 1)
	if err != nil {
		return nil, err
	}
	out.shape = strided.WithoutAxis(out.shape, axis)
	if rank := e.coords.rank; axis < rank {
		out.coords, err = out.coords.gather(c, nil, strided.WithoutAxis(axesUpTo(rank), axis),
			needsWide(out.shape[:rank-1]))
	}
	if err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	return out, nil
}

// Slice returns a copy of size indices along an axis, from start on. It reads
// every entry, and keeps their order.
func (m *COO[T]) Slice(ctx context.Context, axis, start, size int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.checkedSlice(call.New(ctx, "sparse.COO.Slice", opts), axis, start, size))
}

func (e *erasedCOO) checkedSlice(c call.Call, axis, start, size int) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckSlice(c, e.shape, axis, start, size); err != nil {
		return nil, err
	}
	return e.slice(c, axis, start, size)
}

func (e *erasedCOO) slice(c call.Call, axis, start, size int) (*erasedCOO, error) {
	l := &e.coords
	if axis >= l.rank {
		return e.takeDense(c, axis, size, func(i int) int { return start + i })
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
	return e.takeEntries(c, axis, size, entries, func(i int) int { return l.at(entries[i], axis) - start })
}

// Gather returns the tensor whose index i along an axis is a copy of index
// indices[i] of m. The indices may come in any order, and repeat. Each entry
// costs a binary search among them, whatever the axis's length.
func (m *COO[T]) Gather(ctx context.Context, axis int, indices []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.gather(call.New(ctx, "sparse.COO.Gather", opts), axis, indices))
}

func (e *erasedCOO) gather(c call.Call, axis int, indices []int) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckIndices(c, e.shape, axis, indices...); err != nil {
		return nil, err
	}
	if axis >= e.coords.rank {
		return e.takeDense(c, axis, len(indices), func(i int) int { return indices[i] })
	}
	entries, places, err := e.coords.join(c, axis, indices)
	if err != nil {
		return nil, err
	}
	return e.takeEntries(c, axis, len(indices), entries, func(i int) int { return places[i] })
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
func (e *erasedCOO) takeEntries(
	c call.Call, axis, length int, entries []int, coordinate func(int) int,
) (*erasedCOO, error) {
	s := cooStructure{shape: slices.Clone(e.shape)}
	s.shape[axis] = length
	rank := e.coords.rank
	var err error
	if s.coords, err = e.coords.gather(c, entries, axesUpTo(rank), needsWide(s.shape[:rank])); err != nil {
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
	return makeCOO(c, e.device(), e.values.Type, s, func(dst *backend.Array) error {
		return gatherEntries(c, hostWords(dst), hostWords(&e.values), entries, e.words(e.entrySize()))
	})
}

// takeDense returns e with a new length for a dense axis, whose index i is a
// copy of index source(i).
func (e *erasedCOO) takeDense(c call.Call, axis, length int, source func(int) int) (*erasedCOO, error) {
	s := cooStructure{slices.Clone(e.shape), e.coords}
	s.shape[axis] = length
	if err := checkCOOShape(c, s.shape, s.coords.rank); err != nil {
		return nil, err
	}
	inner, _ := memory.Product(e.shape[axis+1:]...)
	return makeCOO(c, e.device(), e.values.Type, s, func(out *backend.Array) error {
		dst, src, inner := hostWords(out), hostWords(&e.values), e.words(inner)
		return c.Ranges(len(dst)/max(inner, 1), grainOf(inner), func(_, lo, hi int) {
			for run := lo; run < hi; run++ {
				copy(dst[run*inner:][:inner], src[(run/length*e.shape[axis]+source(run%length))*inner:])
			}
		})
	})
}
