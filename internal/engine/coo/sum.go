package coo

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Sum writes the sum of each group's entries, which have size values. It adds in
// order, and a lone entry keeps its bits.
func Sum[T element.Any](c call.Call, dst, src []T, g *Groups, size int) error {
	if g.starts == nil {
		return GatherValues(c, dst, src, g.order, size)
	}
	return c.Ranges(g.Distinct.Count, g.grain(size), func(_, first, end int) {
		for group := first; group < end; group++ {
			lo, hi := g.span(group)
			sum := dst[group*size:][:size]
			copy(sum, src[EntryAt(g.order, lo)*size:])
			for i := lo + 1; i < hi; i++ {
				for j, v := range src[EntryAt(g.order, i)*size:][:size] {
					sum[j] += v
				}
			}
		}
	})
}

// SumCompensated is Sum with an error that does not grow with a group.
func SumCompensated[F element.Float](c call.Call, dst, src []F, g *Groups, size int) error {
	return c.Ranges(g.Distinct.Count, g.grain(size), func(_, first, end int) {
		var room [512]element.CompensatedSum
		for group := first; group < end; group++ {
			for from := 0; from < size; from += len(room) {
				sums := room[:min(len(room), size-from)]
				clear(sums)
				for i, hi := g.span(group); i < hi; i++ {
					for j, v := range src[EntryAt(g.order, i)*size+from:][:len(sums)] {
						sums[j] = sums[j].Plus(float64(v))
					}
				}
				for j, sum := range sums {
					dst[group*size+from+j] = F(sum.Value())
				}
			}
		}
	})
}
