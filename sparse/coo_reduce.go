package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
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

// foldDense returns, on Go's heap, the tensor of structure s in which each line
// along a dense axis of e has become width values. These start at zero; fold adds
// to a run of them the values at one index along the axis.
func foldDense[T tensor.Element](
	c call.Call, e *erasedCOO, s cooStructure, axis, width int, fold func(sums, terms []T, index int),
) (*erasedCOO, error) {
	if err := checkCOOShape(c, s.shape, s.coords.rank); err != nil {
		return nil, err
	}
	return makeCOO(c, backend.Device{}, e.values.Type, s, func(out *backend.Array) error {
		dst := backend.Host[T](out)
		if len(dst) == 0 {
			return nil
		}
		inner, _ := memory.Product(e.shape[axis+1:]...)
		src, length, run := backend.Host[T](&e.values), e.shape[axis], inner*width
		return c.Ranges(len(dst)/run, grainOf(length*run), func(_, lo, hi int) {
			clear(dst[lo*run : hi*run])
			for outer := lo; outer < hi; outer++ {
				for index := range length {
					fold(dst[outer*run:][:run], src[(outer*length+index)*inner:][:inner], index)
				}
			}
		})
	})
}

// TensorDotCOO multiplies a COO tensor by a dense matrix along one of its axes, whose
// length must be the matrix's number of rows. The result lacks that axis, and
// has the matrix's columns as a new last, dense axis:
//
//	result[i, k, r] = Σ over j of m[i, j, k] × d[j, r]    (for axis 1)
//
// It is coalesced, with one entry for each line along the axis that holds any.
// Time is linear in the stored values times the matrix's columns.
func TensorDotCOO[T tensor.Element](
	ctx context.Context, m *COO[T], d *tensor.Dense[T], axis int, opts ...lacuna.Option,
) (*COO[T], error) {
	return restoreCOO[T](tensorDot[T](call.New(ctx, "sparse.TensorDotCOO", opts), &m.raw, axis, denseArray(d)))
}

func tensorDot[T tensor.Element](c call.Call, a *erasedCOO, axis int, matrix *backend.Array) (*erasedCOO, error) {
	if err := backend.HoldOnHost(c, a.values.Buffer, matrix.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(a.values.Buffer, matrix.Buffer)
	if err := strided.CheckAxes(c, a.shape, axis); err != nil {
		return nil, err
	}
	if len(matrix.Shape) != 2 || matrix.Shape[0] != a.shape[axis] {
		return nil, c.Errorf(fault.Shape, "axis %d of shape %v needs a matrix of %d rows, not shape %v",
			axis, a.shape, a.shape[axis], matrix.Shape)
	}
	rows, err := rowMajorValues[T](c, matrix)
	if err != nil {
		return nil, err
	}
	width, rank := matrix.Shape[1], a.coords.rank
	shape := append(strided.WithoutAxis(a.shape, axis), width)
	if axis >= rank {
		products, err := foldDense(c, a, cooStructure{shape, a.coords}, axis, width, func(sums, terms []T, index int) {
			addOuter(sums, terms, rows[index*width:][:width])
		})
		if err != nil {
			return nil, err
		}
		return products.merge(c, a.device(), axesUpTo(rank))
	}

	if err := checkCOOShape(c, shape, rank-1); err != nil {
		return nil, err
	}
	g, err := a.coords.groupBy(c, strided.WithoutAxis(axesUpTo(rank), axis))
	if err != nil {
		return nil, err
	}
	src, size := backend.Host[T](&a.values), a.entrySize()
	return makeCOO(c, a.device(), a.values.Type, cooStructure{shape, g.coords}, func(out *backend.Array) error {
		dst := backend.Host[T](out)
		return c.Ranges(g.coords.count, g.grain(size*width), func(_, first, end int) {
			for group := first; group < end; group++ {
				sums := dst[group*size*width:][:size*width]
				clear(sums)
				for i, hi := g.span(group); i < hi; i++ {
					entry := entryAt(g.order, i)
					addOuter(sums, src[entry*size:][:size], rows[a.coords.at(entry, axis)*width:][:width])
				}
			}
		})
	})
}

// addOuter adds the outer product of x and y to a row-major matrix.
func addOuter[T tensor.Element](sums, x, y []T) {
	for i, factor := range x {
		row := sums[i*len(y):][:len(y)]
		for j, v := range y {
			row[j] += factor * v
		}
	}
}

// EqualCOO is [Equal] for lists of entries: a and b have the same sparse and dense
// axes and equal elements. The order of the entries, their repeats, the width of
// the coordinates and stored zeros do not matter.
func EqualCOO[T tensor.Element](ctx context.Context, a, b *COO[T], opts ...lacuna.Option) (bool, error) {
	c := call.New(ctx, "sparse.EqualCOO", opts)
	if err := backend.HoldOnHost(c, a.raw.values.Buffer, b.raw.values.Buffer); err != nil {
		return false, err
	}
	defer backend.Release(a.raw.values.Buffer, b.raw.values.Buffer)
	if !slices.Equal(a.raw.shape, b.raw.shape) || a.SparseAxes() != b.SparseAxes() {
		return false, nil
	}
	x, err := a.raw.coalesced(c)
	if err != nil {
		return false, err
	}
	y, err := b.raw.coalesced(c)
	if err != nil {
		return false, err
	}
	return equalCoalesced[T](x, y), nil
}

// equalCoalesced pairs off the entries that are not zero throughout.
func equalCoalesced[T tensor.Element](x, y *erasedCOO) bool {
	size := x.entrySize()
	next := func(e *erasedCOO, entry int) (int, []T) {
		for values := backend.Host[T](&e.values); entry < e.coords.count; entry++ {
			if own := values[entry*size:][:size]; slices.ContainsFunc(own, func(v T) bool { return v != 0 }) {
				return entry, own
			}
		}
		return entry, nil
	}
	for i, j := 0, 0; ; i, j = i+1, j+1 {
		var ours, theirs []T
		i, ours = next(x, i)
		j, theirs = next(y, j)
		if ours == nil || !slices.Equal(ours, theirs) {
			return ours == nil && theirs == nil
		}
		for axis := range x.coords.rank {
			if x.coords.at(i, axis) != y.coords.at(j, axis) {
				return false
			}
		}
	}
}
