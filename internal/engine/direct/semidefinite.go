package direct

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// The shift of a semidefinite matrix, relative to its diagonal. Eigenvalues well below it count as zero,
// and rounding changes it by a share of about epsilon over this.
const semidefiniteShift = 0x1p-36

// pseudoinverse is nearly A⁺ for a positive semidefinite A. It has the factors F of A + δ·I (Riley, 1955), for
// which δ·F⁻¹ keeps a null vector and nearly removes any other eigenvector.
type pseudoinverse[S frontal.Scalar] struct {
	factors[S]
	shift float64
}

func (p pseudoinverse[S]) Solve(xs, bs [][]S, transposed bool) {
	p.factors.Solve(xs, bs, transposed)
	nulls := vectors[S](len(xs), len(xs[0]))
	for range 2 { // What rounding leaves of a null vector the first time, the second removes.
		p.factors.Solve(nulls, xs, transposed)
		for k, x := range xs {
			for i, null := range nulls[k] {
				x[i] -= times(null, p.shift)
			}
		}
	}
}

func (pseudoinverse[S]) ColumnSizes(bool) []float64 { return nil }

// Semidefinite returns a factor of a singular Hermitian matrix without negative eigenvalues, whose solutions are the shortest.
// r is a request for Cholesky.
func Semidefinite[S frontal.Scalar](c call.Call, a Matrix[S], r Request) (*Factor[S], error) {
	shift := 0.0
	for i := range a.Rows() {
		shift = max(shift, semidefiniteShift*frontal.Real(a.Diagonal(i)))
	}
	shifted, err := a.Shifted(c, 1, shift)
	if err != nil {
		return nil, err
	}
	an, err := Analyze(c, shifted, r)
	if err != nil {
		return nil, err
	}
	f, err := Factorize(c, an, shifted)
	if err != nil {
		return nil, err
	}
	return &Factor[S]{Analysis: an, a: a, factors: pseudoinverse[S]{f.factors, shift}}, nil
}

// LeavesNullVector reports whether b − A·x is not zero, but its product with the Hermitian A is as good as that.
// Then no x leaves less.
func (f *Factor[S]) LeavesNullVector(c call.Call, x, b []S) bool {
	j, r := f.judge(c, false), memory.Raw[S](len(b))
	return j.measure(r, x, b).Residual > 0 && j.measure(slices.Clone(r), r, make([]S, len(b))).BackwardError < 0x1p-20
}
