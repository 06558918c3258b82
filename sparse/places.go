package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Up to this width, an array with an element for each position is always affordable.
const smallPlainAxis = 1 << 12

// dropUnusedPlaces shortens the plain axis that some structures have in
// common, if it is much longer than they are large, to the positions that hold an
// entry. It returns the old number of each new position, or nil if nothing changed.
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
	var readers []csr.Reader
	for _, s := range group {
		for _, p := range s.patterns {
			readers = append(readers, p.reader())
		}
	}
	used, err := extract.UsedColumns(c, readers, entries, group[0].patterns[0].width)
	if err != nil {
		return nil, err
	}
	for _, s := range group {
		s.patterns, s.shape = slices.Clone(s.patterns), slices.Clone(s.shape)
		_, plainAxis := s.layout.orient(s.batchAxes, s.batchAxes+1)
		s.shape[plainAxis] = len(used) * s.block[1]
		for i, p := range s.patterns {
			if p.narrow() {
				s.patterns[i], err = adoptPlain(extract.Renumber(c, plainPattern[int32](p), used))
			} else {
				s.patterns[i], err = adoptPlain(extract.Renumber(c, plainPattern[int64](p), used))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return used, nil
}
