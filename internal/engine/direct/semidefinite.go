package direct

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A null vector solves A·x = 0 with at most this backward error.
const nullError = 0x1p-42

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
// r is a request for Cholesky. Eigenvalues count as zero if they are well below the given share of the diagonal.
func Semidefinite[S frontal.Scalar](c call.Call, a Matrix[S], r Request, share float64) (*Factor[S], error) {
	shift := 0.0
	for i := range a.Rows() {
		shift = max(shift, share*frontal.Real(a.Diagonal(i)))
	}
	shifted, err := a.Shifted(c, 1, shift)
	if err != nil {
		return nil, err
	}
	an, err := Analyze(c, shifted, r)
	if err != nil {
		return nil, err
	}
	f, err := Factorize(c, an, shifted, nil)
	if err != nil {
		return nil, err
	}
	return &Factor[S]{Analysis: an, a: a, factors: pseudoinverse[S]{f.factors, shift}}, nil
}

// NullShare returns the length of b's part in the null space of a [Semidefinite] factor, relative to b's own. No
// x leaves a smaller residual. It is 0 where that part cannot be told from others.
func (f *Factor[S]) NullShare(c call.Call, b []S) float64 {
	p, null := f.factors.(pseudoinverse[S]), [][]S{slices.Clone(b)}
	for range 4 {
		p.factors.Solve(null, null, false)
		for i, x := range null[0] {
			null[0][i] = times(x, p.shift)
		}
	}
	size := length(frontal.Parts(null[0]))
	if size == 0 || f.judge(c, false).measure(memory.Raw[S](len(b)), null[0], make([]S, len(b))).BackwardError > nullError {
		return 0
	}
	return size / length(frontal.Parts(b))
}
