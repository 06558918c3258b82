package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/convert"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToLayout returns a copy of the tensor in the given layout, with the options
// [BlockSize] and [IndexBits]. Every stored value stays stored and keeps its
// bits: a new block is filled up with zeros, and the zeros of an old block
// become entries. Memory follows the entries and the compressed axes. A GPU
// cannot change the block size.
func (m *Compressed[T]) ToLayout(ctx context.Context, layout Layout, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.toLayout(call.New(ctx, "sparse.Compressed.ToLayout", opts), layout, opts))
}

func (e *rawCompressed) toLayout(c call.Call, layout Layout, opts []lacuna.Option) (*rawCompressed, error) {
	want, err := outlineStructure(c, layout, e.shape, len(e.denseShape()), blockSizeKey.Get(opts, e.blockDims()))
	if err != nil {
		return nil, err
	}
	hold := e.hold
	if want.blockDims() == e.blockDims() {
		hold = e.holdAnywhere
	}
	release, err := hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.convertTo(c, want, indexBitsKey.Get(opts, 0), false)
}

// ToIndexBits returns a view that shares the values and has indices of 32 or 64
// bits. It fails with [lacuna.ErrTooLarge] where the sizes do not fit.
func (m *Compressed[T]) ToIndexBits(bits int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.Plain("sparse.Compressed.ToIndexBits", opts)
	if bits == 0 {
		return nil, c.Errorf(fault.Invalid, "indices have 32 or 64 bits, not 0")
	}
	s, err := m.raw.withIndexBits(c, bits)
	if err != nil {
		return nil, err
	}
	view := m.viewAs(s, 0)
	if values := view.raw.values.Buffer; view.raw.isRemote() && backend.Hold(c, values) == nil {
		defer backend.Release(values)
		if _, err := view.raw.describe(c); err != nil { // It brings the new patterns to the device.
			return nil, err
		}
	}
	return view, nil
}

// convertTo returns a new tensor with the layout and blocks of want, and the
// values of e, which is held. If e is spare it is used up, and may be the result.
func (e *rawCompressed) convertTo(c call.Call, want structure, bits int, spare bool) (*rawCompressed, error) {
	var steps []func(*rawCompressed, call.Call) (*rawCompressed, error)
	block, switches := want.block, want.layout.byColumn() != e.layout.byColumn()
	if switches {
		block = want.switchedOutline().block
	}
	if block != e.block && e.block != [2]int{1, 1} {
		steps = append(steps, (*rawCompressed).splitBlocks)
	}
	if block != e.block && block != [2]int{1, 1} {
		steps = append(steps, func(e *rawCompressed, c call.Call) (*rawCompressed, error) { return e.reblock(c, block) })
	}
	if switches {
		steps = append(steps, (*rawCompressed).switchAxis)
	}
	if len(steps) == 0 && !spare {
		steps = append(steps, (*rawCompressed).clone)
	}
	for _, step := range steps {
		next, err := step(e, c)
		if spare {
			e.values.Buffer.Free()
		}
		if err != nil {
			return nil, err
		}
		e, spare = next, true
	}
	s, err := e.withIndexBits(c, bits)
	if err != nil {
		e.values.Buffer.Free()
		return nil, err
	}
	s.layout = want.layout
	return &rawCompressed{s, e.values}, nil
}

// splitBlocks returns a copy in which each cell of each block is an entry.
func (e *rawCompressed) splitBlocks(c call.Call) (*rawCompressed, error) {
	return e.reblock(c, [2]int{1, 1})
}

// reblock returns a copy in other blocks. Either those or e's own are 1 × 1.
func (e *rawCompressed) reblock(c call.Call, block [2]int) (*rawCompressed, error) {
	rows, columns := e.dims()
	largest := max(rows, columns)
	for _, p := range e.patterns {
		nnz, err := backend.Count(c, []int{p.nnz, e.block[0], e.block[1]})
		if err != nil {
			return nil, err
		}
		largest = max(largest, nnz)
	}
	s, err := e.withIndexBits(c, 0, largest)
	if err != nil {
		return nil, err
	}
	if s.patterns[0].narrow() {
		return reblockAs[int32](c, &rawCompressed{s, e.values}, block)
	}
	return reblockAs[int64](c, &rawCompressed{s, e.values}, block)
}

