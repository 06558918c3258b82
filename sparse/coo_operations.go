package sparse

import (
	"context"
	"math/big"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Permute returns a copy whose axis i is axis axes[i] of m. The sparse axes must
// stay before the dense ones. The entries keep their order.
func (m *COO[T]) Permute(ctx context.Context, axes []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.permute(call.New(ctx, "sparse.COO.Permute", opts), axes))
}

func (e *rawCOO) permute(c call.Call, axes []int) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckPermutation(c, e.shape, axes); err != nil {
		return nil, err
	}
	rank := e.coords.Rank
	if rank > 0 && slices.Max(axes[:rank]) >= rank {
		return nil, c.Errorf(fault.Invalid, "axes %v mix the %d sparse axes of shape %v with its dense ones",
			axes, rank, e.shape)
	}
	coords, err := e.coords.Gather(c, nil, axes[:rank], e.coords.IsWide())
	if err != nil {
		return nil, err
	}
	src, order := e.entries(), []int{0}
	for _, axis := range axes[rank:] {
		order = append(order, 1+axis-rank)
	}
	src.Shape, src.Strides = strided.PickAxes(src.Shape, order), strided.PickAxes(src.Strides, order)
	return cloneCOO(c, e.device(), src.Type, strided.PickAxes(e.shape, axes), coords, &src)
}

// Reshape returns a copy with the same elements in row-major order under another
// shape, one of whose sparse lengths may be -1. The shape must end in m's dense
// axes. The entries keep their order, so a coalesced tensor stays coalesced.
func (m *COO[T]) Reshape(ctx context.Context, shape []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.reshape(call.New(ctx, "sparse.COO.Reshape", opts), shape))
}

func (e *rawCOO) reshape(c call.Call, shape []int) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	shape, err := e.completeShape(c, shape)
	if err != nil {
		return nil, err
	}
	coords, err := e.coords.Reshape(c, e.sparseShape(), shape[:len(shape)-len(e.denseShape())])
	if err != nil {
		return nil, err
	}
	return cloneCOO(c, e.device(), e.values.Type, shape, coords, &e.values)
}

// completeShape checks a shape for Reshape, and fills in its -1.
func (e *rawCOO) completeShape(c call.Call, asked []int) ([]int, error) {
	rank := len(asked) - len(e.denseShape())
	if rank < 0 || !slices.Equal(asked[rank:], e.denseShape()) {
		return nil, c.Errorf(fault.Shape, "shape %v does not end in the dense axes %v of shape %v",
			asked, e.denseShape(), e.shape)
	}
	shape := slices.Clone(asked)
	open := slices.Index(shape, -1)
	if open >= 0 {
		shape[open] = 1
	}
	if rank > 0 && slices.Min(shape) < 0 {
		return nil, c.Errorf(fault.Shape, "shape %v has a negative length other than a single -1", asked)
	}
	positions := coo.ExactProduct(e.sparseShape())
	if open >= 0 {
		if slices.Contains(shape[:rank], 0) {
			return nil, c.Errorf(fault.Shape, "the -1 in shape %v is ambiguous beside a length of 0", asked)
		}
		length := new(big.Int).Quo(positions, coo.ExactProduct(shape[:rank]))
		if !length.IsInt64() {
			return nil, c.Errorf(fault.TooLarge, "the -1 in shape %v would be %v, which is too large", asked, length)
		}
		shape[open] = int(length.Int64())
	}
	if coo.ExactProduct(shape[:rank]).Cmp(positions) != 0 {
		return nil, c.Errorf(fault.Shape, "the %v places of shape %v cannot take shape %v", positions, e.shape, asked)
	}
	return shape, nil
}

// Select returns a copy of the part of m at one index along an axis, without
// that axis. It reads every entry, and keeps their order.
func (m *COO[T]) Select(ctx context.Context, axis, index int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.selectAt(call.New(ctx, "sparse.COO.Select", opts), axis, index))
}

