package sparse

import (
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var (
	ownVersionKey = call.Key[bool]{Name: "sparse.OwnVersion", Takers: "sparse.Compressed.Detach"}
	fixedShapeKey = call.Key[bool]{Name: "sparse.FixedShape", Takers: "sparse.Compressed.Detach"}
)

// OwnVersion makes [Compressed.Detach] start a new version counter at 0.
func OwnVersion() lacuna.Option { return ownVersionKey.Set(true) }

// FixedShape makes [Compressed.Detach] return a tensor that refuses, with
// [lacuna.ErrShape], any change in place that would alter its axes.
func FixedShape() lacuna.Option { return fixedShapeKey.Set(true) }

// Detach returns a shallow copy that shares the values and, unless [OwnVersion]
// is given, the version. A write to the values shows in both. [Replace] and the
// resizing methods give a tensor new storage, and so leave the other as it was.
func (m *Compressed[T]) Detach(opts ...lacuna.Option) *Compressed[T] {
	detached := m.viewAs(m.raw.structure, 0)
	detached.fixedShape = fixedShapeKey.Get(opts, false)
	if ownVersionKey.Get(opts, false) {
		detached.version = new(atomic.Uint64)
	}
	return detached
}

// Version returns how often the tensor, or a view that shares its counter, was
// changed in place or was the dst of an operation. It cannot see a write through
// a slice or through [Compressed.Values].
func (m *Compressed[T]) Version() uint64 { return m.version.Load() }

// Replace gives m a new shape and a copy of three new arrays, which are as for
// [New]. It keeps m's layout, block size and device, and by default its number
// of dense axes ([DenseAxes]). On an error nothing changes.
func Replace[T tensor.Element, I Integer](
	m *Compressed[T], shape []int, pointers, indices []I, values []T, opts ...lacuna.Option,
) error {
	c := call.Plain("sparse.Replace", opts)
	denseAxes := denseAxesKey.Get(opts, m.DenseAxes())
	return m.raw.rebuild(c, &m.identity, shape, denseAxes, func(s structure) (*rawCompressed, error) {
		bits := m.raw.inheritedBits(indexBitsKey.Get(opts, 0))
		s, err := splitPatterns(c, s, pointers, indices, bits, convertPatternTo[I])
		if err != nil {
			return nil, err
		}
		return importValues(c, m.raw.values.Buffer.Device(), adoptValues(s, values).rawCopy())
	})
}

// Reset drops every entry and gives the tensor a new shape. It keeps the layout,
// the block size and the device, and by default the number of dense axes
// ([DenseAxes]); the axes left over make the batch. On an error nothing changes.
func (m *Compressed[T]) Reset(shape []int, opts ...lacuna.Option) error {
	return m.raw.reset(call.Plain("sparse.Compressed.Reset", opts), &m.identity, shape, opts)
}

func (e *rawCompressed) reset(c call.Call, id *identity, shape []int, opts []lacuna.Option) error {
	return e.rebuild(c, id, shape, denseAxesKey.Get(opts, len(e.denseShape())), func(s structure) (*rawCompressed, error) {
		s, err := s.withNoEntries(c, e.inheritedBits(indexBitsKey.Get(opts, 0)))
		if err != nil {
			return nil, err
		}
		return allocateRaw(c, e.values.Buffer.Device(), e.values.Type, s)
	})
}

// ResizeLike gives m the shape and the pattern of like, which must have the same
// layout and block size, and sets every value to zero. That makes m fit as the
// dst of a result like it. On an error nothing changes.
func ResizeLike[T, U tensor.Element](m *Compressed[T], like *Compressed[U], opts ...lacuna.Option) error {
	c := call.Plain("sparse.ResizeLike", opts)
	if m.raw.layout != like.raw.layout || m.raw.block != like.raw.block {
		return c.Errorf(fault.Shape, "%s cannot take the pattern of %s", m.raw.outline(), like.raw.outline())
	}
	return m.raw.rebuild(c, &m.identity, like.raw.shape, like.DenseAxes(), func(structure) (*rawCompressed, error) {
		return m.rawCopy().derive(c, like.raw.structure, func(out *rawCompressed) error {
			return backend.Fill(c, &out.values, T(0))
		})
	})
}

// rebuild makes e the tensor that build makes of the outline of a new shape.
func (e *rawCompressed) rebuild(
	c call.Call, id *identity, shape []int, denseAxes int, build func(structure) (*rawCompressed, error),
) error {
	s, err := outlineStructure(c, e.layout, shape, denseAxes, e.blockDims())
	if err != nil {
		return err
	}
	if id.fixedShape && !e.sameAxes(&s) {
		return c.Errorf(fault.Shape, "the shape is fixed: %s cannot become %s", e.outline(), s.outline())
	}
	old := e.values.Buffer
	if err := backend.Hold(c, old); err != nil {
		return err
	}
	defer backend.Release(old)
	built, err := build(s)
	if err != nil {
		return err
	}
	// Views may still read the old values, so they cannot be freed yet.
	if !id.borrowed && old.Device() != (backend.Device{}) {
		id.retired = append(slices.DeleteFunc(id.retired, (*backend.Buffer).Freed), old)
	}
	e.structure, e.values, id.borrowed = built.structure, built.values, false
	id.version.Add(1)
	return nil
}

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
