package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A splice is a tensor made of runs of other tensors' entries.
type splice struct {
	outline structure
	sources []*erased
	pick    extract.Picker // If it is nil, keep flags the entries, in the order of the values.
	keep    []bool
}

func (s *splice) job(member int) *extract.Job {
	job := &extract.Job{Sources: make([]csr.Reader, len(s.sources)), Pick: s.pick}
	job.Rows, _ = s.outline.grid()
	for i, e := range s.sources {
		job.Sources[i] = e.pattern(member).reader()
	}
	if s.pick == nil {
		job.Pick = extract.Flagged(s.keep[s.sources[0].start(member):])
	}
	return job
}

// build counts the entries of each line, and then copies them.
func (s *splice) build(c call.Call) (*erased, error) {
	shared, bits := s.pick != nil, 0
	for _, e := range s.sources {
		shared, bits = shared && e.sharesPattern(), e.inheritedBits(bits)
	}
	count := s.outline.members()
	if shared || count == 0 {
		count = 1
	}
	patterns, err := call.Make[*Pattern](c, count)
	if err != nil {
		return nil, err
	}
	if err := s.sources[0].acrossBatch(c, count, func(c call.Call, member int) (err error) {
		patterns[member], err = s.countLines(c, member, bits)
		return err
	}); err != nil {
		return nil, err
	}
	for _, p := range patterns {
		bits = max(bits, p.IndexBits())
	}
	result, err := s.outline.withPatterns(patterns...).withIndexBits(c, bits)
	if err != nil {
		return nil, err
	}
	return s.sources[0].derive(c, result, func(out *erased) error {
		if out.values.Len() > 0 || !shared {
			count = max(1, out.members())
		}
		return out.acrossBatch(c, count, func(c call.Call, member int) error {
			if out.patterns[0].narrow() {
				return copyRuns[int32](c, s, out, member)
			}
			return copyRuns[int64](c, s, out, member)
		})
	})
}

// countLines returns a member's pattern with its indices yet to be written.
func (s *splice) countLines(c call.Call, member, bits int) (*Pattern, error) {
	lines, width := s.outline.grid()
	pointers, err := s.job(member).Count(c)
	if err != nil {
		return nil, err
	}
	nnz := int(pointers[lines])
	indexType, err := chooseIndexType(c, bits, lines, width, nnz)
	if err != nil {
		return nil, err
	}
	if indexType == element.Int64 {
		indices, err := call.Raw[int64](c, nnz)
		return adoptPattern(width, pointers, indices), err
	}
	narrow, err := convertIndices[int32](c, pointers)
	if err != nil {
		return nil, err
	}
	indices, err := call.Raw[int32](c, nnz)
	return adoptPattern(width, narrow, indices), err
}

// copyRuns writes a member's values, and the indices if they are its own.
func copyRuns[I Index](c call.Call, s *splice, out *erased, member int) error {
	pointers, indices := arrays[I](out.pattern(member))
	if member > 0 && out.sharesPattern() {
		indices = nil
	}
	var dst []uint32
	words, size := make([][]uint32, len(s.sources)), 0
	if out.values.Len() > 0 {
		dst, size = out.memberWords(member), out.entryWords()
		for i, e := range s.sources {
			words[i] = e.memberWords(member)
		}
	}
	return extract.Copy(c, s.job(member), pointers, indices, dst, words, size)
}

// filtered returns the entries whose flags, in the order of the values, are set.
func (e *erased) filtered(c call.Call, keep []bool) (*erased, error) {
	return (&splice{outline: e.structure, sources: []*erased{e}, keep: keep}).build(c)
}

// inLayout lends e to use in a layout and blocks, given in rows and columns. It
// makes a copy only if e is otherwise, and frees that afterwards.
func inLayout[R any](c call.Call, e *erased, layout Layout, block [2]int, use func(*erased) (R, error)) (R, error) {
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
func unblocked[R any](c call.Call, e *erased, use func(*erased) (R, error)) (R, error) {
	return inLayout(c, e, e.layout, [2]int{1, 1}, use)
}