func (e *rawCOO) selectAt(c call.Call, axis, index int) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckIndices(c, e.shape, axis, index); err != nil {
		return nil, err
	}
	out, err := e.slice(c, axis, index, 1)
	if err != nil {
		return nil, err
	}
	out.shape = strided.WithoutAxis(out.shape, axis)
	if rank := e.coords.Rank; axis < rank {
		out.coords, err = out.coords.Gather(c, nil, strided.WithoutAxis(coo.AxesUpTo(rank), axis),
			coo.NeedsWide(out.shape[:rank-1]))
	}
	if err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	return out, nil
}

// Slice returns a copy of size indices along an axis, from start on. It reads
// every entry, and keeps their order.
func (m *COO[T]) Slice(ctx context.Context, axis, start, size int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.slice(call.New(ctx, "sparse.COO.Slice", opts), axis, start, size))
}

func (e *rawCOO) slice(c call.Call, axis, start, size int) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckSlice(c, e.shape, axis, start, size); err != nil {
		return nil, err
	}
	if axis >= e.coords.Rank {
		return e.takeDense(c, axis, size, func(i int) int { return start + i })
	}
	entries, err := e.coords.Within(c, axis, start, size)
	if err != nil {
		return nil, err
	}
	return e.takeEntries(c, axis, size, entries, func(i int) int { return e.coords.At(entries[i], axis) - start })
}

// Gather returns the tensor whose index i along an axis is a copy of index
// indices[i] of m. The indices may come in any order, and repeat. Each entry
// costs a binary search among them, whatever the axis's length.
func (m *COO[T]) Gather(ctx context.Context, axis int, indices []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.gather(call.New(ctx, "sparse.COO.Gather", opts), axis, indices))
}

func (e *rawCOO) gather(c call.Call, axis int, indices []int) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckIndices(c, e.shape, axis, indices...); err != nil {
		return nil, err
	}
	if axis >= e.coords.Rank {
		return e.takeDense(c, axis, len(indices), func(i int) int { return indices[i] })
	}
	entries, positions, err := e.coords.Join(c, axis, indices)
	if err != nil {
		return nil, err
	}
	return e.takeEntries(c, axis, len(indices), entries, func(i int) int { return positions[i] })
}

// takeEntries copies entries into a tensor in which a sparse axis has a new
// length, and the i-th of them has coordinate(i) along it.
func (e *rawCOO) takeEntries(
	c call.Call, axis, length int, entries []int, coordinate func(int) int,
) (*rawCOO, error) {
	shape := slices.Clone(e.shape)
	shape[axis] = length
	coords, err := e.coords.Take(c, entries, axis, coordinate, coo.NeedsWide(shape[:e.coords.Rank]))
	if err != nil {
		return nil, err
	}
	return makeCOO(c, e.device(), e.values.Type, shape, coords, func(dst *backend.Array) error {
		return coo.GatherValues(c, hostWords(dst), hostWords(&e.values), entries, e.words(e.entrySize()))
	})
}

// takeDense returns e with a new length for a dense axis, whose index i is a
// copy of index source(i).
func (e *rawCOO) takeDense(c call.Call, axis, length int, source func(int) int) (*rawCOO, error) {
	shape := slices.Clone(e.shape)
	shape[axis] = length
	inner, _ := memory.Product(e.shape[axis+1:]...)
	return makeCOO(c, e.device(), e.values.Type, shape, e.coords, func(out *backend.Array) error {
		return coo.TakeDense(c, hostWords(out), hostWords(&e.values), e.shape[axis], length, e.words(inner), source)
	})
}

// ConcatCOO joins tensors along an axis. They must agree in their other lengths
// and their number of sparse axes. Along a sparse axis the entries follow one
// another, part after part; along a dense axis the result is coalesced.
func ConcatCOO[T tensor.Element](
	ctx context.Context, parts []*COO[T], axis int, opts ...lacuna.Option,
) (*COO[T], error) {
	raw := make([]*rawCOO, len(parts))
	for i, part := range parts {
		raw[i] = &part.raw
	}
	return restoreCOO[T](concatCOO(call.New(ctx, "sparse.ConcatCOO", opts), raw, axis))
}

