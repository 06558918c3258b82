package frontal

import "github.com/lacuna-sparse/lacuna/internal/kernel/dense"

const (
	// A pivot is at least this share of the largest entry in its column, which bounds the growth of each step.
	threshold = 0.01
	// So many pivots are found before the other candidates are updated.
	luPanel = 48
)

// LU eliminates as many of the first candidates rows and columns of a square front as have a stable pivot
// above the floor, and returns that number. It exchanges rows and columns among the candidates, and their names with them.
// L has ones on its diagonal, which are not stored, and the rest of the front holds the Schur complement.
func (w *Workspace[S]) LU(f Matrix[S], candidates int, floor float64, rows, columns []int32) (done int) {
	w.column = room(w.column, f.Rows)
	for untried := candidates; done < untried; {
		first := done
		for done < untried && done < first+luPanel {
			// The column is updated in a copy, so that one without a pivot stays like the others.
			column := w.column[first:]
			copy(column, f.Column(done)[first:])
			forwardUnit(f.part(first, first, f.Rows-first, done-first), column)
			pivot := choosePivot(w.column[done:], candidates-done, floor)
			if pivot < 0 {
				untried--
				swapColumns(f, columns, done, untried)
				continue
			}
			copy(f.Column(done)[first:], column)
			swapRows(f, rows, done, done+pivot)
			scale(f.Column(done)[done+1:], 1/f.Column(done)[done])
			done++
		}
		if w.eliminate(f, first, done, done, candidates); done > first {
			untried = candidates // New pivots may have changed the columns that failed.
		}
	}
	w.eliminate(f, 0, done, candidates, f.Columns)
	return done
}

// choosePivot returns the largest of the candidates, or -1 if even that is not stable. The first row
// saves an exchange, so it need only come close.
func choosePivot[S Scalar](column []S, candidates int, floor float64) int {
	best, largest := 0, 0.0
	for i, x := range column {
		if size := Size(x); size > largest {
			if largest = size; i < candidates {
				best = i
			}
		}
	}
	switch least := max(threshold*largest, floor); {
	case Size(column[0]) > max(least, Size(column[best])/4):
		return 0
	case Size(column[best]) > least:
		return best
	}
	return -1
}

func swapRows[S Scalar](f Matrix[S], names []int32, a, b int) {
	if a == b {
		return
	}
	names[a], names[b] = names[b], names[a]
	for j := range f.Columns {
		column := f.Column(j)
		column[a], column[b] = column[b], column[a]
	}
}

func swapColumns[S Scalar](f Matrix[S], names []int32, a, b int) {
	names[a], names[b] = names[b], names[a]
	x, y := f.Column(a), f.Column(b)
	for i := range x {
		x[i], y[i] = y[i], x[i]
	}
}

// forwardUnit applies the eliminations in the columns of l to x.
func forwardUnit[S Scalar](l Matrix[S], x []S) {
	for first := 0; first < l.Columns; first += panelWidth {
		end := min(first+panelWidth, l.Columns)
		substituteUnit(l.Data[first+first*l.Stride:], l.Stride, x[first:end])
		subtractColumns(x[end:], l.Data[end+first*l.Stride:], l.Stride, x[first:end])
	}
}

// substituteUnit solves with a small lower triangle that has ones on its diagonal.
func substituteUnit[S Scalar](l []S, stride int, x []S) {
	for i := 1; i < len(x); i++ {
		sum := x[i]
		for j, known := range x[:i] {
			sum -= l[i+j*stride] * known
		}
		x[i] = sum
	}
}

// eliminate applies the pivots from first to end to the columns from lo to hi.
func (w *Workspace[S]) eliminate(f Matrix[S], first, end, lo, hi int) {
	if first < end && lo < hi {
		w.solveUnit(f.part(first, first, end-first, end-first), f.part(first, lo, end-first, hi-lo))
		w.subtract(f.part(end, lo, f.Rows-end, hi-lo), f.from(end, first), f.from(first, lo), end-first, false)
	}
}

// solveUnit overwrites b with L⁻¹·b, for a lower triangle with ones on its diagonal.
func (w *Workspace[S]) solveUnit(l, b Matrix[S]) {
	n := l.Rows
	if n <= dense.TileColumns {
		for j := 0; j < b.Columns && n > 1; j++ {
			substituteUnit(l.Data, l.Stride, b.Column(j))
		}
		return
	}
	half := ceilDiv(n/2, dense.TileColumns) * dense.TileColumns
	lower := b.part(half, 0, n-half, b.Columns)
	w.solveUnit(l.part(0, 0, half, half), b.part(0, 0, half, b.Columns))
	w.subtract(lower, l.from(half, 0), b.from(0, 0), half, false)
	w.solveUnit(l.part(half, half, n-half, n-half), lower)
}
