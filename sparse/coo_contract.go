package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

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
