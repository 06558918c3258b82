package solve_test

import (
	"context"
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestFactorsSolveManySidesBothWays(t *testing.T) {
	t.Run("float32", func(t *testing.T) { solveBothWays[float32](t, 1e-5) })
	t.Run("float64", func(t *testing.T) { solveBothWays[float64](t, 1e-12) })
}

func solveBothWays[T tensor.Float](t *testing.T, tolerance float64) {
	ctx, sides := t.Context(), sprinkled(30, 19, 9)
	for method, dense := range map[string]*mat.Dense{"cholesky": dominant(30, true, 1), "lu": dominant(30, false, 2), "qr": dominant(30, false, 3)} {
		a := sparsetest.Must(csrFrom[T](t, dense).ToLayout(ctx, sparse.BSC, sparse.BlockSize(2, 3), sparse.IndexBits(64)))(t)
		f := sparsetest.Must(solve.Factorize(ctx, a, solve.MethodName(method)))(t)
		a.Free()
		got := sparsetest.Must(f.Solve(ctx, denseFrom[T](t, sides)))(t)
		back := sparsetest.Must(f.Solve(ctx, denseFrom[T](t, sides), solve.Transposed()))(t)
		if residualFor(dense, got.X, sides) > tolerance || residualFor(dense.T(), back.X, sides) > tolerance ||
			got.Method != method || got.BackwardError > tolerance || got.Notes != nil {
			t.Errorf("%s: %+v and %+v", method, got, back)
		}
		log, sign, err := f.LogDeterminant()
		if want, _ := mat.LogDet(dense); err != nil || sign != 1 || math.Abs(log-want) > 10*tolerance {
			t.Errorf("%s: determinant %v·exp(%v), want exp(%v); %v", method, sign, log, want, err)
		}
		if condition := sparsetest.Must(f.Condition(ctx))(t); math.Abs(math.Log(condition/mat.Cond(dense, 1))) > 1 {
			t.Errorf("%s: condition %v, want %v", method, condition, mat.Cond(dense, 1))
		}
	}
}

func TestEmptySystemsHaveEmptyFactors(t *testing.T) {
	ctx := t.Context()
	for _, method := range append(solve.FactorizationNames(), "") {
		empty := sparsetest.Must(sparse.Zeros[float64](sparse.CSR, []int{0, 0}))(t)
		f := sparsetest.Must(solve.Factorize(ctx, empty, solve.MethodName(method)))(t)
		log, sign, err := f.LogDeterminant()
		if got := sparsetest.Must(f.Solve(ctx, vectorWith(t)))(t); got.X.Len() != 0 || log != 0 || sign != 1 || err != nil {
			t.Errorf("%s: %+v, determinant %v·exp(%v), %v", method, got, sign, log, err)
		}
		noSides := sparsetest.Must(tensor.Zeros[float64]([]int{1, 0}))(t)
		if got := sparsetest.Must(solve.Linear(ctx, square(t, 4), noSides, solve.MethodName(method)))(t); !slices.Equal(got.X.Shape(), []int{1, 0}) {
			t.Errorf("%s: %+v", method, got)
		}
	}
	for _, shape := range [][]int{{0, 2}, {2, 0}, {2, 2}, {3, 2}} {
		zero, b := sparsetest.Must(sparse.Zeros[float64](sparse.CSR, shape))(t), vectorWith(t, make([]float64, shape[0])...)
		if got := sparsetest.Must(solve.Linear(ctx, zero, b))(t); !slices.Equal(got.X.Data(), make([]float64, shape[1])) {
			t.Errorf("shape %v: %+v", shape, got)
		}
	}
}

func TestOneAnalysisServesManyValues(t *testing.T) {
	ctx, b := t.Context(), vectorWith(t, 1, 2)
	withValues := func(values ...float64) *sparse.Compressed[float64] {
		return sparsetest.Must(sparse.WithValues(square(t, 1, 1, 1, 1), values))(t)
	}
	for _, first := range [][]float64{{2, 0, 0, 2}, {1, 0, 5, 1}} {
		analysis := sparsetest.Must(solve.Analyze(ctx, withValues(first...)))(t)
		for _, values := range [][]float64{{4, 1, 1, 3}, {0, 1e-30, 1e30, 0}, {1, 3, 3, 1}} {
			f := sparsetest.Must(analysis.Factorize(ctx, withValues(values...)))(t)
			if got := sparsetest.Must(f.Solve(ctx, b))(t); residualFor(mat.NewDense(2, 2, values), got.X, gonumFrom(b)) > 1e-15 {
				t.Errorf("%v after %v: %+v", values, first, got)
			}
		}
		_, err := analysis.Factorize(ctx, square(t, 1, 0, 0, 1))
		sparsetest.CheckError(t, err, lacuna.ErrInvalid, "pattern")
	}
	if cost := sparsetest.Must(solve.Analyze(ctx, square(t, 4, 1, 1, 3)))(t).Cost(); cost.Method != "cholesky" || cost.Entries != 3 {
		t.Errorf("%+v", cost)
	}
}

func TestFactorizationsSayWhyTheyFail(t *testing.T) {
	tall := csrFrom[float64](t, mat.NewDense(3, 2, []float64{1, 0, 2, 0, 3, 0}))
	for _, c := range []struct {
		method, text string
		a            *sparse.Compressed[float64]
		kind         error
	}{
		{"cholesky", "row 1", square(t, 1, 0, 0, -1), solve.ErrNotPositiveDefinite},
		{"cholesky", "not symmetric: row 1, column 0", square(t, 2, 1, 0.5, 2), solve.ErrNotPositiveDefinite},
		{"cholesky", "singular", square(t, 1, 1, 1, 1), solve.ErrSingular},
		{"lu", "row 1", square(t, 1, 1, 0, 0), solve.ErrSingular},
		{"lu", "singular", square(t, 1, 2, 3, 4, 5, 6, 7, 8, 9), solve.ErrSingular},
		{"qr", "singular", square(t, 1, 2, 3, 4, 5, 6, 7, 8, 9), solve.ErrSingular},
		{"qr", "column 1", tall, solve.ErrSingular},
		{"qr", "row 1", tall.T(), solve.ErrSingular},
		{"lu", "qr takes any shape", tall, lacuna.ErrShape},
		{"cg", "cholesky, lu, qr", tall, lacuna.ErrInvalid},
		{"", "NaN at row 0", square(t, math.NaN()), lacuna.ErrInvalid},
	} {
		_, err := solve.Factorize(t.Context(), c.a, solve.MethodName(c.method))
		sparsetest.CheckError(t, err, c.kind, "solve.Factorize: ", c.text)
		if _, ok := errors.AsType[*solve.PivotError](err); errors.Is(err, solve.ErrSingular) && (!ok || !errors.Is(err, lacuna.ErrInvalid)) {
			t.Errorf("%v is no PivotError", err)
		}
	}
	_, err := solve.Linear(t.Context(), square(t, 1e-300), vectorWith(t, 1e300))
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "overflows")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = solve.Factorize(ctx, square(t, 1))
	sparsetest.CheckError(t, err, context.Canceled)
}

