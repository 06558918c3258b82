// Package transpose transposes a CSR matrix by a counting sort: count the entries of each
// column, sum the counts, and scatter (Gustavson, "Two Fast Algorithms for Sparse Matrices",
// 1978; cs_transpose in CSparse). Each thread counts and scatters its own rows.
package transpose

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

const (
	// Each part of a transpose counts in an array with a count for each column. Together
	// the extra arrays have at most this many counts for each entry and row.
	countsPerEntry = 2
	// Rows are scattered this many at a time.
	scatteredRows = 1024
	// Long rows are scattered in bands of this width, so that the two cache lines
	// being written for each column of the band stay in the second-level cache,
	bandColumns = 2048
	// but in bands wide enough to hold this many entries of an average row.
	leastBandEntries = 64
	// Counting looks for a cancellation after this many entries.
	countedEntries = 1 << 22
)

// WordSized reports whether entries of this many words move as one value.
func WordSized(words int) bool { return words == 1 || words == 2 || words == 4 }

// Words writes the arrays of the transpose of p, whose entries are
// word-sized.
func Words[I element.Index](
	c call.Call, p csr.Pattern[I], src []uint32, words int, pointers, indices []I, dst []uint32,
) error {
	cs, err := countColumns(c, p, pointers)
	switch {
	case err != nil:
		return err
	case words == 1:
		return scatter(c, p, cs, src, indices, dst)
	case words == 2:
		return scatter(c, p, cs, memory.As[uint64](src), indices, memory.As[uint64](dst))
	}
	return scatter(c, p, cs, memory.As[complex128](src), indices, memory.As[complex128](dst))
}

// WithOrder writes the arrays of p's transpose, and returns the
// permutation: the transpose of the entries' own numbers.
func WithOrder[I element.Index](c call.Call, p csr.Pattern[I], pointers, indices []I) ([]I, error) {
	numbers, err := call.Raw[I](c, len(p.Indices))
	if err != nil {
		return nil, err
	}
	order, err := call.Raw[I](c, len(p.Indices))
	if err != nil {
		return nil, err
	}
	if err := c.Ranges(len(p.Indices), csr.WordGrain, func(_, lo, hi int) {
		for k := lo; k < hi; k++ {
			numbers[k] = I(k)
		}
	}); err != nil {
		return nil, err
	}
	return order, Words(c, p, memory.As[uint32](numbers), element.Of[I]().Size()/4,
		pointers, indices, memory.As[uint32](order))
}

// cursors say, for each part of a pattern's rows and each row of its
// transpose, where that part's next entry goes.
type cursors[I element.Index] struct {
	parts, stride int
	early         []I // of all parts but the last, stride apart
	// The last part uses the new pointers from the second on. Scattering moves each
	// cursor to the end of its row, which is what the pointer must be.
	last []I
}

func (cs *cursors[I]) of(part int) []I {
	if part == cs.parts-1 {
		return cs.last
	}
	return cs.early[part*cs.stride:][:len(cs.last)]
}

// countColumns counts the entries in each of p's columns, and returns the
// cursors at their starts.
func countColumns[I element.Index](c call.Call, p csr.Pattern[I], newPointers []I) (*cursors[I], error) {
	pointers, indices := p.Pointers, p.Indices
	newPointers[0] = 0
	cs := &cursors[I]{stride: p.Columns + 32, last: newPointers[1:]} // The gap parts their cache lines.
	cs.parts = min(c.Threads(), 1+len(p.Indices)/csr.Grain, 1+countsPerEntry*(len(p.Indices)+p.Rows())/cs.stride)
	var err error
	if cs.early, err = call.Raw[I](c, (cs.parts-1)*cs.stride); err != nil {
		cs.parts = 1 // One thread needs no memory beside the result.
	}
	err = c.For(cs.parts, func(_, part int) {
		counts := cs.of(part)
		clear(counts)
		lo, hi := parallel.Cut(pointers, part, cs.parts), parallel.Cut(pointers, part+1, cs.parts)
		for k, end := int(pointers[lo]), int(pointers[hi]); k < end && c.Err() == nil; k += countedEntries {
			count(counts, indices[k:min(end, k+countedEntries)])
		}
	})
	if err != nil {
		return nil, err
	}
	return cs, cs.accumulate(c)
}