func concatCOO(c call.Call, parts []*rawCOO, axis int) (*rawCOO, error) {
	if len(parts) == 0 {
		return nil, c.Errorf(fault.Invalid, "there are no tensors to join")
	}
	buffers := make([]*backend.Buffer, len(parts))
	for i, part := range parts {
		buffers[i] = part.values.Buffer
	}
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	s, err := concatCoords(c, axis, parts)
	if err != nil {
		return nil, err
	}
	d, rank := parts[0].device(), s.coords.Rank
	joined, err := makeCOO(c, d, parts[0].values.Type, s.shape, s.coords, func(values *backend.Array) error {
		dst, alongDense := (&rawCOO{s.shape, s.coords, *values}).entries(), axis >= rank
		if alongDense {
			clear(hostWords(values))
		}
		for _, part := range parts {
			src := part.entries()
			dst.Shape = src.Shape
			if err := backend.Copy(c, &dst, &src); err != nil {
				return err
			}
			if dst.Offset += part.coords.Count * dst.Strides[0]; alongDense {
				dst.Offset += part.shape[axis] * dst.Strides[1+axis-rank]
			}
		}
		return nil
	})
	if err != nil || axis < rank {
		return joined, err
	}
	defer joined.values.Buffer.Free()
	return joined.merge(c, d, coo.AxesUpTo(rank), &groupSums)
}

// concatCoords returns, without values, the entries of all parts, moved along axis if it is sparse.
func concatCoords(c call.Call, axis int, parts []*rawCOO) (s rawCOO, err error) {
	first := parts[0]
	if err := strided.CheckAxes(c, first.shape, axis); err != nil {
		return s, err
	}
	s.shape = slices.Clone(first.shape)
	s.shape[axis] = 0
	rank, count := first.coords.Rank, 0
	for i, part := range parts {
		if len(part.shape) != len(first.shape) || part.coords.Rank != rank ||
			!slices.Equal(strided.WithoutAxis(part.shape, axis), strided.WithoutAxis(first.shape, axis)) {
			return s, c.Errorf(fault.Shape,
				"tensor %d, of shape %v with %d sparse axes, cannot join shape %v with %d along axis %d",
				i, part.shape, part.coords.Rank, first.shape, rank, axis)
		}
		s.shape[axis] += part.shape[axis]
		if count += part.coords.Count; s.shape[axis] < 0 || count < 0 {
			return s, c.Errorf(fault.TooLarge, "tensor %d, of shape %v, makes axis %d too large", i, part.shape, axis)
		}
	}
	if err := checkCOOShape(c, s.shape, rank); err != nil {
		return s, err
	}
	if s.coords, err = coo.Raw(c, rank, count, coo.NeedsWide(s.shape[:rank])); err != nil {
		return s, err
	}
	start, shift := 0, make([]int, len(s.shape))
	for _, part := range parts {
		if err := s.coords.CopyShifted(c, start, &part.coords, shift); err != nil {
			return s, err
		}
		start, shift[axis] = start+part.coords.Count, shift[axis]+part.shape[axis]
	}
	return s, nil
}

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
func (e *rawCOO) coalesced(c call.Call) (*rawCOO, error) {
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
func (e *rawCOO) merge(c call.Call, d backend.Device, axes []int, sums *groupSumTable) (*rawCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	g, err := e.coords.GroupBy(c, axes)
	if err != nil {
		return nil, err
	}
	shape := append(strided.PickAxes(e.shape, axes), e.denseShape()...)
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

func tensorDot[T tensor.Element](c call.Call, a *rawCOO, axis int, matrix *backend.Array) (*rawCOO, error) {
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
	packed, err := backend.Contiguous(c, matrix)
	if err != nil {
		return nil, err
	}
	width, rank := matrix.Shape[1], a.coords.Rank
	shape := append(strided.WithoutAxis(a.shape, axis), width)
	src := backend.Host[T](&a.values)
	if axis >= rank {
		inner, _ := memory.Product(a.shape[axis+1:]...)
		products, err := makeCOO(c, backend.Device{}, a.values.Type, shape, a.coords, func(out *backend.Array) error {
			return coo.ContractDense(c, backend.Host[T](out), src, backend.Host[T](packed), a.shape[axis], inner, width)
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
		return coo.Contract(c, backend.Host[T](out), src, backend.Host[T](packed), &a.coords, g, axis, a.entrySize(), width)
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
