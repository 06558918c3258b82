// Package product multiplies one sparse matrix by a dense one, on plain slices.
// It cuts the work into tasks and feeds the loops of package spmm.
//
// One thread computes each element of a result, in an order that the operands
// alone decide. So tasks may follow the thread count, and the bits still do not.
package product

import (
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Matrix is a valid sparse matrix in compressed rows of row-major blocks.
type Matrix[T element.Any, I element.Index] struct {
	spmm.CSR[T, I]
	Width int    // in blocks
	Block [2]int // rows and columns; 1 × 1 without blocks
	// Order, unless nil, says that Values belongs to the transpose: entry k here
	// is the transpose of its entry Order[k].
	Order []I
}

// Dense is a strided matrix. A vector is one column.
type Dense[T element.Any] struct {
	Data                    []T
	Rows, Columns           int
	RowStride, ColumnStride int
}

// Operands is the dense part of Y = Finish(A·X). The shapes fit, and Y overlaps
// nothing else.
type Operands[T element.Any] struct {
	Y, X      Dense[T]
	Finish    spmm.Finish[T]
	Conjugate bool // Use the conjugate of A.
	Quiet     bool // Report no progress: the product is part of a larger one.
}

// Multiply computes a product with no plan.
func Multiply[T element.Any, I element.Index](c call.Call, a Matrix[T, I], op Operands[T]) error {
	j := borrowJob[T, I]()
	defer j.giveBack()
	return j.run(c, a, nil, op)
}

func (a *Matrix[T, I]) entrySize() int { return a.Block[0] * a.Block[1] }

// gather copies the values of the entries from lo up to hi to dst, as they would
// lie without Order.
func (a *Matrix[T, I]) gather(dst []T, lo, hi int) {
	switch size := a.entrySize(); {
	case a.Order == nil:
		copy(dst, a.Values[lo*size:hi*size])
	case size == 1:
		for k, source := range a.Order[lo:hi] {
			dst[k] = a.Values[source]
		}
	default:
		for k, source := range a.Order[lo:hi] {
			from := Dense[T]{a.Values[int(source)*size:], a.Block[0], a.Block[1], 1, a.Block[0]}
			from.copyTo(spmm.Panel[T]{Data: dst[k*size:], Stride: a.Block[1]})
		}
	}
}

// scattered reports whether rows seldom use a column near those of the row
// before, so that the processor cannot foresee which dense rows they need.
func (a *Matrix[T, I]) scattered() bool {
	const samples, nearby = 64, 4
	far, seen := 0, 0
	for row := 1; row < a.Len(); row += 1 + a.Len()/samples {
		before, this := a.Indices[a.Pointers[row-1]:a.Pointers[row]], a.Indices[a.Pointers[row]:a.Pointers[row+1]]
		for k := 0; k < len(this); k += 1 + len(this)/4 {
			at, _ := slices.BinarySearch(before, this[k]-nearby)
			if seen++; at == len(before) || before[at]-this[k] > nearby {
				far++
			}
		}
	}
	return 3*far > seen
}

// T returns the transpose.
func (d Dense[T]) T() Dense[T] {
	return Dense[T]{d.Data, d.Columns, d.Rows, d.ColumnStride, d.RowStride}
}

func (d Dense[T]) part(row, rows, column, columns int) Dense[T] {
	d.Data, d.Rows, d.Columns = d.Data[row*d.RowStride+column*d.ColumnStride:], rows, columns
	return d
}

// panel returns d as a kernel takes it, and reports whether a kernel can.
func (d Dense[T]) panel() (spmm.Panel[T], bool) {
	p := spmm.Panel[T]{Data: d.Data, Stride: d.RowStride}
	if d.Columns == 1 {
		p.Stride = 1
		return p, d.RowStride == 1 || d.Rows <= 1
	}
	return p, d.ColumnStride == 1
}

func (d Dense[T]) copyTo(p spmm.Panel[T]) { d.exchange(p, false) }

func (d Dense[T]) copyFrom(p spmm.Panel[T]) { d.exchange(p, true) }

func (d Dense[T]) exchange(p spmm.Panel[T], write bool) {
	dst, src := Dense[T]{p.Data, d.Rows, d.Columns, p.Stride, 1}, d
	if write {
		dst, src = src, dst
	}
	if d.ColumnStride == 1 && d.Columns > 1 {
		for i := range d.Rows {
			copy(dst.Data[i*dst.RowStride:][:d.Columns], src.Data[i*src.RowStride:])
		}
		return
	}
	// Even at the worst stride, the cache has a way for each of so many rows.
	const rowsAtOnce = 8
	for lo := 0; lo < d.Rows; lo += rowsAtOnce {
		for column := range d.Columns {
			to, from := lo*dst.RowStride+column*dst.ColumnStride, lo*src.RowStride+column*src.ColumnStride
			for range min(rowsAtOnce, d.Rows-lo) {
				dst.Data[to] = src.Data[from]
				to, from = to+dst.RowStride, from+src.RowStride
			}
		}
	}
}

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
