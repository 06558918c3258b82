package solve_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestMethodsAgreeWithLU(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		t.Run("float32", func(t *testing.T) { agreeWithLU[float32](t, 1e-5) })
		t.Run("float64", func(t *testing.T) { agreeWithLU[float64](t, 1e-8) })
	})
}

func agreeWithLU[T tensor.Float](t *testing.T, tolerance float64) {
	for _, n := range []int{1, 2, 9, 61} {
		for _, symmetric := range []bool{true, false} {
			a, b := dominant(n, symmetric, uint64(n)), waves(n)
			var want mat.VecDense
			if err := want.SolveVec(a, b); err != nil {
				t.Fatal(err)
			}
			for _, method := range iterativeNames() {
				for _, preconditioner := range solve.PreconditionerNames() {
					if method == "cg" && !symmetric || method == "lsqr" && preconditioner == "ilu0" {
						continue
					}
					name := fmt.Sprint(method, " with ", preconditioner, ", n = ", n)
					got, err := solve.Linear(t.Context(), csrFrom[T](t, a), denseFrom[T](t, b),
						solve.MethodName(method), solve.PreconditionerName(preconditioner), solve.Restart(7))
					if err != nil || got.Method != method || got.Preconditioner != preconditioner {
						t.Fatalf("%s: %+v, %v", name, got, err)
					}
					residual, gap := residualFor(a, got.X, b), relativeGap(gonumFrom(got.X), &want)
					if got.Residual > tolerance || math.Abs(got.Residual-residual) > tolerance/20 || gap > 20*tolerance {
						t.Errorf("%s: residual %g, reported as %g; error %g", name, residual, got.Residual, gap)
					}
					if got.Iterations < 1 || got.Iterations > min(3*n, 60) {
						t.Errorf("%s: %d iterations", name, got.Iterations)
					}
				}
			}
		}
	}
}

func TestPreconditionersMendBadScaling(t *testing.T) {
	const n = 50
	for method, a := range map[string]*mat.Dense{
		"cg": rescaled(dominant(n, true, 1), 4, 4), "lsqr": rescaled(dominant(n, false, 2), 0, 9),
		"gmres": rescaled(dominant(n, false, 3), 0, 9), "bicgstab": rescaled(dominant(n, false, 4), 3, 6),
	} {
		var want mat.VecDense
		if err := want.SolveVec(a, waves(n)); err != nil {
			t.Fatal(err)
		}
		got := sparsetest.Must(solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, waves(n)),
			solve.MethodName(method), solve.PreconditionerName("jacobi"), solve.Tolerance(1e-10)))(t)
		if gap := relativeGap(gonumFrom(got.X), &want); gap > 1e-8 || got.Iterations > n {
			t.Errorf("%s: error %g after %d iterations", method, gap, got.Iterations)
		}
	}
}

func TestTheSizeOfTheValuesDoesNotMatter(t *testing.T) {
	scaleSystem[float32](t, 1e25, 1e-4)
	scaleSystem[float64](t, 1e200, 1e-7)
}

func scaleSystem[T tensor.Float](t *testing.T, huge, tolerance float64) {
	a, b := dominant(20, true, 5), waves(20)
	for _, scales := range [][2]float64{{1, huge}, {1, 1 / huge}, {huge, 1}, {1 / huge, 1}, {huge, huge},
		{1 / huge, 1 / huge}} {
		var scaledA mat.Dense
		var scaledB mat.VecDense
		scaledA.Scale(scales[0], a)
		scaledB.ScaleVec(scales[1], b)
		for name, method := range linearMethods[T]() {
			got, err := method(t.Context(), csrFrom[T](t, &scaledA), denseFrom[T](t, &scaledB))
			if err != nil {
				t.Fatalf("%s, scales %v: %v", name, scales, err)
			}
			if residual := residualFor(&scaledA, got.X, &scaledB); !(residual <= tolerance) {
				t.Errorf("%s, scales %v: residual %g", name, scales, residual)
			}
		}
	}
}

func TestLSQRAgreesWithThePseudoinverse(t *testing.T) {
	t.Run("float32", func(t *testing.T) { agreeWithSVD[float32](t, 1e-3) })
	t.Run("float64", func(t *testing.T) { agreeWithSVD[float64](t, 1e-6) })
}