func TestFactorsTooLargeAreRefusedOrAvoided(t *testing.T) {
	a, b, limit := csrFrom[float64](t, dominant(200, false, 4)), denseFrom[float64](t, waves(200)), lacuna.MemoryLimit(300_000)
	_, err := solve.Linear(t.Context(), a, b, limit, solve.MethodName("lu"))
	sparsetest.CheckError(t, err, lacuna.ErrTooLarge, "the lu factors are too large")
	if got := sparsetest.Must(solve.Linear(t.Context(), a, b, limit))(t); got.Method != "gmres" {
		t.Errorf("%+v", got)
	}
}

// rod returns the Laplacian of a path, with more on the diagonal at its ends.
func rod(n int, ends float64) *mat.Dense {
	a := mat.NewDense(n, n, nil)
	for i := 1; i < n; i++ {
		a.Set(i, i-1, -1)
		a.Set(i-1, i, -1)
		a.Set(i, i, 2)
	}
	a.Set(0, 0, 1+ends)
	a.Set(n-1, n-1, 1+ends)
	return a
}

func TestScalingHidesNoWrongAnswer(t *testing.T) {
	ramp, powers := mat.NewVecDense(50, nil), mat.NewDense(40, 3, nil)
	for i := range 50 {
		ramp.SetVec(i, 1+float64(i)/49)
	}
	powers.Apply(func(i, j int, _ float64) float64 {
		return []float64{1, 1e9, 1e-3}[j] * math.Pow(float64(i)/39, float64(j))
	}, powers)
	for name, c := range map[string]struct {
		a       *mat.Dense
		x       *mat.VecDense
		methods string
	}{
		"penalties": {rod(50, 1e20), ramp, "cg bicgstab gmres cholesky lu qr"},
		"rows":      {rescaled(dominant(50, false, 1), 24, 0), ramp, "bicgstab gmres lu qr"},
		"columns":   {powers, mat.NewVecDense(3, []float64{3, 2e-9, 5e3}), "lsqr qr"},
	} {
		var b mat.VecDense
		b.MulVec(c.a, c.x)
		check := func(got solve.Result[float64], err error) {
			t.Helper()
			if err != nil || !slices.EqualFunc(got.X.Data(), c.x.RawVector().Data, func(x, want float64) bool { return math.Abs(x/want-1) < 1e-4 }) {
				t.Errorf("%s: %+v, %v", name, got, err)
			}
		}
		a, side := csrFrom[float64](t, c.a), denseFrom[float64](t, &b)
		for _, method := range append(strings.Fields(c.methods), "") {
			check(solve.Linear(t.Context(), a, side, solve.MethodName(method)))
		}
		if name == "penalties" {
			jacobi := solve.Precondition(sparsetest.Must(solve.Jacobi(t.Context(), a))(t))
			check(solve.CG(t.Context(), sparsetest.Must(sparse.NewPlan(t.Context(), a))(t), side, jacobi))
			if got := sparsetest.Must(solve.CG(t.Context(), a, side, jacobi, solve.Tolerance(1e-8)))(t); got.Iterations != 1 || len(got.Notes) != 1 {
				t.Errorf("with a tolerance: %+v", got)
			}
			_, err := solve.CG(t.Context(), a, side, jacobi, solve.MaxIterations(3))
			sparsetest.CheckError(t, err, solve.ErrIterationLimit, "backward error")
		}
	}
}

