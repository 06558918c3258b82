package solve_test

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func TestTriangularAgreesWithGonum(t *testing.T) {
	const n = 24
	for _, kind := range []mat.TriKind{mat.Lower, mat.Upper} {
		for _, unit := range []bool{false, true} {
			dense, b := mat.NewTriDense(n, kind, nil), sprinkled(n, 3, 2)
			dense.Copy(dominant(n, false, 1))
			a := csrFrom[float64](t, dense)
			var opts []lacuna.Option
			for i := 0; unit && i < n; i++ {
				dense.SetTri(i, i, 1)
				opts = []lacuna.Option{solve.UnitDiagonal()}
			}
			var want mat.Dense
			if err := want.Solve(dense, b); err != nil {
				t.Fatal(err)
			}
			for layout, option := range map[sparse.Layout]lacuna.Option{
				sparse.CSR: sparse.IndexBits(64), sparse.CSC: sparse.IndexBits(32), sparse.BSR: sparse.BlockSize(2, 3),
			} {
				m := sparsetest.Must(a.ToLayout(t.Context(), layout, option))(t)
				got := sparsetest.Must(solve.Triangular(t.Context(), m, denseFrom[float64](t, b), opts...))(t)
				if gap := relativeGap(gonumFrom(got), &want); !(gap < 1e-13) {
					t.Errorf("%v, upper %v, unit %v: error %g", layout, kind, unit, gap)
				}
			}
		}
	}
}

func TestTriangularRefusesWhatItCannotSolve(t *testing.T) {
	b := vectorWith(t, 1, 1)
	for text, a := range map[string]*sparse.Compressed[float64]{
		"values at row 0, column 1 and at row 1, column 0": square(t, 1, 2, 3, 4),
		"NaN at row 1, column 0":                           square(t, 1, 0, math.NaN(), 1),
		"overflows at row 1":                               square(t, 1e-200, 0, 1, 1e-200),
	} {
		_, err := solve.Triangular(t.Context(), a, b)
		sparsetest.CheckError(t, err, lacuna.ErrInvalid, text)
	}
}

func TestZeroPivotsNameTheirRow(t *testing.T) {
	ctx, hole := t.Context(), square(t, 1, 0, 0, 2, 0, 0, 3, 4, 5)
	_, triangular := solve.Triangular(ctx, hole, vectorWith(t, 1, 1, 1))
	_, jacobi := solve.Jacobi(ctx, hole)
	_, absent := solve.ILU0(ctx, hole)
	_, cancelled := solve.ILU0(ctx, square(t, 2, 4, 1, 2))
	_, asked := solve.Linear(ctx, hole, vectorWith(t, 1, 1, 1), solve.PreconditionerName("ilu0"))
	for _, err := range []error{triangular, jacobi, absent, cancelled, asked} {
		sparsetest.CheckError(t, err, lacuna.ErrInvalid, "row 1")
		if pivot, ok := errors.AsType[*solve.PivotError](err); !ok || pivot.Row != 1 {
			t.Errorf("%v is no PivotError for row 1", err)
		}
	}
}

// GMRES on the product of the factors takes one iteration only if the
// preconditioner is its inverse.
func TestILU0HasTheFactorsOfItsDefinition(t *testing.T) {
	const n = 30
	a := dominant(n, false, 3)
	lu := mat.DenseCopyOf(a)
	for k := range n {
		for i := k + 1; i < n; i++ {
			lu.Set(i, k, lu.At(i, k)/lu.At(k, k))
			for j := k + 1; j < n; j++ {
				if a.At(i, j) != 0 {
					lu.Set(i, j, lu.At(i, j)-lu.At(i, k)*lu.At(k, j))
				}
			}
		}
	}
	lower, upper := mat.NewTriDense(n, mat.Lower, nil), mat.NewTriDense(n, mat.Upper, nil)
	lower.Copy(lu)
	upper.Copy(lu)
	for i := range n {
		lower.SetTri(i, i, 1)
	}
	var product mat.Dense
	product.Mul(lower, upper)
	m := solve.Precondition(sparsetest.Must(solve.ILU0(t.Context(), csrFrom[float64](t, a)))(t))
	got, err := solve.GMRES(t.Context(), csrFrom[float64](t, &product), denseFrom[float64](t, waves(n)), m,
		solve.Tolerance(1e-13))
	if err != nil || got.Iterations != 1 || relativeGap(&product, a) < 1e-3 {
		t.Errorf("%+v, %v", got, err)
	}
}
