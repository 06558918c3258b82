package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/engine/reduce"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var axisNames = [2]string{"rows", "columns"}

// SliceRows returns a copy of size rows from start on, in m's layout. A cut
// through blocks gives blocks of 1 × 1.
func (m *Compressed[T]) SliceRows(ctx context.Context, start, size int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.sliceAxis(call.New(ctx, "sparse.Compressed.SliceRows", opts), 0, start, size))
}

// GatherRows returns a copy of the given rows, which may repeat and come in any
// order, in m's layout. Blocks become 1 × 1.
func (m *Compressed[T]) GatherRows(ctx context.Context, rows []int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.gatherAxis(call.New(ctx, "sparse.Compressed.GatherRows", opts), 0, rows))
}

// SliceColumns returns a copy of size columns from start on, in m's layout. A cut
// through blocks gives blocks of 1 × 1.
func (m *Compressed[T]) SliceColumns(
	ctx context.Context, start, size int, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return restoreType[T](m.raw.sliceAxis(call.New(ctx, "sparse.Compressed.SliceColumns", opts), 1, start, size))
}

// GatherColumns returns a copy of the given columns, which may repeat and come in any
// order, in m's layout. Blocks become 1 × 1.
func (m *Compressed[T]) GatherColumns(ctx context.Context, columns []int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.gatherAxis(call.New(ctx, "sparse.Compressed.GatherColumns", opts), 1, columns))
}

func (e *rawCompressed) sliceAxis(c call.Call, axis, start, size int) (*rawCompressed, error) {
	if length := e.shape[e.batchAxes+axis]; start < 0 || size < 0 || size > length-start {
		return nil, c.Errorf(fault.Invalid, "%d %s from %d on are out of range for %d",
			size, axisNames[axis], start, length)
	}
	block := e.blockDims()
	if start%block[axis] != 0 || size%block[axis] != 0 {
		block = [2]int{1, 1}
	}
	lo, hi := start/block[axis], (start+size)/block[axis]
	var pick extract.Picker = extract.ColumnRange{Lo: lo, Hi: hi}
	if e.compresses(axis) {
		pick = extract.RowsFrom(lo)
	}
	return e.pickAlong(c, axis, size, block, pick)
}

// pickAlong returns runs of e, cut into the given blocks, with a new length of an axis.
func (e *rawCompressed) pickAlong(c call.Call, axis, length int, block [2]int, pick extract.Picker) (*rawCompressed, error) {
	return e.produce(c, func(e *rawCompressed) (*rawCompressed, error) {
		return inLayout(c, e, e.layout, block, func(e *rawCompressed) (*rawCompressed, error) {
			return (&splice{outline: e.withLength(axis, length), sources: []*rawCompressed{e}, pick: pick}).build(c)
		})
	})
}

func (e *rawCompressed) gatherAxis(c call.Call, axis int, wanted []int) (*rawCompressed, error) {
	for at, i := range wanted {
		if length := e.shape[e.batchAxes+axis]; i < 0 || i >= length {
			return nil, c.Errorf(fault.Invalid, "index %d at position %d is out of range for %d %s",
				i, at, length, axisNames[axis])
		}
	}
	var pick extract.Picker = extract.Rows(wanted)
	if !e.compresses(axis) {
		var err error
		if pick, err = extract.Columns(c, wanted); err != nil {
			return nil, err
		}
	}
	return e.pickAlong(c, axis, len(wanted), [2]int{1, 1}, pick)
}

// cutCells applies cut to e without its blocks, and gives the result e's layout and blocks.
func (e *rawCompressed) cutCells(
	c call.Call, cut func(*rawCompressed) (*rawCompressed, error), others ...*backend.Buffer,
) (*rawCompressed, error) {
	return e.produce(c, func(e *rawCompressed) (*rawCompressed, error) {
		out, err := unblocked(c, e, cut)
		if err != nil {
			return nil, err
		}
		return out.convertTo(c, e.structure, 0, true)
	}, others...)
}

