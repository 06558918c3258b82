package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// EqualCOO is [Equal] for lists of entries: a and b have the same sparse and dense
// axes and equal elements. The order of the entries, their repeats, the width of
// the coordinates and stored zeros do not matter.
func EqualCOO[T tensor.Element](ctx context.Context, a, b *COO[T], opts ...lacuna.Option) (bool, error) {
	c := call.New(ctx, "sparse.EqualCOO", opts)
	if err := backend.HoldOnHost(c, a.raw.values.Buffer, b.raw.values.Buffer); err != nil {
		return false, err
	}
	defer backend.Release(a.raw.values.Buffer, b.raw.values.Buffer)
	if !slices.Equal(a.raw.shape, b.raw.shape) || a.SparseAxes() != b.SparseAxes() {
		return false, nil
	}
	x, err := a.raw.coalesced(c)
	if err != nil {
		return false, err
	}
	y, err := b.raw.coalesced(c)
	if err != nil {
		return false, err
	}
	return equalCoalesced[T](x, y), nil
}

// equalCoalesced pairs off the entries that are not zero throughout.
func equalCoalesced[T tensor.Element](x, y *erasedCOO) bool {
	size := x.entrySize()
	next := func(e *erasedCOO, entry int) (int, []T) {
		for values := backend.Host[T](&e.values); entry < e.coords.count; entry++ {
			if own := values[entry*size:][:size]; slices.ContainsFunc(own, func(v T) bool { return v != 0 }) {
				return entry, own
			}
		}
		return entry, nil
	}
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		var ours, theirs []T
		i, ours = next(x, i)
		j, theirs = next(y, j)
		if ours == nil || !slices.Equal(ours, theirs) {
			return ours == nil && theirs == nil
		}
		for axis := range x.coords.rank {
			if x.coords.at(i, axis) != y.coords.at(j, axis) {
				return false
			}
		}
	}
}
