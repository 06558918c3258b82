package codec

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// The values of Info.Layout other than those of sparse.Layout.
const (
	DenseLayout = "dense"
	COOLayout   = "COO"
)

func lookUp(t Tensor) (Info, bool) {
	for _, o := range typedTable[element.Float32:] {
		if info, ok := o.info(t); ok {
			return info, true
		}
	}
	return Info{}, false
}

// IsTensor reports whether t is one of the three forms, and not nil.
func IsTensor(t Tensor) bool {
	_, ok := lookUp(t)
	return ok
}

// InfoOf describes a tensor.
func InfoOf(t Tensor) Info {
	info, _ := lookUp(t)
	return info
}

// DenseInfo describes a dense tensor that a header announces.
func DenseInfo(shape []int, t tensor.DType) (Info, error) {
	count, ok := memory.Product(shape...)
	if !ok {
		return Info{}, Malformedf("the shape %v is too large to address", shape)
	}
	return Info{shape, t, DenseLayout, count}, nil
}

// NewDense returns the row-major tensor whose storage is v.
func NewDense(shape []int, v Values) (Tensor, error) { return typedFor(v.Type).dense(shape, v) }

// WithValues lends use the stored values of t, in row-major order. They cannot be
// freed meanwhile, and must not be changed.
func WithValues(c call.Call, t Tensor, use func(Values) error) error {
	a := typedFor(t.DType()).values(t)
	if err := backend.HoldOnHost(c, a.Buffer); err != nil {
		return err
	}
	defer backend.Release(a.Buffer)
	v, err := rowMajor(c, a)
	if err != nil {
		return err
	}
	return use(v)
}

func rowMajor(c call.Call, a *backend.Array) (Values, error) {
	a, err := backend.Contiguous(c, a)
	if err != nil {
		return Values{}, err
	}
	v := Values{Type: tensor.DType(a.Type)}
	if a.Len() == 0 {
		return v, nil
	}
	v.Bytes = backend.Slice[byte](a.Buffer)
	return v.Cut(a.Offset, a.Offset+a.Len()), nil
}

// Permute returns, in row-major order, the array whose axis i is axis axes[i] of
// the row-major array v.
func (v Values) Permute(c call.Call, shape, axes []int) (Values, error) {
	given := backend.RowMajor(backend.WrapHost(v.Bytes), element.Type(v.Type), 0, shape)
	view := given
	view.Shape, view.Strides = make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		view.Shape[i], view.Strides[i] = given.Shape[axis], given.Strides[axis]
	}
	return rowMajor(c, &view)
}

