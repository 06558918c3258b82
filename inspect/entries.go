package inspect

import (
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// grain is the number of entries between two looks at the context.
const grain = 1 << 18

// places is where a tensor's entries are, in row-major order.
type places struct {
	shape                []int
	rows, columns, count int
	narrow               []int32
	wide                 []int64
}

func placesOf[T tensor.Element](m *sparse.COO[T]) (p *places, err error) {
	p = &places{shape: m.Shape(), count: m.NNZ()}
	matrix := p.shape
	for len(matrix) < 2 {
		matrix = slices.Insert(slices.Clone(matrix), 0, 1)
	}
	if p.rows, p.columns = matrix[0], matrix[1]; m.IndexBits() == 32 {
		p.narrow, err = sparse.UnsafeCoords[int32](m)
	} else {
		p.wide, err = sparse.UnsafeCoords[int64](m)
	}
	return p, err
}

// at returns the row and the column of an entry.
func (p *places) at(entry int) (row, column int) {
	switch rank := len(p.shape); rank {
	case 0:
		return 0, 0
	case 1:
		return 0, p.flat(entry)
	default:
		return p.flat(entry * rank), p.flat(entry*rank + 1)
	}
}

func (p *places) flat(i int) int {
	if p.wide != nil {
		return int(p.wide[i])
	}
	return int(p.narrow[i])
}

// each visits the entries in order, on the calling goroutine.
func (p *places) each(c call.Call, visit func(row, column int)) error {
	for entry := range p.count {
		if entry%grain == 0 && c.Err() != nil {
			break
		}
		visit(p.at(entry))
	}
	return c.Err()
}

// A list is a tensor's entries, with the element type hidden.
type list struct {
	*places
	// describeValues fills the parts of a summary that need the values.
	describeValues func(*Summary) error
}

func listOf(c call.Call, t format.Tensor, opts []lacuna.Option) (list, error) {
	if t == nil {
		return list{}, c.Errorf(fault.Invalid, "the tensor is nil")
	}
	build := typedList[complex128]
	switch t.DType() {
	case tensor.Float32:
		build = typedList[float32]
	case tensor.Float64:
		build = typedList[float64]
	case tensor.Int32:
		build = typedList[int32]
	case tensor.Int64:
		build = typedList[int64]
	case tensor.Complex64:
		build = typedList[complex64]
	}
	l, err := build(c, t, opts)
	return l, c.Wrap(err)
}

func typedList[T tensor.Element](c call.Call, t format.Tensor, opts []lacuna.Option) (list, error) {
	m, err := format.COO[T](c.Context(), &format.File{Tensor: t}, opts...)
	if err != nil {
		return list{}, err
	}
	p, err := placesOf(m)
	return list{p, func(s *Summary) error {
		return withValues(c, m, func(values []T) (err error) {
			if err = countValues(c, values, s); err == nil && len(p.shape) == 2 && p.rows == p.columns {
				s.Symmetry, err = symmetryOf(c, m, p, values, opts)
			}
			return err
		})
	}}, err
}

// withValues lends use the values of m, which cannot be freed meanwhile.
func withValues[T tensor.Element](c call.Call, m *sparse.COO[T], use func([]T) error) error {
	array := (*backend.Typed[T])(m.Values()).Array()
	if err := backend.HoldOnHost(c, array.Buffer); err != nil {
		return err
	}
	defer backend.Release(array.Buffer)
	return use(backend.Host[T](array)[:m.NNZ()])
}
