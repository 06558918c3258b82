package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/sampled"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// SDDMM returns left·rightᵀ at the stored entries of mask, whose values it
// ignores: entry (i, j) is the dot product of row i of left and row j of right.
// The result shares mask's pattern and has its layout.
//
// The shapes are (batch..., m, n), (batch..., m, k) and (batch..., n, k). An
// operand without batch axes serves every member. The cost is k multiplications
// for each stored value, and a copy of a dense operand whose rows are strided.
func SDDMM[T tensor.Float](
	ctx context.Context, mask *Compressed[T], left, right *tensor.Dense[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.SDDMM", opts)
	batch, err := sampledBatch(c, &mask.raw.structure, left.Shape(), right.Shape())
	if err != nil {
		return nil, err
	}
	if err := backend.Hold(c, mask.raw.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(mask.raw.values.Buffer)
	return filledValues(c, mask.raw.values.Buffer.Device(), mask.raw.overBatch(batch), func(dst *Compressed[T]) error {
		return sample(c, dst, left, right)
	})
}

// SDDMMTo is [SDDMM] at the entries of dst, whose values it overwrites. They
// must not overlap left or right.
func SDDMMTo[T tensor.Float](
	ctx context.Context, dst *Compressed[T], left, right *tensor.Dense[T], opts ...lacuna.Option,
) error {
	c := call.New(ctx, "sparse.SDDMMTo", opts)
	if err := checkSampled(c, &dst.raw.structure, left.Shape(), right.Shape()); err != nil {
		return err
	}
	return sample(c, dst, left, right)
}

// SDDMMGrad returns the gradients of a loss for the dense operands of [SDDMM],
// given its gradient dy for the result, which also gives the mask. The gradient of an
// operand that the batch shares is the sum over the batch. The cost is that of
// two calls of [MatMul].
func SDDMMGrad[T tensor.Float](
	ctx context.Context, left, right *tensor.Dense[T], dy *Compressed[T], opts ...lacuna.Option,
) (dLeft, dRight *tensor.Dense[T], err error) {
	c := call.New(ctx, "sparse.SDDMMGrad", opts)
	if err := checkSampled(c, &dy.raw.structure, left.Shape(), right.Shape()); err != nil {
		return nil, nil, err
	}
	held := []*backend.Buffer{dy.raw.values.Buffer, denseArray(left).Buffer, denseArray(right).Buffer}
	if err := backend.Hold(c, held...); err != nil {
		return nil, nil, err
	}
	defer backend.Release(held...)
	s := &dy.raw.structure
	gradients, err := headGradients(c, s.batchShape(), []*tensor.Dense[T]{left, right}, func(d []*tensor.Dense[T]) error {
		return s.acrossBatch(c, s.members(), func(c call.Call, i int) error {
			member := dy.viewAs(s.head(i), s.start(i)*s.entrySize())
			return sampledGradients(c, i, member, left, right, d)
		})
	})
	if err != nil {
		return nil, nil, err
	}
	return gradients[0], gradients[1], nil
}

// sampledGradients writes one member of the first two gradients, given that member of dy.
func sampledGradients[T tensor.Float](
	c call.Call, member int, dy *Compressed[T], left, right *tensor.Dense[T], gradients []*tensor.Dense[T],
) error {
	ctx, opts := c.Context(), c.Resources()
	if err := MatMulTo(ctx, denseHead(gradients[0], member), dy, denseHead(right, member), opts...); err != nil {
		return err
	}
	return MatMulTo(ctx, denseHead(gradients[1], member), dy.T(), denseHead(left, member), opts...)
}

// checkSampled returns an error unless s has the shape of a sampled product's result.
func checkSampled(c call.Call, s *structure, left, right []int) error {
	batch, err := sampledBatch(c, s, left, right)
	if err == nil && len(batch) != s.batchAxes {
		return c.Errorf(fault.Shape, "shape %v lacks the batch axes %v of the product of %v and %v",
			s.shape, batch, left, right)
	}
	return err
}

// filledValues returns a new tensor whose values fill has written.
func filledValues[T tensor.Element](
	c call.Call, d backend.Device, s structure, fill func(*Compressed[T]) error,
) (*Compressed[T], error) {
	m, err := allocateValues[T](c, d, s)
	if err != nil {
		return nil, err
	}
	if err := fill(m); err != nil {
		m.Free()
		return nil, c.Wrap(err)
	}
	m.version.Store(0) // Filling it was not a change.
	return m, nil
}

// agreedBatch returns the batch axes of those operands that have any, and
// reports whether they are the same.
func agreedBatch(batches ...[]int) (batch []int, ok bool) {
	for _, b := range batches {
		if len(batch) == 0 {
			batch = b
		} else if len(b) > 0 && !slices.Equal(b, batch) {
			return nil, false
		}
	}
	return batch, true
}

// overBatch returns s with the given batch axes, which are its own if it has any.
func (s structure) overBatch(batch []int) structure {
	s.shape, s.batchAxes = slices.Concat(batch, s.shape[s.batchAxes:]), len(batch)
	return s
}

// sampledBatch checks the shapes of a sampled product, and returns its batch axes.
func sampledBatch(c call.Call, s *structure, left, right []int) ([]int, error) {
	rows, columns := s.dims()
	l, r := len(left)-2, len(right)-2
	if len(s.denseShape()) == 0 && l >= 0 && r >= 0 && left[l] == rows && right[r] == columns && left[l+1] == right[r+1] {
		if batch, ok := agreedBatch(s.batchShape(), left[:l], right[:r]); ok {
			_, err := backend.Count(c, append(slices.Clone(batch), s.patterns[0].nnz))
			return batch, err
		}
	}
	return nil, c.Errorf(fault.Shape, "a mask of shape %v does not fit dense operands of shapes %v and %v: "+
		"they must be (batch..., m, n), (batch..., m, k) and (batch..., n, k)", s.shape, left, right)
}

// sample holds the operands of a sampled product of checked shapes, and runs it.
func sample[T tensor.Float](c call.Call, dst *Compressed[T], left, right *tensor.Dense[T]) error {
	if dst.raw.layout.byColumn() {
		left, right = right, left
	}
	sides := [2]*backend.Array{denseArray(left), denseArray(right)}
	release, err := dst.raw.holdAnywhere(c, sides[0].Buffer, sides[1].Buffer)
	if err != nil {
		return err
	}
	defer release()
	if dst.raw.values.Overlaps(sides[0]) || dst.raw.values.Overlaps(sides[1]) {
		return c.Errorf(fault.Invalid, "the result overlaps an operand")
	}
	dst.touch()
	if dst.raw.values.Len() == 0 {
		return c.Err()
	}
	if dst.raw.isRemote() {
		return sampleOnBackend(c, dst.rawCopy(), sides[0], sides[1])
	}
	return sampleOnHost(c, dst, left, right)
}

func sampleOnHost[T tensor.Float](c call.Call, dst *Compressed[T], left, right *tensor.Dense[T]) error {
	sides := [2]*backend.Array{denseArray(left), denseArray(right)}
	for i, side := range []*tensor.Dense[T]{left, right} {
		if last := side.Rank() - 1; sides[i].Strides[last] != 1 && sides[i].Shape[last] > 1 {
			rows, err := tensor.Cast[T](c.Context(), side, c.Resources()...) // Contiguous could not be cancelled.
			if err != nil {
				return c.Wrap(err)
			}
			defer rows.Free()
			sides[i] = denseArray(rows)
		}
	}
	if dst.raw.patterns[0].narrow() {
		return sampleMembers[T, int32](c, dst, sides[0], sides[1])
	}
	return sampleMembers[T, int64](c, dst, sides[0], sides[1])
}

func sampleMembers[T tensor.Float, I Index](c call.Call, dst *Compressed[T], left, right *backend.Array) error {
	products, err := call.Make[sampled.Product[T, I]](c, dst.raw.members())
	if err != nil {
		return err
	}
	for i := range products {
		p, out := dst.member(i)
		pointers, indices := arrays[I](p)
		products[i] = sampled.Product[T, I]{
			Pointers: pointers, Indices: indices, Width: p.width, Out: out,
			Left: sampledSide[T](left, i), Right: sampledSide[T](right, i),
		}
	}
	return sampled.Run(c, products, left.Shape[len(left.Shape)-1], dst.raw.block)
}

// sampledSide returns one member of a dense operand.
func sampledSide[T tensor.Float](a *backend.Array, member int) spmm.Panel[T] {
	head := headArray(a, member)
	return spmm.Panel[T]{Data: backend.Host[T](&head), Stride: head.Strides[0]}
}

func sampleOnBackend(c call.Call, dst *rawCompressed, left, right *backend.Array) error {
	kernels, described, err := dst.productKernels(c)
	if err != nil {
		return err
	}
	return reportDone(c, dst.members(), kernels.Sample(c, described, left, right))
}
