package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// SumCOO returns the coalesced sum over the given axes, which the result lacks, or
// over all if there are none. It adds as [tensor.Sum] does. Without its last
// sparse axis a tensor has one entry, or none if m has none; ToDense then gives
// the plain sums.
func SumCOO[T tensor.Element](ctx context.Context, m *COO[T], axes []int, opts ...lacuna.Option) (*COO[T], error) {
	c, e := call.New(ctx, "sparse.SumCOO", opts), &m.raw
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckAxes(c, e.shape, axes...); err != nil {
		return nil, err
	}
	rank := e.coords.rank
	s := cooStructure{slices.Clone(e.sparseShape()), e.coords}
	var kept, valueAxes []int
	for axis, length := range e.shape {
		switch summed := len(axes) == 0 || slices.Contains(axes, axis); {
		case axis < rank && !summed:
			kept = append(kept, axis)
		case axis >= rank && !summed:
			s.shape = append(s.shape, length)
		case axis >= rank:
			valueAxes = append(valueAxes, 1+axis-rank)
		}
	}
	rest := e
	if valueAxes != nil {
		if err := checkCOOShape(c, s.shape, rank); err != nil {
			return nil, err
		}
		sums, err := tensor.Sum(ctx, m.Values(), valueAxes, opts...)
		if err != nil {
			return nil, c.Wrap(err)
		}
		defer sums.Free()
		rest = adoptCOO(s, sums.Data())
	}
	return restoreCOO[T](rest.mergeWith(c, e.device(), kept, sumGroupsClosely))
}

// sumGroupsClosely is sumGroups with an error that does not grow with a group.
func sumGroupsClosely(c call.Call, dst, src *backend.Array, g *grouping, size int) error {
	to, from := hostWords(dst), hostWords(src)
	switch t := src.Type; t {
	case element.Float32, element.Complex64:
		return sumFloatGroups(c, memory.As[float32](to), memory.As[float32](from), g, size*t.Size()/4)
	case element.Float64, element.Complex128:
		return sumFloatGroups(c, memory.As[float64](to), memory.As[float64](from), g, size*t.Size()/8)
	default:
		return groupSums[t](c, dst, src, g, size)
	}
}

func sumFloatGroups[F tensor.Float](c call.Call, dst, src []F, g *grouping, size int) error {
	return c.Ranges(g.coords.count, g.grain(size), func(_, first, end int) {
		var room [valueBatch]element.CompensatedSum
		for group := first; group < end; group++ {
			for from := 0; from < size; from += len(room) {
				sums := room[:min(len(room), size-from)]
				clear(sums)
				for i, hi := g.span(group); i < hi; i++ {
					for j, v := range src[entryAt(g.order, i)*size+from:][:len(sums)] {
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
