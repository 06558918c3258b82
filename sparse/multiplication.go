package sparse

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A multiplication is one call of any product of a sparse and a dense operand.
type multiplication struct {
	call       call.Call
	a          *rawCompressed // With a plan, only its structure and its device count.
	plan       *rawPlan       // may be nil
	x, y, bias *backend.Array // bias may be nil
	denseFirst bool           // x·a, not a·x
	conjugate  bool
	reduce     spmm.Reduction
	relu       bool
	scaled     bool
	factors    [2]complex128 // room for alpha and beta in any type; see factorsOf
	inOrder    bool          // The members of the batch add to one result.
}

func newMultiplication[T tensor.Element, A Operator[T]](
	c call.Call, a A, x *tensor.Dense[T], opts []lacuna.Option,
) multiplication {
	m := multiplication{call: c, x: denseArray(x)}
	switch a := any(a).(type) {
	case *Compressed[T]:
		m.a = &a.raw
	case *Plan[T]:
		m.plan = a.raw()
		m.a, m.conjugate = m.plan.outline, m.plan.conjugate
	}
	m.conjugate = conjugatedKey.Get(opts, m.conjugate)
	return m
}

// factorsOf returns alpha and beta, to be read or written.
func factorsOf[T tensor.Element](m *multiplication) []T { return memory.As[T](m.factors[:])[:2] }

// scale makes the product alpha·a·x + beta·y.
func scale[T tensor.Element](m *multiplication, alpha, beta T) {
	factors := factorsOf[T](m)
	m.scaled, factors[0], factors[1] = true, alpha, beta
}