func agreeWithSVD[T tensor.Float](t *testing.T, tolerance float64) {
	var twice, stacked mat.Dense
	holed := sprinkled(40, 12, 3)
	holed.SetCol(5, make([]float64, 40))
	holed.SetRow(7, make([]float64, 12))
	twice.Augment(holed, holed)
	identity := mat.NewDiagDense(9, slices.Repeat([]float64{1}, 9))
	stacked.Stack(identity, identity)
	for name, a := range map[string]*mat.Dense{
		"tall": sprinkled(70, 20, 1), "wide": sprinkled(20, 70, 2), "empty lines": holed, "rank-deficient": &twice,
		"rank-deficient and wide": mat.DenseCopyOf(twice.T()), "one singular value": &stacked,
		"zero": mat.NewDense(3, 2, nil),
	} {
		rows, columns := a.Dims()
		var svd mat.SVD
		want := mat.NewVecDense(columns, nil)
		if svd.Factorize(a, mat.SVDThin); svd.Rank(1e-10) > 0 {
			svd.SolveVecTo(want, waves(rows), svd.Rank(1e-10))
		}
		matrix, b := csrFrom[T](t, a), denseFrom[T](t, waves(rows))
		got, err := solve.LSQR(t.Context(), matrix, b)
		if err == nil { // An answer must also pass as a guess.
			got, err = solve.LSQR(t.Context(), matrix, b, solve.Guess(got.X))
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !mat.EqualApprox(gonumFrom(got.X), want, tolerance) ||
			math.Abs(got.Residual-residualFor(a, got.X, waves(rows))) > tolerance {
			t.Errorf("%s: error %g, residual %g", name, relativeGap(gonumFrom(got.X), want), got.Residual)
		}
	}
}

func TestLSQRGivesZeroForASideOrthogonalToTheColumns(t *testing.T) {
	a, b := mat.NewDense(4, 1, []float64{-2, 2, 3, -3}), mat.NewVecDense(4, []float64{0, 0, 1, 1})
	got, err := solve.LSQR(t.Context(), csrFrom[float32](t, a), denseFrom[float32](t, b))
	if err != nil || got.X.At(0) != 0 || got.Residual != 1 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestLSQRFitsDataWithLittleNoise(t *testing.T) {
	a := sprinkled(200, 15, 8)
	for _, noise := range []float64{1e-2, 1e-3, 1e-4, 1e-5} {
		var b, want mat.VecDense
		b.MulVec(a, waves(15))
		b.AddScaledVec(&b, noise, waves(200))
		if err := want.SolveVec(a, &b); err != nil {
			t.Fatal(err)
		}
		got, err := solve.LSQR(t.Context(), csrFrom[float32](t, a), denseFrom[float32](t, &b))
		if err != nil || relativeGap(gonumFrom(got.X), &want) > 1e-4 {
			t.Errorf("noise %g: %+v, %v", noise, got, err)
		}
	}
}

func TestSingularSystemsWithASolutionAreSolved(t *testing.T) {
	laplacian, b := mat.NewDense(3, 3, []float64{1, -1, 0, -1, 2, -1, 0, -1, 1}), mat.NewVecDense(3, []float64{1, 2, -3})
	for name, method := range linearMethods[float64]() {
		got, err := method(t.Context(), csrFrom[float64](t, laplacian), denseFrom[float64](t, b))
		if err != nil || residualFor(laplacian, got.X, b) > 1e-8 {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestLinearChoosesAnIterationByTheMatrix(t *testing.T) {
	for want, a := range map[string]*sparse.Compressed[float64]{
		"cg jacobi":             square(t, 2, 1, 1+1e-15, 2),
		"gmres ilu0":            square(t, 2, 1, 0, 2),
		"gmres ilu0 indefinite": square(t, 1, 3, 3, 1),
		"gmres none":            square(t, 0, 1, 1, 0),
		"lsqr none":             csrFrom[float64](t, mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 7})),
	} {
		got := sparsetest.Must(solve.Linear(t.Context(), a, vectorWith(t, 1, -2), solve.Tolerance(1e-8)))(t)
		if choice := got.Method + " " + got.Preconditioner; choice != want[:min(len(want), len(choice))] ||
			got.Residual > 1e-8 {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
}

func TestEveryOperatorAndLayoutGivesTheSolution(t *testing.T) {
	ctx, dense := t.Context(), dominant(12, false, 6)
	a, b := csrFrom[float64](t, dense), denseFrom[float64](t, waves(12))
	check := func(got solve.Result[float64], err error) {
		t.Helper()
		if err != nil || residualFor(dense, got.X, waves(12)) > 1e-8 {
			t.Errorf("%+v, %v", got, err)
		}
	}
	for layout, option := range map[sparse.Layout]lacuna.Option{
		sparse.CSR: sparse.IndexBits(64), sparse.CSC: sparse.IndexBits(32),
		sparse.BSR: sparse.BlockSize(2, 3), sparse.BSC: sparse.BlockSize(3, 2),
	} {
		m := sparsetest.Must(a.ToLayout(ctx, layout, option))(t)
		check(solve.Linear(ctx, m, b))
		check(solve.Linear(ctx, m, b, solve.MethodName("lsqr"), solve.PreconditionerName("jacobi")))
		check(solve.Linear(ctx, m, b, solve.MethodName("bicgstab"), solve.PreconditionerName("jacobi")))
	}
	check(solve.BiCGStab(ctx, sparsetest.Must(sparse.NewPlan(ctx, a))(t), b))

	times := func(m mat.Matrix) func(context.Context, []float64, []float64) error {
		return func(_ context.Context, y, x []float64) error {
			mat.NewVecDense(12, y).MulVec(m, mat.NewVecDense(12, x))
			return nil
		}
	}
	own := solve.Func[float64]{Rows: 12, Columns: 12, Multiply: times(dense), MultiplyTransposed: times(dense.T())}
	check(solve.LSQR(ctx, own, b))
	var inverse mat.Dense
	if err := inverse.Inverse(dense); err != nil {
		t.Fatal(err)
	}
	got, err := solve.GMRES(ctx, own, b, solve.Precondition(solve.NewPreconditioner(12, times(&inverse))))
	if check(got, err); got.Iterations != 1 || got.Preconditioner != "custom" {
		t.Errorf("with the inverse as preconditioner: %+v", got)
	}
}

func TestColumnsGuessesAndZeros(t *testing.T) {
	ctx, dense, sides := t.Context(), dominant(15, true, 7), sprinkled(15, 3, 8)
	sides.SetCol(1, make([]float64, 15))
	a, b := csrFrom[float64](t, dense), denseFrom[float64](t, sides.T()).T()
	for name, method := range linearMethods[float64]() {
		guess := sparsetest.Must(tensor.Full([]int{15, 3}, 2.0))(t)
		got := sparsetest.Must(method(ctx, a, b, solve.Guess(guess)))(t)
		if residualFor(dense, got.X, sides) > 1e-8 || mat.Norm(gonumFrom(got.X).ColView(1), 1) != 0 ||
			guess.At(3, 1) != 2 {
			t.Errorf("%s: %+v", name, got)
		}
		again := sparsetest.Must(method(ctx, a, b, solve.Guess(got.X)))(t)
		if again.Iterations != 0 || again.Residual != got.Residual || !slices.Equal(again.X.Data(), got.X.Data()) {
			t.Errorf("%s, from its own answer: %+v", name, again)
		}
		empty := sparsetest.Must(sparse.Zeros[float64](sparse.CSR, []int{0, 0}))(t)
		if got := sparsetest.Must(method(ctx, empty, vectorWith(t)))(t); got.X.Len() != 0 || got.Residual != 0 {
			t.Errorf("%s, with no unknowns: %+v", name, got)
		}
	}
}

func TestBitsDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	a, b := chain[float64](t, 40_003, -1, 6, -1)
	jacobi := solve.Precondition(sparsetest.Must(solve.Jacobi(t.Context(), a))(t))
	for name, method := range linearMethods[float64]() {
		one := sparsetest.Must(method(t.Context(), a, b, jacobi, lacuna.Threads(1)))(t)
		many := sparsetest.Must(method(t.Context(), a, b, jacobi))(t)
		if one.Residual != many.Residual || !slices.Equal(one.X.Data(), many.X.Data()) {
			t.Errorf("%s: residuals %v and %v", name, one.Residual, many.Residual)
		}
	}
}

func TestIterationsAllocateNothing(t *testing.T) {
	a, b := chain[float32](t, 500, -1, 2, -1)
	for _, method := range iterativeNames() {
		for _, own := range []bool{false, method != "lsqr"} {
			m := sparsetest.Must(solve.Jacobi(t.Context(), a))(t)
			if own {
				m = solve.NewPreconditioner(500, func(_ context.Context, z, r []float32) error { copy(z, r); return nil })
			}
			var before, after runtime.MemStats
			got, _ := solve.Linear(t.Context(), a, b, solve.MethodName(method), solve.Precondition(m),
				solve.MaxIterations(101),
				lacuna.Progress(func(_, _ int64) {}), solve.Monitor(func(iteration int, _ float64) {
					switch iteration {
					case 1:
						runtime.ReadMemStats(&before)
					case 101:
						runtime.ReadMemStats(&after)
					}
				}))
			// The runtime's own goroutines may allocate a little.
			if count := after.Mallocs - before.Mallocs; got.Iterations != 101 || count > 20 {
				t.Errorf("%s: %d allocations in %d iterations", method, count, got.Iterations)
			}
		}
	}
}

func TestProgressRisesToItsTotal(t *testing.T) {
	a, b := chain[float64](t, 100, -1, 3, -1)
	for name, method := range linearMethods[float64]() {
		var shares, estimates []float64
		got := sparsetest.Must(method(t.Context(), a, b,
			lacuna.Progress(func(done, total int64) { shares = append(shares, float64(done)/float64(total)) }),
			solve.Monitor(func(_ int, residual float64) { estimates = append(estimates, residual) })))(t)
		if !slices.IsSorted(shares) || shares[0] > 0.5 || shares[len(shares)-1] != 1 {
			t.Errorf("%s: progress %v", name, shares)
		}
		if len(estimates) != got.Iterations || math.Abs(estimates[len(estimates)-1]-got.Residual) > 1e-12 {
			t.Errorf("%s: estimates %v for %+v", name, estimates, got)
		}
	}
}
