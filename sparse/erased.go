package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// erased is a compressed tensor without its element type. Work that only moves
// values sees them as 32-bit words, and so keeps their bits.
//
// Every package that names a Compressed[T] compiles all its methods again, with
// all the generic code that they reach. So they only hand over to this type.
type erased struct {
	structure
	values backend.Array // of rank 1, contiguous
}

// erase returns a description of m that the caller may rewrite.
func (m *Compressed[T]) erase() *erased { return new(m.raw) }

// restoreType returns a new tensor, or passes an error on.
func restoreType[T tensor.Element](e *erased, err error) (*Compressed[T], error) {
	if err != nil {
		return nil, err
	}
	return adoptArray[T](e.structure, e.values), nil
}

func asDense[T tensor.Element](a backend.Array) *tensor.Dense[T] {
	return (*tensor.Dense[T])(backend.As[T](a))
}

// restoreDense is restoreType for a dense result.
func restoreDense[T tensor.Element](a backend.Array, err error) (*tensor.Dense[T], error) {
	if err != nil {
		return nil, err
	}
	return asDense[T](a), nil
}

// viewAs reads e's values from the given one on with another structure.
func (e *erased) viewAs(s structure, firstValue int) erased {
	shape := []int{s.nnz() * s.entrySize()}
	return erased{s, backend.RowMajor(e.values.Buffer, e.values.Type, e.values.Offset+firstValue, shape)}
}

// hold keeps e, and the buffers of other operands, from being freed until
// release is called. It fails unless they are all on the CPU.
func (e *erased) hold(c call.Call, others ...*backend.Buffer) (release func(), err error) {
	buffers := append([]*backend.Buffer{e.values.Buffer}, others...)
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	return func() { backend.Release(buffers...) }, nil
}

// produce holds e and other operands while do makes a tensor from it.
func (e *erased) produce(c call.Call, do func(*erased) (*erased, error), others ...*backend.Buffer) (*erased, error) {
	release, err := e.hold(c, others...)
	if err != nil {
		return nil, err
	}
	defer release()
	return do(e)
}

// filledArray returns a new array on d that fill has written.
func filledArray(
	c call.Call, d backend.Device, t element.Type, shape []int, fill func(*backend.Array) error,
) (backend.Array, error) {
	out, err := backend.NewArray(c, d, t, shape)
	if err != nil {
		return out, err
	}
	if err := fill(&out); err != nil {
		out.Buffer.Free()
		return backend.Array{}, err
	}
	return out, nil
}

// allocateErased returns a tensor on d whose values are yet to be written.
func allocateErased(c call.Call, d backend.Device, t element.Type, s structure) (*erased, error) {
	count, err := s.valueCount(c)
	if err != nil {
		return nil, err
	}
	values, err := backend.NewArray(c, d, t, []int{count})
	if err != nil {
		return nil, err
	}
	return settle(c, s, values)
}

// derive returns a new tensor of structure s beside e, once fill has written it.
func (e *erased) derive(c call.Call, s structure, fill func(out *erased) error) (*erased, error) {
	return filledErased(c, e.values.Buffer.Device(), e.values.Type, s, fill)
}

// filledErased returns a new tensor on d that fill has written.
func filledErased(c call.Call, d backend.Device, t element.Type, s structure, fill func(*erased) error) (*erased, error) {
	out, err := allocateErased(c, d, t, s)
	if err != nil {
		return nil, err
	}
	if err := fill(out); err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	return out, nil
}

// cellWords returns the words at one row and column: those of the dense axes.
func (e *erased) cellWords() int {
	n, _ := memory.Product(e.denseShape()...)
	return n * e.values.Type.Size() / 4
}

func (e *erased) entryWords() int { return e.cellWords() * e.block[0] * e.block[1] }

// memberWords returns the values of one member of a tensor held on the CPU.
func (e *erased) memberWords(i int) []uint32 {
	size := e.entryWords()
	return hostWords(&e.values)[e.start(i)*size : e.start(i+1)*size]
}

// acrossValues calls do for each member, unless there are no values at all.
func (e *erased) acrossValues(c call.Call, do func(c call.Call, member int) error) error {
	if e.values.Len() == 0 {
		return c.Err()
	}
	return e.acrossBatch(c, e.members(), do)
}

// hostWords returns the span of an array that is held on the CPU.
func hostWords(a *backend.Array) []uint32 {
	size, span := a.Type.Size()/4, a.Span()
	if span == 0 {
		return nil
	}
	return backend.Slice[uint32](a.Buffer)[a.Offset*size : (a.Offset+span)*size]
}

func clearWords(c call.Call, words []uint32) error { return csr.Clear(c, words) }
func moveCell(dst, src []uint32, words int)        { csr.MoveCell(dst, src, words) }

func memberValues[T tensor.Element](e *erased, member int) []T {
	return memory.As[T](e.memberWords(member))
}

// denseResult holds e while fill writes an array of shape (batch..., middle..., dense...).
func (e *erased) denseResult(
	c call.Call, t element.Type, middle []int, fill func(*erased, *backend.Array) error,
) (backend.Array, error) {
	if err := backend.HoldOnHost(c, e.values.Buffer); err != nil {
		return backend.Array{}, err
	}
	defer backend.Release(e.values.Buffer)
	shape := slices.Concat(e.batchShape(), middle, e.denseShape())
	return filledArray(c, e.values.Buffer.Device(), t, shape, func(out *backend.Array) error {
		if out.Len() == 0 {
			return nil
		}
		return fill(e, out)
	})
}

// flatArray returns a whole buffer as an array of rank 1.
func flatArray(b *backend.Buffer, t element.Type) backend.Array {
	return backend.RowMajor(b, t, 0, []int{b.Size() / t.Size()})
}
