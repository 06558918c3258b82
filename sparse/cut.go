package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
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

func (e *erased) sliceAxis(c call.Call, axis, start, size int) (*erased, error) {
	if length := e.shape[e.batchAxes+axis]; start < 0 || size < 0 || size > length-start {
		return nil, c.Errorf(fault.Invalid, "%d %s from %d on are out of range for %d",
			size, axisNames[axis], start, length)
	}
	block := e.blockDims()
	if start%block[axis] != 0 || size%block[axis] != 0 {
		block = [2]int{1, 1}
	}
	lo, hi := start/block[axis], (start+size)/block[axis]
	pick := extract.ColumnRange(lo, hi)
	if e.compresses(axis) {
		pick = extract.RowsFrom(lo)
	}
	return e.pickAlong(c, axis, size, block, pick)
}

// pickAlong returns runs of e, cut into the given blocks, with a new length of an axis.
func (e *erased) pickAlong(c call.Call, axis, length int, block [2]int, pick extract.Picker) (*erased, error) {
	return e.produce(c, func(e *erased) (*erased, error) {
		return inLayout(c, e, e.layout, block, func(e *erased) (*erased, error) {
			return (&splice{outline: e.withLength(axis, length), sources: []*erased{e}, pick: pick}).build(c)
		})
	})
}

func (e *erased) gatherAxis(c call.Call, axis int, wanted []int) (*erased, error) {
	for at, i := range wanted {
		if length := e.shape[e.batchAxes+axis]; i < 0 || i >= length {
			return nil, c.Errorf(fault.Invalid, "index %d at position %d is out of range for %d %s",
				i, at, length, axisNames[axis])
		}
	}
	pick := extract.Rows(wanted)
	if !e.compresses(axis) {
		var err error
		if pick, err = extract.Columns(c, wanted); err != nil {
			return nil, err
		}
	}
	return e.pickAlong(c, axis, len(wanted), [2]int{1, 1}, pick)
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
