package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// MatMulGrad returns the gradients of a loss for the operands of y = [MatMul](a, x),
// given its gradient dy for y. da shares a's pattern, and dx has x's shape. The
// gradient of an operand that serves a whole batch is summed over it.
//
// The cost is that of two products: dy·xᵀ at a's entries, and aᵀ·dy.
func MatMulGrad[T tensor.Float](
	ctx context.Context, a *Compressed[T], x, dy *tensor.Dense[T], opts ...lacuna.Option,
) (da *Compressed[T], dx *tensor.Dense[T], err error) {
	b := backward[T]{multiplication: newMultiplication(call.New(ctx, "sparse.MatMulGrad", opts), a, x, opts)}
	da, dx, _, err = b.run(dy, dy)
	return da, dx, err
}

// LayerGrad is [MatMulGrad] for y = [Layer](a, x, bias), and takes the options
// that Layer was given. Only [FusedReLU] needs y, which may otherwise be nil. dbias has
// the shape of bias, and is nil if that is.
//
// ReLU has the slope 0 at 0. Of entries that tie for a maximum or minimum, the
// first in the row gets the whole gradient.
func LayerGrad[T tensor.Float](
	ctx context.Context, a *Compressed[T], x, bias, y, dy *tensor.Dense[T], opts ...lacuna.Option,
) (da *Compressed[T], dx, dbias *tensor.Dense[T], err error) {
	b := backward[T]{multiplication: newMultiplication(call.New(ctx, "sparse.LayerGrad", opts), a, x, opts)}
	if err := b.fuse(optionalArray(bias), opts); err != nil {
		return nil, nil, nil, err
	}
	if !b.relu {
		y = dy
	} else if y == nil {
		return nil, nil, nil, b.call.Errorf(fault.Invalid, "the gradient of ReLU needs the layer's result, but y is nil")
	}
	return b.run(y, dy)
}

// backward is the backward pass of a multiplication.
type backward[T tensor.Float] struct {
	multiplication

	dz        *backend.Array // the gradient for the sums or extremes, before the bias
	da        *Compressed[T]
	dx, dbias backend.Array
}

func (b *backward[T]) run(y, dy *tensor.Dense[T]) (da *Compressed[T], dx, dbias *tensor.Dense[T], err error) {
	b.y, b.dz = denseArray(y), denseArray(dy)
	for _, result := range []*backend.Array{b.y, b.dz} {
		if err := b.checkResult(result.Shape); err != nil {
			return nil, nil, nil, err
		}
	}
	release, err := b.a.holdAnywhere(b.call, b.x.Buffer, b.y.Buffer, b.dz.Buffer)
	if err != nil {
		return nil, nil, nil, err
	}
	defer release()
	if err := b.compute(); err != nil {
		for _, made := range []*backend.Buffer{b.dx.Buffer, b.dbias.Buffer} {
			if made != nil {
				made.Free()
			}
		}
		if b.da != nil {
			b.da.Free()
		}
		return nil, nil, nil, b.call.Wrap(err)
	}
	b.da.version.Store(0) // Filling it was not a change.
	if b.bias != nil {
		dbias = asDense[T](b.dbias)
	}
	return b.da, asDense[T](b.dx), dbias, nil
}

