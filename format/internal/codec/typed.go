package codec

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// typedOps is what packages tensor and sparse do for one element type; see [element.Table].
type typedOps interface {
	convert(dst, src Values)
	// info reports false for anything but a tensor of this type that is not nil.
	info(t Tensor) (Info, bool)
	values(t Tensor) *backend.Array
	structure(t Tensor) Structure
	coords(t Tensor) (flat Values, axes int, err error)

	dense(shape []int, v Values) (Tensor, error)
	coo(e Entries, opts []call.Option) (Tensor, error)
	compressed(m Lines, opts []call.Option) (Tensor, error)
	withValues(t Tensor, v Values, opts []call.Option) (Tensor, error)

	toDense(c call.Call, t Tensor, opts []call.Option) (Tensor, error)
	toCOO(c call.Call, t Tensor, opts []call.Option) (Tensor, error)
	toLayout(c call.Call, t Tensor, layout sparse.Layout, opts []call.Option) (Tensor, error)
	transpose(c call.Call, t Tensor, opts []call.Option) (Tensor, error)
}

var typedTable = element.Table[typedOps]{
	element.Float32: typed[float32]{}, element.Float64: typed[float64]{},
	element.Int32: typed[int32]{}, element.Int64: typed[int64]{},
	element.Complex64: typed[complex64]{}, element.Complex128: typed[complex128]{},
}

func typedFor(t tensor.DType) typedOps { return typedTable[t] }

type typed[T tensor.Element] struct{}

