package sparse

import (
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// With this many members for each thread, whole members balance the load well enough.
const membersPerThread = 4

// innerOptions returns the options for a step of an operation: its memory limit
// and some of its threads, but nothing that describes its progress or result.
func innerOptions(opts []lacuna.Option, threads int) []lacuna.Option {
	return []lacuna.Option{lacuna.Threads(threads), lacuna.MemoryLimit(call.LimitKey.Get(opts, math.MaxInt))}
}

// eachOfMany runs do on the members of a batch: side by side with a thread each
// if they are many, and otherwise one by one with all threads.
func eachOfMany(c call.Call, opts []lacuna.Option, members int, do func(c call.Call, worker, member int) error) error {
	many, threads := members >= membersPerThread*c.Threads(), c.Threads()
	if many {
		threads = 1
	}
	inner := call.New(c.Context(), "", innerOptions(opts, threads))
	if many {
		return c.Try(members, func(worker, member int) error { return do(inner, worker, member) })
	}
	for member := range members {
		if err := do(inner, 0, member); err != nil {
			return c.Wrap(err)
		}
	}
	return c.Err()
}

func denseArray[T tensor.Element](d *tensor.Dense[T]) *backend.Array {
	return (*backend.Typed[T])(d).Array()
}

// headArray returns the matrix of one member, which is the only one of an array without batch axes.
func headArray(a *backend.Array, member int) backend.Array {
	head, rowAxis := *a, len(a.Shape)-2
	for axis := rowAxis - 1; axis >= 0; axis-- {
		head.Offset += member % a.Shape[axis] * a.Strides[axis]
		member /= a.Shape[axis]
	}
	head.Shape, head.Strides = a.Shape[rowAxis:], a.Strides[rowAxis:]
	return head
}

func denseHead[T tensor.Element](d *tensor.Dense[T], member int) *tensor.Dense[T] {
	return (*tensor.Dense[T])(backend.As[T](headArray(denseArray(d), member)))
}

// headOver returns one member of s as a matrix whose values start at offset in buffer.
func headOver[T tensor.Element](s *structure, member int, values *backend.Array, offset int) *Compressed[T] {
	head := s.overBatch(nil).withPatterns(s.pattern(member))
	count := []int{head.nnz() * head.entrySize()}
	return &Compressed[T]{structure: head, values: backend.RowMajor(values.Buffer, values.Type, values.Offset+offset, count)}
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
		shape := append(batch[:len(batch):len(batch)], like.Shape[len(like.Shape)-2:]...)
		a, err := backend.NewArray(c, denseArray(operands[0]).Buffer.Device(), like.Type, shape)
		if err != nil {
			return nil, err
		}
		all = append(all, (*tensor.Dense[T])(backend.As[T](a)))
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
	if err := backend.HoldOnHost(c, sum.Buffer, batch.Buffer); err != nil {
		return err
	}
	defer backend.Release(sum.Buffer, batch.Buffer)
	out, in := backend.Host[T](sum), backend.Host[T](batch)
	return c.Ranges(len(out), 1<<13, func(_, lo, hi int) {
		part := out[lo:hi]
		clear(part)
		for start := lo; start < len(in); start += len(out) {
			for i, x := range in[start:][:len(part)] {
				part[i] += x
			}
		}
	})
}
