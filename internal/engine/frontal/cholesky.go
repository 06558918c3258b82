package frontal

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
)

// Cholesky eliminates a column of a Hermitian front for each floor, in its lower triangle. It returns how many
// it did before a pivot failed to exceed its floor. If that is all, the rest holds the Schur complement.
func (w *Workspace[S]) Cholesky(f Matrix[S], floors []float64) int {
	k, rest := len(floors), f.Rows-len(floors)
	done := w.choleskyColumns(f.part(0, 0, f.Rows, k), floors)
	if done == k {
		w.subtract(f.part(k, k, rest, rest), f.from(k, 0), f.from(k, 0).adjoint(), k, true)
	}
	return done
}

// choleskyColumns factors the left half, updates the right half and factors that.
func (w *Workspace[S]) choleskyColumns(f Matrix[S], floors []float64) int {
	if f.Columns > dense.TileColumns {
		half := ceilDiv(f.Columns/2, dense.TileColumns) * dense.TileColumns
		if done := w.choleskyColumns(f.part(0, 0, f.Rows, half), floors); done < half {
			return done
		}
		right := f.part(half, half, f.Rows-half, f.Columns-half)
		w.subtract(right, f.from(half, 0), f.from(half, 0).adjoint(), half, true)
		return half + w.choleskyColumns(right, floors[half:])
	}
	var row [dense.TileColumns]S
	for j := range f.Columns {
		column := f.Column(j)[j:]
		for k := range j {
			row[k] = Conj(f.Data[j+k*f.Stride])
		}
		subtractColumns(column, f.Data[j:], f.Stride, row[:j])
		pivot := Real(column[0])
		if !(pivot > floors[j]) {
			return j
		}
		root := math.Sqrt(pivot)
		dense.Scale(Parts(column[1:]), 1/root)
		column[0] = FromReal[S](root)
	}
	return f.Columns
}
