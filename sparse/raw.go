package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// rawCompressed is a compressed tensor without its element type. Work that only moves
// values sees them as 32-bit words, and so keeps their bits.
// The methods of Compressed[T] only hand over to it; [element.Table] says why.
type rawCompressed struct {
	structure
	values backend.Array // of rank 1, contiguous
}

// rawCopy returns a description of m that the caller may rewrite.
func (m *Compressed[T]) rawCopy() *rawCompressed { return new(m.raw) }

// restoreType returns a new tensor, or passes an error on.
func restoreType[T tensor.Element](e *rawCompressed, err error) (*Compressed[T], error) {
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
func (e *rawCompressed) viewAs(s structure, firstValue int) rawCompressed {
	shape := []int{s.nnz() * s.entrySize()}
	return rawCompressed{s, backend.RowMajor(e.values.Buffer, e.values.Type, e.values.Offset+firstValue, shape)}
}

// hold keeps e, and the buffers of other operands, from being freed until
// release is called. It fails unless they are all on the CPU.
func (e *rawCompressed) hold(c call.Call, others ...*backend.Buffer) (release func(), err error) {
	buffers := append([]*backend.Buffer{e.values.Buffer}, others...)
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	return func() { backend.Release(buffers...) }, nil
}

// produce holds e and other operands while do makes a tensor from it.
func (e *rawCompressed) produce(c call.Call, do func(*rawCompressed) (*rawCompressed, error), others ...*backend.Buffer) (*rawCompressed, error) {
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

// allocateRaw returns a tensor on d whose values are yet to be written.
func allocateRaw(c call.Call, d backend.Device, t element.Type, s structure) (*rawCompressed, error) {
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
func (e *rawCompressed) derive(c call.Call, s structure, fill func(out *rawCompressed) error) (*rawCompressed, error) {
	return filledRaw(c, e.values.Buffer.Device(), e.values.Type, s, fill)
}

// filledRaw returns a new tensor on d that fill has written.
func filledRaw(c call.Call, d backend.Device, t element.Type, s structure, fill func(*rawCompressed) error) (*rawCompressed, error) {
	out, err := allocateRaw(c, d, t, s)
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
func (e *rawCompressed) cellWords() int {
	n, _ := memory.Product(e.denseShape()...)
	return n * e.values.Type.Size() / 4
}

func (e *rawCompressed) entryWords() int { return e.cellWords() * e.block[0] * e.block[1] }

// memberWords returns the values of one member of a tensor held on the CPU.
func (e *rawCompressed) memberWords(i int) []uint32 {
	size := e.entryWords()
	return hostWords(&e.values)[e.start(i)*size : e.start(i+1)*size]
}

// acrossValues calls do for each member, unless there are no values at all.
func (e *rawCompressed) acrossValues(c call.Call, do func(c call.Call, member int) error) error {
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

func memberValues[T tensor.Element](e *rawCompressed, member int) []T {
	return memory.As[T](e.memberWords(member))
}

// denseResult holds e while fill writes an array of shape (batch..., middle..., dense...).
func (e *rawCompressed) denseResult(
	c call.Call, t element.Type, middle []int, fill func(*rawCompressed, *backend.Array) error,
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
