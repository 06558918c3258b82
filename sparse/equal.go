package sparse

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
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
	return compareAligned(c, a.erase(), b.erase(), func(a, b *erased, member int) elementwise.Comparer {
		return elementwise.NewComparer(memberValues[T](a, member), memberValues[T](b, member), tolerated)
	})
}

// compareAligned brings two tensors of the same axes to one layout, block size
// and index type, and compares them.
func compareAligned(c call.Call, a, b *erased, comparer func(a, b *erased, member int) elementwise.Comparer) (bool, error) {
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
	if sides[0].values.Len()+sides[1].values.Len() == 0 {
		return c.Err() == nil, c.Err()
	}
	indexType := element.Int32
	if !sides[0].patterns[0].narrow() || !sides[1].patterns[0].narrow() {
		indexType = element.Int64
	}
	var differ atomic.Bool
	a, b = sides[0], sides[1]
	left, errLeft := a.withIndexType(c, indexType)
	right, errRight := b.withIndexType(c, indexType)
	if err := cmp.Or(errLeft, errRight); err != nil {
		return false, err
	}
	err := a.acrossBatch(c, a.members(), func(c call.Call, member int) error {
		p, q, agree := left.pattern(member), right.pattern(member), comparer(a, b, member)
		if p.narrow() {
			return elementwise.Compare(c, plainPattern[int32](p), plainPattern[int32](q), a.entrySize(), agree, &differ)
		}
		return elementwise.Compare(c, plainPattern[int64](p), plainPattern[int64](q), a.entrySize(), agree, &differ)
	})
	return err == nil && !differ.Load(), err
}
