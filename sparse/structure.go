package sparse

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A Layout says which axis of a [Compressed] tensor is compressed, and whether
// its entries are blocks.
type Layout uint8

// The layouts.
const (
	CSR Layout = iota // compressed rows
	CSC               // compressed columns
	BSR               // compressed rows of blocks
	BSC               // compressed columns of blocks
)

// String returns the layout's name, such as "CSR".
func (l Layout) String() string {
	if l > BSC {
		return fmt.Sprintf("Layout(%d)", uint8(l))
	}
	return [...]string{"CSR", "CSC", "BSR", "BSC"}[l]
}

func (l Layout) byColumn() bool { return l == CSC || l == BSC }
func (l Layout) blocked() bool  { return l == BSR || l == BSC }

// transposed returns the layout that reads the same arrays as the transpose.
func (l Layout) transposed() Layout { return l ^ 1 }

// orient turns (rows, columns) into (compressed, plain), and back.
func (l Layout) orient(a, b int) (int, int) {
	if l.byColumn() {
		return b, a
	}
	return a, b
}

// structure is everything about a compressed tensor but its values. Its slices
// may be shared, and never change.
//
// The values lie member after member and entry after entry. One entry is an
// array of shape (block[0], block[1], dense...), whose first axis runs along
// the compressed axis in every layout. So no algorithm needs to know rows from
// columns, and T only changes the layout's name.
type structure struct {
	layout    Layout
	shape     []int // batch..., rows, columns, dense...
	batchAxes int
	block     [2]int     // along the compressed and the plain axis; 1 × 1 without blocks
	patterns  []*Pattern // one that all members share, or one each, all of one index type
	starts    []int      // with a pattern each: the entries before each member, then their total
}

// matrixStructure is the structure of one matrix without blocks.
func matrixStructure(layout Layout, p *Pattern) structure {
	rows, columns := layout.orient(p.lines, p.width)
	return structure{layout: layout, shape: []int{rows, columns}, block: [2]int{1, 1}, patterns: []*Pattern{p}}
}

// outlineStructure checks everything about a structure but its patterns, which
// it leaves out. The block is given in rows and columns.
func outlineStructure(c call.Call, layout Layout, shape []int, denseAxes int, block [2]int) (structure, error) {
	shape = slices.Clone(shape)
	if !layout.blocked() {
		block = [2]int{1, 1}
	}
	switch {
	case layout > BSC:
		return structure{}, c.Errorf(fault.Invalid, "%v is not one of CSR, CSC, BSR and BSC", layout)
	case denseAxes < 0:
		return structure{}, c.Errorf(fault.Invalid, "the number of dense axes is negative: %d", denseAxes)
	case len(shape)-2 < denseAxes:
		return structure{}, c.Errorf(fault.Shape,
			"shape %v has too few axes for rows, columns and %d dense axes", shape, denseAxes)
	case slices.Min(shape) < 0:
		return structure{}, c.Errorf(fault.Shape, "shape %v has a negative length", shape)
	case block[0] < 1 || block[1] < 1:
		return structure{}, c.Errorf(fault.Invalid, "the block size %d × %d is not positive", block[0], block[1])
	}
	s := structure{layout: layout, shape: shape, batchAxes: len(shape) - 2 - denseAxes}
	s.block[0], s.block[1] = layout.orient(block[0], block[1])
	if rows, columns := s.dims(); rows%block[0] != 0 || columns%block[1] != 0 {
		return structure{}, c.Errorf(fault.Shape,
			"the block size %d × %d does not divide %d × %d", block[0], block[1], rows, columns)
	}
	if _, err := backend.Count(c, s.batchShape()); err != nil {
		return structure{}, err
	}
	_, err := backend.Count(c, append(block[:], s.denseShape()...))
	return s, err
}

func (s *structure) batchShape() []int { return s.shape[:s.batchAxes] }
func (s *structure) denseShape() []int { return s.shape[s.batchAxes+2:] }

