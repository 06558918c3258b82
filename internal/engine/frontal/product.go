// Package frontal eliminates the first columns of a dense matrix, a front of a sparse factorisation,
// by Cholesky, LU or QR. Nearly all of that is one matrix product.
//
// The sizes alone decide how each sum is taken, so no bit depends on the threads.
// Once a call is cancelled its results mean nothing, and the caller must look for that.
package frontal

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// The blocks of a product (Goto and van de Geijn, 2008), in real numbers. A block of the left factor stays in the
// second cache, and a tile's columns of the right one in the first.
const (
	blockRows    = 10 * dense.TileRows
	blockDepth   = 256
	blockColumns = 512  // of one task
	panelColumns = 4096 // that are packed at once

	unpackedCells = 1 << 13 // A left factor this small stays in the cache where it lies.
	threadedWork  = 1 << 19 // multiplications
)

// A Matrix is stored by columns.
type Matrix[S Scalar] struct {
	Data                  []S
	Rows, Columns, Stride int
}

// Column returns column j.
func (m Matrix[S]) Column(j int) []S { return m.Data[j*m.Stride:][:m.Rows] }

// part returns the block at row i and column j.
func (m Matrix[S]) part(i, j, rows, columns int) Matrix[S] {
	return Matrix[S]{m.Data[min(i+j*m.Stride, len(m.Data)):], rows, columns, m.Stride}
}

// An operand has element (i, j) at data[i·down + j·across], or its conjugate.
type operand[S Scalar] struct {
	data         []S
	down, across int
	conjugated   bool
}

// from returns the operand that starts at row i and column j.
func (m Matrix[S]) from(i, j int) operand[S] {
	return operand[S]{m.Data[min(i+j*m.Stride, len(m.Data)):], 1, m.Stride, false}
}

func (o operand[S]) adjoint() operand[S] { return operand[S]{o.data, o.across, o.down, !o.conjugated} }

// parts returns the real and the imaginary part of an element.
func (o *operand[S]) parts(i, j int) (re, im float64) {
	at := i*o.down + j*o.across
	x := Parts(o.data[at : at+1])
	if o.conjugated {
		return x[0], -x[1]
	}
	return x[0], x[1]
}

// A Workspace factors one front at a time, on the threads of its Call.
type Workspace[S Scalar] struct {
	Call   call.Call
	lefts  [][]float64 // a packed block for each thread
	right  []float64
	column []S
	block  []S
}

// room returns n elements, in the memory of s if that is enough.
func room[T Scalar](s []T, n int) []T {
	if n > cap(s) {
		return memory.Aligned[T](max(n, 2*cap(s)))[:n]
	}
	return s[:n]
}

// subtract takes a·b from c. With lower, it may leave out what lies above c's diagonal.
func (w *Workspace[S]) subtract(c Matrix[S], a, b operand[S], depth int, lower bool) {
	if c.Rows == 0 || c.Columns == 0 || depth == 0 {
		return
	}
	if IsComplex[S]() || a.down != 1 || c.Rows*depth > unpackedCells && c.Columns > 2*dense.TileColumns {
		w.subtractPacked(c, a, b, depth, lower)
		return
	}
	for j, top := 0, 0; j < c.Columns; j += dense.TileColumns {
		if lower {
			top = j
		}
		dense.Update(reals(c.Data)[top+j*c.Stride:], c.Stride, reals(a.data)[top:], a.across, dense.TileRows,
			reals(b.data)[j*b.across:], b.down, b.across, c.Rows-top, min(dense.TileColumns, c.Columns-j), depth)
	}
}

