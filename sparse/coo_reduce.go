package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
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
	return m.raw.coords.FirstDescent(coo.AxesUpTo(m.raw.coords.Rank), true, 0, m.raw.coords.Count) == m.raw.coords.Count
}

// Coalesce returns the tensor with its entries in lexicographic order, and each
// set of repeats summed in the order given. Zeros stay stored. Time and memory
// are linear in the entries.
func (m *COO[T]) Coalesce(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	c, e := call.New(ctx, "sparse.COO.Coalesce", opts), &m.raw
	return restoreCOO[T](e.merge(c, e.device(), coo.AxesUpTo(e.coords.Rank), &groupSums))
}

// coalesced returns a held tensor itself if it is coalesced, and else a
// coalesced copy on Go's heap.
func (e *erasedCOO) coalesced(c call.Call) (*erasedCOO, error) {
	axes := coo.AxesUpTo(e.coords.Rank)
	if done, err := e.coords.Ascends(c, axes, true); done || err != nil {
		return e, err
	}
	return e.merge(c, backend.Device{}, axes, &groupSums)
}

// The functions of a groupSumTable write the sum of each group's entries, which have size values.
type groupSumTable = element.Table[func(c call.Call, dst, src *backend.Array, g *coo.Groups, size int) error]

var groupSums = groupSumTable{
	element.Float32: sumGroups[float32], element.Float64: sumGroups[float64],
	element.Int32: sumGroups[int32], element.Int64: sumGroups[int64],
	element.Complex64: sumGroups[complex64], element.Complex128: sumGroups[complex128],
}

func sumGroups[T tensor.Element](c call.Call, dst, src *backend.Array, g *coo.Groups, size int) error {
	return coo.Sum(c, backend.Host[T](dst), backend.Host[T](src), g, size)
}

// merge returns on d the coalesced tensor that has the given sparse axes of e,
// and sums over the others.
func (e *erasedCOO) merge(c call.Call, d backend.Device, axes []int, sums *groupSumTable) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	g, err := e.coords.GroupBy(c, axes)
	if err != nil {
		return nil, err
	}
	shape := append(pickAxes(e.shape, axes), e.denseShape()...)
	return makeCOO(c, d, e.values.Type, shape, g.Distinct, func(dst *backend.Array) error {
		return sums[dst.Type](c, dst, &e.values, g, e.entrySize())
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
	rank, shape := e.coords.Rank, slices.Clone(e.sparseShape())
	var kept, valueAxes []int
	for axis, length := range e.shape {
		switch summed := len(axes) == 0 || slices.Contains(axes, axis); {
		case axis < rank && !summed:
			kept = append(kept, axis)
		case axis >= rank && !summed:
			shape = append(shape, length)
		case axis >= rank:
			valueAxes = append(valueAxes, 1+axis-rank)
		}
	}
	rest := e
	if valueAxes != nil {
		if err := checkCOOShape(c, shape, rank); err != nil {
			return nil, err
		}
		sums, err := tensor.Sum(ctx, m.Values(), valueAxes, opts...)
		if err != nil {
			return nil, c.Wrap(err)
		}
		defer sums.Free()
		rest = adoptCOO(shape, e.coords, sums.Data())
	}
	return restoreCOO[T](rest.merge(c, e.device(), kept, &compensatedSums))
}

// Integers add exactly, and a complex number adds as two floats.
var compensatedSums = groupSumTable{
	element.Float32: sumCompensated[float32], element.Float64: sumCompensated[float64],
	element.Int32: sumGroups[int32], element.Int64: sumGroups[int64],
	element.Complex64: sumCompensated[float32], element.Complex128: sumCompensated[float64],
}

func sumCompensated[F tensor.Float](c call.Call, dst, src *backend.Array, g *coo.Groups, size int) error {
	parts := src.Type.Size() / element.Of[F]().Size()
	return coo.SumCompensated(c, memory.As[F](hostWords(dst)), memory.As[F](hostWords(src)), g, size*parts)
}

// TensorDotCOO multiplies a COO tensor by a dense matrix along one of its axes, whose
// length must be the matrix's number of rows. The result lacks that axis, and
// has the matrix's columns as a new last, dense axis:
//
//	result[i, k, r] = Σ over j of m[i, j, k] × d[j, r]    (for axis 1)
//
// It is coalesced, with one entry for each fiber along the axis that holds any.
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
	width, rank := matrix.Shape[1], a.coords.Rank
	shape := append(strided.WithoutAxis(a.shape, axis), width)
	src := backend.Host[T](&a.values)
	if axis >= rank {
		inner, _ := memory.Product(a.shape[axis+1:]...)
		products, err := makeCOO(c, backend.Device{}, a.values.Type, shape, a.coords, func(out *backend.Array) error {
			return coo.ContractDense(c, backend.Host[T](out), src, rows, a.shape[axis], inner, width)
		})
		if err != nil {
			return nil, err
		}
		return products.merge(c, a.device(), coo.AxesUpTo(rank), &groupSums)
	}

	g, err := a.coords.GroupBy(c, strided.WithoutAxis(coo.AxesUpTo(rank), axis))
	if err != nil {
		return nil, err
	}
	return makeCOO(c, a.device(), a.values.Type, shape, g.Distinct, func(out *backend.Array) error {
		return coo.Contract(c, backend.Host[T](out), src, rows, &a.coords, g, axis, a.entrySize(), width)
	})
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
	return coo.Equal(&x.coords, &y.coords, backend.Host[T](&x.values), backend.Host[T](&y.values), x.entrySize()), nil
}