func reblockAs[I Index](c call.Call, e *rawCompressed, block [2]int) (*rawCompressed, error) {
	split := block == [2]int{1, 1}
	s, err := e.derivePatterns(c, func(c call.Call, p *Pattern) (*Pattern, error) {
		if split {
			return adoptPlain(convert.SplitPattern(c, plainPattern[I](p), e.block))
		}
		return adoptPlain(convert.JoinPattern(c, plainPattern[I](p), block))
	})
	if err != nil {
		return nil, err
	}
	s.block = block
	return e.derive(c, s, func(out *rawCompressed) error {
		return out.acrossValues(c, func(c call.Call, member int) error {
			dst, src, p := out.memberWords(member), e.memberWords(member), plainPattern[I](e.pattern(member))
			if split {
				return convert.SplitValues(c, dst, src, p.Pointers, e.block, e.cellWords())
			}
			return convert.JoinValues(c, dst, src, plainPattern[I](out.pattern(member)), p, block, e.cellWords())
		})
	})
}

// inLayout lends e to use in a layout and blocks, given in rows and columns. It
// makes a copy only if e is otherwise, and frees that afterwards.
func inLayout[R any](c call.Call, e *rawCompressed, layout Layout, block [2]int, use func(*rawCompressed) (R, error)) (R, error) {
	if layout.byColumn() == e.layout.byColumn() && block == e.blockDims() {
		return use(e)
	}
	want := e.structure
	want.layout = layout
	want.block[0], want.block[1] = layout.orient(block[0], block[1])
	converted, err := e.convertTo(c, want, 0, false)
	if err != nil {
		var none R
		return none, err
	}
	defer converted.values.Buffer.Free()
	return use(converted)
}

// unblocked lends e to use with blocks of 1 × 1.
func unblocked[R any](c call.Call, e *rawCompressed, use func(*rawCompressed) (R, error)) (R, error) {
	return inLayout(c, e, e.layout, [2]int{1, 1}, use)
}

// Clone returns a tensor with a copy of the values, on the same device. The
// pattern never changes, so the two share it.
func (m *Compressed[T]) Clone(opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.rawCopy().clone(call.Plain("sparse.Compressed.Clone", opts)))
}

// ToDevice returns a tensor with a copy of the values on a device, even if they are
// there already: the two are freed apart. The pattern goes to a GPU too, unless
// another tensor has brought it there.
func (m *Compressed[T]) ToDevice(to device.Device, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.rawCopy().copyTo(call.Plain("sparse.Compressed.ToDevice", opts), backend.Device(to)))
}

// Cast returns a tensor on the same device that shares m's pattern and has values
// of type U, converted as by [tensor.Cast]. Complex to real is an error.
func Cast[U, T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[U], error) {
	c := call.New(ctx, "sparse.Cast", opts)
	return restoreType[U](m.rawCopy().copyAs(c, m.raw.values.Buffer.Device(), element.Of[U]()))
}

func (e *rawCompressed) clone(c call.Call) (*rawCompressed, error) {
	return e.copyTo(c, e.values.Buffer.Device())
}

// copyTo returns e with a copy of its values on d.
func (e *rawCompressed) copyTo(c call.Call, d backend.Device) (*rawCompressed, error) {
	return e.copyAs(c, d, e.values.Type)
}

