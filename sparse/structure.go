package sparse

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/memory"
)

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

func (s *structure) batchShape() []int { return s.shape[:s.batchAxes] }
func (s *structure) denseShape() []int { return s.shape[s.batchAxes+2:] }

func (s *structure) dims() (rows, columns int) { return s.shape[s.batchAxes], s.shape[s.batchAxes+1] }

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
