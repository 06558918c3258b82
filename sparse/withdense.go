package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// stepsOver returns the strides that read an array as one of m's shape, by
// NumPy's rules of broadcasting.
func (s *structure) stepsOver(c call.Call, a *backend.Array) ([]int, error) {
	strides, ok := strided.Broadcast(a.Shape, a.Strides, s.shape)
	if !ok {
		return nil, c.Errorf(fault.Shape, "shape %v does not broadcast to %v", a.Shape, s.shape)
	}
	return strides, nil
}

// pairWith calls do for runs of stored values, from the one numbered first on,
// with the offset of each in a strided array of e's shape.
func (e *erased) pairWith(c call.Call, strides []int, do func(first int, offsets []int)) error {
	if e.values.Len() == 0 {
		return c.Err()
	}
	lineStep, indexStep := e.layout.orient(strides[e.batchAxes], strides[e.batchAxes+1])
	entryShape := slices.Concat(e.block[:], e.denseShape())
	entryStrides := slices.Concat([]int{lineStep, indexStep}, strides[e.batchAxes+2:])
	inside, err := call.Raw[int](c, e.entrySize())
	if err != nil {
		return err
	}
	entry, batch := strided.NewWalk(entryShape, entryStrides), strided.NewWalk(e.batchShape(), strides)
	for i := range inside {
		inside[i] = entry.At(i).A
	}
	return e.acrossValues(c, func(c call.Call, member int) error {
		r, base := e.pattern(member).reader(), batch.At(member).A
		steps := [2]int{e.block[0] * lineStep, e.block[1] * indexStep}
		return elementwise.Offsets(c, &r, e.start(member), base, steps, inside, do)
	})
}

// withDense returns a tensor with m's pattern, whose values apply writes from
// m's and from the elements of d at the given offsets.
func withDense[T, D tensor.Element](
	c call.Call, m *Compressed[T], d *backend.Array, apply func(dst, src []T, dense []D, offsets []int),
) (*Compressed[T], error) {
	strides, err := m.raw.stepsOver(c, d)
	if err != nil {
		return nil, err
	}
	return restoreType[T](m.raw.produce(c, func(e *erased) (*erased, error) {
		return e.derive(c, e.structure, func(out *erased) error {
			dst, src, dense := backend.Host[T](&out.values), backend.Host[T](&e.values), backend.Host[D](d)
			return e.pairWith(c, strides, func(first int, offsets []int) {
				apply(dst[first:], src[first:], dense, offsets)
			})
		})
	}, d.Buffer))
}

// MulDense returns the element-wise product with d, which is broadcast to m's
// shape. It shares m's pattern: an absent entry stays absent, even against NaN.
func MulDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return withDense(call.New(ctx, "sparse.MulDense", opts), m, denseArray(d), elementwise.MultiplyAt[T])
}

// Mask returns the elements of d at the positions that mask stores, whatever its values
// are, with mask's pattern. It broadcasts d to mask's shape.
func Mask[T tensor.Element](
	ctx context.Context, mask *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Mask", opts)
	return withDense(c, mask, denseArray(d), func(dst, _, dense []T, offsets []int) {
		for i, at := range offsets {
			dst[i] = dense[at]
		}
	})
}

// AddDense returns m + d as a dense tensor. It broadcasts d to m's shape.
func AddDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return ontoDense(call.New(ctx, "sparse.AddDense", opts), m, d, tensor.AddTo[T], opts)
}

// SubDense returns m - d as a dense tensor. It broadcasts d to m's shape.
func SubDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return ontoDense(call.New(ctx, "sparse.SubDense", opts), m, d, tensor.SubTo[T], opts)
}

func ontoDense[T tensor.Element](
	c call.Call, m *Compressed[T], d *tensor.Dense[T],
	apply func(ctx context.Context, dst, a, b *tensor.Dense[T], opts ...lacuna.Option) error, opts []lacuna.Option,
) (*tensor.Dense[T], error) {
	if _, err := m.raw.stepsOver(c, denseArray(d)); err != nil {
		return nil, err
	}
	out, err := m.ToDense(c.Context(), opts...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	if err := apply(c.Context(), out, out, d, opts...); err != nil {
		out.Free()
		return nil, c.Wrap(err)
	}
	return out, nil
}

// ScaleRows returns m with row i multiplied by factors[i], in every member.
func ScaleRows[T tensor.Element](
	ctx context.Context, m *Compressed[T], factors []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return scaleAxis(call.New(ctx, "sparse.ScaleRows", opts), m, 0, factors)
}

// ScaleColumns returns m with column i multiplied by factors[i], in every member.
func ScaleColumns[T tensor.Element](
	ctx context.Context, m *Compressed[T], factors []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return scaleAxis(call.New(ctx, "sparse.ScaleColumns", opts), m, 1, factors)
}

func scaleAxis[T tensor.Element](c call.Call, m *Compressed[T], axis int, factors []T) (*Compressed[T], error) {
	length := m.raw.shape[m.raw.batchAxes+axis]
	if len(factors) != length {
		return nil, c.Errorf(fault.Shape, "there are %d factors for %d %s", len(factors), length, axisNames[axis])
	}
	release, err := m.raw.hold(c) // Or the factors would pass for an operand on the wrong device.
	if err != nil {
		return nil, err
	}
	defer release()
	shape := slices.Repeat([]int{1}, len(m.raw.shape))
	shape[m.raw.batchAxes+axis] = length
	d := backend.RowMajor(backend.WrapHost(factors), m.raw.values.Type, 0, shape)
	return withDense(c, m, &d, elementwise.MultiplyAt[T])
}
