package spmm

import (
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Finish turns a row's products into the result:
//
//	y = ReLU(Alpha*Reduce(products) + Beta*y + RowBias[row] + ColumnBias[column])
//
// The zero value stores the plain sum. Where Beta is 0, y is not read.
type Finish[T element.Any] struct {
	Reduce              Reduction
	Scaled              bool // Without it Alpha is 1 and Beta is 0.
	Alpha, Beta         T
	RowBias, ColumnBias []T  // nil for none
	ReLU                bool // for floats
}

// Plain reports whether the result is the plain sum.
func (f *Finish[T]) Plain() bool {
	return f.Reduce == Sum && !f.Scaled && f.RowBias == nil && f.ColumnBias == nil && !f.ReLU
}

// Keeps reports whether the old result is read.
func (f *Finish[T]) Keeps() bool { return f.Scaled && f.Beta != 0 }

// From returns f for the part of the result that starts at a row and column.
func (f Finish[T]) From(row, column int) Finish[T] {
	if f.RowBias != nil {
		f.RowBias = f.RowBias[row:]
	}
	if f.ColumnBias != nil {
		f.ColumnBias = f.ColumnBias[column:]
	}
	return f
}

// Row finishes the reduced values of a piece of one row into y, and spoils sums.
func (f *Finish[T]) Row(y, sums []T, row, column int) {
	part := f.From(row, column)
	part.store(y, sums, part.ColumnBias, part.RowBias)
}

// Column is Row for a piece of the first column.
func (f *Finish[T]) Column(y, sums []T, row int) {
	part := f.From(row, 0)
	part.store(y, sums, part.RowBias, part.ColumnBias)
}

// store skips factors of 1, which would turn a complex infinity into NaN.
func (f *Finish[T]) store(y, sums, biases, sharedBias []T) {
	if f.Scaled && f.Alpha != 1 {
		for j := range sums {
			sums[j] *= f.Alpha
		}
	}
	if f.Keeps() && f.Beta == 1 {
		add(sums, y)
	} else if f.Keeps() {
		addScaled(sums, f.Beta, y)
	}
	if sharedBias != nil {
		for j := range sums {
			sums[j] += sharedBias[0]
		}
	}
	if biases != nil {
		add(sums, biases)
	}
	if f.ReLU && element.Of[T]() == element.Float32 {
		rectify(memory.As[float32](sums))
	} else if f.ReLU {
		rectify(memory.As[float64](sums))
	}
	copy(y[:len(sums)], sums)
}

func add[T element.Any](sums, terms []T) {
	for j, term := range terms[:len(sums)] {
		sums[j] += term
	}
}

func rectify[T element.Float](s []T) {
	for j, v := range s {
		s[j] = max(v, 0)
	}
}

// average divides sums of floats by count.
func average[T element.Any](sums []T, count int) {
	var divisor T
	switch d := any(&divisor).(type) {
	case *float32:
		*d = float32(count)
	case *float64:
		*d = float64(count)
	}
	for j := range sums {
		sums[j] /= divisor
	}
}
