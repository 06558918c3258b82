package sparse

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var axisNames = [2]string{"rows", "columns"}

// compresses reports whether rows (axis 0) or columns (axis 1) are the lines.
func (s *structure) compresses(axis int) bool { return s.layout.byColumn() == (axis == 1) }

// withLength returns the outline of s with another number of rows or columns.
func (s structure) withLength(axis, length int) structure {
	s.shape = slices.Clone(s.shape)
	s.shape[s.batchAxes+axis] = length
	return s
}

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

// ConcatRows returns the rows of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatRows[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatRows", opts), 0, parts)
}

// SliceColumns returns a copy of size columns from start on, in m's layout. A cut
// through blocks gives blocks of 1 × 1.
func (m *Compressed[T]) SliceColumns(ctx context.Context, start, size int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.sliceAxis(call.New(ctx, "sparse.Compressed.SliceColumns", opts), 1, start, size))
}

// GatherColumns returns a copy of the given columns, which may repeat and come in any
// order, in m's layout. Blocks become 1 × 1.
func (m *Compressed[T]) GatherColumns(ctx context.Context, columns []int, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.gatherAxis(call.New(ctx, "sparse.Compressed.GatherColumns", opts), 1, columns))
}

// ConcatColumns returns the columns of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatColumns[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatColumns", opts), 1, parts)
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

func (e *erased) sliceAxis(c call.Call, axis, start, size int) (*erased, error) {
	if length := e.shape[e.batchAxes+axis]; start < 0 || size < 0 || size > length-start {
		return nil, c.Errorf(fault.Invalid, "%d %s from %d on are out of range for %d", size, axisNames[axis], start, length)
	}
	block := e.blockDims()
	if start%block[axis] != 0 || size%block[axis] != 0 {
		block = [2]int{1, 1}
	}
	lo, hi, ofLines := start/block[axis], (start+size)/block[axis], e.compresses(axis)
	pick := func(runs []entryRun, sources []lineReader, _, line int) []entryRun {
		if ofLines {
			from, to := sources[0].span(lo + line)
			return append(runs, entryRun{from: from, to: to})
		}
		from, to := sources[0].between(line, lo, hi)
		return append(runs, entryRun{from: from, to: to, shift: -lo})
	}
	return e.pickAlong(c, axis, size, block, pick)
}

// pickAlong returns runs of e, cut into the given blocks, with a new length of an axis.
func (e *erased) pickAlong(c call.Call, axis, length int, block [2]int, pick runPicker) (*erased, error) {
	return e.produce(c, func(e *erased) (*erased, error) {
		return inLayout(c, e, e.layout, block, func(e *erased) (*erased, error) {
			return (&splice{outline: e.withLength(axis, length), sources: []*erased{e}, pick: pick}).build(c)
		})
	})
}

func (e *erased) gatherAxis(c call.Call, axis int, wanted []int) (*erased, error) {
	for at, i := range wanted {
		if length := e.shape[e.batchAxes+axis]; i < 0 || i >= length {
			return nil, c.Errorf(fault.Invalid, "index %d at position %d is out of range for %d %s", i, at, length, axisNames[axis])
		}
	}
	pick := func(runs []entryRun, sources []lineReader, _, line int) []entryRun {
		from, to := sources[0].span(wanted[line])
		return append(runs, entryRun{from: from, to: to})
	}
	if !e.compresses(axis) {
		var err error
		if pick, err = placePicker(c, wanted); err != nil {
			return nil, err
		}
	}
	return e.pickAlong(c, axis, len(wanted), [2]int{1, 1}, pick)
}

