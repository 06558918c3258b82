package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Sort puts the indices in lexicographic order, in linear time.
func (x *Coords) Sort(ctx context.Context, opts ...lacuna.Option) error {
	return sortCoords(call.New(ctx, "sparse.Coords.Sort", opts), x, []struct{}(nil))
}

// SortCoords is [Coords.Sort] that moves values along with their indices. Each
// index has the same number of values, one after another. Equal indices keep
// their order. On an error, neither the list nor the values have changed.
func SortCoords[V any](ctx context.Context, x *Coords, values []V, opts ...lacuna.Option) error {
	c := call.New(ctx, "sparse.SortCoords", opts)
	if n := x.Len(); len(values)/max(n, 1)*n != len(values) || n > len(values) {
		return c.Errorf(fault.Shape, "%d values cannot be shared equally among %d indices", len(values), n)
	}
	return sortCoords(c, x, values)
}

func sortCoords[V any](c call.Call, x *Coords, values []V) error {
	axes := axesUpTo(x.list.rank)
	order, err := x.list.order(c, axes)
	if order == nil || err != nil {
		return err
	}
	sorted, err := x.list.gather(c, order, axes, x.list.isWide())
	if err != nil {
		return err
	}
	moved, err := call.Make[V](c, len(values))
	if err != nil {
		return err
	}
	if err := gatherEntries(c, moved, values, order, len(values)/len(order)); err != nil {
		return err
	}
	copy(values, moved)
	x.list, x.borrowed = sorted, false
	return nil
}

// gatherEntries fills dst with the given entries of src, or with all for nil.
// An entry has size values.
func gatherEntries[V any](c call.Call, dst, src []V, entries []int, size int) error {
	if entries == nil || size == 0 {
		return c.Ranges(len(dst), coordGrain, func(_, lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
	}
	return c.Ranges(len(entries), grainOf(size), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			if size == 1 {
				dst[i] = src[entries[i]]
			} else {
				copy(dst[i*size:][:size], src[entries[i]*size:])
			}
		}
	})
}
