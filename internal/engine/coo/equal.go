package coo

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Equal compares two coalesced tensors whose entries have size values. It pairs
// off the entries that are not zero throughout.
func Equal[T element.Any](x, y *List, xValues, yValues []T, size int) bool {
	next := func(l *List, values []T, entry int) (int, []T) {
		for ; entry < l.Count; entry++ {
			if own := values[entry*size:][:size]; slices.ContainsFunc(own, func(v T) bool { return v != 0 }) {
				return entry, own
			}
		}
		return entry, nil
	}
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		var ours, theirs []T
		i, ours = next(x, xValues, i)
		j, theirs = next(y, yValues, j)
		if ours == nil || !slices.Equal(ours, theirs) {
			return ours == nil && theirs == nil
		}
		for axis := range x.Rank {
			if x.At(i, axis) != y.At(j, axis) {
				return false
			}
		}
	}
}
