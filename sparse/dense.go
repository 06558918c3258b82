package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/convert"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToDense returns the tensor with every element written out, in row-major order.
func (m *Compressed[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.Compressed.ToDense", opts)))
}

func (e *erased) toDense(c call.Call) (backend.Array, error) {
	rows, columns := e.dims()
	return e.denseResult(c, e.values.Type, []int{rows, columns}, func(e *erased, out *backend.Array) error {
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
	dense, bits := *denseArray(d), indexBitsKey.Get(opts, 0)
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
	if !dense.IsContiguous() {
		if dense, err = backend.Clone(c, backend.Device{}, dense.Type, &dense); err != nil {
			return nil, err
		}
	}
	byRow := want
	byRow.layout, byRow.block = CSR, [2]int{1, 1}
	e, err := compressDenseRows(c, on, byRow, &dense, convert.NewFinder(backend.Host[T](&dense), byRow.entrySize()))
	if err != nil {
		return nil, err
	}
	return restoreType[T](e.convertTo(c, want, bits, true))
}

// compressDenseRows completes a CSR outline from a contiguous array that is not
// empty.
func compressDenseRows(c call.Call, d backend.Device, s structure, dense *backend.Array, find convert.Finder) (*erased, error) {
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

// copyOccupied is the second pass of compressDenseRows. It uses up starts.
func copyOccupied[I Index](
	c call.Call, d backend.Device, s structure, dense *backend.Array, find convert.Finder, starts []int,
) (*erased, error) {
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
	out, err := allocateErased(c, d, dense.Type, s.withPatterns(patterns...))
	if err != nil {
		return nil, err
	}
	err = convert.FromDense(c, find, starts, columns, indices, hostWords(&out.values), hostWords(dense), out.cellWords())
	if err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	return out, nil
}
