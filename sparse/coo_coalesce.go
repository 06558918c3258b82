package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// IsCoalesced reports whether the entries are in lexicographic order with no
// repeats. It reads the coordinates up to the first that are not.
func (m *COO[T]) IsCoalesced() bool {
	return m.raw.coords.firstDescent(axesUpTo(m.raw.coords.rank), true, 0, m.raw.coords.count) == m.raw.coords.count
}

// Coalesce returns the tensor with its entries in lexicographic order, and each
// set of repeats summed in the order given. Zeros stay stored. Time and memory
// are linear in the entries.
func (m *COO[T]) Coalesce(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.coalesce(call.New(ctx, "sparse.COO.Coalesce", opts)))
}

func (e *erasedCOO) coalesce(c call.Call) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	return e.merge(c, e.device(), axesUpTo(e.coords.rank))
}

// coalesced returns a held tensor itself if it is coalesced, and else a
// coalesced copy on Go's heap.
func (e *erasedCOO) coalesced(c call.Call) (*erasedCOO, error) {
	axes := axesUpTo(e.coords.rank)
	if done, err := e.coords.ascends(c, axes, true); done || err != nil {
		return e, err
	}
	return e.merge(c, backend.Device{}, axes)
}

// A groupSum writes the sum of each group's entries, which have size values.
type groupSum func(c call.Call, dst, src *backend.Array, g *grouping, size int) error

var groupSums = [...]groupSum{
	element.Float32: sumGroups[float32], element.Float64: sumGroups[float64],
	element.Int32: sumGroups[int32], element.Int64: sumGroups[int64],
	element.Complex64: sumGroups[complex64], element.Complex128: sumGroups[complex128],
}

// merge returns on d the coalesced tensor that has the given sparse axes of e,
// and sums over the others.
func (e *erasedCOO) merge(c call.Call, d backend.Device, axes []int) (*erasedCOO, error) {
	return e.mergeWith(c, d, axes, groupSums[e.values.Type])
}

// mergeWith is merge with another way to add.
func (e *erasedCOO) mergeWith(c call.Call, d backend.Device, axes []int, sum groupSum) (*erasedCOO, error) {
	g, err := e.coords.groupBy(c, axes)
	if err != nil {
		return nil, err
	}
	s := cooStructure{append(pickAxes(e.shape, axes), e.denseShape()...), g.coords}
	return makeCOO(c, d, e.values.Type, s, func(dst *backend.Array) error {
		return sum(c, dst, &e.values, g, e.entrySize())
	})
}

// sumGroups adds in order. A lone entry keeps its bits.
func sumGroups[T tensor.Element](c call.Call, sums, terms *backend.Array, g *grouping, size int) error {
	dst, src := backend.Host[T](sums), backend.Host[T](terms)
	if g.starts == nil {
		return gatherEntries(c, dst, src, g.order, size)
	}
	return c.Ranges(g.coords.count, g.grain(size), func(_, first, end int) {
		for group := first; group < end; group++ {
			lo, hi := g.span(group)
			sum := dst[group*size:][:size]
			copy(sum, src[entryAt(g.order, lo)*size:])
			for i := lo + 1; i < hi; i++ {
				for j, v := range src[entryAt(g.order, i)*size:][:size] {
					sum[j] += v
				}
			}
		}
	})
}