// compute allocates the gradients and writes them.
func (b *backward[T]) compute() (err error) {
	c, device := b.call, b.a.values.Buffer.Device()
	if b.da, err = allocateValues[T](c, device, b.a.structure); err != nil {
		return err
	}
	if b.dx, err = backend.NewArray(c, device, element.Of[T](), b.x.Shape); err != nil {
		return err
	}
	if b.bias != nil {
		if b.dbias, err = backend.NewArray(c, device, element.Of[T](), b.bias.Shape); err != nil {
			return err
		}
	}
	if b.a.isRemote() {
		return b.onBackend()
	}
	return b.onHost()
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

func (b *backward[T]) onHost() error {
	if b.relu || b.reduce != spmm.Sum || !b.dz.IsContiguous() {
		own, err := backend.Clone(b.call, backend.Device{}, element.Of[T](), b.dz)
		if err != nil {
			return err
		}
		b.dz = &own
	}
	if err := b.undoReLU(); err != nil {
		return err
	}
	if err := b.sumBias(); err != nil {
		return err
	}
	if b.dz.Len() == 0 || b.a.values.Len() == 0 {
		return b.zero()
	}
	if b.reduce != spmm.Sum {
		undo := undoReduction[T, int64]
		if b.a.patterns[0].narrow() {
			undo = undoReduction[T, int32]
		}
		if err := undo(b); err != nil || b.reduce != spmm.Mean {
			return err
		}
	}
	if err := b.sumForValues(); err != nil {
		return err
	}
	return b.sumForX()
}

func (b *backward[T]) zero() error {
	if err := backend.Fill(b.call, &b.da.raw.values, T(0)); err != nil {
		return err
	}
	return backend.Fill(b.call, &b.dx, T(0))
}

func (b *backward[T]) undoReLU() error {
	if !b.relu {
		return nil
	}
	y, err := backend.Contiguous(b.call, b.y)
	if err != nil {
		return err
	}
	return product.UndoReLU(b.call, backend.Host[T](b.dz), backend.Host[T](y))
}

func (b *backward[T]) sumBias() error {
	if b.bias == nil {
		return nil
	}
	_, perRow, err := b.biasAxis()
	if err != nil {
		return err
	}
	width := sideOf[T](&b.multiplication, b.dz, 0).Columns
	return product.SumBias(b.call, backend.Host[T](&b.dbias), backend.Host[T](b.dz), width, perRow)
}

// undoReduction turns the gradient for a mean into that for a sum, and finishes
// the work for a maximum or minimum.
func undoReduction[T tensor.Float, I Index](b *backward[T]) error {
	if err := b.zero(); err != nil {
		return err
	}
	var space []I
	for i := range b.batchSize() {
		member := i % b.a.members()
		matrix, err := rowsOf[T, I](b.call, b.a, member, false)
		if err == nil {
			matrix, err = matrix.Cells(b.call, &space)
		}
		if err != nil {
			return err
		}
		x := sideOf[T](&b.multiplication, b.x, i)
		pass := product.Backward[T]{
			X:  x,
			DY: spmm.Panel[T]{Data: sideOf[T](&b.multiplication, b.dz, i).Data, Stride: x.Columns},
			DX: spmm.Panel[T]{Data: sideOf[T](&b.multiplication, &b.dx, i).Data, Stride: x.Columns},
		}
		if b.reduce == spmm.Mean {
			err = product.DivideRows(b.call, matrix, pass.DY, x.Columns)
		} else {
			_, pass.DValues = b.da.member(member)
			err = product.AddExtreme(b.call, matrix, b.reduce, pass)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *backward[T]) sumForValues() error {
	dz := asDense[T](*b.asMatrices(b.dz))
	x := asDense[T](*b.asMatrices(b.x))
	if b.a.batchAxes == len(b.batchShape()) {
		return sample(b.call, b.da, dz, x)
	}
	member, err := allocateValues[T](b.call, backend.Device{}, b.a.structure)
	if err != nil {
		return err
	}
	sums := backend.Host[T](&b.da.raw.values)
	clear(sums)
	for i := range b.batchSize() {
		if err := sample(b.call, member, denseHead(dz, i), denseHead(x, i)); err != nil {
			return err
		}
		product.Add(sums, backend.Host[T](&member.raw.values))
	}
	return nil
}

func (b *backward[T]) sumForX() error {
	transposed := b.a.viewAs(b.a.transposed(), 0)
	m := multiplication{call: b.call, a: &transposed, x: b.asMatrices(b.dz), y: b.asMatrices(&b.dx)}
	if len(m.x.Shape) == len(m.y.Shape) {
		return m.onHost()
	}
	// The batch shares x, so each member adds to the same gradient.
	clear(backend.Host[T](&b.dx))
	m.y.Shape = slices.Concat(b.batchShape(), m.y.Shape)
	m.y.Strides = slices.Concat(make([]int, len(b.batchShape())), m.y.Strides)
	m.inOrder = true
	scale[T](&m, 1, 1)
	return m.onHost()
}
