// Package spmm holds the leaf loops of sparse × dense products.
//
// The assembly checks nothing: indices must be in range for the dense side, and
// every slice as long as its sizes say.
package spmm

import (
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// TileBytes is the width of the widest piece of a row that stays in registers.
const TileBytes = 256

// CSR is a run of compressed rows. Its pointers need not start at 0.
type CSR[T element.Any, I element.Index] struct {
	Pointers, Indices []I
	Values            []T
}

// Cut returns the rows from lo up to hi.
func (a CSR[T, I]) Cut(lo, hi int) CSR[T, I] {
	a.Pointers = a.Pointers[lo : hi+1]
	return a
}

// Len returns the number of rows.
func (a CSR[T, I]) Len() int { return len(a.Pointers) - 1 }

// A Panel is a dense matrix with contiguous rows, Stride elements apart.
type Panel[T element.Any] struct {
	Data   []T
	Stride int
}

// From returns the panel that starts at a row and column. A nil panel stays nil.
func (p Panel[T]) From(row, column int) Panel[T] {
	if p.Data != nil {
		p.Data = p.Data[row*p.Stride+column:]
	}
	return p
}

func (p Panel[T]) row(i, width int) []T { return p.Data[i*p.Stride:][:width] }

// A Reduction combines the products of a row's entries. All but Sum are for
// floats. An empty row gives 0.
type Reduction int

// The reductions. The assembly knows their numbers.
const (
	Sum Reduction = iota
	Mean
	Max
	Min
)

// A Product is the dense part of Y = Finish(Start + A·X).
type Product[T element.Any] struct {
	X, Y   Panel[T]
	Start  Panel[T] // nil for zeros; only with Sum
	Width  int
	Finish Finish[T]
	// Ahead, unless 0, has the row of X fetched this many entries early.
	Ahead int
	// Stream lets Y bypass the cache.
	Stream bool
}

// Rows computes the product p of the rows a.
func Rows[T element.Any, I element.Index](a CSR[T, I], p *Product[T]) {
	if rowsFast(a, p) {
		return
	}
	var buffer [64]T
	for row := range a.Len() {
		lo, hi := a.Pointers[row], a.Pointers[row+1]
		indices, values := a.Indices[lo:hi], a.Values[lo:hi]
		for column := 0; column < p.Width; column += len(buffer) {
			sums := buffer[:min(len(buffer), p.Width-column)]
			clear(sums)
			if p.Start.Data != nil {
				copy(sums, p.Start.From(row, column).Data)
			}
			switch x, how := p.X.From(0, column), p.Finish.Reduce; {
			case how == Sum || how == Mean:
				addRows(sums, indices, values, x)
			case element.Of[T]() == element.Float32:
				pickRows(memory.As[float32](sums), indices, memory.As[float32](values), panelOf[float32](x), how)
			default:
				pickRows(memory.As[float64](sums), indices, memory.As[float64](values), panelOf[float64](x), how)
			}
			if p.Finish.Reduce == Mean && hi > lo {
				average(sums, len(indices))
			}
			p.Finish.Row(p.Y.From(row, column).Data, sums, row, column)
		}
	}
}

func panelOf[U, T element.Any](p Panel[T]) Panel[U] { return Panel[U]{memory.As[U](p.Data), p.Stride} }

// addRows adds the rows of x that indices names, times values, to sums. It takes
// four at a time, to load and store the sums less often.
func addRows[T element.Any, I element.Index](sums []T, indices []I, values []T, x Panel[T]) {
	n := len(sums)
	for ; len(indices) >= 4; indices, values = indices[4:], values[4:] {
		x0, x1 := x.row(int(indices[0]), n), x.row(int(indices[1]), n)
		x2, x3 := x.row(int(indices[2]), n), x.row(int(indices[3]), n)
		v0, v1, v2, v3 := values[0], values[1], values[2], values[3]
		for j := range sums {
			sums[j] += (v0*x0[j] + v1*x1[j]) + (v2*x2[j] + v3*x3[j])
		}
	}
	for k, index := range indices {
		addScaled(sums, values[k], x.row(int(index), n))
	}
}

func addScaled[T element.Any](sums []T, scale T, x []T) {
	for j, v := range x[:len(sums)] {
		sums[j] += scale * v
	}
}

func pickRows[T element.Float, I element.Index](best []T, indices []I, values []T, x Panel[T], how Reduction) {
	for k, index := range indices {
		for j, v := range x.row(int(index), len(best)) {
			switch product := values[k] * v; {
			case k == 0:
				best[j] = product
			case how == Max:
				best[j] = max(best[j], product)
			default:
				best[j] = min(best[j], product)
			}
		}
	}
}

// Dots sets y[i] to the product of row i and the vector x.
func Dots[T element.Any, I element.Index](y []T, a CSR[T, I], x []T) {
	y = y[:a.Len()]
	if dotsFast(y, a, x) {
		return
	}
	for row := range y {
		lo, hi := a.Pointers[row], a.Pointers[row+1]
		indices := a.Indices[lo:hi]
		values := a.Values[lo:hi][:len(indices)]
		var even, odd T
		k := 0
		for ; k < len(indices)-1; k += 2 {
			even += values[k] * x[indices[k]]
			odd += values[k+1] * x[indices[k+1]]
		}
		if k < len(indices) {
			even += values[k] * x[indices[k]]
		}
		y[row] = even + odd
	}
}

// Blocks sets the first block[0] rows of y to the product of one row of
// row-major blocks and the first width columns of x.
func Blocks[T element.Any, I element.Index](y Panel[T], indices []I, values []T, block [2]int, x Panel[T], width int) {
	if blocksFast(y, indices, values, block, x, width) {
		return
	}
	for r := range block[0] {
		clear(y.row(r, width))
	}
	for _, index := range indices {
		dense := x.From(int(index)*block[1], 0)
		for r := range block[0] {
			weights, sums := values[:block[1]], y.row(r, width)
			values = values[block[1]:]
			if width == 1 && x.Stride == 1 {
				sums[0] += dot(weights, dense.Data)
				continue
			}
			for c, weight := range weights {
				addScaled(sums, weight, dense.row(c, width))
			}
		}
	}
}

func dot[T element.Any](a, b []T) (sum T) {
	for i, v := range b[:len(a)] {
		sum += a[i] * v
	}
	return sum
}
