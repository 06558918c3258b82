package sparse

import (
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Up to this width, an array with an element for each place is always affordable.
const smallPlainAxis = 1 << 12

// dropUnusedPlaces shortens the plain axis that some structures have in
// common, if it is much longer than they are large, to the places that hold an
// entry. It returns the old number of each new place, or nil if nothing changed.
func dropUnusedPlaces(c call.Call, group ...*structure) ([]int64, error) {
	entries, lines := 0, 0
	for _, s := range group {
		for _, p := range s.patterns {
			entries, lines = entries+p.nnz, lines+p.lines
		}
	}
	if group[0].patterns[0].width <= 2*(entries+lines)+smallPlainAxis {
		return nil, nil
	}
	used, err := call.Grow(c, []int64{}, entries)
	if err != nil {
		return nil, err
	}
	for _, s := range group {
		for _, p := range s.patterns {
			if p.narrow() {
				used = appendPlaces[int32](used, p)
			} else {
				used = appendPlaces[int64](used, p)
			}
		}
	}
	spare, err := call.Raw[uint64](c, entries)
	if err != nil {
		return nil, err
	}
	if err := radix.Sort(c, memory.As[uint64](used), spare, 0, bits.Len(uint(group[0].patterns[0].width))); err != nil {
		return nil, err
	}
	used = slices.Compact(used)
	for _, s := range group {
		renumber := renumberPlaces[int64]
		if s.patterns[0].narrow() {
			renumber = renumberPlaces[int32]
		}
		s.patterns, s.shape = slices.Clone(s.patterns), slices.Clone(s.shape)
		_, plainAxis := s.layout.orient(s.batchAxes, s.batchAxes+1)
		s.shape[plainAxis] = len(used) * s.block[1]
		for i, p := range s.patterns {
			if s.patterns[i], err = renumber(c, p, used); err != nil {
				return nil, err
			}
		}
	}
	return used, nil
}

func appendPlaces[I Index](places []int64, p *Pattern) []int64 {
	_, indices := arrays[I](p)
	for _, index := range indices {
		places = append(places, int64(index))
	}
	return places
}

func renumberPlaces[I Index](c call.Call, p *Pattern, used []int64) (*Pattern, error) {
	pointers, old := arrays[I](p)
	indices, err := call.Raw[I](c, len(old))
	if err != nil {
		return nil, err
	}
	return adoptPattern(len(used), pointers, indices), c.Ranges(len(old), 1<<14, func(_, lo, hi int) {
		for e := lo; e < hi; e++ {
			place, _ := slices.BinarySearch(used, int64(old[e]))
			indices[e] = I(place)
		}
	})
}
