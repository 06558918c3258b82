package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An Assembler refills the values of a matrix whose pattern stays as it is, as
// each step of a finite-element loop does. Its methods change the matrix in place
// and raise its version; on an error they change nothing. They allocate only
// when AddBlock meets a larger block than before.
type Assembler[T tensor.Element] struct {
	m       *Compressed[T]
	offsets []int

	zero, add, addBlock call.Call // made once, since the calls are many and short
}

// NewAssembler returns an assembler for a matrix on the CPU, in any layout but
// without batch or dense axes. It leaves the values as they are.
func NewAssembler[T tensor.Element](m *Compressed[T]) (*Assembler[T], error) {
	a := &Assembler[T]{
		m:        m,
		zero:     call.Plain("sparse.Assembler.Zero", nil),
		add:      call.Plain("sparse.Assembler.Add", nil),
		addBlock: call.Plain("sparse.Assembler.AddBlock", nil),
	}
	if err := a.change(call.Plain("sparse.NewAssembler", nil), nil); err != nil {
		return nil, err
	}
	return a, nil
}

// change runs do, unless it is nil, on the held values. The matrix is checked
// each time, since it may have been resized or freed.
func (a *Assembler[T]) change(c call.Call, do func(values []T) error) error {
	m := a.m
	if len(m.raw.shape) != 2 {
		return c.Errorf(fault.Shape, "an assembler needs a matrix, not shape %v", m.raw.shape)
	}
	if err := backend.HoldOnHost(c, m.raw.values.Buffer); err != nil {
		return err
	}
	defer backend.Release(m.raw.values.Buffer)
	if do == nil {
		return nil
	}
	if err := do(backend.Host[T](&m.raw.values)); err != nil {
		return c.Wrap(err)
	}
	m.touch()
	return nil
}

// Zero sets every stored value to zero.
func (a *Assembler[T]) Zero() error {
	return a.change(a.zero, func(values []T) error {
		clear(values)
		return nil
	})
}

// Add adds value to one element, which must be stored. It searches one line.
func (a *Assembler[T]) Add(value T, row, column int) error {
	return a.change(a.add, func(values []T) error {
		offset, err := a.m.raw.storedOffset(row, column)
		if err == nil {
			values[offset] += value
		}
		return err
	})
}

// AddBlock adds a row-major matrix of len(rows) × len(columns) values to the
// elements where those rows and columns cross, which must all be stored.
func (a *Assembler[T]) AddBlock(block []T, rows, columns []int) error {
	return a.change(a.addBlock, func(values []T) (err error) {
		if len(block) != len(rows)*len(columns) {
			return fault.Errorf(fault.Shape, "%d values do not fill %d rows of %d columns",
				len(block), len(rows), len(columns))
		}
		if a.offsets, err = call.Grow(a.addBlock, a.offsets[:0], len(block)); err != nil {
			return err
		}
		for _, row := range rows {
			for _, column := range columns {
				offset, err := a.m.raw.storedOffset(row, column)
				if err != nil {
					return err
				}
				a.offsets = append(a.offsets, offset)
			}
		}
		for i, offset := range a.offsets {
			values[offset] += block[i]
		}
		return nil
	})
}

// storedOffset returns where an element of a matrix is among its values.
func (s *structure) storedOffset(row, column int) (int, error) {
	if uint(row) >= uint(s.shape[0]) || uint(column) >= uint(s.shape[1]) {
		return 0, fault.Errorf(fault.Invalid, "row %d, column %d is out of range for shape %v", row, column, s.shape)
	}
	line, index := s.layout.orient(row, column)
	offset, found := s.findCell(s.patterns[0], line, index)
	if !found {
		return 0, fault.Errorf(fault.Invalid, "the pattern has no entry at row %d, column %d", row, column)
	}
	return offset, nil
}