// placePicker gathers places. It searches a sorted list of them, since a table
// would take memory along the width.
func placePicker(c call.Call, wanted []int) (runPicker, error) {
	sorted, err := call.Make[[2]int](c, len(wanted)) // the old place and the new
	for i := range sorted {
		sorted[i] = [2]int{wanted[i], i}
	}
	slices.SortFunc(sorted, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return func(runs []entryRun, sources []lineReader, _, line int) []entryRun {
		r, rest := &sources[0], sorted
		for k, end := r.span(line); k < end; k++ {
			place := r.place(k)
			rest = rest[sort.Search(len(rest), func(i int) bool { return rest[i][0] >= place }):]
			for ; len(rest) > 0 && rest[0][0] == place; rest = rest[1:] {
				runs = append(runs, entryRun{from: k, to: k + 1, shift: rest[0][1] - place})
			}
		}
		slices.SortFunc(runs, func(a, b entryRun) int { return r.place(a.from) + a.shift - r.place(b.from) - b.shift })
		return runs
	}, err
}

func concatAxis[T tensor.Element](c call.Call, axis int, parts []*Compressed[T]) (*Compressed[T], error) {
	if len(parts) == 0 {
		return nil, c.Errorf(fault.Invalid, "there is nothing to join")
	}
	first, total := parts[0], 0
	buffers, sources := make([]*backend.Buffer, len(parts)), make([]*erased, len(parts))
	for i, part := range parts {
		if part.raw.batchAxes != first.raw.batchAxes || !slices.Equal(part.raw.withLength(axis, 0).shape, first.raw.withLength(axis, 0).shape) {
			return nil, c.Errorf(fault.Shape, "part %d has shape %v and part 0 has %v: only their %s may differ",
				i, part.Shape(), first.Shape(), axisNames[axis])
		}
		if total += part.raw.shape[part.raw.batchAxes+axis]; total < 0 {
			return nil, c.Errorf(fault.TooLarge, "the number of %s is too large to address", axisNames[axis])
		}
		buffers[i], sources[i] = part.raw.values.Buffer, part.erase()
	}
	join := func(*erased) (*erased, error) { return concatErased(c, axis, total, sources) }
	return restoreType[T](first.raw.produce(c, join, buffers...))
}

func concatErased(c call.Call, axis, total int, parts []*erased) (*erased, error) {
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
	ofLines := first.compresses(axis)
	pick := func(runs []entryRun, sources []lineReader, _, line int) []entryRun {
		if ofLines {
			i := sort.SearchInts(starts, line+1) - 1
			from, to := sources[i].span(line - starts[i])
			return append(runs, entryRun{source: i, from: from, to: to})
		}
		for i := range sources {
			from, to := sources[i].span(line)
			runs = append(runs, entryRun{i, from, to, starts[i]})
		}
		return runs
	}
	return (&splice{outline: first.withLength(axis, total), sources: parts, pick: pick}).build(c)
}

func (e *erased) triangle(c call.Call, offset int, upper bool) (*erased, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	if e.layout.byColumn() {
		offset, upper = -offset, !upper
	}
	_, width := e.layout.orient(rows, columns)
	pick := func(runs []entryRun, sources []lineReader, _, line int) []entryRun {
		edge := line + min(offset, width-line)
		lo, hi := 0, min(edge, width-1)+1
		if upper {
			lo, hi = edge, width
		}
		from, to := sources[0].between(line, lo, hi)
		return append(runs, entryRun{from: from, to: to})
	}
	return e.cutCells(c, func(e *erased) (*erased, error) {
		return (&splice{outline: e.structure, sources: []*erased{e}, pick: pick}).build(c)
	})
}

// cutCells applies cut to e without its blocks, and gives the result e's layout and blocks.
func (e *erased) cutCells(
	c call.Call, cut func(*erased) (*erased, error), others ...*backend.Buffer,
) (*erased, error) {
	return e.produce(c, func(e *erased) (*erased, error) {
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

func (e *erased) diagonal(c call.Call, offset int) (backend.Array, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	firstLine, firstPlace := e.layout.orient(max(-offset, 0), max(offset, 0))
	length := min(rows-max(-offset, 0), columns-max(offset, 0))
	return e.denseResult(c, e.values.Type, []int{length}, func(e *erased, out *backend.Array) error {
		dst, cell := hostWords(out), e.cellWords()
		if err := clearWords(c, dst); err != nil {
			return err
		}
		return e.acrossValues(c, func(c call.Call, member int) error {
			p, src := e.pattern(member), e.memberWords(member)
			return c.Ranges(length, grainOf(cell), func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					line, place := firstLine+i, firstPlace+i
					if k, found := p.find(line/e.block[0], place/e.block[1]); found {
						at := (k*e.block[0]+line%e.block[0])*e.block[1] + place%e.block[1]
						moveCell(dst[(member*length+i)*cell:], src[at*cell:], cell)
					}
				}
			})
		})
	})
}