// Diagonal returns the elements at which column - row is offset, with the shape
// (batch..., length, dense...). An offset beyond the matrix gives length 0.
func (m *Compressed[T]) Diagonal(ctx context.Context, offset int, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.diagonal(call.New(ctx, "sparse.Compressed.Diagonal", opts), offset))
}

func (e *rawCompressed) diagonal(c call.Call, offset int) (backend.Array, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	firstLine, firstIndex := e.layout.orient(max(-offset, 0), max(offset, 0))
	length := min(rows-max(-offset, 0), columns-max(offset, 0))
	return e.denseResult(c, e.values.Type, []int{length}, func(e *rawCompressed, out *backend.Array) error {
		dst, cell := hostWords(out), e.cellWords()
		if err := csr.Clear(c, dst); err != nil {
			return err
		}
		return e.acrossValues(c, func(c call.Call, member int) error {
			p, src := e.pattern(member), e.memberWords(member)
			return c.Ranges(length, coo.GrainOf(cell), func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					if at, found := e.findCell(p, firstLine+i, firstIndex+i); found {
						csr.MoveCell(dst[(member*length+i)*cell:], src[at*cell:], cell)
					}
				}
			})
		})
	})
}

// Lower returns the triangle in which column - row is at most offset. Blocks
// that the edge crosses are filled up with zeros.
func (m *Compressed[T]) Lower(ctx context.Context, offset int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.triangle(call.New(ctx, "sparse.Compressed.Lower", opts), offset, false))
}

// Upper returns the triangle in which column - row is at least offset. Blocks
// that the edge crosses are filled up with zeros.
func (m *Compressed[T]) Upper(ctx context.Context, offset int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.triangle(call.New(ctx, "sparse.Compressed.Upper", opts), offset, true))
}

func (e *rawCompressed) triangle(c call.Call, offset int, upper bool) (*rawCompressed, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	if e.layout.byColumn() {
		offset, upper = -offset, !upper
	}
	_, width := e.layout.orient(rows, columns)
	pick := extract.Triangle{Offset: offset, Columns: width, Upper: upper}
	return e.cutCells(c, func(e *rawCompressed) (*rawCompressed, error) {
		return (&splice{outline: e.structure, sources: []*rawCompressed{e}, pick: pick}).build(c)
	})
}

// ConcatRows returns the rows of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatRows[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatRows", opts), 0, parts)
}

// ConcatColumns returns the columns of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatColumns[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatColumns", opts), 1, parts)
}

func concatAxis[T tensor.Element](c call.Call, axis int, parts []*Compressed[T]) (*Compressed[T], error) {
	if len(parts) == 0 {
		return nil, c.Errorf(fault.Invalid, "there is nothing to join")
	}
	first, total := parts[0], 0
	buffers, sources := make([]*backend.Buffer, len(parts)), make([]*rawCompressed, len(parts))
	for i, part := range parts {
		if part.raw.batchAxes != first.raw.batchAxes ||
			!slices.Equal(part.raw.withLength(axis, 0).shape, first.raw.withLength(axis, 0).shape) {
			return nil, c.Errorf(fault.Shape, "part %d has shape %v and part 0 has %v: only their %s may differ",
				i, part.Shape(), first.Shape(), axisNames[axis])
		}
		if total += part.raw.shape[part.raw.batchAxes+axis]; total < 0 {
			return nil, c.Errorf(fault.TooLarge, "the number of %s is too large to address", axisNames[axis])
		}
		buffers[i], sources[i] = part.raw.values.Buffer, part.rawCopy()
	}
	join := func(*rawCompressed) (*rawCompressed, error) { return concatRaw(c, axis, total, sources) }
	return restoreType[T](first.raw.produce(c, join, buffers...))
}

