package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/product"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A multiplication is one call of any product of a sparse and a dense operand.
type multiplication[T tensor.Element] struct {
	call       call.Call
	a          *Compressed[T] // With a plan, only its structure and its device count.
	plans      []product.Plan[T]
	arranged   *backend.Array // a plan's values on a back end
	x, y, bias *backend.Array // bias may be nil
	denseFirst bool           // x·a, not a·x
	conjugate  bool
	finish     spmm.Finish[T]
	meter      *call.Meter // counts the members of a batch
}

func newMultiplication[T tensor.Element](
	c call.Call, a *Compressed[T], x *tensor.Dense[T], opts []lacuna.Option,
) multiplication[T] {
	return multiplication[T]{call: c, a: a, x: denseArray(x), conjugate: conjugatedKey.Get(opts, false)}
}

// resultShape checks the operands' shapes, and appends that of the result to shape.
func (m *multiplication[T]) resultShape(shape []int) ([]int, error) {
	x := m.x.Shape
	outer, inner := m.a.dims()
	innerAxis, first, second := max(0, len(x)-2), m.a.shape, x
	if m.denseFirst {
		outer, inner, innerAxis, first, second = inner, outer, len(x)-1, x, m.a.shape
	}
	batch, agreed := agreedBatch(m.a.batchShape(), x[:max(0, len(x)-2)])
	var flaw string
	switch {
	case len(m.a.denseShape()) > 0:
		flaw = "the sparse operand has dense axes"
	case len(x) == 0:
		flaw = "the dense operand has no axes"
	case x[innerAxis] != inner:
		flaw = "the columns of the first must number the rows of the second"
	case !agreed:
		flaw = "the batch axes differ"
	case len(x) == 1:
		return append(append(shape, batch...), outer), nil
	case m.denseFirst:
		return append(append(shape, batch...), x[len(x)-2], outer), nil
	default:
		return append(append(shape, batch...), outer, x[len(x)-1]), nil
	}
	return nil, m.call.Errorf(fault.Shape, "shapes %v and %v cannot be multiplied: %s", first, second, flaw)
}

// allocate runs the product into a new tensor, on the first operand's device.
func (m *multiplication[T]) allocate() (*tensor.Dense[T], error) {
	shape, err := m.resultShape(nil)
	if err != nil {
		return nil, err
	}
	first := m.a.values.Buffer
	if m.denseFirst {
		first = m.x.Buffer
	}
	return filledDense(m.call, first.Device(), shape, m.into)
}

// filledDense returns a new tensor that fill has written.
func filledDense[T tensor.Element](
	c call.Call, d backend.Device, shape []int, fill func(*tensor.Dense[T]) error,
) (*tensor.Dense[T], error) {
	array, err := backend.NewArray(c, d, element.Of[T](), shape)
	if err != nil {
		return nil, err
	}
	result := (*tensor.Dense[T])(backend.As[T](array))
	if err := fill(result); err != nil {
		result.Free()
		return nil, err
	}
	return result, nil
}

// into checks and holds the operands, and runs the product into y.
func (m *multiplication[T]) into(y *tensor.Dense[T]) error {
	c := m.call
	m.y = denseArray(y)
	if err := m.checkResult(m.y.Shape); err != nil {
		return err
	}
	bias := m.bias
	if bias == nil {
		bias = m.x
	}
	held := [...]*backend.Buffer{m.a.values.Buffer, m.x.Buffer, m.y.Buffer, bias.Buffer}
	if err := backend.Hold(c, held[:]...); err != nil {
		return err
	}
	defer backend.Release(held[:]...)
	if m.y.Overlaps(m.x) || m.y.Overlaps(&m.a.values) || m.y.Overlaps(bias) {
		return c.Errorf(fault.Invalid, "the result overlaps an operand")
	}
	if m.a.isRemote() {
		return m.onBackend()
	}
	if err := m.openBias(); err != nil {
		return err
	}
	if m.y.Len() == 0 {
		return c.Err()
	}
	return m.onHost()
}

func (m *multiplication[T]) checkResult(given []int) error {
	var room [8]int
	shape, err := m.resultShape(room[:0])
	if err == nil && !slices.Equal(shape, given) {
		return m.call.Errorf(fault.Shape, "the product of sparse %v and dense %v has shape %v, not %v",
			m.a.shape, m.x.Shape, slices.Clone(shape), given)
	}
	return err
}

