package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Add returns a + b, which stores an entry wherever either does, even if the sum
// is zero. The operands have one shape and the same dense axes. The result has
// the layout and blocks of a, to which b is converted first if need be. Time is
// linear in the entries, and operands with one pattern share it with the result.
func Add[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Add", opts), a, b, strided.Add)
}

// Sub returns a - b, in the manner of [Add].
func Sub[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Sub", opts), a, b, strided.Sub)
}

// Mul returns the element-wise product, in the manner of [Add]. It stores an
// entry only where both operands do, so NaN times an absent entry is absent.
func Mul[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Mul", opts), a, b, strided.Mul)
}

func mergeTensors[T tensor.Element](c call.Call, a, b *Compressed[T], op strided.Operator) (*Compressed[T], error) {
	if !slices.Equal(a.raw.shape, b.raw.shape) || a.raw.batchAxes != b.raw.batchAxes {
		return nil, c.Errorf(fault.Shape, "shape %v with %d dense axes does not match shape %v with %d",
			a.Shape(), a.DenseAxes(), b.Shape(), b.DenseAxes())
	}
	produce := a.raw.produce
	if op == strided.Mul && a.raw.blockDims() != b.raw.blockDims() {
		produce = a.raw.cutCells // The zeros that would fill b's new blocks must not meet a NaN.
	}
	return restoreType[T](produce(c, func(left *erased) (*erased, error) {
		return inLayout(c, b.erase(), left.layout, left.blockDims(), func(right *erased) (*erased, error) {
			s, plans, err := planMerges(c, left.structure, right.structure, op == strided.Mul)
			if err != nil {
				return nil, err
			}
			return left.derive(c, s, func(out *erased) error {
				return out.acrossValues(c, func(c call.Call, i int) error {
					return elementwise.Replay(c, plans[min(i, len(plans)-1)], op, s.entrySize(),
						memberValues[T](out, i), memberValues[T](left, i), memberValues[T](right, i))
				})
			})
		})
	}, b.raw.values.Buffer))
}

// planMerges returns the result's structure, and a plan for each of its patterns.
func planMerges(c call.Call, a, b structure, intersect bool) (structure, []elementwise.Plan, error) {
	count, largest := max(len(a.patterns), len(b.patterns)), a.largestSize()
	for i := range count {
		if a.pattern(i) != b.pattern(i) {
			largest = max(largest, a.pattern(i).nnz+b.pattern(i).nnz)
		}
	}
	indexType, err := a.inheritedIndexType(c, b.inheritedBits(0), largest)
	if err != nil {
		return a, nil, err
	}
	if a, err = a.withIndexType(c, indexType); err != nil {
		return a, nil, err
	}
	if b, err = b.withIndexType(c, indexType); err != nil {
		return a, nil, err
	}
	plans, patterns := make([]elementwise.Plan, count), make([]*Pattern, count)
	if err := a.acrossBatch(c, count, func(c call.Call, i int) (err error) {
		switch p, q := a.pattern(i), b.pattern(i); {
		case p.Equal(q):
			patterns[i] = p
		case p.narrow():
			patterns[i], plans[i], err = mergePatterns[int32](c, p, q, intersect)
		default:
			patterns[i], plans[i], err = mergePatterns[int64](c, p, q, intersect)
		}
		return err
	}); err != nil {
		return a, nil, err
	}
	return a.withPatterns(patterns...), plans, nil
}

func mergePatterns[I Index](c call.Call, a, b *Pattern, intersect bool) (*Pattern, elementwise.Plan, error) {
	p, plan, err := elementwise.Merge(c, plainPattern[I](a), plainPattern[I](b), intersect)
	return adoptPattern(p.Columns, p.Pointers, p.Indices), plan, err
}
