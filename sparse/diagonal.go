package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Diagonal returns the elements at which column - row is offset, with the shape
// (batch..., length, dense...). An offset beyond the matrix gives length 0.
func (m *Compressed[T]) Diagonal(ctx context.Context, offset int, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.diagonal(call.New(ctx, "sparse.Compressed.Diagonal", opts), offset))
}

func (e *erased) diagonal(c call.Call, offset int) (backend.Array, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	firstLine, firstIndex := e.layout.orient(max(-offset, 0), max(offset, 0))
	length := min(rows-max(-offset, 0), columns-max(offset, 0))
	return e.denseResult(c, e.values.Type, []int{length}, func(e *erased, out *backend.Array) error {
		dst, cell := hostWords(out), e.cellWords()
		if err := csr.Clear(c, dst); err != nil {
			return err
		}
		return e.acrossValues(c, func(c call.Call, member int) error {
			p, src := e.pattern(member), e.memberWords(member)
			return c.Ranges(length, grainOf(cell), func(_, lo, hi int) {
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

func (e *erased) triangle(c call.Call, offset int, upper bool) (*erased, error) {
	rows, columns := e.dims()
	offset = min(max(offset, -rows), columns)
	if e.layout.byColumn() {
		offset, upper = -offset, !upper
	}
	_, width := e.layout.orient(rows, columns)
	pick := extract.Triangle(offset, width, upper)
	return e.cutCells(c, func(e *erased) (*erased, error) {
		return (&splice{outline: e.structure, sources: []*erased{e}, pick: pick}).build(c)
	})
}
