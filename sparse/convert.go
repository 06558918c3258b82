package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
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
		return splitPatternBlocks[I](c, p, e.block)
	})
	if err != nil {
		return nil, err
	}
	s.block = [2]int{1, 1}
	height, run := e.block[0], e.block[1]*e.cellWords()
	return e.derive(c, s, func(out *erased) error {
		return out.acrossValues(c, func(c call.Call, member int) error {
			pointers, _ := arrays[I](e.pattern(member))
			dst, src := out.memberWords(member), e.memberWords(member)
			return acrossLines(c, pointers, height*run, func(lo, hi int) {
				at := int(pointers[lo]) * height * run
				for line := lo; line < hi; line++ {
					for i := range height {
						for k := int(pointers[line]); k < int(pointers[line+1]); k++ {
							moveCell(dst[at:], src[(k*height+i)*run:], run)
							at += run
						}
					}
				}
			})
		})
	})
}

func splitPatternBlocks[I Index](c call.Call, p *Pattern, block [2]int) (*Pattern, error) {
	pointers, indices := arrays[I](p)
	cells := block[0] * block[1]
	newPointers, newIndices, err := allocatePatterns[I](c, 1, p.lines*block[0], p.nnz*cells)
	if err != nil {
		return nil, err
	}
	newPointers[0] = 0
	err = acrossLines(c, pointers, cells, func(lo, hi int) {
		at := int(pointers[lo]) * cells
		for line := lo; line < hi; line++ {
			for i := range block[0] {
				for _, index := range indices[pointers[line]:pointers[line+1]] {
					for j := range block[1] {
						newIndices[at] = I(int(index)*block[1] + j)
						at++
					}
				}
				newPointers[line*block[0]+i+1] = I(at)
			}
		}
	})
	return adoptPattern(p.width*block[1], newPointers, newIndices), err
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
		return joinPatternBlocks[I](c, p, block)
	})
	if err != nil {
		return nil, err
	}
	s.block = block
	cell := e.cellWords()
	return e.derive(c, s, func(out *erased) error {
		size := out.entryWords()
		return out.acrossValues(c, func(c call.Call, member int) error {
			pointers, indices := arrays[I](e.pattern(member))
			blockPointers, blockIndices := arrays[I](out.pattern(member))
			dst, src := out.memberWords(member), e.memberWords(member)
			return acrossLines(c, blockPointers, size, func(lo, hi int) {
				clear(dst[int(blockPointers[lo])*size : int(blockPointers[hi])*size])
				for line := lo * block[0]; line < hi*block[0]; line++ {
					b, i := int(blockPointers[line/block[0]]), line%block[0]
					for k := int(pointers[line]); k < int(pointers[line+1]); k++ {
						j := int(indices[k]) - int(blockIndices[b])*block[1]
						for j >= block[1] {
							b++
							j = int(indices[k]) - int(blockIndices[b])*block[1]
						}
						moveCell(dst[b*size+(i*block[1]+j)*cell:], src[k*cell:], cell)
					}
				}
			})
		})
	})
}

// joinPatternBlocks returns the pattern of the blocks that hold an entry. It
// sorts each line of blocks, since marks would take memory along the width.
func joinPatternBlocks[I Index](c call.Call, p *Pattern, block [2]int) (*Pattern, error) {
	pointers, indices := arrays[I](p)
	lines := p.lines / block[0]
	newPointers, found, err := allocatePatterns[I](c, 1, lines, p.nnz)
	if err != nil {
		return nil, err
	}
	starts, err := call.Raw[I](c, lines+1)
	if err != nil {
		return nil, err
	}
	for line := range starts {
		starts[line] = pointers[line*block[0]]
	}
	if err := acrossLines(c, starts, 1, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			own := found[starts[line]:starts[line]:starts[line+1]]
			for _, index := range indices[starts[line]:starts[line+1]] {
				if b := index / I(block[1]); len(own) == 0 || own[len(own)-1] != b {
					own = append(own, b)
				}
			}
			slices.Sort(own)
			newPointers[line+1] = I(len(slices.Compact(own)))
		}
	}); err != nil {
		return nil, err
	}
	newIndices, err := packLines(c, newPointers, starts, found)
	return adoptPattern(p.width/block[1], newPointers, newIndices), err
}

// packLines turns the lengths of lines, in pointers[1:], into pointers, and
// returns the lines end to end. Line i begins at indices[starts[i]].
func packLines[I Index](c call.Call, pointers, starts, indices []I) ([]I, error) {
	packed, err := call.Raw[I](c, lengthsToPointers(pointers))
	if err != nil {
		return nil, err
	}
	return packed, acrossLines(c, pointers, 1, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			copy(packed[pointers[line]:pointers[line+1]], indices[starts[line]:])
		}
	})
}

// lengthsToPointers sums the lengths in pointers[1:], and returns their total.
func lengthsToPointers[I Integer](pointers []I) int {
	pointers[0] = 0
	var sum I
	for line, n := range pointers {
		sum += n
		pointers[line] = sum
	}
	return int(sum)
}