func TestASolutionThatFadesIsNoFailure(t *testing.T) {
	a, b := chain[float64](t, 2000, -1, 3, -1)
	clear(b.Data()[1:])
	for _, method := range solve.MethodNames() {
		got := sparsetest.Must(solve.Linear(t.Context(), a, b, solve.MethodName(method)))(t)
		if got.Notes != nil || got.Iterations > 200 {
			t.Errorf("%s: %d iterations, %q", method, got.Iterations, got.Notes)
		}
	}
}

func TestLinearFindsTheShortestOfManySolutions(t *testing.T) {
	var twice, twoRods, lopsided mat.Dense
	twice.Augment(sprinkled(40, 9, 3), sprinkled(40, 9, 3))
	twoRods.Kronecker(mat.NewDiagDense(3, []float64{1, 0.3, 0}), rod(20, 0))
	lopsided.Mul(dominant(20, false, 5), rod(20, 0))
	for name, a := range map[string]*mat.Dense{
		"Laplacian": rod(60, 0), "components": &twoRods, "unsymmetric": &lopsided, "wide": sprinkled(20, 70, 2), "rank-deficient": &twice,
	} {
		rows, columns := a.Dims()
		var (
			svd     mat.SVD
			b, want mat.VecDense
		)
		b.MulVec(a, waves(columns))
		svd.Factorize(a, mat.SVDThin)
		svd.SolveVecTo(&want, &b, svd.Rank(1e-10))
		got := sparsetest.Must(solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, &b)))(t)
		if gap := relativeGap(gonumFrom(got.X), &want); gap > 1e-5 || (got.Notes == nil) != (name == "wide") {
			t.Errorf("%s: error %g by %s, %q", name, gap, got.Method, got.Notes)
		}
		if rows == columns {
			_, err := solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, waves(rows)))
			sparsetest.CheckError(t, err, solve.ErrSingular, "singular")
			sparsetest.CheckError(t, err, solve.ErrNotConverged)
		}
	}
}

