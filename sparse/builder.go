package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Builder collects the entries of a tensor one at a time, in any order.
// Entries at the same index are summed. It is for one goroutine at a time.
type Builder[T tensor.Element] struct {
	shape  []int
	coords Coords
	values []T
	add    call.Call // made once, since Add is called for every entry
}

// NewBuilder returns an empty builder for a shape, all of whose axes are sparse.
// Its options also hold for Add and Grow; [MaxLen] limits the entries.
func NewBuilder[T tensor.Element](shape []int, opts ...lacuna.Option) (*Builder[T], error) {
	shape = slices.Clone(shape)
	if err := checkCOOShape(call.Plain("sparse.NewBuilder", opts), shape, len(shape)); err != nil {
		return nil, err
	}
	coords := Coords{list: coo.List{Rank: len(shape)}, most: maxLenKey.Get(opts, -1), opts: slices.Clone(opts)}
	return &Builder[T]{shape: shape, coords: coords, add: call.Plain("sparse.Builder.Add", opts)}, nil
}

// Len returns the number of entries added, counting every repeat.
func (b *Builder[T]) Len() int { return len(b.values) }

// Grow makes room for n more entries.
func (b *Builder[T]) Grow(n int) (err error) {
	c := call.Plain("sparse.Builder.Grow", b.coords.opts)
	if n < 0 {
		return c.Errorf(fault.Invalid, "the count %d is negative", n)
	}
	if b.values, err = call.Grow(c, b.values, n); err != nil {
		return err
	}
	return b.coords.reserve(c, b.Len()+n, coo.NeedsWide(b.shape))
}

// Add adds value to the element at index, in amortised constant time. On an
// error it adds nothing.
func (b *Builder[T]) Add(value T, index ...int) (err error) {
	if len(index) != len(b.shape) {
		return b.add.Errorf(fault.Shape, "index %v does not have the rank of shape %v", slices.Clone(index), b.shape)
	}
	if !withinShape(index, b.shape) {
		return b.add.Wrap(coo.OutOfRange(slices.Clone(index), b.Len(), b.shape))
	}
	if b.values, err = call.Grow(b.add, b.values, 1); err != nil {
		return err
	}
	if err := b.coords.Append(index...); err != nil {
		return b.add.Wrap(err)
	}
	b.values = append(b.values, value)
	return nil
}

// Reset removes every entry, and keeps the memory for new ones.
func (b *Builder[T]) Reset() {
	b.coords.Reset()
	b.values = b.values[:0]
}

// ToCompressed returns the entries so far in a compressed layout, as
// [COO.ToCompressed] does. The builder keeps them, and shares nothing with the
// result.
func (b *Builder[T]) ToCompressed(ctx context.Context, layout Layout, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Builder.ToCompressed", opts)
	e, err := adoptCOO(b.shape, b.coords.list, b.values).toCompressed(c, layout, opts)
	if d := backend.DeviceKey.Get(opts, backend.Device{}); err == nil && d != (backend.Device{}) {
		e, err = e.copyTo(c, d)
	}
	return restoreType[T](e, err)
}

// ToCOO returns a copy of the entries so far, in the order of their addition.
func (b *Builder[T]) ToCOO(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	return copyCOO(call.New(ctx, "sparse.Builder.ToCOO", opts), b.shape, &b.coords, b.values, opts)
}