// accumulate replaces each count by the sum of those before it, taken column by
// column and within a column part by part.
func (cs *cursors[I]) accumulate(c call.Call) error {
	columns := len(cs.last)
	grain := max(1024, 4*csr.Grain/cs.parts)
	if c.Threads() == 1 || columns <= grain {
		cs.accumulateFrom(0, 0, columns)
		return nil
	}
	starts := make([]I, (columns-1)/grain+2)
	if err := c.Ranges(columns, grain, func(_, lo, hi int) {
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
	csr.CumSum(starts)
	return c.Ranges(columns, grain, func(_, lo, hi int) { cs.accumulateFrom(starts[lo/grain], lo, hi) })
}

func (cs *cursors[I]) accumulateFrom(sum I, lo, hi int) {
	early, last, stride := cs.early, cs.last[:hi], uint(cs.stride)
	for j := uint(lo); j < uint(len(last)); j++ {
		for at := j; at < uint(len(early)); at += stride {
			early[at], sum = sum, sum+early[at]
		}
		last[j], sum = sum, sum+last[j]
	}
}

func scatter[I element.Index, V word](
	c call.Call, p csr.Pattern[I], cs *cursors[I], src []V, newIndices []I, dst []V,
) error {
	pointers, indices := p.Pointers, p.Indices
	return c.For(cs.parts, func(_, part int) {
		s := scatterer[I, V]{
			Pointers: pointers, Indices: indices, Values: src[:len(p.Indices)],
			Next: cs.of(part), NewIndices: newIndices[:len(p.Indices)], NewValues: dst[:len(p.Indices)],
		}
		var resume [scatteredRows]I
		end := parallel.Cut(pointers, part+1, cs.parts)
		for lo := parallel.Cut(pointers, part, cs.parts); lo < end && c.Err() == nil; lo += scatteredRows {
			hi := min(end, lo+scatteredRows)
			bands := min(p.Columns/bandColumns+1, int(pointers[hi]-pointers[lo])/(hi-lo)/leastBandEntries)
			if bands < 2 {
				s.Rows(lo, hi)
				continue
			}
			copy(resume[:], pointers[lo:hi])
			for band := 1; band <= bands && c.Err() == nil; band++ {
				s.Band(lo, resume[:hi-lo], I(min(p.Columns, band*(p.Columns/bands+1))))
			}
		}
	})
}

// Gather sets entry k of dst to entry order[k] of src, with the axes of its
// block exchanged. A block of src has the given shape, in cells of cell words.
func Gather[I element.Index](c call.Call, dst, src []uint32, order []I, block [2]int, cell int) error {
	size := block[0] * block[1] * cell
	if size == 0 {
		return nil
	}
	return c.Ranges(len(order), max(1, csr.Grain/size), func(_, lo, hi int) {
		dst, order := dst[lo*size:hi*size], order[lo:hi]
		switch {
		case FlipsBlocks(block):
			for k, from := range order {
				csr.FlipBlock(dst[k*size:], src[int(from)*size:], block, cell)
			}
		case size == 1:
			gatherWords(dst, src, order)
		case size == 2:
			gatherWords(memory.As[uint64](dst), memory.As[uint64](src), order)
		case size == 4:
			gatherWords(memory.As[complex128](dst), memory.As[complex128](src), order)
		default:
			for k, from := range order {
				copy(dst[k*size:(k+1)*size], src[int(from)*size:])
			}
		}
	})
}

// FlipsBlocks reports whether a transpose changes the order inside a block.
func FlipsBlocks(block [2]int) bool { return block[0] > 1 && block[1] > 1 }
