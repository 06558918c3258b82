package sparse

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Coords is a list of N-d indices that all have one rank. It stores them flat,
// in 32 bits a coordinate until one needs 64. It knows no shape, so it can hold
// any integers; [Coords.Validate] and [NewCOO] check them.
//
// A method that returns an error has changed nothing. The options given to the
// constructor also hold for the methods that take none.
type Coords struct {
	list     coo.List
	most     int  // the greatest length; negative without one
	borrowed bool // the list belongs to a COO, and is copied before a change
	opts     []lacuna.Option
}

var maxLenKey = call.Key[int]{Name: "sparse.MaxLen", Takers: "sparse.NewCoords sparse.CoordsFromRows sparse.NewBuilder"}

// MaxLen limits a new [Coords] to n indices. A negative n, like the default, sets no limit. [NewCoords],
// [CoordsFromRows] and [NewBuilder] take it.
func MaxLen(n int) lacuna.Option { return maxLenKey.Set(n) }

// NewCoords returns a list with a copy of flat, which holds rank coordinates
// for one index after another. For an empty list pass []int(nil).
func NewCoords[I Integer](rank int, flat []I, opts ...lacuna.Option) (*Coords, error) {
	c := call.Plain("sparse.NewCoords", opts)
	if rank < 0 {
		return nil, c.Errorf(fault.Shape, "the rank %d is negative", rank)
	}
	count := len(flat) / max(rank, 1)
	if count*rank != len(flat) {
		return nil, c.Errorf(fault.Shape, "%d coordinates do not make whole indices of rank %d", len(flat), rank)
	}
	return fillCoords(c, rank, count, func(i int) []I { return flat[i*rank:][:rank] }, opts)
}

// CoordsFromRows returns a list with a copy of rows, each of which is one index.
func CoordsFromRows[I Integer](rank int, rows [][]I, opts ...lacuna.Option) (*Coords, error) {
	c := call.Plain("sparse.CoordsFromRows", opts)
	if rank < 0 {
		return nil, c.Errorf(fault.Shape, "the rank %d is negative", rank)
	}
	if i := slices.IndexFunc(rows, func(row []I) bool { return len(row) != rank }); i >= 0 {
		return nil, c.Errorf(fault.Shape, "index %v of entry %d has rank %d, not %d", rows[i], i, len(rows[i]), rank)
	}
	return fillCoords(c, rank, len(rows), func(i int) []I { return rows[i] }, opts)
}

func fillCoords[I Integer](c call.Call, rank, count int, row func(int) []I, opts []lacuna.Option) (*Coords, error) {
	x := &Coords{most: maxLenKey.Get(opts, -1), opts: call.Lenient(opts)}
	if err := x.checkLen(c, count); err != nil {
		return nil, err
	}
	wide := false
	for i := 0; i < count && !wide; i++ {
		wide = slices.ContainsFunc(row(i), passes32Bits)
	}
	var err error
	if x.list, err = coo.Raw(c, rank, count, wide); err != nil {
		return nil, err
	}
	for i := range count {
		for axis, coordinate := range row(i) {
			x.list.Set(i, axis, int(coordinate))
		}
	}
	return x, nil
}

// Rank returns the number of coordinates in one index.
func (x *Coords) Rank() int { return x.list.Rank }

// Len returns the number of indices.
func (x *Coords) Len() int { return x.list.Count }

// MaxLen returns the most indices that the list may hold, if it has a limit.
func (x *Coords) MaxLen() (n int, limited bool) { return max(x.most, 0), x.most >= 0 }

// IndexBits returns the size of a stored coordinate: 32 or 64.
func (x *Coords) IndexBits() int { return 8 * x.list.IndexType().Size() }

// At returns a copy of index i. It panics if there is no such index.
func (x *Coords) At(i int) []int {
	x.mustHave(i)
	return x.list.Index(make([]int, 0, x.list.Rank), i)
}

// Coord returns At(i)[axis] without allocating.
func (x *Coords) Coord(i, axis int) int {
	x.mustHave(i)
	if uint(axis) >= uint(x.list.Rank) {
		panic(fmt.Sprintf("sparse: axis %d is out of range for rank %d", axis, x.list.Rank))
	}
	return x.list.At(i, axis)
}

func (x *Coords) mustHave(i int) {
	if uint(i) >= uint(x.list.Count) {
		panic(fmt.Sprintf("sparse: entry %d is out of range for %d indices", i, x.list.Count))
	}
}

// Set replaces index i. It panics if there is no such index.
func (x *Coords) Set(i int, index ...int) error {
	x.mustHave(i)
	return x.put("sparse.Coords.Set", i, index)
}

// Append adds an index at the end, in amortised constant time.
func (x *Coords) Append(index ...int) error {
	return x.put("sparse.Coords.Append", x.list.Count, index)
}

// put writes entry i, which may be the one after the last.
func (x *Coords) put(op string, i int, index []int) error {
	l := &x.list
	count, wide := max(l.Count, i+1), l.IsWide() || slices.ContainsFunc(index, passes32Bits)
	if len(index) != l.Rank {
		return call.Plain(op, nil).Errorf(fault.Shape,
			"index %v has rank %d, not %d", slices.Clone(index), len(index), l.Rank)
	}
	// Starting a call reads GOMAXPROCS under a lock, so the usual case goes without.
	if x.borrowed || wide != l.IsWide() || x.exceeds(count) || count*l.Rank > cap(l.Narrow)+cap(l.Wide) {
		if err := x.reserve(call.Plain(op, x.opts), count, wide); err != nil {
			return err
		}
	}
	x.setLen(count)
	for axis, coordinate := range index {
		l.Set(i, axis, coordinate)
	}
	return nil
}

