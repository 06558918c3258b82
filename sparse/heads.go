package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func denseArray[T tensor.Element](d *tensor.Dense[T]) *backend.Array {
	return (*backend.Typed[T])(d).Array()
}

// memberOffset returns where one member of an array's first axes starts. Without
// such axes there is one member for any number.
func memberOffset(a *backend.Array, batchAxes, member int) (offset int) {
	for axis := batchAxes - 1; axis >= 0; axis-- {
		offset += member % a.Shape[axis] * a.Strides[axis]
		member /= a.Shape[axis]
	}
	return offset
}

// headArray returns the matrix of one member, which is the only one of an array without batch axes.
func headArray(a *backend.Array, member int) backend.Array {
	head, rowAxis := *a, len(a.Shape)-2
	head.Offset += memberOffset(a, rowAxis, member)
	head.Shape, head.Strides = a.Shape[rowAxis:], a.Strides[rowAxis:]
	return head
}

func denseHead[T tensor.Element](d *tensor.Dense[T], member int) *tensor.Dense[T] {
	return asDense[T](headArray(denseArray(d), member))
}

// head returns the structure of one member.
func (s *structure) head(member int) structure {
	return s.overBatch(nil).withPatterns(s.pattern(member))
}

// headGradients returns the gradients with respect to dense operands. The
// function fill gets a tensor for each, with all the batch axes; those of an
// operand that the batch shares are then summed.
func headGradients[T tensor.Float](
	c call.Call, batch []int, operands []*tensor.Dense[T], fill func(gradients []*tensor.Dense[T]) error,
) (gradients []*tensor.Dense[T], err error) {
	var all []*tensor.Dense[T]
	defer func() {
		for i, d := range all {
			if err != nil || (i < len(gradients) && gradients[i] != d) {
				d.Free()
			}
		}
	}()
	allocate := func(like *backend.Array, batch []int) (*tensor.Dense[T], error) {
		shape := slices.Concat(batch, like.Shape[len(like.Shape)-2:])
		a, err := backend.NewArray(c, denseArray(operands[0]).Buffer.Device(), like.Type, shape)
		if err != nil {
			return nil, err
		}
		all = append(all, asDense[T](a))
		return all[len(all)-1], nil
	}
	gradients = make([]*tensor.Dense[T], len(operands))
	for i, operand := range operands {
		if gradients[i], err = allocate(denseArray(operand), batch); err != nil {
			return nil, err
		}
	}
	if err = fill(gradients); err != nil {
		return nil, err
	}
	for i, operand := range operands {
		if each := gradients[i]; operand.Rank() < each.Rank() {
			if gradients[i], err = allocate(denseArray(operand), nil); err != nil {
				return nil, err
			}
			if err = sumHeads[T](c, denseArray(gradients[i]), denseArray(each)); err != nil {
				return nil, err
			}
		}
	}
	return gradients, nil
}

// sumHeads writes the sum of the matrices of a batch. Both are contiguous.
func sumHeads[T tensor.Float](c call.Call, sum, batch *backend.Array) error {
	if err := backend.Hold(c, sum.Buffer, batch.Buffer); err != nil {
		return err
	}
	defer backend.Release(sum.Buffer, batch.Buffer)
	if sum.Buffer.Device().IsHost() {
		return product.SumMembers(c, backend.Host[T](sum), backend.Host[T](batch))
	}
	kernels, err := backend.Kernels[backend.ProductKernels](c, sum.Buffer.Device())
	if err != nil {
		return err
	}
	return kernels.SumMembers(c, sum, batch)
}
