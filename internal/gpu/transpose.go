package gpu

import (
	"runtime"

	"github.com/lacuna-sparse/lacuna/internal/run/backend"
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
		lines := q.scratch(p.NNZ, t.Size()) // first the new line of each new entry, then the old of each old
		q.sort(t, lines, order.Address(), p.Indices.Address(), p.NNZ, p.Width)
		q.launch(kernelFor("transpose", "compress_lines", t), d.over(out.Lines+1),
			out.Pointers.Address(), lines, out.Lines, p.NNZ)
		q.expandLines(lines, p)
		q.gather(word(t.Size()), t, out.Indices.Address(), lines, order.Address(), entryLayout{1, p.NNZ, 1, 1, 1})
	})
	runtime.KeepAlive(p)
	if err != nil {
		result.Free()
		return nil, err
	}
	return result, nil
}

// expandLines writes the line of each of p's entries, in its index type.
func (q *queue) expandLines(dst backend.Address, p *backend.Pattern) {
	q.launch(kernelFor("transpose", "expand_lines", p.IndexType), q.over(p.NNZ), dst, p.Pointers.Address(), p.Lines, p.NNZ)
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