func concatRaw(c call.Call, axis, total int, parts []*rawCompressed) (*rawCompressed, error) {
	first, starts := parts[0], make([]int, len(parts)+1)
	block := first.blockDims()
	for i, part := range parts {
		if part.layout.byColumn() != first.layout.byColumn() || part.block != first.block {
			want, err := outlineStructure(c, first.layout, part.shape, len(part.denseShape()), block)
			if err != nil {
				return nil, err
			}
			if parts[i], err = part.convertTo(c, want, 0, false); err != nil {
				return nil, err
			}
			defer parts[i].values.Buffer.Free()
		}
		starts[i+1] = starts[i] + part.shape[part.batchAxes+axis]/block[axis]
	}
	var pick extract.Picker = extract.ConcatColumns(starts)
	if first.compresses(axis) {
		pick = extract.ConcatRows(starts)
	}
	return (&splice{outline: first.withLength(axis, total), sources: parts, pick: pick}).build(c)
}

// Prune returns m without the entries whose values all have a magnitude of at
// most tolerance: with 0, without its stored zeros. NaN stays, and a block stays
// or goes as a whole. Each member of a batch gets its own pattern.
func Prune[T tensor.Element](
	ctx context.Context, m *Compressed[T], tolerance float64, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Prune", opts)
	if tolerance < 0 || math.IsNaN(tolerance) {
		return nil, c.Errorf(fault.Invalid, "the tolerance must be zero or more, not %v", tolerance)
	}
	return restoreType[T](m.raw.produce(c, func(e *rawCompressed) (*rawCompressed, error) {
		values, size := backend.Host[T](&e.values), e.entrySize()
		return e.filtered(c, func(keep []bool) error {
			return c.Ranges(len(keep), coo.GrainOf(size), func(_, lo, hi int) {
				for k := lo; k < hi; k++ {
					for _, x := range values[k*size : (k+1)*size] {
						keep[k] = keep[k] || x != 0 && (tolerance == 0 || !(element.Magnitude(x) <= tolerance))
					}
				}
			})
		})
	}))
}

// TopK keeps the k largest stored values of each row; absent entries do not
// compete. Ties go to the earlier column, and NaN is less than every number.
// Blocks are filled up with zeros. Dense axes are an error, having no order.
func TopK[T tensor.Real](ctx context.Context, m *Compressed[T], k int, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.TopK", opts)
	if k < 0 {
		return nil, c.Errorf(fault.Invalid, "k is negative: %d", k)
	}
	if m.DenseAxes() > 0 {
		return nil, c.Errorf(fault.Shape, "entries of shape %v have no order", slices.Clone(m.raw.denseShape()))
	}
	return restoreType[T](m.raw.cutCells(c, func(e *rawCompressed) (*rawCompressed, error) {
		return e.filtered(c, func(keep []bool) error {
			return e.acrossValues(c, func(c call.Call, member int) error {
				r, values, flags := e.pattern(member).reader(), memberValues[T](e, member), keep[e.start(member):]
				flag := func(entries []int) { reduce.FlagLargest(entries, values, flags, k) }
				if e.layout.byColumn() {
					return reduce.EachColumn(c, &r, flag)
				}
				return reduce.EachRow(c, &r, flag)
			})
		})
	}))
}

// A splice is a tensor made of runs of other tensors' entries.
type splice struct {
	outline structure
	sources []*rawCompressed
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
func (s *splice) build(c call.Call) (*rawCompressed, error) {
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
	return s.sources[0].derive(c, result, func(out *rawCompressed) error {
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
func copyRuns[I Index](c call.Call, s *splice, out *rawCompressed, member int) error {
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

// filtered returns the entries whose flags, in the order of the values, flag sets.
func (e *rawCompressed) filtered(c call.Call, flag func(keep []bool) error) (*rawCompressed, error) {
	keep, err := call.Make[bool](c, e.nnz())
	if err != nil {
		return nil, err
	}
	if err := flag(keep); err != nil {
		return nil, err
	}
	return (&splice{outline: e.structure, sources: []*rawCompressed{e}, keep: keep}).build(c)
}
