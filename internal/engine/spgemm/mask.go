package spgemm

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A row of B this many times longer than the wanted columns is searched, not walked.
const searchCost = 16

// eachShared visits the wanted columns that a row has, with their positions in it.
func eachShared[I element.Index](wanted, row []I, visit func(column I, e int)) {
	e := 0
	for _, column := range wanted {
		skip, found := slices.BinarySearch(row[e:], column)
		if e += skip; found {
			visit(column, e)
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
		for row := lo; row < hi; row++ {
			counts[row] = I(p.filter(kept[mask.Pointers[row]:], mask.row(row), s.stamps, row))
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
		for row := p.cuts[task]; row < p.cuts[task+1]; row++ {
			copy(p.C.row(row), kept[mask.Pointers[row]:])
		}
	})
}

// filter writes the wanted columns that a row of the product has, and returns their number.
func (p *Product[I]) filter(kept, wanted, stamps []I, row int) (n int) {
	if len(wanted) == 0 {
		return 0
	}
	stamp := I(row + 1)
	for _, k := range p.a.row(row) {
		columns := p.b.row(int(k))
		if len(columns) > searchCost*len(wanted) {
			eachShared(wanted, columns, func(column I, _ int) { stamps[column] = stamp })
			continue
		}
		for _, column := range columns {
			stamps[column] = stamp
		}
	}
	for _, column := range wanted {
		if stamps[column] == stamp {
			kept[n] = column
			n++
		}
	}
	return n
}
