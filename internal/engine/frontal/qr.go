package frontal

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
)

const (
	// So many reflections are applied to the other columns at once.
	qrPanel = 2 * dense.TileRows
	// In a matrix whose columns have about length 1, a sum of squares below this is as good as zero,
	// and its terms may have underflowed.
	negligibleSquares = 0x1p-900
)

// QR makes a front upper triangular by one Householder reflection for each of ends. Column j is zero from
// row ends[j] on, where ends never fall and ends[j] > j. Reflection j is I − τ·v·vᴴ: taus gets τ, and
// v lies below the diagonal, but for its first element, which is 1.
func (w *Workspace[S]) QR(f Matrix[S], ends []int32, taus []S) {
	for first := 0; first < len(ends); first += qrPanel {
		end := min(first+qrPanel, len(ends))
		reach := end
		if f.Columns-end < qrPanel/2 {
			reach = f.Columns
		}
		for j := first; j < end; j++ {
			v := f.Column(j)[j:ends[j]]
			taus[j] = householder(v)
			for k := j + 1; k < reach; k++ {
				Reflect(f.Column(k)[j:ends[j]], v[1:], Conj(taus[j]))
			}
		}
		if height := int(ends[end-1]) - first; reach < f.Columns {
			w.reflectBlock(f.part(first, end, height, f.Columns-end), f.part(first, first, height, end-first), taus[first:end])
		}
	}
}

// householder overwrites x with its image under a reflection's adjoint, which has only a first element,
// and with the rest of that reflection's vector. It returns τ.
func householder[S Scalar](x []S) S {
	below := Real(inner(x[1:], x[1:]))
	if below < negligibleSquares {
		return 0
	}
	alpha := x[0]
	beta := FromReal[S](-math.Copysign(math.Sqrt(Real(Conj(alpha)*alpha)+below), Real(alpha)))
	scale(x[1:], 1/(alpha-beta))
	x[0] = beta
	return (beta - alpha) / beta
}

// Reflect multiplies x by I − τ·v·vᴴ, where v is 1 followed by tail.
func Reflect[S Scalar](x, tail []S, tau S) {
	if tau != 0 {
		along := [1]S{tau * (x[0] + inner(tail, x[1:]))}
		x[0] -= along[0]
		subtractColumns(x[1:], tail, 0, along[:])
	}
}

// reflectBlock applies the adjoints of a panel's reflections to c as C − V·Y, where
// row i of Y is conj(τᵢ)·(vᵢᴴ·C − Σ vᵢᴴ·vⱼ·Yⱼ) over j < i.
func (w *Workspace[S]) reflectBlock(c, panel Matrix[S], taus []S) {
	k := len(taus)
	w.block = room(w.block, k*(2*k+c.Columns))
	clear(w.block)
	top, gram, y := Matrix[S]{w.block, k, k, k}, Matrix[S]{w.block[k*k:], k, k, k}, Matrix[S]{w.block[2*k*k:], k, c.Columns, k}
	for j := range k { // V takes the place of the panel's triangle for a while.
		triangle := panel.Column(j)[:j+1]
		copy(top.Column(j), triangle)
		clear(triangle)
		triangle[j] = 1
	}
	v := panel.from(0, 0)
	w.subtract(gram, v.adjoint(), v, c.Rows, false)
	w.subtract(y, v.adjoint(), c.from(0, 0), c.Rows, false)
	for i, tau := range taus { // Both products have come out negated.
		factor := -Conj(tau)
		for j := range k + c.Columns {
			gram.Data[i+j*k] *= factor
		}
	}
	w.solveUnit(gram, y)
	w.subtract(c, v, y.from(0, 0), k, false)
	for j := range k {
		copy(panel.Column(j)[:j+1], top.Column(j))
	}
}