func (e *rawCompressed) copyAs(c call.Call, d backend.Device, t element.Type) (*rawCompressed, error) {
	if err := backend.Hold(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(e.values.Buffer)
	values, err := backend.Clone(c, d, t, &e.values)
	if err != nil {
		return nil, err
	}
	return settle(c, e.structure, values)
}

// ToDense returns the tensor with every element written out, in row-major order.
func (m *Compressed[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.Compressed.ToDense", opts)))
}

func (e *rawCompressed) toDense(c call.Call) (backend.Array, error) {
	rows, columns := e.dims()
	return e.denseResult(c, e.values.Type, []int{rows, columns}, func(e *rawCompressed, out *backend.Array) error {
		dense, cell := hostWords(out), e.cellWords()
		if err := csr.Clear(c, dense); err != nil {
			return err
		}
		lineStep, indexStep := e.layout.orient(columns*cell, cell)
		return e.acrossValues(c, func(c call.Call, member int) error {
			p, dst, src := e.pattern(member), dense[member*(len(dense)/e.members()):], e.memberWords(member)
			if p.narrow() {
				return convert.ToDense(c, dst, src, plainPattern[int32](p), e.block, cell, lineStep, indexStep)
			}
			return convert.ToDense(c, dst, src, plainPattern[int64](p), e.block, cell, lineStep, indexStep)
		})
	})
}

// FromDense returns the entries of d that hold a value other than zero, such as
// NaN, in the given layout. It takes the options [BlockSize], [DenseAxes] and
// [IndexBits]. Axes before the rows make a batch with a pattern for each member.
func FromDense[T tensor.Element](
	ctx context.Context, d *tensor.Dense[T], layout Layout, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.FromDense", opts)
	dense, bits := denseArray(d), indexBitsKey.Get(opts, 0)
	want, err := outlineFromOptions(c, layout, dense.Shape, opts)
	if err != nil {
		return nil, err
	}
	if err := backend.HoldOnHost(c, dense.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(dense.Buffer)
	on := dense.Buffer.Device()
	if dense.Len() == 0 {
		if want, err = want.withNoEntries(c, bits); err != nil {
			return nil, err
		}
		return allocateValues[T](c, on, want)
	}
	if dense, err = backend.Contiguous(c, dense); err != nil {
		return nil, err
	}
	byRow := want
	byRow.layout, byRow.block = CSR, [2]int{1, 1}
	e, err := compressDense(c, on, byRow, dense, convert.NewFinder(backend.Host[T](dense), byRow.entrySize()))
	if err != nil {
		return nil, err
	}
	return restoreType[T](e.convertTo(c, want, bits, true))
}

// compressDense completes a CSR outline from a contiguous array that is not empty.
func compressDense(c call.Call, d backend.Device, s structure, dense *backend.Array, find convert.Finder) (*rawCompressed, error) {
	rows, columns := s.dims()
	starts, err := find.Count(c, s.members()*rows, columns) // over the whole batch
	if err != nil {
		return nil, err
	}
	largest := max(rows, columns)
	for member := range s.members() {
		largest = max(largest, starts[(member+1)*rows]-starts[member*rows])
	}
	if t, _ := chooseIndexType(c, 0, largest); t == element.Int32 {
		return copyOccupied[int32](c, d, s, dense, find, starts)
	}
	return copyOccupied[int64](c, d, s, dense, find, starts)
}

// copyOccupied is the second pass of compressDense. It uses up starts.
func copyOccupied[I Index](
	c call.Call, d backend.Device, s structure, dense *backend.Array, find convert.Finder, starts []int,
) (*rawCompressed, error) {
	rows, columns := s.dims()
	pointers, indices, err := csr.Allocate[I](c, s.members(), rows, starts[len(starts)-1])
	if err != nil {
		return nil, err
	}
	patterns := make([]*Pattern, s.members())
	for member := range patterns {
		own, ends := pointers[member*(rows+1):][:rows+1], starts[member*rows:][:rows+1]
		for row, end := range ends {
			own[row] = I(end - ends[0])
		}
		patterns[member] = adoptPattern(columns, own, indices[ends[0]:ends[rows]])
	}
	return filledRaw(c, d, dense.Type, s.withPatterns(patterns...), func(out *rawCompressed) error {
		return convert.FromDense(c, find, starts, columns, indices, hostWords(&out.values), hostWords(dense), out.cellWords())
	})
}