// Reset removes every index, and keeps the memory for new ones.
func (x *Coords) Reset() { x.setLen(0) }

// Resize keeps the first n indices, or adds indices of zeros until there are n.
func (x *Coords) Resize(n int) error {
	c := call.Plain("sparse.Coords.Resize", x.opts)
	if n < 0 {
		return c.Errorf(fault.Invalid, "the length %d is negative", n)
	}
	l := &x.list
	if n <= l.Count {
		x.setLen(n)
		return nil
	}
	if err := x.reserve(c, n, l.IsWide()); err != nil {
		return err
	}
	narrow, wide := len(l.Narrow), len(l.Wide)
	x.setLen(n)
	clear(l.Narrow[narrow:])
	clear(l.Wide[wide:])
	return nil
}

func (x *Coords) setLen(n int) {
	l := &x.list
	if l.Count = n; l.IsWide() {
		l.Wide = l.Wide[:n*l.Rank]
	} else {
		l.Narrow = l.Narrow[:n*l.Rank]
	}
}

func (x *Coords) exceeds(n int) bool { return x.most >= 0 && n > x.most }

func (x *Coords) checkLen(c call.Call, n int) error {
	if x.exceeds(n) {
		return c.Errorf(fault.Invalid, "%d indices are too many for a list of at most %d", n, x.most)
	}
	return nil
}

// reserve gives x storage of its own with room for n indices, no fewer than it has.
func (x *Coords) reserve(c call.Call, n int, wide bool) error {
	if err := x.checkLen(c, n); err != nil {
		return err
	}
	l := x.list
	total, ok := memory.Product(n, l.Rank)
	if !ok {
		total = math.MaxInt
	}
	var err error
	if x.borrowed || wide != l.IsWide() {
		if l, err = x.list.Clone(c, wide); err != nil {
			return err
		}
	}
	if wide {
		l.Wide, err = call.Grow(c, l.Wide, total-len(l.Wide))
	} else {
		l.Narrow, err = call.Grow(c, l.Narrow, total-len(l.Narrow))
	}
	if err == nil {
		x.list, x.borrowed = l, false
	}
	return err
}

// Validate reports whether the list could be the coordinates of a coalesced
// tensor of this shape. The error names the first offender: a wrong rank, more
// indices than the shape has positions, or an index that is out of range, out of
// lexicographic order or repeated.
func (x *Coords) Validate(shape []int) error {
	c := call.Plain("sparse.Coords.Validate", x.opts)
	l := &x.list
	if len(shape) != l.Rank {
		return c.Errorf(fault.Shape, "indices of rank %d do not fit shape %v", l.Rank, shape)
	}
	if err := checkCOOShape(c, shape, l.Rank); err != nil {
		return err
	}
	if positions, ok := memory.Product(shape...); ok && l.Count > positions {
		return c.Errorf(fault.Invalid, "%d indices are too many for shape %v, which has %d places",
			l.Count, shape, positions)
	}
	descent := l.FirstDescent(coo.AxesUpTo(l.Rank), true, 0, l.Count)
	head := *l
	head.Count = min(l.Count, descent+1)
	if err := head.CheckRange(c, shape); err != nil || descent == l.Count {
		return err
	}
	before, here := x.At(descent-1), x.At(descent)
	if slices.Equal(before, here) {
		return c.Errorf(fault.Invalid, "index %v of entry %d is repeated", here, descent)
	}
	return c.Errorf(fault.Invalid, "index %v of entry %d is out of order: it follows %v", here, descent, before)
}

// Sort puts the indices in lexicographic order, in linear time.
func (x *Coords) Sort(ctx context.Context, opts ...lacuna.Option) error {
	return sortCoords(call.New(ctx, "sparse.Coords.Sort", opts), x, []struct{}(nil))
}

// SortCoords is [Coords.Sort] that moves values along with their indices. Each
// index has the same number of values, one after another. Equal indices keep
// their order. On an error, neither the list nor the values have changed.
func SortCoords[V any](ctx context.Context, x *Coords, values []V, opts ...lacuna.Option) error {
	c := call.New(ctx, "sparse.SortCoords", opts)
	if n := x.Len(); len(values)/max(n, 1)*n != len(values) || n > len(values) {
		return c.Errorf(fault.Shape, "%d values cannot be shared equally among %d indices", len(values), n)
	}
	return sortCoords(c, x, values)
}

func sortCoords[V any](c call.Call, x *Coords, values []V) error {
	axes := coo.AxesUpTo(x.list.Rank)
	order, err := x.list.Order(c, axes)
	if order == nil || err != nil {
		return err
	}
	sorted, err := x.list.Gather(c, order, axes, x.list.IsWide())
	if err != nil {
		return err
	}
	moved, err := call.Make[V](c, len(values))
	if err != nil {
		return err
	}
	if err := coo.GatherValues(c, moved, values, order, len(values)/len(order)); err != nil {
		return err
	}
	copy(values, moved)
	x.list, x.borrowed = sorted, false
	return nil
}

func passes32Bits[I Integer](x I) bool { return I(int32(x)) != x }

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
	c, shape := call.Plain("sparse.NewBuilder", opts), slices.Clone(shape)
	if err := c.Wrap(checkCOOShape(c, shape, len(shape))); err != nil {
		return nil, err
	}
	coords := Coords{list: coo.List{Rank: len(shape)}, most: maxLenKey.Get(opts, -1), opts: call.Lenient(opts)}
	return &Builder[T]{shape: shape, coords: coords, add: call.Plain("sparse.Builder.Add", coords.opts)}, nil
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
