package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var attentionScaleKey = call.Key[float64]{Name: "sparse.AttentionScale", Takers: "sparse.Attention*"}

// AttentionScale sets the positive factor on the scores of [Attention] and its
// gradients. The default is one over the square root of the queries' length.
func AttentionScale(scale float64) lacuna.Option { return attentionScaleKey.Set(scale) }

// Attention returns softmax(scale·queries·keysᵀ)·values, where query i sees key
// j only if mask stores entry (i, j), whatever its value. A query that sees no
// key gives zeros.
//
// The shapes are (heads..., m, n) for mask, (heads..., m, d) for queries,
// (heads..., n, d) for keys, (heads..., n, e) for values and (heads..., m, e)
// for the result. An operand without head axes serves every head, as a mask
// usually does.
//
// The cost is d+e multiplications for each entry and head. Beside the result,
// it holds one score for each entry of at most one head on each thread.
func Attention[T tensor.Float](
	ctx context.Context, mask *Compressed[T], queries, keys, values *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	a, err := newAttention(call.New(ctx, "sparse.Attention", opts), opts, mask, queries, keys, values)
	if err != nil {
		return nil, err
	}
	forward := func(dst *backend.Array) error { return a.forward(asDense[T](*dst)) }
	return restoreDense[T](filledArray(a.c, mask.raw.values.Buffer.Device(), element.Of[T](), a.shape, forward))
}

// AttentionTo is [Attention] into dst, which must not overlap an operand.
func AttentionTo[T tensor.Float](
	ctx context.Context, dst *tensor.Dense[T], mask *Compressed[T], queries, keys, values *tensor.Dense[T],
	opts ...lacuna.Option,
) error {
	a, err := newAttention(call.New(ctx, "sparse.AttentionTo", opts), opts, mask, queries, keys, values)
	if err != nil {
		return err
	}
	return a.forward(dst)
}

// AttentionGrad returns the gradients of a loss for the dense
// operands of [Attention], given its gradient dy for the result. The gradient
// of an operand that the heads share is their sum.
//
// It computes the scores again, so nothing need be kept from the forward pass.
// The cost is 3d+2e multiplications for each entry and head.
func AttentionGrad[T tensor.Float](
	ctx context.Context, mask *Compressed[T], queries, keys, values, dy *tensor.Dense[T], opts ...lacuna.Option,
) (dQueries, dKeys, dValues *tensor.Dense[T], err error) {
	a, err := newAttention(call.New(ctx, "sparse.AttentionGrad", opts), opts, mask, queries, keys, values)
	if err != nil {
		return nil, nil, nil, err
	}
	held, err := a.hold(dy)
	if err != nil {
		return nil, nil, nil, err
	}
	defer backend.Release(held...)
	operands := []*tensor.Dense[T]{queries, keys, values}
	gradients, err := headGradients(a.c, a.heads(), operands, func(gradients []*tensor.Dense[T]) error {
		return a.eachHead(2, func(c call.Call, head int, weights, scores *Compressed[T]) error {
			return a.backward(c, head, weights, scores, denseHead(dy, head), gradients)
		})
	})
	if err != nil {
		return nil, nil, nil, err
	}
	return gradients[0], gradients[1], gradients[2], nil
}

// attention is one call whose shapes are checked. It is made of operations that
// choose their device themselves.
type attention[T tensor.Float] struct {
	c                     call.Call
	mask                  *Compressed[T]
	queries, keys, values *tensor.Dense[T]
	shape                 []int // of the result
	scale                 T
}

func newAttention[T tensor.Float](
	c call.Call, opts []lacuna.Option, mask *Compressed[T], queries, keys, values *tensor.Dense[T],
) (*attention[T], error) {
	q, k, v := queries.Shape(), keys.Shape(), values.Shape()
	heads, err := sampledBatch(c, &mask.raw.structure, q, k)
	if err != nil {
		return nil, err
	}
	rows, columns := mask.raw.dims()
	ok := len(v) >= 2 && v[len(v)-2] == columns
	if ok {
		heads, ok = agreedBatch(heads, v[:len(v)-2])
	}
	if !ok {
		return nil, c.Errorf(fault.Shape,
			"values of shape %v do not fit a mask of shape %v, queries of %v and keys of %v",
			v, mask.raw.shape, q, k)
	}
	scale := attentionScaleKey.Get(opts, 1/math.Sqrt(float64(max(1, q[len(q)-1]))))
	if !(T(scale) > 0) || math.IsInf(float64(T(scale)), 0) {
		return nil, c.Errorf(fault.Invalid, "the scale must be a positive, finite %v, not %v", element.Of[T](), scale)
	}
	shape := slices.Concat(heads, []int{rows, v[len(v)-1]})
	return &attention[T]{c, mask, queries, keys, values, shape, T(scale)}, nil
}

