package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// productKernels returns what it takes to multiply by a tensor held on a back end.
func (e *erased) productKernels(c call.Call) (backend.ProductKernels, *backend.Compressed, error) {
	d := e.values.Buffer.Device()
	kernels, err := backend.Kernels[backend.ProductKernels](c, d)
	if err != nil {
		return nil, nil, err
	}
	if t := e.values.Type; t != element.Float32 && t != element.Float64 {
		return nil, nil, c.Errorf(fault.Unsupported,
			"not available for %v on %v, which multiplies floats: move the operands to the CPU with ToDevice", t, d)
	}
	described, err := e.describe(c)
	return kernels, described, err
}

func (e *erased) isRemote() bool { return !e.values.Buffer.Device().IsHost() }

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

// reportDone gives the one report of progress of a back end's call, unless that failed.
func reportDone(c call.Call, members int, err error) error {
	if err == nil {
		c.Meter(members).Add(members)
	}
	return err
}

func (b *backward[T]) onBackend() error {
	kernels, p, err := b.describe()
	if err != nil {
		return err
	}
	g := &backend.Gradients{DY: b.remoteSide(b.dz), DX: b.remoteSide(&b.dx), DA: b.da.raw.values}
	if b.bias != nil {
		if _, g.BiasPerRow, err = b.biasAxis(); err != nil {
			return err
		}
		g.DBias = b.dbias.Address()
	}
	return reportDone(b.call, b.batchSize(), kernels.MultiplyGradients(b.call, p, g))
}

// planOnBackend returns the plan of a held tensor. Its outline keeps the
// patterns on the device, and with them what the kernels derive.
func planOnBackend(c call.Call, a *erased) (*erasedPlan, error) {
	nothing, err := backend.NewArray(c, a.values.Buffer.Device(), a.values.Type, []int{0})
	if err != nil {
		return nil, err
	}
	outline, err := settle(c, a.structure, nothing)
	if err != nil {
		return nil, err
	}
	p := &erasedPlan{outline: outline}
	if err := p.arrange(c, a); err != nil {
		p.free()
		return nil, err
	}
	return p, nil
}

// arrange is snapshot on a back end. It fills new memory, since a GPU may fail half way.
func (p *erasedPlan) arrange(c call.Call, a *erased) error {
	kernels, planned, err := p.outline.productKernels(c)
	if err != nil {
		return err
	}
	values, err := backend.NewArray(c, a.values.Buffer.Device(), a.values.Type, a.values.Shape)
	if err != nil {
		return err
	}
	planned.Values = a.values
	if err := kernels.Arrange(c, values.Address(), planned); err != nil {
		values.Buffer.Free()
		return err
	}
	p.replaceArranged(&values)
	return nil
}

func (p *erasedPlan) replaceArranged(values *backend.Array) {
	p.values.Lock()
	defer p.values.Unlock()
	if p.arranged != nil {
		p.arranged.Buffer.Free()
	}
	p.arranged = values
}

func sampleOnBackend(c call.Call, dst *erased, left, right *backend.Array) error {
	kernels, described, err := dst.productKernels(c)
	if err != nil {
		return err
	}
	return reportDone(c, dst.members(), kernels.Sample(c, described, left, right))
}

func softmaxOnBackend[T tensor.Float](c call.Call, scale T, dst *Compressed[T], inputs []*Compressed[T]) error {
	kernels, described, err := dst.erase().productKernels(c)
	if err != nil {
		return err
	}
	var dy backend.Address
	if len(inputs) > 1 {
		dy = inputs[1].raw.values.Address()
	}
	err = kernels.Softmax(c, described, inputs[0].raw.values.Address(), dy, float64(scale))
	return reportDone(c, dst.raw.members(), err)
}

func sumHeadsOnBackend(c call.Call, sum, batch *backend.Array) error {
	kernels, err := backend.Kernels[backend.ProductKernels](c, sum.Buffer.Device())
	if err != nil {
		return err
	}
	return kernels.SumMembers(c, sum, batch)
}