// Among so many, an iteration on scaled rows ends just within its tolerance, and just outside it on the rows as they are.
func TestTheShortestSolutionIsNotLostToANearMiss(t *testing.T) {
	for seed := range uint64(300) {
		var a mat.Dense
		var b mat.VecDense
		a.Mul(dominant(20, false, seed), rod(20, 0))
		b.MulVec(&a, waves(20))
		got := sparsetest.Must(solve.Linear(t.Context(), csrFrom[float64](t, &a), denseFrom[float64](t, &b)))(t)
		if sum := mat.Sum(gonumFrom(got.X)); math.Abs(sum) > 1e-5 { // Constants are the null space.
			t.Errorf("seed %d: x by %s sums to %g, %q", seed, got.Method, sum, got.Notes)
		}
	}
}

func TestSingularFactorsStillServeWhereIterationsAreSlow(t *testing.T) {
	const n = 20_000
	a, x := chain[float64](t, n, 0, 0, 0)
	for i, values := 0, a.Values().Data(); i < n-1; i++ { // Each row sums to zero, and the columns do not.
		up, down := 1+math.Sin(float64(i))/3, 1+math.Sin(float64(i+5))/3
		values[3*i], values[3*i+1], values[3*i+2], values[3*i+3] = values[3*i]+up, -up, -down, down
	}
	got := sparsetest.Must(solve.Linear(t.Context(), a, sparsetest.Must(sparse.MatMul(t.Context(), a, x))(t)))(t)
	if got.Method != "lu" || got.Residual > 1e-8 || len(got.Notes) != 2 {
		t.Errorf("%s: residual %g, %q", got.Method, got.Residual, got.Notes)
	}
}

func TestAHugeXPassesForNoSolution(t *testing.T) {
	for trial := range 400 {
		p, q, unit := float64(1+trial%7)/10, float64(1+trial/7%9)/7, float64(1+trial/63)
		a := square(t, 1, p, 3, q, 5, 6*p, 2-q, 2*p-5, 6-6*p) // The last row is twice the first less the second.
		got, err := solve.Linear(t.Context(), a, vectorWith(t, 0, 0, unit))
		if !errors.Is(err, solve.ErrSingular) {
			t.Fatalf("%v: %+v, %v", a, got, err)
		}
	}
}

func TestRoundingHidesNoSingularLaplacian(t *testing.T) {
	a, b := mat.NewDense(50, 50, nil), new(mat.VecDense)
	for i := 1; i < 50; i++ {
		weight := 1 + math.Sin(float64(i))/2
		a.Set(i, i-1, -weight)
		a.Set(i-1, i, -weight)
		a.Set(i-1, i-1, a.At(i-1, i-1)+weight)
		a.Set(i, i, weight)
	}
	b.MulVec(a, waves(50))
	got := sparsetest.Must(solve.Linear(t.Context(), csrFrom[float32](t, a), denseFrom[float32](t, b)))(t)
	if sum := mat.Sum(gonumFrom(got.X)); math.Abs(sum) > 0.01 || got.Residual > 1e-5 {
		t.Errorf("the elements of %+v add up to %v", got, sum)
	}
	// No iteration is needed to see that the sum of b is not zero.
	failed, err := solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, waves(50)))
	if sparsetest.CheckError(t, err, solve.ErrSingular); failed.Method != "cholesky" {
		t.Errorf("%+v", failed)
	}
}