func (a *attention[T]) heads() []int { return a.shape[:len(a.shape)-2] }

// hold holds the operands, and a tensor that must have the result's shape.
func (a *attention[T]) hold(likeResult *tensor.Dense[T]) ([]*backend.Buffer, error) {
	if shape := likeResult.Shape(); !slices.Equal(shape, a.shape) {
		return nil, a.c.Errorf(fault.Shape, "shape %v does not fit the attention's result, which has shape %v",
			shape, a.shape)
	}
	held := []*backend.Buffer{a.mask.raw.values.Buffer}
	for _, d := range []*tensor.Dense[T]{a.queries, a.keys, a.values, likeResult} {
		held = append(held, denseArray(d).Buffer)
	}
	return held, backend.Hold(a.c, held...)
}

func (a *attention[T]) forward(dst *tensor.Dense[T]) error {
	held, err := a.hold(dst)
	if err != nil {
		return err
	}
	defer backend.Release(held...)
	operands := []*backend.Array{&a.mask.raw.values, denseArray(a.queries), denseArray(a.keys), denseArray(a.values)}
	if slices.ContainsFunc(operands, denseArray(dst).Overlaps) {
		return a.c.Errorf(fault.Invalid, "the result overlaps an operand")
	}
	return a.eachHead(1, func(c call.Call, head int, weights, _ *Compressed[T]) error {
		return MatMulTo(c.Context(), denseHead(dst, head), weights, denseHead(a.values, head), c.Resources()...)
	})
}

// eachHead gives do the attention weights of each head. With two sets of values,
// spare is a second matrix on the same pattern.
func (a *attention[T]) eachHead(sets int, do func(c call.Call, head int, weights, spare *Compressed[T]) error) error {
	s, size := a.mask.raw.overBatch(a.heads()), 0
	for _, p := range s.patterns {
		size = max(size, p.nnz*s.entrySize())
	}
	idle := make(chan backend.Array, a.c.Threads()) // scores that no head is using
	defer func() {
		close(idle)
		for space := range idle {
			space.Buffer.Free()
		}
	}()
	meter := a.c.Meter(s.members())
	return s.acrossBatch(a.c, s.members(), func(c call.Call, head int) (err error) {
		c = call.New(c.Context(), "", c.Resources()) // Progress counts heads, not their steps.
		var space backend.Array
		select {
		case space = <-idle:
		default:
			space, err = backend.NewArray(c, a.mask.raw.values.Buffer.Device(), element.Of[T](), []int{sets, size})
			if err != nil {
				return err
			}
		}
		defer func() { idle <- space }()
		scores := adoptArray[T](s.head(head), space)
		weights := scores.viewAs(scores.raw.structure, 0)
		if err := sample(c, weights, denseHead(a.queries, head), denseHead(a.keys, head)); err != nil {
			return err
		}
		if err := softmaxRows(c, a.scale, weights, weights); err != nil {
			return err
		}
		defer meter.Add(1)
		return do(c, head, weights, scores.viewAs(scores.raw.structure, (sets-1)*size))
	})
}

// backward writes one head's gradients. It uses scores for theirs.
func (a *attention[T]) backward(
	c call.Call, head int, weights, scores *Compressed[T], dy *tensor.Dense[T], gradients []*tensor.Dense[T],
) error {
	opts := c.Resources()
	if err := MatMulTo(c.Context(), denseHead(gradients[2], head), weights.T(), dy, call.Lenient(opts)...); err != nil {
		return err
	}
	if err := sample(c, scores, dy, denseHead(a.values, head)); err != nil {
		return err
	}
	if err := softmaxRows(c, a.scale, scores, weights, scores); err != nil {
		return err
	}
	return sampledGradients(c, head, scores, a.queries, a.keys, gradients)
}
