package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
)

// A longRow is a row prepared to meet far shorter ones, each in time that follows
// the shorter.
type longRow[T Float] struct {
	sparseRow[T]
	row     int
	weights []T
	// folds[level][i] stands for the values from i·foldSize^(level+1) on, as many as
	// that power. It is nil where the metric cannot fold them.
	folds [][]float64
}

const (
	foldBits = 4
	foldSize = 1 << foldBits
	// A row is long from so many entries, beside one that is so many times shorter.
	leastLongRow, longRatio = 1024, 64
)

func isLongBeside(entries, others int) bool { return entries >= max(leastLongRow, longRatio*others) }

// longRowFor returns a row of the table if it is long beside one of so many entries, and else nil.
func (t *Table[T]) longRowFor(row, otherEntries int) *longRow[T] {
	if lo, hi := t.Span(row); !isLongBeside(hi-lo, otherEntries) {
		return nil
	}
	long, ok := t.longRows.Load(row)
	if !ok {
		own := newLongRow(t.metric, &t.Matrix, row)
		own.weights = make([]T, len(own.values))
		metric.Weigh(t.metric, own.values, own.weights)
		long, _ = t.longRows.LoadOrStore(row, own)
	}
	return long.(*longRow[T])
}

// longQueryFor is longRowFor for a query.
func (w *Worker[T]) longQueryFor(q *query[T], otherEntries int) *longRow[T] {
	if !isLongBeside(len(q.weights), otherEntries) {
		return nil
	}
	if long := w.exact.longQuery; long == nil || long.row != q.row {
		w.exact.longQuery = newLongRow(w.table.metric, w.queries, q.row)
	}
	return w.exact.longQuery
}

func newLongRow[T Float](m metric.Metric, matrix *Matrix[T], row int) *longRow[T] {
	r := &longRow[T]{sparseRow: matrix.row(row), row: row}
	if !m.CanFold() {
		return r
	}
	r.folds = [][]float64{foldEach(m, r.values)}
	for top := r.folds[0]; len(top) > 1; top = r.folds[len(r.folds)-1] {
		r.folds = append(r.folds, foldEach(m, top))
	}
	for _, level := range r.folds {
		for _, fold := range level {
			// One that is infinite or subnormal has lost what the values held.
			if math.IsInf(fold, 0) || fold != 0 && fold < 0x1p-1022 {
				r.folds = nil
			}
		}
	}
	return r
}

func foldEach[T Float](m metric.Metric, values []T) []float64 {
	folds := make([]float64, (len(values)+foldSize-1)/foldSize)
	var part [foldSize]float64
	for i := range folds {
		own := values[i*foldSize : min(len(values), (i+1)*foldSize)]
		for j, v := range own {
			part[j] = float64(v)
		}
		folds[i] = metric.Fold(m, part[:len(own)])
	}
	return folds
}

// align is the function align for this row and a short one, with folds in place
// of the values that lie between the short row's columns. It appends to x and y.
func (r *longRow[T]) align(x, y []float64, short sparseRow[T]) (_, _ []float64) {
	done := 0
	for i, v := range short.values {
		column := short.columns.At(i)
		at := r.columns.Search(column)
		x, y = r.appendFolds(x, y, done, at)
		own := 0.0
		if done = at; at < len(r.values) && r.columns.At(at) == column {
			own, done = float64(r.values[at]), at+1
		}
		x, y = append(x, own), append(y, float64(v))
	}
	return r.appendFolds(x, y, done, len(r.values))
}

// appendFolds covers the values from lo up to hi with the fewest folds.
func (r *longRow[T]) appendFolds(x, y []float64, lo, hi int) (_, _ []float64) {
	for lo < hi {
		value, size := float64(r.values[lo]), 1
		for _, level := range r.folds {
			if next := size << foldBits; lo&(next-1) == 0 && min(lo+next, len(r.values)) <= hi {
				value, size = level[lo/next], next
			} else {
				break
			}
		}
		x, y, lo = append(x, value), append(y, 0), lo+size
	}
	return x, y
}
