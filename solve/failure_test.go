package solve_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// checkFailure checks that a solve stopped short, and that its result and error tell the truth.
func checkFailure(
	t *testing.T, a *sparse.Compressed[float64], b *tensor.Dense[float64], got solve.Result[float64], err, kind error,
) {
	t.Helper()
	sparsetest.CheckError(t, err, kind)
	failure, ok := errors.AsType[*solve.ConvergenceError](err)
	if !ok || !errors.Is(err, solve.ErrNotConverged) || failure.Residual != got.Residual ||
		failure.Iterations != got.Iterations {
		t.Fatalf("%+v with the error %v", got, err)
	}
	residual := residualFor(gonumFrom(sparsetest.Must(a.ToDense(t.Context()))(t)), got.X, gonumFrom(b))
	if got.Residual > 1 || !(math.Abs(residual-got.Residual) < 1e-10) {
		t.Errorf("the residual is %g, reported as %g", residual, got.Residual)
	}
}

func TestTheLimitLeavesTheBestIterate(t *testing.T) {
	a, b := csrFrom[float64](t, rescaled(dominant(60, true, 1), 1.5, 1.5)), denseFrom[float64](t, waves(60))
	for name, method := range linearMethods[float64]() {
		for limit := 1; limit < 25; limit++ {
			best := 1.0
			got, err := method(t.Context(), a, b, solve.MaxIterations(limit),
				solve.Monitor(func(_ int, residual float64) { best = min(best, residual) }))
			checkFailure(t, a, b, got, err, solve.ErrIterationLimit)
			if got.Iterations != limit || math.Abs(got.Residual-best) > 1e-9 {
				t.Errorf("%s: residual %g after %d of %d iterations, but the best was %g",
					name, got.Residual, got.Iterations, limit, best)
			}
		}
	}
}

func TestAToleranceBeyondRoundingStalls(t *testing.T) {
	a, b := chain[float64](t, 100, -1, 2.5, -1)
	for _, method := range iterativeNames() {
		got, err := solve.Linear(t.Context(), a, b, solve.MethodName(method), solve.Tolerance(1e-30))
		if checkFailure(t, a, b, got, err, solve.ErrStalled); got.Residual > 1e-15 {
			t.Errorf("%s: %v", method, err)
		}
	}
}

func TestMethodsSayWhyTheyFail(t *testing.T) {
	for _, c := range []struct {
		method, preconditioner string
		a                      *sparse.Compressed[float64]
		kind                   error
		text                   string
	}{
		{"cg", "none", square(t, 1, 3, 3, 1), solve.ErrNotPositiveDefinite, "the matrix is not positive definite"},
		{"cg", "jacobi", square(t, -2, 0, 0, 1), solve.ErrNotPositiveDefinite, "the matrix is not positive definite"},
		{"cg", "jacobi", square(t, 1, 5, -5, 1), solve.ErrNotPositiveDefinite, "not symmetric"},
		{"bicgstab", "none", square(t, 0, 1, -1, 0), solve.ErrBreakdown, "zero divisor"},
		{"bicgstab", "none", square(t, 0, 0, 0, 0), solve.ErrBreakdown, "zero divisor"},
		{"gmres", "none", square(t, 0, 0, 0, 1), solve.ErrStalled, "stopped falling"},
		{"gmres", "none", square(t, 0, 0, 0, 0), solve.ErrStalled, "1 iteration "},
	} {
		b := vectorWith(t, 1, 0)
		got, err := solve.Linear(t.Context(), c.a, b, solve.MethodName(c.method),
			solve.PreconditionerName(c.preconditioner))
		sparsetest.CheckError(t, err, c.kind, c.text)
		checkFailure(t, c.a, b, got, err, c.kind)
	}
	negate := solve.NewPreconditioner(1, func(_ context.Context, z, r []float64) error { z[0] = -r[0]; return nil })
	_, err := solve.CG(t.Context(), square(t, 1), vectorWith(t, 1), solve.Precondition(negate))
	sparsetest.CheckError(t, err, solve.ErrNotPositiveDefinite, "the preconditioner")

	got, err := solve.GMRES(t.Context(), square(t, 1, 0, 0, 0),
		denseFrom[float64](t, mat.NewDense(2, 3, []float64{2, 0, 3, 0, 1, 0})))
	if sparsetest.CheckError(t, err, solve.ErrStalled, "column 1 of b"); !slices.Equal(got.X.Row(0), []float64{2, 0, 3}) {
		t.Errorf("the other columns were not solved: %v", got.X)
	}
}

func TestSystemsWithNoSolutionFail(t *testing.T) {
	for seed := range uint64(10) {
		dense := dominant(12, true, seed)
		dense.SetRow(4, make([]float64, 12))
		dense.SetCol(4, make([]float64, 12))
		a, b := csrFrom[float64](t, dense), denseFrom[float64](t, waves(12))
		for _, method := range []string{"cg", "bicgstab", "gmres"} {
			got, err := solve.Linear(t.Context(), a, b, solve.MethodName(method))
			checkFailure(t, a, b, got, err, solve.ErrNotConverged)
		}
	}
}