// asTensor keeps a nil pointer from becoming a Tensor that is not nil.
func asTensor[Form Tensor](t Form, err error) (Tensor, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (typed[T]) convert(dst, src Values) {
	switch to := Slice[T](dst); src.Type {
	case tensor.Float32:
		element.Convert(to, Slice[float32](src))
	case tensor.Float64:
		element.Convert(to, Slice[float64](src))
	case tensor.Int32:
		element.Convert(to, Slice[int32](src))
	case tensor.Int64:
		element.Convert(to, Slice[int64](src))
	case tensor.Complex64:
		element.Convert(to, Slice[complex64](src))
	default:
		element.Convert(to, Slice[complex128](src))
	}
}

func (typed[T]) info(t Tensor) (Info, bool) {
	if d, _ := t.(*tensor.Dense[T]); d != nil {
		return Info{d.Shape(), d.DType(), DenseLayout, d.Len()}, true
	}
	if m, _ := t.(*sparse.COO[T]); m != nil {
		return Info{m.Shape(), m.DType(), COOLayout, m.NNZ()}, true
	}
	if m, _ := t.(*sparse.Compressed[T]); m != nil {
		return Info{m.Shape(), m.DType(), m.Layout().String(), m.NNZ()}, true
	}
	return Info{}, false
}

func (typed[T]) values(t Tensor) *backend.Array {
	d, ok := t.(*tensor.Dense[T])
	if !ok {
		d = t.(interface{ Values() *tensor.Dense[T] }).Values()
	}
	return (*backend.Typed[T])(d).Array()
}

func (typed[T]) structure(t Tensor) Structure {
	m := t.(*sparse.Compressed[T])
	s := Structure{Layout: m.Layout(), BatchAxes: m.BatchAxes(), ValuesShape: m.Values().Shape()}
	var collect func(m *sparse.Compressed[T])
	collect = func(m *sparse.Compressed[T]) {
		if m.BatchAxes() == 0 {
			s.Patterns = append(s.Patterns, m.Pattern())
			return
		}
		for i := range m.Shape()[0] {
			member, _ := m.Member(i) // It is in range.
			collect(member)
		}
	}
	if shared := m.Pattern(); shared != nil {
		s.Patterns = []*sparse.Pattern{shared}
	} else {
		collect(m)
	}
	return s
}

func (typed[T]) coords(t Tensor) (Values, int, error) {
	m := t.(*sparse.COO[T])
	if m.IndexBits() == 32 {
		flat, err := sparse.UnsafeCoords[int32](m)
		return ValuesOf(flat), m.SparseAxes(), err
	}
	flat, err := sparse.UnsafeCoords[int64](m)
	return ValuesOf(flat), m.SparseAxes(), err
}

func (typed[T]) dense(shape []int, v Values) (Tensor, error) {
	return asTensor(tensor.Wrap(shape, Slice[T](v)))
}

func (typed[T]) coo(e Entries, opts []call.Option) (Tensor, error) {
	if e.Coords.Type == tensor.Int32 {
		return asTensor(sparse.UnsafeCOO(e.Shape, Slice[int32](e.Coords), Slice[T](e.Values), opts...))
	}
	return asTensor(sparse.UnsafeCOO(e.Shape, Slice[int64](e.Coords), Slice[T](e.Values), opts...))
}

func (typed[T]) compressed(m Lines, opts []call.Option) (Tensor, error) {
	if m.Indices.Type == tensor.Int32 {
		return asTensor(sparse.UnsafeCompressed(
			m.Layout, m.Shape, Slice[int32](m.Pointers), Slice[int32](m.Indices), Slice[T](m.Values), opts...))
	}
	return asTensor(sparse.UnsafeCompressed(
		m.Layout, m.Shape, Slice[int64](m.Pointers), Slice[int64](m.Indices), Slice[T](m.Values), opts...))
}

// withValues returns a compressed tensor of any type with new values, of type T.
func (typed[T]) withValues(t Tensor, v Values, opts []call.Option) (Tensor, error) {
	if s := StructureOf(t); len(t.Shape()) == 2 && !HasBlocks(s.Layout) {
		return asTensor(sparse.Wrap(s.Layout, s.Patterns[0], Slice[T](v)))
	}
	switch m := t.(type) {
	case *sparse.Compressed[float32]:
		return asTensor(sparse.WithValues(m, Slice[T](v), opts...))
	case *sparse.Compressed[float64]:
		return asTensor(sparse.WithValues(m, Slice[T](v), opts...))
	case *sparse.Compressed[int32]:
		return asTensor(sparse.WithValues(m, Slice[T](v), opts...))
	case *sparse.Compressed[int64]:
		return asTensor(sparse.WithValues(m, Slice[T](v), opts...))
	case *sparse.Compressed[complex64]:
		return asTensor(sparse.WithValues(m, Slice[T](v), opts...))
	}
	return asTensor(sparse.WithValues(t.(*sparse.Compressed[complex128]), Slice[T](v), opts...))
}

func (typed[T]) toDense(c call.Call, t Tensor, opts []call.Option) (Tensor, error) {
	switch m := t.(type) {
	case *sparse.COO[T]:
		return asTensor(m.ToDense(c.Context(), opts...))
	case *sparse.Compressed[T]:
		return asTensor(m.ToDense(c.Context(), opts...))
	}
	return asTensor(t.(*tensor.Dense[T]).Contiguous(opts...))
}

func (typed[T]) toCOO(c call.Call, t Tensor, opts []call.Option) (_ Tensor, err error) {
	entries, _ := t.(*sparse.COO[T])
	switch m := t.(type) {
	case *tensor.Dense[T]:
		entries, err = sparse.COOFromDense(c.Context(), m, opts...)
	case *sparse.Compressed[T]:
		entries, err = m.ToCOO(c.Context(), opts...)
	}
	if err != nil || entries.IsCoalesced() {
		return asTensor(entries, err)
	}
	return asTensor(entries.Coalesce(c.Context(), opts...))
}

func (typed[T]) toLayout(c call.Call, t Tensor, layout sparse.Layout, opts []call.Option) (Tensor, error) {
	switch m := t.(type) {
	case *sparse.COO[T]:
		return asTensor(m.ToCompressed(c.Context(), layout, opts...))
	case *sparse.Compressed[T]:
		if m.Layout() == layout {
			return m, nil
		}
		return asTensor(m.ToLayout(c.Context(), layout, opts...))
	}
	return asTensor(sparse.FromDense(c.Context(), t.(*tensor.Dense[T]), layout, opts...))
}

func (typed[T]) transpose(c call.Call, t Tensor, opts []call.Option) (Tensor, error) {
	switch m := t.(type) {
	case *sparse.COO[T]:
		return asTensor(m.Permute(c.Context(), []int{1, 0}, opts...))
	case *sparse.Compressed[T]:
		return m.T(), nil
	}
	return t.(*tensor.Dense[T]).T(), nil
}
