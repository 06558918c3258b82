package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/strided"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// foldDense returns, on Go's heap, the tensor of structure s in which each line
// along a dense axis of m has become width values. These start at zero; fold adds
// to a run of them the values at one index along the axis.
func (m *COO[T]) foldDense(
	c call.Call, s cooStructure, axis, width int, fold func(sums, terms []T, index int),
) (*COO[T], error) {
	if err := checkCOOShape(c, s.shape, s.coords.rank); err != nil {
		return nil, err
	}
	return makeCOO(c, backend.Device{}, s, func(dst []T) error {
		if len(dst) == 0 {
			return nil
		}
		inner, _ := memory.Product(m.shape[axis+1:]...)
		src, length, run := m.host(), m.shape[axis], inner*width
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

// TensorDot multiplies a tensor by a dense matrix along one of its axes, whose
// length must be the matrix's number of rows. The result lacks that axis, and
// has the matrix's columns as a new last, dense axis:
//
//	result[i, k, r] = Σ over j of a[i, j, k] × b[j, r]    (for axis 1)
//
// It is coalesced, with one entry for each line along the axis that holds any.
// Time is linear in the stored values times the matrix's columns.
func TensorDot[T tensor.Element](
	ctx context.Context, a *COO[T], axis int, b *tensor.Dense[T], opts ...lacuna.Option,
) (*COO[T], error) {
	c := call.New(ctx, "sparse.TensorDot", opts)
	matrix := denseArray(b)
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
	shape := append(withoutAxis(a.shape, axis), width)
	if axis >= rank {
		products, err := a.foldDense(c, cooStructure{shape, a.coords}, axis, width, func(sums, terms []T, index int) {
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
	g, err := a.coords.groupBy(c, withoutAxis(axesUpTo(rank), axis))
	if err != nil {
		return nil, err
	}
	src, size := a.host(), a.entrySize()
	return makeCOO(c, a.device(), cooStructure{shape, g.coords}, func(dst []T) error {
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
