package sparse

import (
	"context"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Equal reports whether a and b have the same batch, sparse and dense axes and
// equal elements, under Go's ==: NaN equals nothing. How they are stored does not
// matter, be it the layout, the index width or a stored zero; [Pattern.Equal]
// compares that. Different layouts cost a conversion.
func Equal[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (bool, error) {
	return allAgree(call.New(ctx, "sparse.Equal", opts), a, b, func(T, T) bool { return false })
}

// AllClose is [Equal] with the tolerances of [tensor.AllClose]: each pair of
// elements x and y has |x-y| <= absolute + relative*|y|.
func AllClose[T tensor.Element](
	ctx context.Context, a, b *Compressed[T], relative, absolute float64, opts ...lacuna.Option,
) (bool, error) {
	c := call.New(ctx, "sparse.AllClose", opts)
	if valid := relative >= 0 && absolute >= 0; !valid {
		return false, c.Errorf(fault.Invalid, "tolerances must be 0 or more, not %v and %v", relative, absolute)
	}
	return allAgree(c, a, b, func(x, y T) bool { return element.Close(x, y, relative, absolute) })
}

// allAgree reports whether each pair of elements is equal or tolerated.
func allAgree[T tensor.Element](c call.Call, a, b *Compressed[T], tolerated func(x, y T) bool) (bool, error) {
	release, err := a.raw.hold(c, b.raw.values.Buffer)
	if err != nil {
		return false, err
	}
	defer release()
	if !a.raw.sameAxes(&b.raw.structure) {
		return false, nil
	}
	return compareAligned(c, a.erase(), b.erase(), func(left, right *backend.Array, i, j, n int) bool {
		xs, ys := backend.Host[T](left), backend.Host[T](right)
		for k := range n {
			var x, y T
			if i >= 0 {
				x = xs[i+k]
			}
			if j >= 0 {
				y = ys[j+k]
			}
			if x != y && !tolerated(x, y) {
				return false
			}
		}
		return true
	})
}

// A runComparer reports whether n values from i on in left agree with those from
// j on in right. A negative start stands for zeros.
type runComparer func(left, right *backend.Array, i, j, n int) bool

// compareAligned brings two tensors of the same axes to one layout, block size
// and index type, and compares them.
func compareAligned(c call.Call, a, b *erased, agree runComparer) (bool, error) {
	want := a.structure
	if a.blockDims() != b.blockDims() {
		want.block = [2]int{1, 1}
	}
	sides := [2]*erased{a, b}
	for i, e := range sides {
		if e.block == want.block && e.layout.byColumn() == want.layout.byColumn() {
			continue
		}
		converted, err := e.convertTo(c, want, 0, false)
		if err != nil {
			return false, err
		}
		defer converted.values.Buffer.Free()
		sides[i] = converted
	}
	if sides[0].patterns[0].narrow() && sides[1].patterns[0].narrow() {
		return compareEntries[int32](c, sides[0], sides[1], agree)
	}
	for i, e := range sides {
		wide, err := e.withIndexType(c, element.Int64)
		if err != nil {
			return false, err
		}
		sides[i] = &erased{wide, e.values}
	}
	return compareEntries[int64](c, sides[0], sides[1], agree)
}

func compareEntries[I Index](c call.Call, a, b *erased, agree runComparer) (bool, error) {
	if a.values.Len()+b.values.Len() == 0 {
		return c.Err() == nil, c.Err()
	}
	var differ atomic.Bool
	size := a.entrySize()
	err := a.acrossBatch(c, a.members(), func(c call.Call, member int) error {
		aPointers, aIndices := arrays[I](a.pattern(member))
		bPointers, bIndices := arrays[I](b.pattern(member))
		aStart, bStart := a.start(member)*size, b.start(member)*size
		lineAgrees := func(i, iEnd, j, jEnd int) bool {
			for i < iEnd || j < jEnd {
				left, right, n := aStart+i*size, bStart+j*size, 0
				for i < iEnd && j < jEnd && aIndices[i] == bIndices[j] {
					i, j, n = i+1, j+1, n+1
				}
				switch {
				case n > 0:
				case j == jEnd || i < iEnd && aIndices[i] < bIndices[j]:
					i, right, n = i+1, -1, 1
				default:
					j, left, n = j+1, -1, 1
				}
				if !agree(&a.values, &b.values, left, right, n*size) {
					return false
				}
			}
			return true
		}
		return acrossLines(c, aPointers, size, func(lo, hi int) {
			for line := lo; line < hi && !differ.Load(); line++ {
				a, b := aPointers[line:line+2], bPointers[line:line+2]
				if !lineAgrees(int(a[0]), int(a[1]), int(b[0]), int(b[1])) {
					differ.Store(true)
				}
			}
		})
	})
	return err == nil && !differ.Load(), err
}