func (s *structure) dims() (rows, columns int) { return s.shape[s.batchAxes], s.shape[s.batchAxes+1] }

// grid returns the lines and the width of the patterns.
func (s *structure) grid() (lines, width int) {
	lines, width = s.layout.orient(s.dims())
	return lines / s.block[0], width / s.block[1]
}

// blockDims returns the rows and columns of a block.
func (s *structure) blockDims() [2]int {
	rows, columns := s.layout.orient(s.block[0], s.block[1])
	return [2]int{rows, columns}
}

// members returns the number of matrices in the batch, which is 1 without one.
func (s *structure) members() int {
	n, _ := memory.Product(s.batchShape()...)
	return n
}

// entrySize returns the number of values in one entry.
func (s *structure) entrySize() int {
	n, _ := memory.Product(s.denseShape()...)
	return n * s.block[0] * s.block[1]
}

func (s *structure) sharesPattern() bool { return s.starts == nil }

func (s *structure) pattern(member int) *Pattern {
	if s.sharesPattern() {
		return s.patterns[0]
	}
	return s.patterns[member]
}

// start returns the number of entries before a member.
func (s *structure) start(member int) int {
	if s.sharesPattern() {
		return member * s.patterns[0].nnz
	}
	return s.starts[member]
}

func (s *structure) nnz() int { return s.start(s.members()) }

// withPatterns returns s with one shared pattern, or one for each member.
func (s structure) withPatterns(patterns ...*Pattern) structure {
	s.patterns, s.starts = patterns, nil
	if len(patterns) > 1 {
		s.starts = make([]int, len(patterns)+1)
		for i, p := range patterns {
			s.starts[i+1] = s.starts[i] + p.nnz
		}
	}
	return s
}

// transposed returns the structure that reads the same arrays as the transpose.
func (s structure) transposed() structure {
	rows, columns := s.dims()
	s.layout, s.shape = s.layout.transposed(), slices.Clone(s.shape)
	s.shape[s.batchAxes], s.shape[s.batchAxes+1] = columns, rows
	return s
}

// valueCount returns the number of stored values, or an error if it overflows.
func (s *structure) valueCount(c call.Call) (int, error) {
	if s.sharesPattern() {
		if _, err := backend.Count(c, []int{s.members(), s.patterns[0].nnz}); err != nil {
			return 0, err
		}
	}
	return backend.Count(c, []int{s.nnz(), s.entrySize()})
}

// entriesShape returns (batch..., nnz), or one axis where the members of a batch
// differ in their numbers of entries.
func (s *structure) entriesShape() []int {
	first := s.patterns[0].nnz
	if slices.ContainsFunc(s.patterns, func(p *Pattern) bool { return p.nnz != first }) {
		return []int{s.nnz()}
	}
	return append(slices.Clone(s.batchShape()), first)
}

// inheritedBits returns the bits that were asked for or, in place of 0, what
// keeps a pattern made from s from being narrower than s's.
func (s *structure) inheritedBits(bits int) int {
	if bits == 0 && !s.patterns[0].narrow() {
		return 64
	}
	return bits
}

// largestSize returns the largest number that an index type must hold for s.
func (s *structure) largestSize() int {
	largest := 0
	for _, p := range s.patterns {
		largest = max(largest, p.lines, p.width, p.nnz)
	}
	return largest
}

// withIndexBits returns s with indices of the given bits or, for 0, with its own, widened
// if they do not hold the sizes of a result.
func (s structure) withIndexBits(c call.Call, bits int, sizes ...int) (structure, error) {
	indexType, err := chooseIndexType(c, s.inheritedBits(bits), append(sizes, s.largestSize())...)
	if err != nil {
		return structure{}, err
	}
	return s.withIndexType(c, indexType)
}

