package gpu

import (
	"runtime"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

var _ backend.TransposeKernels = (*Device)(nil)

// Transpose implements backend.TransposeKernels.
func (d *Device) Transpose(c call.Call, p *backend.Pattern) (*backend.Transposition, error) {
	t := p.IndexType
	out, err := backend.NewPattern(c, d.device(), t, p.Width, p.Lines, p.NNZ)
	if err != nil {
		return nil, err
	}
	order, err := backend.NewBuffer(c, d.device(), t, p.NNZ)
	if err != nil {
		out.Free()
		return nil, err
	}
	result := &backend.Transposition{Pattern: out, Order: order}
	err = d.run(c, func(q *queue) {
		rows := q.scratch(p.NNZ, t.Size()) // first the new row of each new entry, then the old of each old
		q.sort(t, rows, order.Address(), p.Indices.Address(), p.NNZ, p.Width)
		q.launch(kernelFor("transpose", "compress_rows", t), d.over(out.Lines+1),
			out.Pointers.Address(), rows, out.Lines, p.NNZ)
		q.expandRows(rows, p)
		q.gather(word(t.Size()), t, out.Indices.Address(), rows, order.Address(), entryLayout{1, p.NNZ, 1, 1, 1})
	})
	runtime.KeepAlive(p)
	if err != nil {
		result.Free()
		return nil, err
	}
	return result, nil
}

// expandRows writes the row of each of p's entries, in its index type.
func (q *queue) expandRows(dst backend.Address, p *backend.Pattern) {
	q.launch(kernelFor("transpose", "expand_rows", p.IndexType), q.over(p.NNZ), dst, p.Pointers.Address(), p.Lines, p.NNZ)
}

// entryLayout is Entries in transpose.cu.
type entryLayout struct{ members, nnz, rows, columns, cell int }

func (q *queue) gather(w word, t element.Type, dst, src, order backend.Address, e entryLayout) {
	g := q.over(e.nnz * e.rows * e.columns * e.cell)
	g.y = min(e.members, mostBlocksYZ)
	q.launch(kernelFor("transpose", "gather", w, t), g, dst, src, order, e)
}

// GatherTransposed implements backend.TransposeKernels.
func (d *Device) GatherTransposed(
	c call.Call, dst backend.Address, src *backend.Compressed, orders []*backend.Buffer,
) error {
	return d.run(c, func(q *queue) {
		for i, order := range orders {
			p, values := src.Member(i)
			e := entryLayout{src.Members / len(orders), p.NNZ, src.Block[0], src.Block[1], src.Cell}
			q.gather(word(src.Values.Type.Size()), p.IndexType, dst+values-src.Values.Address(), values, order.Address(), e)
		}
	})
}
