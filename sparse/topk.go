package sparse

import (
	"cmp"
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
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
			if e.layout.byColumn() {
				return flagLargestAcross(c, &r, values, flags, k)
			}
			return r.acrossLines(c, 1, func(lo, hi int) {
				var entries []int
				for line := lo; line < hi; line++ {
					entries = entries[:0]
					for at, end := r.span(line); at < end; at++ {
						entries = append(entries, at)
					}
					flagLargest(entries, values, flags, k)
				}
			})
		}); err != nil {
			return nil, err
		}
		return e.filtered(c, keep)
	}))
}

// flagLargest flags the k of the entries that have the largest values.
func flagLargest[T tensor.Real](entries []int, values []T, flags []bool, k int) {
	if len(entries) > k {
		slices.SortFunc(entries, func(a, b int) int { return cmp.Or(cmp.Compare(values[b], values[a]), a-b) })
		entries = entries[:k]
	}
	for _, at := range entries {
		flags[at] = true
	}
}

// flagLargestAcross is flagLargest for the entries at each place. It groups them
// by a sort, which takes no memory along the width.
func flagLargestAcross[T tensor.Real](c call.Call, r *lineReader, values []T, flags []bool, k int) error {
	list := adoptCoords(1, len(values), r.indices64)
	if r.pointers32 != nil {
		list = adoptCoords(1, len(values), r.indices32)
	}
	order, err := list.order(c, []int{0})
	if err != nil {
		return err
	}
	var entries []int
	for i := range values {
		at := entryAt(order, i)
		if entries = append(entries, at); i+1 == len(values) || r.place(entryAt(order, i+1)) != r.place(at) {
			flagLargest(entries, values, flags, k)
			entries = entries[:0]
		}
	}
	return c.Err()
}