func TestBadInputToLinearSolvesIsExplained(t *testing.T) {
	ctx, a, b := t.Context(), square(t, 2, 1, 1, 2), vectorWith(t, 1, 2)
	freed := square(t, 2, 1, 1, 2)
	freed.Free()
	for _, method := range append(iterativeNames(), "") {
		try := func(a *sparse.Compressed[float64], b *tensor.Dense[float64], kind error, text string,
			opts ...lacuna.Option) {
			t.Helper()
			got, err := solve.Linear(ctx, a, b, append([]lacuna.Option{solve.MethodName(method)}, opts...)...)
			if sparsetest.CheckError(t, err, kind, "solve.Linear: ", text); got.X != nil {
				t.Errorf("a result came with %v", err)
			}
		}
		try(square(t, 2, 1, math.NaN(), 2), vectorWith(t, 0, 0), lacuna.ErrInvalid, "A has NaN at row 1, column 0")
		try(a, vectorWith(t, 1, math.Inf(1)), lacuna.ErrInvalid, "b has +Inf at row 1")
		try(a, vectorWith(t, 1, 2, 3), lacuna.ErrShape,
			"shape [2 2], so b must be a vector or a matrix of 2 rows, but has shape [3]")
		try(freed, b, lacuna.ErrFreed, "Free")
		try(a, b, lacuna.ErrInvalid, "the guess has NaN", solve.Guess(vectorWith(t, 0, math.NaN())))
		try(a, b, lacuna.ErrShape, "the guess has shape [1]", solve.Guess(vectorWith(t, 0)))
		try(a, b, lacuna.ErrInvalid, "element type", solve.Guess(denseFrom[float32](t, waves(2))))
		try(a, b, lacuna.ErrShape, "for 1 unknown,",
			solve.Precondition(sparsetest.Must(solve.Jacobi(ctx, square(t, 1)))(t)))
		try(a, b, lacuna.ErrInvalid, "tolerance", solve.Tolerance(math.NaN()))
		try(a, b, lacuna.ErrInvalid, "iteration limit", solve.MaxIterations(0))
		try(a, b, lacuna.ErrInvalid, "none, jacobi, ilu0", solve.PreconditionerName("amg"))
		try(a, b, lacuna.ErrTooLarge, "too large", lacuna.MemoryLimit(8))
	}
	_, err := solve.GMRES(ctx, csrFrom[float64](t, sprinkled(2, 3, 1)), b)
	sparsetest.CheckError(t, err, lacuna.ErrShape, "square", "[2 3]", "lsqr")
	_, err = solve.GMRES(ctx, a, b, solve.Restart(0))
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "restart")
	_, err = solve.LSQR(ctx, sparsetest.Must(sparse.NewPlan(ctx, a))(t), b)
	sparsetest.CheckError(t, err, lacuna.ErrUnsupported, "transpose")
	_, err = solve.LSQR(ctx, a, b, solve.Precondition(sparsetest.Must(solve.ILU0(ctx, a))(t)))
	sparsetest.CheckError(t, err, lacuna.ErrUnsupported, "diagonal")
	_, err = solve.CG(ctx, sparsetest.Must(sparse.NewPlan(ctx, square(t, 2, 1, 1, math.NaN())))(t), b)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "NaN at row 1")
	plan := sparsetest.Must(sparse.NewPlan(ctx, a))(t)
	plan.Free()
	_, err = solve.CG(ctx, plan, b)
	sparsetest.CheckError(t, err, lacuna.ErrFreed, "solve.CG: ")
	_, err = solve.CG(ctx, solve.Func[float64]{Rows: 2, Columns: 2}, b)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "Multiply")
}

func TestCancellationAndCallbacksEndASolve(t *testing.T) {
	a, b := chain[float64](t, 100, -1, 2, -1)
	for name, method := range linearMethods[float64]() {
		ctx, cancel := context.WithCancel(t.Context())
		last := 0
		got, err := method(ctx, a, b, solve.Monitor(func(iteration int, _ float64) {
			if last = iteration; iteration == 3 {
				cancel()
			}
		}))
		if cancel(); !errors.Is(err, context.Canceled) || got.X != nil || last != 3 {
			t.Errorf("%s: %v after %d iterations", name, err, last)
		}
	}
	calls, broken := 0, errors.New("broken")
	failing := solve.Func[float64]{Rows: 100, Columns: 100, Multiply: func(_ context.Context, y, x []float64) error {
		if copy(y, x); calls == 1 {
			return broken
		}
		calls++
		return nil
	}}
	_, err := solve.BiCGStab(t.Context(), failing, b)
	sparsetest.CheckError(t, err, broken, "solve.BiCGStab")
}
