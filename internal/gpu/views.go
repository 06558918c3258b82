package gpu

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A view reads the values of a matrix of any layout by rows and without blocks,
// which is the one form that the kernels of products take. The matrix's pattern
// keeps what a view needs, and no value is moved.
type view struct {
	pattern *backend.Pattern
	order   *backend.Buffer // where the value of each entry lies; nil if at its own number
}

// A direction says which axis of a pattern gives the rows of a view.
type direction int

const (
	asStored direction = iota
	transposed
	// As transposed, but the rows have other numbers and no indices. Their
	// memory follows the entries, however wide the pattern is.
	transposedCompact
)

// rowsOf returns the direction of the rows of a.
func rowsOf(a *backend.Compressed) direction {
	if a.ByColumns {
		return transposed
	}
	return asStored
}

func (v view) Free() {
	v.pattern.Free()
	v.order.Free()
}

func (v view) rows() sparseRows {
	p, t := v.pattern, v.pattern.IndexType
	return sparseRows{
		pointers: indicesIn(p.Pointers, t), indices: indicesIn(p.Indices, t), order: indicesIn(v.order, t),
		rows: p.Lines, columns: p.Width, nnz: p.NNZ,
	}
}

// view returns the members of a from one on, as far as they share a pattern, and
// the pattern of their rows. A matrix that serves a whole batch is every member.
func (q *queue) view(a *backend.Compressed, member int, way direction) (sparseRows, *backend.Pattern) {
	p, values := a.Member(member % a.Members)
	v, block := view{pattern: p}, blockShape{a.Block[0], a.Block[1], a.Block[1], 1}
	if way != asStored {
		v, block = q.turnedView(p, way), blockShape{a.Block[1], a.Block[0], 1, a.Block[1]}
	}
	if q.ok() && a.Block != [2]int{1, 1} {
		v = q.expandedView(v, block)
	}
	if !q.ok() {
		return sparseRows{}, p
	}
	rows := v.rows()
	if rows.values = values; a.Members > 1 {
		rows.memberStride = rows.nnz * a.Cell
	}
	return rows, v.pattern
}

// keep returns what p has under key. The first call has build make it, in a queue
// of its own so that it is kept only if all went well. build returns even a part.
func keep[V backend.Freer](q *queue, p *backend.Pattern, key any, build func(q *queue) V) (kept V) {
	if !q.ok() {
		return kept
	}
	kept, err := backend.Keep(&p.Derived, key, func() (made V, err error) {
		started := false
		if err = q.run(q.call, func(q *queue) { made, started = build(q), true }); err != nil && started {
			made.Free()
		}
		return made, err
	})
	q.fail(err)
	return kept
}

// buffer returns memory that outlives the queue. After a failure it is empty.
func (q *queue) buffer(t element.Type, count int) *backend.Buffer {
	if q.ok() {
		b, err := backend.NewBuffer(q.call, q.device(), t, count)
		if q.fail(err); err == nil {
			return b
		}
	}
	return new(backend.Buffer)
}

func (q *queue) newView(t element.Type, rows, columns, nnz int) view {
	return view{backend.AdoptPattern(t, columns, q.buffer(t, rows+1), q.buffer(t, nnz)), q.buffer(t, nnz)}
}

func (q *queue) turnedView(p *backend.Pattern, way direction) view {
	if way == transposed {
		t, err := p.Transposition(q.call, q.Device)
		if q.fail(err); err != nil {
			return view{}
		}
		return view{t.Pattern, t.Order}
	}
	return keep(q, p, way, func(q *queue) view {
		v := q.newView(p.IndexType, p.NNZ, p.Lines, p.NNZ)
		rows := v.rows()
		q.sort(p.IndexType, rows.indices.at, rows.order.at, p.Indices.Address(), p.NNZ, p.Width)
		q.launch(kernelFor("schedule", "point_at_runs"), q.over(p.NNZ+1), rows.pointers, rows.indices, p.NNZ)
		return v
	})
}

// blockShape is BlockShape in schedule.cu.
type blockShape struct{ rows, columns, rowStride, columnStride int }

// expandedView returns the view of the single values of blocks.
func (q *queue) expandedView(blocks view, b blockShape) view {
	type key struct {
		blockShape
		order *backend.Buffer
	}
	p := blocks.pattern
	return keep(q, p, key{b, blocks.order}, func(q *queue) view {
		t, rows, columns, nnz := element.Int32, p.Lines*b.rows, p.Width*b.columns, p.NNZ*b.rows*b.columns
		if max(rows, columns, nnz) > math.MaxInt32 {
			t = element.Int64
		}
		v := q.newView(t, rows, columns, nnz)
		q.launch(kernelFor("schedule", "expand_blocks"), q.over(max(rows+1, nnz)), v.rows(), blocks.rows(), b)
		return v
	})
}
