package sparse

import (
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var ownVersionKey, fixedShapeKey call.Key[bool]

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
	return m.raw.rebuild(c, &m.identity, shape, denseAxes, func(s structure) (*erased, error) {
		s, err := splitPatterns(c, s, pointers, indices, m.raw.inheritedBits(indexBitsKey.Get(opts, 0)), convertPatternTo[I])
		if err != nil {
			return nil, err
		}
		return importValues(c, m.raw.values.Buffer.Device(), adoptValues(s, values).erase())
	})
}

// Reset drops every entry and gives the tensor a new shape. It keeps the layout,
// the block size and the device, and by default the number of dense axes
// ([DenseAxes]); the axes left over make the batch. On an error nothing changes.
func (m *Compressed[T]) Reset(shape []int, opts ...lacuna.Option) error {
	return m.raw.reset(call.Plain("sparse.Compressed.Reset", opts), &m.identity, shape, opts)
}

func (e *erased) reset(c call.Call, id *identity, shape []int, opts []lacuna.Option) error {
	return e.rebuild(c, id, shape, denseAxesKey.Get(opts, len(e.denseShape())), func(s structure) (*erased, error) {
		s, err := s.withNoEntries(c, e.inheritedBits(indexBitsKey.Get(opts, 0)))
		if err != nil {
			return nil, err
		}
		return allocateErased(c, e.values.Buffer.Device(), e.values.Type, s)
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
	return m.raw.rebuild(c, &m.identity, like.raw.shape, like.DenseAxes(), func(structure) (*erased, error) {
		return m.erase().derive(c, like.raw.structure, func(out *erased) error {
			return backend.Fill(c, &out.values, T(0))
		})
	})
}

// rebuild makes e the tensor that build makes of the outline of a new shape.
func (e *erased) rebuild(
	c call.Call, id *identity, shape []int, denseAxes int, build func(structure) (*erased, error),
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
