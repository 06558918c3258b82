package coo

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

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
	l, err := unravel(c, offsets, shape)
	return l, offsets, err
}

// unravel returns the indices of row-major offsets in a shape.
func unravel(c call.Call, offsets, shape []int) (List, error) {
	l, err := Raw(c, len(shape), len(offsets), NeedsWide(shape))
	if err != nil {
		return l, err
	}
	return l, c.Ranges(l.Count, GrainOf(l.Rank), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			rest := offsets[entry]
			for axis, length := range slices.Backward(shape) {
				l.Set(entry, axis, rest%length)
				rest /= length
			}
		}
	})
}