// Cast returns t, in the same form, with values converted as by [Values.As].
func Cast(c call.Call, t Tensor, to tensor.DType, s *Settings) (result Tensor, err error) {
	if t.DType() == to {
		return t, nil
	}
	layout := InfoOf(t).Layout
	if layout == COOLayout && to.Size() <= t.DType().Size() {
		// Repeats are summed in the wider type.
		if t, err = typedFor(t.DType()).toCOO(c, t, s.Options); err != nil {
			return nil, err
		}
	}
	var values Values
	err = WithValues(c, t, func(v Values) (err error) {
		values, err = v.As(c, to)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case layout == DenseLayout:
		return NewDense(t.Shape(), values)
	case layout != COOLayout:
		return typedFor(to).withValues(t, values, s.Options)
	}
	e, err := EntriesOf(t)
	if err != nil {
		return nil, err
	}
	e.Values = values
	return e.Tensor(c, s)
}

// ToDense returns t as a contiguous *tensor.Dense.
func ToDense(c call.Call, t Tensor, s *Settings) (Tensor, error) {
	return typedFor(t.DType()).toDense(c, t, s.Options)
}

// ToCOO returns t as a coalesced *sparse.COO without dense axes.
func ToCOO(c call.Call, t Tensor, s *Settings) (Tensor, error) {
	t, err := typedFor(t.DType()).toCOO(c, t, s.Options)
	if err != nil {
		return nil, err
	}
	return withAxesSparse(c, t, s)
}

// CheckMatrix returns an error unless t is a matrix, or a vector that can stand
// for one row.
func CheckMatrix(t Tensor) error {
	if shape := t.Shape(); len(shape) != 1 && len(shape) != 2 {
		return fault.Errorf(fault.Shape, "a matrix is needed, but the shape is %v", shape)
	}
	return nil
}

// ToCSR returns a matrix, or a vector as one row, as a *sparse.Compressed in CSR.
func ToCSR(c call.Call, t Tensor, s *Settings) (_ Tensor, err error) {
	if t, err = asMatrix(c, t, s); err != nil {
		return nil, err
	}
	return typedFor(t.DType()).toLayout(c, t, sparse.CSR, s.Options)
}

// asMatrix returns t with two axes, neither of which is a sparse tensor's dense one.
func asMatrix(c call.Call, t Tensor, s *Settings) (_ Tensor, err error) {
	if err := CheckMatrix(t); err != nil {
		return nil, err
	}
	if len(t.Shape()) == 2 {
		return withAxesSparse(c, t, s)
	}
	if t, err = ToCOO(c, t, s); err != nil {
		return nil, err
	}
	return rewrite(c, t, s, func(e *Entries) error {
		columns := e.Coords
		if e.Coords, err = NewValues(c, columns.Type, 2*e.Count); err == nil {
			clear(e.Coords.Bytes)
			Spread(e.Coords, 1, 2, columns)
			e.Shape, e.Axes = []int{1, e.Shape[0]}, 2
		}
		return err
	})
}

// rewrite returns a COO with the values of t at the coordinates that change sets.
func rewrite(c call.Call, t Tensor, s *Settings, change func(*Entries) error) (Tensor, error) {
	e, err := EntriesOf(t)
	if err != nil {
		return nil, err
	}
	if e.Values, err = keepValues(c, t); err != nil {
		return nil, err
	}
	if err := change(&e); err != nil {
		return nil, err
	}
	return e.Tensor(c, s)
}

// keepValues returns the values of t in memory that outlasts a Free of t.
func keepValues(c call.Call, t Tensor) (kept Values, err error) {
	err = WithValues(c, t, func(v Values) (err error) {
		if kept = v; typedFor(v.Type).values(t).Buffer.Device() != (backend.Device{}) {
			kept, err = NewValues(c, v.Type, v.Len())
			copy(kept.Bytes, v.Bytes)
		}
		return err
	})
	return kept, err
}

// withAxesSparse gives every value of a COO with dense axes its own coordinates.
func withAxesSparse(c call.Call, t Tensor, s *Settings) (Tensor, error) {
	if m, ok := t.(interface{ SparseAxes() int }); !ok || m.SparseAxes() == len(t.Shape()) {
		return t, nil
	}
	return rewrite(c, t, s, func(e *Entries) error {
		rank, count := len(e.Shape), e.Values.Len()
		coords, err := NewValues(c, IndexType(e.Shape...), count*rank)
		if err != nil {
			return err
		}
		err = c.Ranges(count, indexGrain, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				entry := i
				for axis := rank - 1; axis >= e.Axes; axis-- {
					coords.SetInt(i*rank+axis, entry%e.Shape[axis])
					entry /= e.Shape[axis]
				}
				for axis := range e.Axes {
					coords.SetInt(i*rank+axis, e.Coords.Int(entry*e.Axes+axis))
				}
			}
		})
		e.Coords, e.Axes, e.Count = coords, rank, count
		return err
	})
}

// Transpose returns the transpose of a matrix, as a view where its form has one.
func Transpose(c call.Call, t Tensor, s *Settings) (_ Tensor, err error) {
	if t, err = asMatrix(c, t, s); err != nil {
		return nil, err
	}
	return typedFor(t.DType()).transpose(c, t, s.Options)
}

// MoveColumns returns a sparse matrix of the given width, with each entry of t in
// the column that move gives for its own. A nil move leaves them in place, and
// any other is called on one goroutine.
func MoveColumns(c call.Call, t Tensor, width int, move func(column int) int, s *Settings) (_ Tensor, err error) {
	if t, err = asMatrix(c, t, s); err != nil {
		return nil, err
	}
	shape := []int{t.Shape()[0], width}
	// moved returns indices with the last of every stride moved.
	moved := func(indices Values, stride int) (Values, error) {
		wide, err := indices.As(c, IndexType(shape[0], width, t.Shape()[1]))
		if err != nil || move == nil {
			return wide, err
		}
		result, err := NewValues(c, wide.Type, wide.Len())
		if err != nil {
			return Values{}, err
		}
		copy(result.Bytes, wide.Bytes)
		for i, n := stride-1, result.Len(); i < n; i += stride {
			result.SetInt(i, move(result.Int(i)))
		}
		return result, c.Err()
	}
	if InfoOf(t).Layout == COOLayout {
		return rewrite(c, t, s, func(e *Entries) (err error) {
			e.Shape = slices.Clone(shape)
			e.Coords, err = moved(e.Coords, 2)
			return err
		})
	}
	if t, err = ToCSR(c, t, s); err != nil {
		return nil, err
	}
	m := Lines{Layout: sparse.CSR, Shape: shape}
	if m.Pointers, m.Indices, err = PatternArrays(StructureOf(t).Patterns[0]); err != nil {
		return nil, err
	}
	if m.Indices, err = moved(m.Indices, 1); err != nil {
		return nil, err
	}
	if m.Values, err = keepValues(c, t); err != nil {
		return nil, err
	}
	return m.Tensor(c, s)
}
