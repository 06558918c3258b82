package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/convert"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// ToLayout returns a copy of the tensor in the given layout, with the options
// [BlockSize] and [IndexBits]. Every stored value stays stored and keeps its
// bits: a new block is filled up with zeros, and the zeros of an old block
// become entries. Memory follows the entries and the compressed axes. A GPU
// cannot change the block size.
func (m *Compressed[T]) ToLayout(ctx context.Context, layout Layout, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.toLayout(call.New(ctx, "sparse.Compressed.ToLayout", opts), layout, opts))
}

func (e *erased) toLayout(c call.Call, layout Layout, opts []lacuna.Option) (*erased, error) {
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
	return m.viewAs(s, 0), nil
}

// withIndexBits returns s with indices of the given bits, or for 0 as it is.
func (s structure) withIndexBits(c call.Call, bits int) (structure, error) {
	indexType, err := s.inheritedIndexType(c, bits, s.largestSize())
	if err != nil {
		return structure{}, err
	}
	return s.withIndexType(c, indexType)
}

// convertTo returns a new tensor with the layout and blocks of want, and the
// values of e, which is held. If e is spare it is used up, and may be the result.
func (e *erased) convertTo(c call.Call, want structure, bits int, spare bool) (*erased, error) {
	type step func(*erased) (*erased, error)
	var steps []step
	block, switches := want.block, want.layout.byColumn() != e.layout.byColumn()
	if switches {
		block = want.switchedOutline().block
	}
	if block != e.block && e.block != [2]int{1, 1} {
		steps = append(steps, func(e *erased) (*erased, error) { return e.splitBlocks(c) })
	}
	if block != e.block && block != [2]int{1, 1} {
		steps = append(steps, func(e *erased) (*erased, error) { return e.joinBlocks(c, block) })
	}
	if switches {
		steps = append(steps, func(e *erased) (*erased, error) { return e.switchAxis(c) })
	}
	if len(steps) == 0 && !spare {
		steps = append(steps, func(e *erased) (*erased, error) { return e.copyTo(c, e.values.Buffer.Device()) })
	}
	for _, step := range steps {
		next, err := step(e)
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
	return &erased{s, e.values}, nil
}

// splitBlocks returns a copy in which each cell of each block is an entry.
func (e *erased) splitBlocks(c call.Call) (*erased, error) {
	rows, columns := e.dims()
	largest := max(rows, columns)
	for _, p := range e.patterns {
		nnz, err := backend.Count(c, []int{p.nnz, e.block[0], e.block[1]})
		if err != nil {
			return nil, err
		}
		largest = max(largest, nnz)
	}
	indexType, err := e.inheritedIndexType(c, 0, largest)
	if err != nil {
		return nil, err
	}
	s, err := e.withIndexType(c, indexType)
	if err != nil {
		return nil, err
	}
	if s.patterns[0].narrow() {
		return splitBlocksAs[int32](c, &erased{s, e.values})
	}
	return splitBlocksAs[int64](c, &erased{s, e.values})
}

func splitBlocksAs[I Index](c call.Call, e *erased) (*erased, error) {
	s, err := e.derivePatterns(c, func(c call.Call, p *Pattern) (*Pattern, error) {
		return adoptPlain(convert.SplitPattern(c, plainPattern[I](p), e.block))
	})
	if err != nil {
		return nil, err
	}
	s.block = [2]int{1, 1}
	return e.derive(c, s, func(out *erased) error {
		return out.acrossValues(c, func(c call.Call, member int) error {
			pointers, _ := arrays[I](e.pattern(member))
			return convert.SplitValues(c, out.memberWords(member), e.memberWords(member), pointers, e.block, e.cellWords())
		})
	})
}

// joinBlocks returns a copy, in blocks, of a tensor without them.
func (e *erased) joinBlocks(c call.Call, block [2]int) (*erased, error) {
	if e.patterns[0].narrow() {
		return joinBlocksAs[int32](c, e, block)
	}
	return joinBlocksAs[int64](c, e, block)
}

func joinBlocksAs[I Index](c call.Call, e *erased, block [2]int) (*erased, error) {
	s, err := e.derivePatterns(c, func(c call.Call, p *Pattern) (*Pattern, error) {
		return adoptPlain(convert.JoinPattern(c, plainPattern[I](p), block))
	})
	if err != nil {
		return nil, err
	}
	s.block = block
	return e.derive(c, s, func(out *erased) error {
		return out.acrossValues(c, func(c call.Call, member int) error {
			return convert.JoinValues(c, out.memberWords(member), e.memberWords(member),
				plainPattern[I](out.pattern(member)), plainPattern[I](e.pattern(member)), block, e.cellWords())
		})
	})
}
