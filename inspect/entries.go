package inspect

import (
	"cmp"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// grain is the number of entries between two looks at the context.
const grain = 1 << 18

// structure is where a tensor's entries are, in row-major order.
type structure struct {
	shape                []int
	rows, columns, count int
	// A CSR matrix has pointers and a column for each entry. Any other tensor has
	// all the coordinates of each.
	isCSR            bool
	pointers, coords csr.Ints
}

// structureOf takes a CSR matrix or a sorted COO apart, with no copy.
func structureOf[T tensor.Element](t format.Tensor) (p *structure, values *tensor.Dense[T], err error) {
	p = &structure{shape: t.Shape()}
	matrix := p.shape
	for len(matrix) < 2 {
		matrix = slices.Insert(slices.Clone(matrix), 0, 1)
	}
	p.rows, p.columns = matrix[0], matrix[1]
	switch m := t.(type) {
	case *sparse.Compressed[T]:
		if p.isCSR, p.count, values = true, m.NNZ(), m.Values(); m.Pattern().IndexBits() == 32 {
			p.pointers.Narrow, p.coords.Narrow, err = sparse.UnsafeIndices[int32](m.Pattern())
		} else {
			p.pointers.Wide, p.coords.Wide, err = sparse.UnsafeIndices[int64](m.Pattern())
		}
	case *sparse.COO[T]:
		if p.count, values = m.NNZ(), m.Values(); m.IndexBits() == 32 {
			p.coords.Narrow, err = sparse.UnsafeCoords[int32](m)
		} else {
			p.coords.Wide, err = sparse.UnsafeCoords[int64](m)
		}
	}
	return p, values, err
}

// at returns the row and the column of an entry of a COO.
func (p *structure) at(entry int) (row, column int) {
	switch rank := len(p.shape); rank {
	case 0:
		return 0, 0
	case 1:
		return 0, p.coords.At(entry)
	default:
		return p.coords.At(entry * rank), p.coords.At(entry*rank + 1)
	}
}

// each visits the entries in order, on the calling goroutine.
func (p *structure) each(c call.Call, visit func(row, column int)) error {
	row := 0
	for entry := range p.count {
		if entry%grain == 0 && c.Err() != nil {
			break
		}
		if !p.isCSR {
			visit(p.at(entry))
			continue
		}
		for entry >= p.pointers.At(row+1) {
			row++
		}
		visit(row, p.coords.At(entry))
	}
	return c.Err()
}

// find returns the entry at a position in a matrix.
func (p *structure) find(row, column int) (entry int, found bool) {
	if !p.isCSR {
		return sort.Find(p.count, func(entry int) int {
			i, j := p.at(entry)
			return cmp.Or(cmp.Compare(row, i), cmp.Compare(column, j))
		})
	}
	start := p.pointers.At(row)
	entry, found = sort.Find(p.pointers.At(row+1)-start, func(i int) int { return column - p.coords.At(start+i) })
	return start + entry, found
}

// A list is a tensor's entries, with the element type hidden.
type list struct {
	*structure
	// describeValues fills the parts of a summary that need the values.
	describeValues func(*Summary) error
}

func listOf(c call.Call, t format.Tensor, opts []lacuna.Option) (list, error) {
	if t == nil {
		return list{}, c.Errorf(fault.Invalid, "the tensor is nil")
	}
	f, err := (&format.File{Tensor: t}).ToSparse(c.Context(), opts...)
	if err != nil {
		return list{}, c.Wrap(err)
	}
	l, err := typedLists[f.Tensor.DType()](c, f.Tensor)
	return l, c.Wrap(err)
}

var typedLists = element.Table[func(call.Call, format.Tensor) (list, error)]{
	tensor.Float32: typedList[float32], tensor.Float64: typedList[float64],
	tensor.Int32: typedList[int32], tensor.Int64: typedList[int64],
	tensor.Complex64: typedList[complex64], tensor.Complex128: typedList[complex128],
}

func typedList[T tensor.Element](c call.Call, t format.Tensor) (list, error) {
	p, stored, err := structureOf[T](t)
	if err != nil {
		return list{}, err
	}
	// withValues lends use the values, which cannot be freed meanwhile.
	withValues := func(use func([]T) error) error {
		array := (*backend.Typed[T])(stored).Array()
		if err := backend.HoldOnHost(c, array.Buffer); err != nil {
			return err
		}
		defer backend.Release(array.Buffer)
		return use(backend.Host[T](array)[:p.count])
	}
	return list{p, func(s *Summary) error {
		return withValues(func(values []T) (err error) {
			if err = countValues(c, values, s); err == nil && len(p.shape) == 2 && p.rows == p.columns {
				s.Symmetry, err = symmetryOf(c, p, values)
			}
			return err
		})
	}}, withValues(func([]T) error { return nil }) // A picture, too, is only of a live tensor on the CPU.
}