// resultShape checks the operands' shapes, and appends that of the result to shape.
func (m *multiplication) resultShape(shape []int) ([]int, error) {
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
func (m *multiplication) allocate() (backend.Array, error) {
	shape, err := m.resultShape(nil)
	if err != nil {
		return backend.Array{}, err
	}
	first := m.a.values.Buffer
	if m.denseFirst {
		first = m.x.Buffer
	}
	return filledArray(m.call, first.Device(), m.x.Type, shape, m.into)
}

// into checks and holds the operands, and runs the product into y.
func (m *multiplication) into(y *backend.Array) error {
	c := m.call
	m.y = y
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
	if m.plan != nil {
		m.plan.values.RLock()
		defer m.plan.values.RUnlock()
	}
	if m.a.isRemote() {
		return m.onBackend()
	}
	return m.onHost()
}

func (m *multiplication) checkResult(given []int) error {
	var room [8]int
	shape, err := m.resultShape(room[:0])
	if err == nil && !slices.Equal(shape, given) {
		return m.call.Errorf(fault.Shape, "the product of sparse %v and dense %v has shape %v, not %v",
			m.a.shape, m.x.Shape, slices.Clone(shape), given)
	}
	return err
}

// matrixAxes is the number of axes of a member of x, and of one of the result.
func (m *multiplication) matrixAxes() int { return min(len(m.x.Shape), 2) }

// asMatrices views x, or an array of the result's shape, with a vector as one column.
func (m *multiplication) asMatrices(a *backend.Array) *backend.Array {
	view := *a
	if m.matrixAxes() == 1 {
		view.Shape, view.Strides = append(slices.Clip(a.Shape), 1), append(slices.Clip(a.Strides), 1)
	}
	return &view
}

func (m *multiplication) batchShape() []int { return m.y.Shape[:len(m.y.Shape)-m.matrixAxes()] }

func (m *multiplication) batchSize() int {
	n, _ := memory.Product(m.batchShape()...)
	return n
}

func (m *multiplication) onBackend() error {
	kernels, p, err := m.describe()
	if err != nil {
		return err
	}
	if m.bias != nil {
		axis, perRow, err := m.biasAxis()
		if err != nil {
			return err
		}
		if p.Bias, p.BiasStrides[1] = m.bias.Address(), m.bias.Strides[axis]; perRow {
			slices.Reverse(p.BiasStrides[:])
		}
	}
	if m.y.Len() == 0 {
		return m.call.Err()
	}
	return reportDone(m.call, m.batchSize(), kernels.Multiply(m.call, p))
}

// describe returns the product of held operands, without its bias.
func (m *multiplication) describe() (backend.ProductKernels, *backend.Product, error) {
	kernels, a, err := m.a.productKernels(m.call)
	if err != nil {
		return nil, nil, err
	}
	a.ByColumns = a.ByColumns != m.denseFirst
	p := &backend.Product{
		A: a, X: m.remoteSide(m.x), Y: m.remoteSide(m.y), Reduce: m.reduce, Alpha: 1, ReLU: m.relu,
	}
	if m.plan != nil {
		a.Values, p.Arranged = *m.plan.arranged, true
	}
	if m.scaled && m.x.Type == element.Float32 {
		p.Alpha, p.Beta = float64(factorsOf[float32](m)[0]), float64(factorsOf[float32](m)[1])
	} else if m.scaled {
		p.Alpha, p.Beta = factorsOf[float64](m)[0], factorsOf[float64](m)[1]
	}
	return kernels, p, nil
}

// remoteSide returns x, or an array of the result's shape, as a back end takes
// it: as matrices, for a product with the sparse operand first.
func (m *multiplication) remoteSide(a *backend.Array) backend.Array {
	side := *m.asMatrices(a)
	if rowAxis := len(side.Shape) - 2; m.denseFirst && m.matrixAxes() == 2 {
		side.Shape, side.Strides = slices.Clone(side.Shape), slices.Clone(side.Strides)
		slices.Reverse(side.Shape[rowAxis:])
		slices.Reverse(side.Strides[rowAxis:])
	}
	return side
}

// onHost runs a product whose operands are checked and held.
func (m *multiplication) onHost() error { return typedTable[m.x.Type].multiply(*m) }

// hostProduct is a multiplication on the CPU.
type hostProduct[T tensor.Element] struct {
	m      multiplication
	finish spmm.Finish[T]
	meter  *call.Meter // counts the members of a batch
}

func (typed[T]) multiply(m multiplication) error {
	// Members are shared out among threads where there are many, and much to do.
	const membersPerThread, leastSharedWork, membersPerTask = 4, 1 << 17, 64
	factors := factorsOf[T](&m)
	p := hostProduct[T]{m: m, finish: spmm.Finish[T]{
		Reduce: m.reduce, ReLU: m.relu, Scaled: m.scaled, Alpha: factors[0], Beta: factors[1],
	}}
	c, members := m.call, m.batchSize()
	if err := p.openBias(); err != nil || m.y.Len() == 0 {
		return cmp.Or(err, c.Err())
	}
	if members > 1 {
		p.meter = c.Meter(members)
	}
	if m.plan != nil || m.inOrder || members < membersPerThread*c.Threads() ||
		m.a.values.Len()+m.y.Len() < leastSharedWork {
		return p.members(c, 0, members)
	}
	shared, grain := p, min(membersPerTask, members/(membersPerThread*c.Threads()))
	return c.Try((members+grain-1)/grain, func(_, task int) error {
		return shared.members(c.Serial(), task*grain, min(members, (task+1)*grain))
	})
}

// openBias hands a held bias to the kernels, which need it contiguous.
func (p *hostProduct[T]) openBias() error {
	m := &p.m
	if m.bias == nil {
		return nil
	}
	_, perRow, err := m.biasAxis()
	if err != nil {
		return err
	}
	bias, err := backend.Contiguous(m.call, m.bias)
	if err != nil {
		return err
	}
	values := backend.Host[T](bias)
	if perRow {
		p.finish.RowBias = values
	} else {
		p.finish.ColumnBias = values
	}
	return nil
}

func (p *hostProduct[T]) members(c call.Call, lo, hi int) error {
	m := &p.m
	for i := lo; i < hi; i++ {
		op := product.Operands[T]{
			Y: sideOf[T](m, m.y, i), X: sideOf[T](m, m.x, i), Finish: p.finish, Conjugate: m.conjugate,
			Quiet: p.meter != nil,
		}
		member := i % m.a.members()
		var err error
		switch {
		case m.plan != nil:
			err = plansOf[T](m.plan)[member].Multiply(c, op)
		case m.a.patterns[0].narrow():
			err = multiplyMember[T, int32](c, m.a, member, m.denseFirst, op)
		default:
			err = multiplyMember[T, int64](c, m.a, member, m.denseFirst, op)
		}
		if err != nil {
			return err
		}
		p.meter.Add(1)
	}
	return nil
}

// sideOf returns a member of x or y as the engine takes it, with the sparse operand first.
func sideOf[T tensor.Element](m *multiplication, a *backend.Array, member int) product.Dense[T] {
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
	c call.Call, a *rawCompressed, member int, transposed bool, op product.Operands[T],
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
	c call.Call, a *rawCompressed, member int, transposed bool,
) (product.Matrix[T, I], error) {
	p, values := a.pattern(member), memberValues[T](a, member)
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
