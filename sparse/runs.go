package sparse

import (
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// lineReader reads a pattern of either index width, for work that is done once
// a line or once a run, or that is not worth an instance for each width.
type lineReader struct {
	pointers32, indices32 []int32
	pointers64, indices64 []int64
}

func (p *Pattern) reader() (r lineReader) {
	if p.narrow() {
		r.pointers32, r.indices32 = arrays[int32](p)
	} else {
		r.pointers64, r.indices64 = arrays[int64](p)
	}
	return r
}

// span returns the entries of a line.
func (r *lineReader) span(line int) (from, to int) {
	if r.pointers32 != nil {
		return int(r.pointers32[line]), int(r.pointers32[line+1])
	}
	return int(r.pointers64[line]), int(r.pointers64[line+1])
}

func (r *lineReader) place(entry int) int {
	if r.pointers32 != nil {
		return int(r.indices32[entry])
	}
	return int(r.indices64[entry])
}

// between returns the entries of a line whose places are from lo up to hi.
func (r *lineReader) between(line, lo, hi int) (from, to int) {
	start, end := r.span(line)
	first := func(place int) int {
		return start + sort.Search(end-start, func(k int) bool { return r.place(start+k) >= place })
	}
	return first(lo), first(hi)
}

// acrossLines is the function of that name for either index width.
func (r *lineReader) acrossLines(c call.Call, entrySize int, do func(lo, hi int)) error {
	if r.pointers32 != nil {
		return acrossLines(c, r.pointers32, entrySize, do)
	}
	return acrossLines(c, r.pointers64, entrySize, do)
}

// An entryRun is a stretch of one source's entries, moved along the line by shift.
type entryRun struct{ source, from, to, shift int }

// A runPicker appends the runs that make up one line of a result, in rising order
// of their new places. It is given a reader for each source.
type runPicker func(runs []entryRun, sources []lineReader, member, line int) []entryRun

// A splice is a tensor made of runs of other tensors' entries.
type splice struct {
	outline structure
	sources []*erased
	pick    runPicker
	byValue bool // Members that share a pattern may still pick different runs.
}

// spliceTasks is the least number of tasks for a large result. Its lines' lengths
// are not known in advance, so many small tasks even out the work.
const spliceTasks = 256

// eachLine picks the runs of each line of a member, on the call's threads.
func (s *splice) eachLine(c call.Call, member int, do func(line int, runs []entryRun, sources []lineReader)) error {
	lines, _ := s.outline.grid()
	readers, work := make([]lineReader, len(s.sources)), lines
	for i, e := range s.sources {
		readers[i] = e.pattern(member).reader()
		work += e.pattern(member).nnz
	}
	tasks := min(1+work/entryGrain, spliceTasks+lines/entryGrain)
	return c.Ranges(lines, 1+lines/tasks, func(_, lo, hi int) {
		var runs []entryRun
		for line := lo; line < hi; line++ {
			runs = s.pick(runs[:0], readers, member, line)
			do(line, runs, readers)
		}
	})
}

// build counts the entries of each line, and then copies them.
func (s *splice) build(c call.Call) (*erased, error) {
	shared, bits := !s.byValue, 0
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
	result, err := s.outline.withPatterns(patterns...).withIndexBits(c, widestBits(patterns))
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

func widestBits(patterns []*Pattern) (bits int) {
	for _, p := range patterns {
		bits = max(bits, p.IndexBits())
	}
	return bits
}

// countLines returns a member's pattern with its indices yet to be written.
func (s *splice) countLines(c call.Call, member, bits int) (*Pattern, error) {
	lines, width := s.outline.grid()
	pointers, err := call.Make[int64](c, lines+1)
	if err != nil {
		return nil, err
	}
	if err := s.eachLine(c, member, func(line int, runs []entryRun, _ []lineReader) {
		for _, r := range runs {
			pointers[line+1] += int64(r.to - r.from)
		}
	}); err != nil {
		return nil, err
	}
	nnz := lengthsToPointers(pointers)
	indexType, err := chooseIndexType(c, bits, lines, width, nnz)
	if err != nil {
		return nil, err
	}
	if indexType == element.Int64 {
		return unfilledPattern(c, width, pointers)
	}
	narrow, err := convertIndices[int32](c, pointers)
	if err != nil {
		return nil, err
	}
	return unfilledPattern(c, width, narrow)
}

func unfilledPattern[I Index](c call.Call, width int, pointers []I) (*Pattern, error) {
	indices, err := call.Raw[I](c, int(pointers[len(pointers)-1]))
	return adoptPattern(width, pointers, indices), err
}

// copyRuns writes a member's values, and the indices if they are its own.
func copyRuns[I Index](c call.Call, s *splice, out *erased, member int) error {
	pointers, indices := arrays[I](out.pattern(member))
	ownsIndices, size := member == 0 || !out.sharesPattern(), out.entryWords()
	var dst []uint32
	words := make([][]uint32, len(s.sources))
	if out.values.Len() == 0 {
		size = 0
	} else {
		dst = out.memberWords(member)
		for i, e := range s.sources {
			words[i] = e.memberWords(member)
		}
	}
	return s.eachLine(c, member, func(line int, runs []entryRun, sources []lineReader) {
		at := int(pointers[line])
		for _, r := range runs {
			copy(dst[at*size:], words[r.source][r.from*size:r.to*size])
			for k := r.from; ownsIndices && k < r.to; k++ {
				indices[at+k-r.from] = I(sources[r.source].place(k) + r.shift)
			}
			at += r.to - r.from
		}
	})
}

// filtered returns the entries whose flags, in the order of the values, are set.
func (e *erased) filtered(c call.Call, keep []bool) (*erased, error) {
	pick := func(runs []entryRun, sources []lineReader, member, line int) []entryRun {
		if len(keep) == 0 {
			return runs
		}
		flags := keep[e.start(member):]
		for k, end := sources[0].span(line); k < end; k++ {
			from := k
			for k < end && flags[k] {
				k++
			}
			if k > from {
				runs = append(runs, entryRun{from: from, to: k})
			}
		}
		return runs
	}
	return (&splice{outline: e.structure, sources: []*erased{e}, pick: pick, byValue: true}).build(c)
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
