package sparse

import (
	"cmp"

	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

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
	c call.Call, a *erased, member int, transposed bool, op product.Operands[T],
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
	c call.Call, a *erased, member int, transposed bool,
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