func TestIllConditioningIsANote(t *testing.T) {
	ctx, a, b := t.Context(), square(t, 1, 1, 1, 1+1e-12), vectorWith(t, 1, 2)
	got := sparsetest.Must(solve.Linear(ctx, a, b))(t)
	again := sparsetest.Must(sparsetest.Must(solve.Factorize(ctx, a))(t).Solve(ctx, b))(t)
	if got.Condition < 1e12 || len(got.Notes) != 1 || len(again.Notes) != 1 || !strings.Contains(got.Notes[0], "ill-conditioned") {
		t.Errorf("%+v and %+v", got, again)
	}
}

func TestComplexSystemsByEveryMethod(t *testing.T) {
	ctx := t.Context()
	a := sparsetest.Must(sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []complex64{4, 1 + 2i, 1 - 2i, 3}))(t)
	want := sparsetest.Must(tensor.Wrap([]int{2, 2}, []complex64{1, 1i, 2 - 1i, -3}))(t)
	b := sparsetest.Must(sparse.MatMul(ctx, a, want))(t)
	for _, method := range append(solve.MethodNames(), "") {
		got := sparsetest.Must(solve.LinearComplex(ctx, a, b, solve.MethodName(method)))(t)
		if !sparsetest.Must(tensor.AllClose(ctx, got.X, want, 0, 1e-4))(t) || method == "" && got.Method != "cholesky" {
			t.Errorf("%s: %+v", method, got)
		}
	}
	singular := sparsetest.Must(sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []complex128{1, 1i, 1i, -1}))(t)
	got := sparsetest.Must(solve.LinearComplex(ctx, singular, sparsetest.Must(tensor.Wrap([]int{2}, []complex128{2, 2i}))(t)))(t)
	if cmplx.Abs(got.X.At(0)-1)+cmplx.Abs(got.X.At(1)+1i) > 1e-8 {
		t.Errorf("%+v", got)
	}
}

func TestOrderPermutesColumns(t *testing.T) {
	a := csrFrom[float64](t, sprinkled(9, 9, 1))
	for _, name := range solve.OrderingNames() {
		if got := sparsetest.Must(solve.Order(t.Context(), a, name))(t); !slices.Equal(slices.Sorted(slices.Values(got)), []int{0, 1, 2, 3, 4, 5, 6, 7, 8}) {
			t.Errorf("%s: %v", name, got)
		}
	}
	_, err := solve.Order(t.Context(), csrFrom[float64](t, sprinkled(2, 3, 1)), "amd")
	sparsetest.CheckError(t, err, lacuna.ErrShape, "square")
}

func TestEigenSortsAndChecks(t *testing.T) {
	ctx, a := t.Context(), csrFrom[float32](t, mat.NewDense(3, 3, []float64{1, 3, 0, 3, 1, 0, 0, 0, -7}))
	for which, want := range map[solve.Which][]float64{
		solve.Smallest: {-7, -2}, solve.Largest: {4, -2}, solve.LargestMagnitude: {-7, 4}, solve.Nearest(0): {-2, 4},
	} {
		got := sparsetest.Must(solve.Eigen(ctx, a, 2, which))(t)
		image := sparsetest.Must(sparse.MatMul(ctx, a, got.Vectors))(t)
		for cell, x := range got.Vectors.Data() {
			if math.Abs(got.Values[cell%2]-want[cell%2])+math.Abs(float64(image.Data()[cell])-want[cell%2]*float64(x)) > 1e-5 {
				t.Fatalf("%v: %+v", which, got)
			}
		}
	}
	_, err := solve.Eigen(ctx, a, 4, solve.Smallest)
	sparsetest.CheckError(t, err, lacuna.ErrShape, "3 eigenvalues, not 4")
	_, err = solve.Eigen(ctx, square(t, 1, 2, 0, 1), 1, solve.Smallest)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "not symmetric: row 0, column 1")
	long, _ := chain[float64](t, 500, -1, 2, -1)
	got, err := solve.Eigen(ctx, long, 2, solve.LargestMagnitude, solve.MaxIterations(1))
	if sparsetest.CheckError(t, err, solve.ErrIterationLimit); len(got.Values) != 2 {
		t.Errorf("%+v", got)
	}
}