// withIndexType returns s in an index type that is known to hold its sizes.
func (s structure) withIndexType(c call.Call, t element.Type) (structure, error) {
	return s.derivePatterns(c, func(c call.Call, p *Pattern) (*Pattern, error) { return p.asIndexType(c, t) })
}

// derivePatterns returns s with each of its patterns replaced.
func (s structure) derivePatterns(c call.Call, derive func(call.Call, *Pattern) (*Pattern, error)) (structure, error) {
	derived := make([]*Pattern, len(s.patterns))
	err := s.acrossBatch(c, len(derived), func(c call.Call, i int) (err error) {
		derived[i], err = derive(c, s.patterns[i])
		return err
	})
	if err != nil {
		return structure{}, err
	}
	return s.withPatterns(derived...), nil
}

// acrossBatch calls do for n members or patterns of s. The threads share out
// the members of a long batch, and work inside each member of a short one.
func (s *structure) acrossBatch(c call.Call, n int, do func(c call.Call, i int) error) error {
	outer, inner := c.Serial(), c
	if n >= 4*c.Threads() && s.nnz() >= csr.Grain {
		outer, inner = inner, outer
	}
	return outer.Try(n, func(_, i int) error { return do(inner, i) })
}

// sameAxes reports whether two structures have the same batch, sparse and dense
// axes.
func (s *structure) sameAxes(other *structure) bool {
	return s.batchAxes == other.batchAxes && slices.Equal(s.shape, other.shape)
}

// sameOutline reports whether two structures differ at most in their patterns.
func (s *structure) sameOutline(other *structure) bool {
	return s.sameAxes(other) && s.layout == other.layout && s.block == other.block
}

// outline describes, for an error, what sameOutline compares.
func (s *structure) outline() string {
	text := fmt.Sprintf("%v of shape %v", s.layout, s.shape)
	if block := s.blockDims(); s.layout.blocked() {
		text += fmt.Sprintf(" in blocks of %d × %d", block[0], block[1])
	}
	if n := len(s.denseShape()); n > 0 {
		text += fmt.Sprintf(" with %d dense axes", n)
	}
	return text
}

// compresses reports whether rows (axis 0) or columns (axis 1) are the lines.
func (s *structure) compresses(axis int) bool { return s.layout.byColumn() == (axis == 1) }

// withLength returns the outline of s with another number of rows or columns.
func (s structure) withLength(axis, length int) structure {
	s.shape = slices.Clone(s.shape)
	s.shape[s.batchAxes+axis] = length
	return s
}

// Up to this width, an array with an element for each position is always affordable.
const smallPlainAxis = 1 << 12

// dropUnusedIndices shortens the plain axis that some structures have in
// common, if it is much longer than they are large, to the positions that hold an
// entry. It returns the old number of each new position, or nil if nothing changed.
func dropUnusedIndices(c call.Call, group ...*structure) ([]int64, error) {
	entries, lines := 0, 0
	for _, s := range group {
		for _, p := range s.patterns {
			entries, lines = entries+p.nnz, lines+p.lines
		}
	}
	if group[0].patterns[0].width <= 2*(entries+lines)+smallPlainAxis {
		return nil, nil
	}
	var readers []csr.Reader
	for _, s := range group {
		for _, p := range s.patterns {
			readers = append(readers, p.reader())
		}
	}
	used, err := extract.UsedColumns(c, readers, entries, group[0].patterns[0].width)
	if err != nil {
		return nil, err
	}
	for _, s := range group {
		s.patterns, s.shape = slices.Clone(s.patterns), slices.Clone(s.shape)
		_, plainAxis := s.layout.orient(s.batchAxes, s.batchAxes+1)
		s.shape[plainAxis] = len(used) * s.block[1]
		for i, p := range s.patterns {
			if p.narrow() {
				s.patterns[i], err = adoptPlain(extract.Renumber(c, plainPattern[int32](p), used))
			} else {
				s.patterns[i], err = adoptPlain(extract.Renumber(c, plainPattern[int64](p), used))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return used, nil
}