// matrixAxes is the number of axes of a member of x, and of one of the result.
func (m *multiplication[T]) matrixAxes() int { return min(len(m.x.Shape), 2) }

// asMatrices views x, or an array of the result's shape, with a vector as one column.
func (m *multiplication[T]) asMatrices(a *backend.Array) *backend.Array {
	view := *a
	if m.matrixAxes() == 1 {
		view.Shape, view.Strides = append(slices.Clip(a.Shape), 1), append(slices.Clip(a.Strides), 1)
	}
	return &view
}

func (m *multiplication[T]) batchShape() []int { return m.y.Shape[:len(m.y.Shape)-m.matrixAxes()] }

func (m *multiplication[T]) batchSize() int {
	n, _ := memory.Product(m.batchShape()...)
	return n
}

func (m *multiplication[T]) onHost() error {
	// Members are shared out among threads where there are many, and much to do.
	const membersPerThread, leastSharedWork, membersPerTask = 4, 1 << 17, 64
	c, members := m.call, m.batchSize()
	if members > 1 {
		m.meter = c.Meter(members)
	}
	if m.plans != nil || members < membersPerThread*c.Threads() || m.a.values.Len()+m.y.Len() < leastSharedWork {
		return m.members(c, 0, members)
	}
	shared, grain := *m, min(membersPerTask, members/(membersPerThread*c.Threads()))
	return c.Try((members+grain-1)/grain, func(_, task int) error {
		return shared.members(c.Serial(), task*grain, min(members, (task+1)*grain))
	})
}

func (m *multiplication[T]) members(c call.Call, lo, hi int) error {
	for i := lo; i < hi; i++ {
		op := product.Operands[T]{
			Y: m.side(m.y, i), X: m.side(m.x, i), Finish: m.finish, Conjugate: m.conjugate, Quiet: m.meter != nil,
		}
		member := i % m.a.members()
		var err error
		switch {
		case m.plans != nil:
			err = m.plans[member].Multiply(c, op)
		case m.a.patterns[0].narrow():
			err = multiplyMember[T, int32](c, m.a, member, m.denseFirst, op)
		default:
			err = multiplyMember[T, int64](c, m.a, member, m.denseFirst, op)
		}
		if err != nil {
			return err
		}
		m.meter.Add(1)
	}
	return nil
}

// side returns a member of x or y as the engine takes it, with the sparse operand first.
func (m *multiplication[T]) side(a *backend.Array, member int) product.Dense[T] {
	rowAxis := len(a.Shape) - m.matrixAxes()
	d := product.Dense[T]{
		Data: backend.Host[T](a),
		Rows: a.Shape[rowAxis], RowStride: a.Strides[rowAxis], Columns: 1, ColumnStride: 1,
	}
	if d.Data != nil {
		d.Data = d.Data[memberOffset(a, rowAxis, member):]
	}
	if m.matrixAxes() == 1 {
		return d
	}
	if d.Columns, d.ColumnStride = a.Shape[rowAxis+1], a.Strides[rowAxis+1]; m.denseFirst {
		return d.T()
	}
	return d
}

func multiplyMember[T tensor.Element, I Index](
	c call.Call, a *Compressed[T], member int, transposed bool, op product.Operands[T],
) error {
	matrix, err := rowsOf[T, I](c, a, member, transposed)
	if err != nil {
		return err
	}
	return product.Multiply(c, matrix, op)
}

// rowsOf returns a member of a held tensor, or its transpose, in compressed rows.
// It copies no values.
func rowsOf[T tensor.Element, I Index](
	c call.Call, a *Compressed[T], member int, transposed bool,
) (product.Matrix[T, I], error) {
	p, values := a.member(member)
	matrix := product.Matrix[T, I]{Block: a.block}
	if a.layout.byColumn() != transposed {
		t, err := p.transposition(c)
		if err != nil {
			return matrix, err
		}
		p, matrix.Order, matrix.Block = t.pattern, transposedOrder[I](t), [2]int{a.block[1], a.block[0]}
	}
	matrix.Pointers, matrix.Indices = arrays[I](p)
	matrix.Values, matrix.Width = values, p.width
	return matrix, nil
}
