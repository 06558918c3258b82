package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/reduce"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// TopK keeps the k largest stored values of each row; absent entries do not
// compete. Ties go to the earlier column, and NaN is less than every number.
// Blocks are filled up with zeros. Dense axes are an error, having no order.
func TopK[T tensor.Real](ctx context.Context, m *Compressed[T], k int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.TopK", opts)
	if k < 0 {
		return nil, c.Errorf(fault.Invalid, "k is negative: %d", k)
	}
	if m.DenseAxes() > 0 {
		return nil, c.Errorf(fault.Shape, "entries of shape %v have no order", slices.Clone(m.raw.denseShape()))
	}
	return restoreType[T](m.raw.cutCells(c, func(e *erased) (*erased, error) {
		keep, err := call.Make[bool](c, e.nnz())
		if err != nil {
			return nil, err
		}
		if err := e.acrossValues(c, func(c call.Call, member int) error {
			r, values, flags := e.pattern(member).reader(), memberValues[T](e, member), keep[e.start(member):]
			flag := func(entries []int) { reduce.FlagLargest(entries, values, flags, k) }
			if e.layout.byColumn() {
				return eachColumn(c, &r, flag)
			}
			return reduce.EachRow(c, &r, flag)
		}); err != nil {
			return nil, err
		}
		return e.filtered(c, keep)
	}))
}

// eachColumn groups the entries by a sort, which takes no memory along the plain axis.
func eachColumn(c call.Call, r *csr.Reader, do func(entries []int)) error {
	list := adoptCoords(1, r.NNZ(), r.Indices64)
	if r.Pointers32 != nil {
		list = adoptCoords(1, r.NNZ(), r.Indices32)
	}
	order, err := list.order(c, []int{0})
	if err != nil {
		return err
	}
	reduce.EachColumn(r, order, do)
	return c.Err()
}
