package spgemm

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A line of B this many times longer than the wanted places is searched, not walked.
const searchCost = 16

// eachShared visits the wanted places that a line has, with their positions in it.
func eachShared[I element.Index](wanted, line []I, visit func(place I, e int)) {
	e := 0
	for _, place := range wanted {
		skip, found := slices.BinarySearch(line[e:], place)
		if e += skip; found {
			visit(place, e)
		}
	}
}

// Within sets C to those entries of the mask that the product has.
func (p *Product[I]) Within(c call.Call, mask Pattern[I]) error {
	counts, err := p.newPointers(c)
	if err != nil {
		return err
	}
	kept, err := call.Raw[I](c, len(mask.Indices))
	if err != nil {
		return err
	}
	newSpace := func() (*space[I], error) { return newSpace[I](c, p.width, false) }
	err = eachTask(c, p.cuts, newSpace, func(s *space[I], lo, hi int) error {
		for line := lo; line < hi; line++ {
			counts[line] = I(p.filter(kept[mask.Pointers[line]:], mask.line(line), s.stamps, line))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := p.allocateIndices(c); err != nil {
		return err
	}
	return c.For(len(p.cuts)-1, func(_, task int) {
		for line := p.cuts[task]; line < p.cuts[task+1]; line++ {
			copy(p.C.line(line), kept[mask.Pointers[line]:])
		}
	})
}

// filter writes the wanted places that a line of the product has, and returns their number.
func (p *Product[I]) filter(kept, wanted, stamps []I, line int) (n int) {
	if len(wanted) == 0 {
		return 0
	}
	stamp := I(line + 1)
	for _, k := range p.a.line(line) {
		places := p.b.line(int(k))
		if len(places) > searchCost*len(wanted) {
			eachShared(wanted, places, func(place I, _ int) { stamps[place] = stamp })
			continue
		}
		for _, place := range places {
			stamps[place] = stamp
		}
	}
	for _, place := range wanted {
		if stamps[place] == stamp {
			kept[n] = place
			n++
		}
	}
	return n
}
