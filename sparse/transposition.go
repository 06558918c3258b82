package sparse

import (
	"sync/atomic"
	"weak"

	"github.com/lacuna-sparse/lacuna/internal/kernel/transpose"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

const (
	// Each part of a transpose counts in an array as long as the width. Together
	// the extra arrays have at most this many counts for each entry and line.
	countsPerEntry = 2
	// Lines are placed this many at a time.
	placedLines = 1024
	// Long lines are placed in bands of this width, so that the two cache lines
	// being written for each place along the band stay in the second-level cache,
	placedBand = 2048
	// but in bands wide enough to hold this many entries of an average line.
	leastBandEntries = 64
	// Counting looks for a cancellation after this many entries.
	countedEntries = 1 << 22
)

// A transposition is the pattern of a transpose, of the same index type, and
// where its entries come from.
type transposition struct {
	pattern *Pattern
	order   *backend.Buffer // see transposedOrder
	// The last pattern that was found equal to pattern.
	twin atomic.Pointer[weak.Pointer[Pattern]]
}

// transposedOrder returns the permutation: entry k of the transpose is entry
// order[k] of the original.
func transposedOrder[I Index](t *transposition) []I { return backend.Slice[I](t.order) }

// transposition returns p's transposition, which is made on first use and kept
// with p. Its memory follows p's width, as that of any transpose does.
func (p *Pattern) transposition(c call.Call) (*transposition, error) {
	if t := p.cachedTransposition.Load(); t != nil {
		return t, nil
	}
	build := buildTransposition[int64]
	if p.narrow() {
		build = buildTransposition[int32]
	}
	t, err := build(c, p)
	if err != nil {
		return nil, err
	}
	p.cachedTransposition.CompareAndSwap(nil, t)
	return p.cachedTransposition.Load(), nil
}

// matches reports whether q is the transposed pattern. Asking again about the
// same q costs nothing.
func (t *transposition) matches(q *Pattern) bool {
	if twin := t.twin.Load(); twin != nil && twin.Value() == q {
		return true
	}
	if !t.pattern.Equal(q) {
		return false
	}
	twin := weak.Make(q)
	t.twin.Store(&twin)
	return true
}

func buildTransposition[I Index](c call.Call, p *Pattern) (*transposition, error) {
	pointers, indices, err := allocatePatterns[I](c, 1, p.width, p.nnz)
	if err != nil {
		return nil, err
	}
	order, err := transposeWithOrder(c, p, pointers, indices)
	if err != nil {
		return nil, err
	}
	return &transposition{pattern: adoptPattern(p.lines, pointers, indices), order: backend.WrapHost(order)}, nil
}

// allocatePatterns returns the arrays, yet to be written, of count patterns that
// lie end to end.
func allocatePatterns[I Index](c call.Call, count, lines, nnz int) (pointers, indices []I, err error) {
	if err := c.Afford(lines, 4*count); err != nil { // Also keeps the length from overflowing.
		return nil, nil, err
	}
	if pointers, err = call.Raw[I](c, count*(lines+1)); err != nil {
		return nil, nil, err
	}
	indices, err = call.Raw[I](c, nnz)
	return pointers, indices, err
}

// transposeWithOrder writes the arrays of p's transpose, and returns the
// permutation: the transpose of the entries' own numbers.
func transposeWithOrder[I Index](c call.Call, p *Pattern, pointers, indices []I) ([]I, error) {
	numbers, err := call.Raw[I](c, p.nnz)
	if err != nil {
		return nil, err
	}
	order, err := call.Raw[I](c, p.nnz)
	if err != nil {
		return nil, err
	}
	if err := c.Ranges(p.nnz, wordGrain, func(_, lo, hi int) {
		for k := lo; k < hi; k++ {
			numbers[k] = I(k)
		}
	}); err != nil {
		return nil, err
	}
	return order, transposeWords(c, p, memory.As[uint32](numbers), p.indexType.Size()/4,
		pointers, indices, memory.As[uint32](order))
}

// isWordSized reports whether entries of this many words move as one value.
func isWordSized(words int) bool { return words == 1 || words == 2 || words == 4 }

// transposeWords writes the arrays of the transpose of p, whose entries are
// word-sized.
func transposeWords[I Index](
	c call.Call, p *Pattern, src []uint32, words int, pointers, indices []I, dst []uint32,
) error {
	cursors, err := countPlaces(c, p, pointers)
	switch {
	case err != nil:
		return err
	case words == 1:
		return placeEntries(c, p, cursors, src, indices, dst)
	case words == 2:
		return placeEntries(c, p, cursors, memory.As[uint64](src), indices, memory.As[uint64](dst))
	}
	return placeEntries(c, p, cursors, memory.As[complex128](src), indices, memory.As[complex128](dst))
}

// placeCursors says, for each part of a pattern's lines and each line of its
// transpose, where that part's next entry goes.
type placeCursors[I Index] struct {
	parts, stride int
	early         []I // of all parts but the last, stride apart
	// The last part uses the new pointers from the second on. Placing moves each
	// cursor to the end of its line, which is what the pointer must be.
	last []I
}

func (cs *placeCursors[I]) of(part int) []I {
	if part == cs.parts-1 {
		return cs.last
	}
	return cs.early[part*cs.stride:][:len(cs.last)]
}

// countPlaces counts the entries at each place along p's lines, and returns the
// cursors at their starts.
func countPlaces[I Index](c call.Call, p *Pattern, newPointers []I) (*placeCursors[I], error) {
	pointers, indices := arrays[I](p)
	newPointers[0] = 0
	cs := &placeCursors[I]{stride: p.width + 32, last: newPointers[1:]} // The gap parts their cache lines.
	cs.parts = min(c.Threads(), 1+p.nnz/entryGrain, 1+countsPerEntry*(p.nnz+p.lines)/cs.stride)
	var err error
	if cs.early, err = call.Raw[I](c, (cs.parts-1)*cs.stride); err != nil {
		cs.parts = 1 // One thread needs no memory beside the result.
	}
	err = c.For(cs.parts, func(_, part int) {
		counts := cs.of(part)
		clear(counts)
		lo, hi := parallel.Cut(pointers, part, cs.parts), parallel.Cut(pointers, part+1, cs.parts)
		for k, end := int(pointers[lo]), int(pointers[hi]); k < end && c.Err() == nil; k += countedEntries {
			transpose.Count(counts, indices[k:min(end, k+countedEntries)])
		}
	})
	if err != nil {
		return nil, err
	}
	return cs, cs.accumulate(c)
}

// accumulate replaces each count by the sum of those before it, taken place by
// place and within a place part by part.
func (cs *placeCursors[I]) accumulate(c call.Call) error {
	width := len(cs.last)
	grain := max(1024, 4*entryGrain/cs.parts)
	if c.Threads() == 1 || width <= grain {
		cs.accumulateFrom(0, 0, width)
		return nil
	}
	starts := make([]I, (width-1)/grain+2)
	if err := c.Ranges(width, grain, func(_, lo, hi int) {
		var sum I
		for part := range cs.parts {
			for _, n := range cs.of(part)[lo:hi] {
				sum += n
			}
		}
		starts[lo/grain+1] = sum
	}); err != nil {
		return err
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	return c.Ranges(width, grain, func(_, lo, hi int) { cs.accumulateFrom(starts[lo/grain], lo, hi) })
}

func (cs *placeCursors[I]) accumulateFrom(sum I, lo, hi int) {
	early, last, stride := cs.early, cs.last[:hi], uint(cs.stride)
	for j := uint(lo); j < uint(len(last)); j++ {
		for at := j; at < uint(len(early)); at += stride {
			early[at], sum = sum, sum+early[at]
		}
		last[j], sum = sum, sum+last[j]
	}
}

func placeEntries[I Index, V transpose.Word](
	c call.Call, p *Pattern, cs *placeCursors[I], src []V, newIndices []I, dst []V,
) error {
	pointers, indices := arrays[I](p)
	return c.For(cs.parts, func(_, part int) {
		placer := transpose.Placer[I, V]{
			Pointers: pointers, Indices: indices, Values: src[:p.nnz],
			Next: cs.of(part), NewIndices: newIndices[:p.nnz], NewValues: dst[:p.nnz],
		}
		var resume [placedLines]I
		end := parallel.Cut(pointers, part+1, cs.parts)
		for lo := parallel.Cut(pointers, part, cs.parts); lo < end && c.Err() == nil; lo += placedLines {
			hi := min(end, lo+placedLines)
			bands := min(p.width/placedBand+1, int(pointers[hi]-pointers[lo])/(hi-lo)/leastBandEntries)
			if bands < 2 {
				placer.Lines(lo, hi)
				continue
			}
			copy(resume[:], pointers[lo:hi])
			for band := 1; band <= bands && c.Err() == nil; band++ {
				placer.Band(lo, resume[:hi-lo], I(min(p.width, band*(p.width/bands+1))))
			}
		}
	})
}

// gatherTransposed sets entry k of dst to entry order[k] of src, with the axes of its
// block exchanged. The entries of src are those of e.
func gatherTransposed[I Index](c call.Call, e *erased, dst, src []uint32, order []I) error {
	cell, size := e.cellWords(), e.entryWords()
	if size == 0 {
		return nil
	}
	return c.Ranges(len(order), max(1, entryGrain/size), func(_, lo, hi int) {
		dst, order := dst[lo*size:hi*size], order[lo:hi]
		switch {
		case e.flipsBlocks():
			for k, from := range order {
				flipBlock(dst[k*size:], src[int(from)*size:], e.block, cell)
			}
		case size == 1:
			transpose.Gather(dst, src, order)
		case size == 2:
			transpose.Gather(memory.As[uint64](dst), memory.As[uint64](src), order)
		case size == 4:
			transpose.Gather(memory.As[complex128](dst), memory.As[complex128](src), order)
		default:
			for k, from := range order {
				copy(dst[k*size:(k+1)*size], src[int(from)*size:])
			}
		}
	})
}

// flipsBlocks reports whether a transpose changes the order inside a block.
func (s *structure) flipsBlocks() bool { return s.block[0] > 1 && s.block[1] > 1 }
