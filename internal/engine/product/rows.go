package product

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// doRows computes some columns of the result for the rows from lo up to hi.
func (j *job[T, I]) doRows(w *scratch[T, I], lo, hi, column, width int) {
	gathers, step := j.a.Order != nil || j.Conjugate, hi-lo
	if gathers || width*sizeOf[T]() > spmm.TileBytes { // Each further tile then finds the rows in the cache.
		step = gatherRows
	}
	p := spmm.Product[T]{X: j.x.From(0, column), Width: width, Ahead: j.ahead}
	for ; lo < hi; lo += step {
		a := j.a.Cut(lo, min(lo+step, hi))
		if gathers {
			if a = j.gathered(w, a); w.err != nil {
				return
			}
		}
		switch {
		case j.a.entrySize() > 1:
			j.blockRows(w, a, lo, column, p)
		case j.Y.Columns == 1 && j.Finish.Reduce == spmm.Sum:
			j.vectorRows(w, a, lo)
		default:
			j.tileRows(w, a, lo, column, p)
		}
	}
}

// gathered returns the same rows with their values as a kernel reads them.
func (j *job[T, I]) gathered(w *scratch[T, I], a spmm.CSR[T, I]) spmm.CSR[T, I] {
	first, end := a.Pointers[0], a.Pointers[a.Len()]
	n := int(end-first) * j.a.entrySize()
	if n > len(w.values) && !j.room(w, &w.values, n+n/4) {
		return a
	}
	values := w.values[:n]
	j.a.gather(values, int(first), int(end))
	if j.Conjugate {
		element.Conjugate(values, values)
	}
	w.pointers = slices.Grow(w.pointers[:0], gatherRows+1)
	for _, pointer := range a.Pointers {
		w.pointers = append(w.pointers, pointer-first)
	}
	return spmm.CSR[T, I]{Pointers: w.pointers, Indices: a.Indices[first:end], Values: values}
}

// tileRows finishes the product p into the result from a row and column on.
func (j *job[T, I]) tileRows(w *scratch[T, I], a spmm.CSR[T, I], row, column int, p spmm.Product[T]) {
	if y, direct := j.Y.panel(); direct {
		p.Y, p.Finish = y.From(row, column), j.Finish.From(row, column)
		p.Stream = j.streams()
		spmm.Rows(a, &p)
		return
	}
	if !j.room(w, &w.stage, stageElements) {
		return
	}
	start, step := p.Start, stageElements/p.Width
	p.Y = spmm.Panel[T]{Data: w.stage, Stride: p.Width}
	for lo := 0; lo < a.Len(); lo += step {
		hi := min(lo+step, a.Len())
		y := j.Y.part(row+lo, hi-lo, column, p.Width)
		if j.Finish.Keeps() {
			y.copyTo(p.Y)
		}
		p.Start, p.Finish = start.From(lo, 0), j.Finish.From(row+lo, column)
		spmm.Rows(a.Cut(lo, hi), &p)
		y.copyFrom(p.Y)
	}
}

// streams reports whether the result should bypass the cache.
func (j *job[T, I]) streams() bool {
	return j.Y.Rows*j.Y.Columns*sizeOf[T]() > streamedBytes && !j.Finish.Keeps()
}

// inPlace returns the result as a panel, and reports whether plain sums written
// there are all that is asked for.
func (j *job[T, I]) inPlace() (spmm.Panel[T], bool) {
	y, direct := j.Y.panel()
	return y, direct && j.Finish.Plain()
}

func (j *job[T, I]) vectorRows(w *scratch[T, I], a spmm.CSR[T, I], row int) {
	if y, ok := j.inPlace(); ok {
		spmm.Dots(y.Data[row:], a, j.x.Data)
		return
	}
	for lo := 0; lo < a.Len() && j.room(w, &w.sums, stageElements); lo += stageElements {
		hi := min(lo+stageElements, a.Len())
		spmm.Dots(w.sums, a.Cut(lo, hi), j.x.Data)
		j.finishSums(w, row+lo, hi-lo, 0, 1)
	}
}

func (j *job[T, I]) blockRows(w *scratch[T, I], a spmm.CSR[T, I], blockRow, column int, p spmm.Product[T]) {
	y, inPlace := j.inPlace()
	height, size := j.a.Block[0], j.a.entrySize()
	if !inPlace && !j.room(w, &w.sums, height*p.Width) {
		return
	}
	for i := range a.Len() {
		lo, hi, row := int(a.Pointers[i]), int(a.Pointers[i+1]), (blockRow+i)*height
		sums := spmm.Panel[T]{Data: w.sums, Stride: p.Width}
		if inPlace {
			sums = y.From(row, column)
		}
		spmm.Blocks(sums, a.Indices[lo:hi], a.Values[lo*size:hi*size], j.a.Block, p.X, p.Width)
		if !inPlace {
			j.finishSums(w, row, height, column, p.Width)
		}
	}
}

// finishSums finishes the row-major w.sums into a part of the result.
func (j *job[T, I]) finishSums(w *scratch[T, I], row, rows, column, width int) {
	part := j.Y.part(row, rows, column, width)
	y, direct := part.panel()
	if !direct {
		if !j.room(w, &w.stage, rows*width) {
			return
		}
		if y = (spmm.Panel[T]{Data: w.stage, Stride: width}); j.Finish.Keeps() {
			part.copyTo(y)
		}
	}
	if j.Y.Columns == 1 {
		j.Finish.Column(y.Data, w.sums[:rows], row)
	} else {
		for i := range rows {
			j.Finish.Row(y.From(i, 0).Data, w.sums[i*width:][:width], row+i, column)
		}
	}
	if !direct {
		part.copyFrom(y)
	}
}