// subtractPacked copies its operands into the order in which the kernel reads them. A complex product
// becomes a real one on the way, with twice the rows and twice the depth (Van Zee, 2020).
func (w *Workspace[S]) subtractPacked(c Matrix[S], a, b operand[S], depth int, lower bool) {
	threads, unit, cells := w.Call, len(Parts(c.Data[:1])), Parts(c.Data)
	if c.Rows*c.Columns*depth*unit*unit < threadedWork {
		threads = threads.Serial()
	}
	for len(w.lefts) < threads.Threads() {
		w.lefts = append(w.lefts, nil)
	}
	height, stride := blockRows/unit, c.Stride*unit
	rowBlocks, steps := ceilDiv(c.Rows, height), ceilDiv(depth*unit, blockDepth)
	for step := range steps {
		from, to := step*depth/steps, (step+1)*depth/steps
		deep := (to - from) * unit
		for first := 0; first < c.Columns; first += panelColumns {
			width := min(panelColumns, c.Columns-first)
			w.right = room(w.right, (width+dense.TileColumns)*deep)
			_ = threads.Ranges(width, blockRows, func(_, lo, hi int) {
				packRight(w.right[lo*deep:], &b, from, to, first+lo, first+hi)
			})
			_ = threads.For(rowBlocks*ceilDiv(width, blockColumns), func(worker, task int) {
				top, lo := (rowBlocks-1-task%rowBlocks)*height, first+task/rowBlocks*blockColumns // The longest rows first.
				bottom, hi := min(top+height, c.Rows), min(lo+blockColumns, first+width)
				if lower {
					hi = min(hi, bottom)
				}
				if lo >= hi {
					return
				}
				left := room(w.lefts[worker], blockRows*deep)
				w.lefts[worker] = left
				packLeft(left, &a, top, bottom, from, to)
				for j, skipped := lo, 0; j < hi; j += dense.TileColumns {
					if lower && j > top {
						skipped = (j - top) * unit / dense.TileRows * dense.TileRows
					}
					dense.Update(cells[top*unit+skipped+j*stride:], stride, left[skipped*deep:], dense.TileRows, dense.TileRows*deep,
						w.right[(j-first)*deep:], dense.TileColumns, 1, (bottom-top)*unit-skipped, min(dense.TileColumns, hi-j), deep)
				}
			})
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// packLeft copies the rows from top to bottom of some columns, a tile's rows at a time.
func packLeft[S Scalar](dst []float64, a *operand[S], top, bottom, from, to int) {
	const tile = dense.TileRows
	depth, src := to-from, reals(a.data)
	for k := range depth {
		i := 0
		switch {
		case IsComplex[S]():
			for ; i < bottom-top; i++ {
				re, im := a.parts(top+i, from+k)
				cell := dst[(2*i/tile*2*depth+2*k)*tile+2*i%tile:]
				cell[0], cell[1], cell[tile], cell[tile+1] = re, im, -im, re
			}
		case a.down == 1:
			for column := src[top+(from+k)*a.across:]; i+tile <= bottom-top; i += tile {
				rows := [tile]float64(column[i:])
				*(*[tile]float64)(dst[i*depth+k*tile:]) = rows
			}
		}
		for ; i < bottom-top; i++ {
			dst[(i/tile*depth+k)*tile+i%tile] = src[(top+i)*a.down+(from+k)*a.across]
		}
	}
}

// packRight copies some rows of the columns from lo to hi, a tile's columns at a time.
func packRight[S Scalar](dst []float64, b *operand[S], from, to, lo, hi int) {
	const tile = dense.TileColumns
	depth, src, whole := to-from, reals(b.data), 0
	if !IsComplex[S]() && b.across == 1 {
		whole = (hi - lo) / tile * tile
		for k := range depth {
			for j, row := 0, src[(from+k)*b.down+lo:]; j < whole; j += tile {
				columns := [tile]float64(row[j:])
				*(*[tile]float64)(dst[j*depth+k*tile:]) = columns
			}
		}
	}
	for j := whole; j < hi-lo; j++ {
		if IsComplex[S]() {
			for k, cells := 0, dst[j/tile*tile*2*depth+j%tile:]; k < depth; k++ {
				cells[2*k*tile], cells[(2*k+1)*tile] = b.parts(from+k, lo+j)
			}
			continue
		}
		cells, column := dst[j/tile*tile*depth+j%tile:], src[from*b.down+(lo+j)*b.across:]
		for k := range depth {
			cells[k*tile] = column[k*b.down]
		}
	}
}
