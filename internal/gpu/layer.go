package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const threadTerms = 32 // of a sum

// Arrange implements backend.ProductKernels.
func (d *Device) Arrange(c call.Call, dst backend.Address, a *backend.Compressed) error {
	return d.run(c, func(q *queue) {
		q.eachRun(a, []int{a.Members}, mostBlocksYZ, func(first, count int) {
			rows, _ := q.view(a, first, rowsOf(a))
			g := q.over(rows.nnz)
			g.y = count
			q.launch(kernelFor("layer", "arrange", a.Values.Type), g, dst+rows.values-a.Values.Address(), rows)
		})
	})
}

// MultiplyGradients implements backend.ProductKernels.
func (d *Device) MultiplyGradients(c call.Call, p *backend.Product, g *backend.Gradients) error {
	return d.run(c, func(q *queue) {
		dz := &g.DY // the gradient for the sums or extremes, before the bias
		if p.ReLU || p.Reduce == spmm.Mean || !dz.IsContiguous() || !isChunked(dz) {
			dz = q.packed(dz)
		}
		if p.ReLU {
			q.undoReLU(dz, &p.Y)
		}
		if g.DBias != 0 {
			q.sumBias(dz, g)
		}
		da := *p.A
		da.Values = g.DA
		if dz.Len() == 0 || da.Values.Len() == 0 {
			q.zeroArray(&da.Values)
			q.zeroArray(&g.DX)
			return
		}
		if p.Reduce == spmm.Mean {
			q.undoMean(dz, p.A)
		}
		x, how, way := q.chunked(&p.X), summed, asStored
		var winners *backend.Array
		if isExtreme(p.Reduce) {
			winners, how, way = q.scratchArray(element.Int64, dz.Shape), routed, rowsOf(p.A)
			q.multiply(&backend.Product{A: p.A, X: *x, Y: *dz, Reduce: p.Reduce}, winner, winners)
		}
		if way == rowsOf(p.A) {
			q.sample(&da, way, dz, x, winners)
		} else {
			q.sample(&da, way, x, dz, nil)
		}
		transpose := *p.A
		transpose.ByColumns = !transpose.ByColumns
		q.multiply(&backend.Product{A: &transpose, X: *dz, Y: g.DX, Alpha: 1}, how, winners)
	})
}

func (q *queue) zeroArray(a *backend.Array) {
	if a.Len() > 0 {
		q.zero(a.Type, a.Address(), a.Len())
	}
}

// undoReLU clears the packed gradient where the result is not positive.
func (q *queue) undoReLU(dz, y *backend.Array) {
	q.scope(func() {
		if !y.IsContiguous() || !isChunked(y) {
			y = q.packed(y)
		}
		q.launch(kernelFor("layer", "undo_relu", dz.Type), q.over(dz.Len()), dz.Address(), y.Address(), dz.Len())
	})
}

// undoMean divides each row of the packed gradient by the number of entries in that row of a.
func (q *queue) undoMean(dz *backend.Array, a *backend.Compressed) {
	_, rows, columns := matrixShape(dz)
	q.eachRun(a, commonBatch(a, dz, dz), mostBlocksYZ, func(first, count int) {
		lengths, _ := q.view(a, first, rowsOf(a))
		g := q.over(rows * columns)
		g.y = count
		q.launch(kernelFor("layer", "undo_mean", dz.Type), g, membersFrom(dz, first), lengths)
	})
}

func (q *queue) sumBias(dz *backend.Array, g *backend.Gradients) {
	_, rows, columns := matrixShape(&g.DY)
	_, _, stride := matrixShape(dz)
	t, allRows := dz.Type, dz.Len()/max(1, stride)
	if !g.BiasPerRow {
		q.addTerms(t, g.DBias, dz.Address(), terms{columns, 1, allRows, stride})
		return
	}
	q.scope(func() {
		ofRows := q.scratch(allRows, t.Size())
		q.addTerms(t, ofRows, dz.Address(), terms{allRows, stride, columns, 1})
		q.addTerms(t, g.DBias, ofRows, terms{rows, 1, allRows / rows, rows})
	})
}

// SumMembers implements backend.ProductKernels.
func (d *Device) SumMembers(c call.Call, sum, batch *backend.Array) error {
	return d.run(c, func(q *queue) {
		n := sum.Len()
		q.addTerms(sum.Type, sum.Address(), batch.Address(), terms{n, 1, batch.Len() / max(1, n), n})
	})
}

// terms is Terms in layer.cu.
type terms struct{ sums, sumStride, terms, termStride int }

// addTerms writes contiguous sums. Long ones are added as a tree.
func (q *queue) addTerms(t element.Type, dst, src backend.Address, of terms) {
	k, parts := kernelFor("layer", "add_terms", t), ceilDiv(of.terms, threadTerms)
	if parts <= 1 {
		q.launch(k, q.over(of.sums), dst, src, of, 1)
		return
	}
	q.scope(func() {
		partial, rest := q.scratch(of.sums*parts, t.Size()), terms{of.sums, 1, parts, of.sums}
		if of.termStride == 1 {
			rest = terms{of.sums, parts, parts, 1}
		}
		q.launch(k, q.over(of.sums*parts), partial, src, of, parts)
		q.addTerms(t, dst, partial, rest)
	})
}
