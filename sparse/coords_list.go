package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// These are package coo's lists under the names by which Random and TopK know them.

type cooStructure struct {
	shape  []int
	coords coordList
}

type coordList struct {
	coo.List
	count  int
	narrow []int32
	wide   []int64
}

func wrapList(l coo.List) coordList { return coordList{l, l.Count, l.Narrow, l.Wide} }

func adoptCoords[I Index](rank, count int, flat []I) coordList {
	return wrapList(coo.Adopt(rank, count, flat))
}

func rawCoords(c call.Call, rank, count int, wide bool) (coordList, error) {
	l, err := coo.Raw(c, rank, count, wide)
	return wrapList(l), err
}

func needsWide(shape []int) bool       { return coo.NeedsWide(shape) }
func grainOf(size int) int             { return coo.GrainOf(size) }
func entryAt(entries []int, i int) int { return coo.EntryAt(entries, i) }

func (l *coordList) set(entry, axis, x int)                       { l.Set(entry, axis, x) }
func (l *coordList) order(c call.Call, axes []int) ([]int, error) { return l.Order(c, axes) }

func (l *coordList) groupBy(c call.Call, axes []int) (*cooStructure, error) {
	g, err := l.GroupBy(c, axes)
	if err != nil {
		return nil, err
	}
	return &cooStructure{coords: wrapList(g.Distinct)}, nil
}

func (s *cooStructure) patterns(c call.Call, indexType element.Type, lineAxis, indexAxis int) ([]*Pattern, error) {
	return (&erasedCOO{shape: s.shape, coords: s.coords.List}).patterns(c, indexType, lineAxis, indexAxis)
}
