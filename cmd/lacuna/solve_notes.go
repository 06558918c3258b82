package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func isFactorization(method string) bool { return slices.Contains(solve.FactorizationNames(), method) }

func strategyOf[T solve.Scalar](r solve.Solution[T], square bool) string {
	method := r.Method
	if method == "lsqr" || !square {
		method += " (least squares)"
	}
	switch {
	case isFactorization(r.Method):
		return method
	case r.Preconditioner == "none":
		return method + " with no preconditioner"
	}
	return method + " with " + r.Preconditioner
}

func reportOf[T solve.Scalar](r solve.Solution[T], square bool) string {
	report := strategyOf(r, square) + ": "
	if !isFactorization(r.Method) {
		report += fmt.Sprintf("iterations %d, ", r.Iterations)
	}
	if report += fmt.Sprintf("relative residual %.3g, backward error %.2g", r.Residual, r.BackwardError); r.Condition > 0 {
		report += fmt.Sprintf(", condition %.2g", r.Condition)
	}
	return report
}

// withRemedies adds to the error of a solve what the user can try. It advises nothing that the solve has tried itself.
func withRemedies[T solve.Scalar](err error, r solve.Solution[T], f solveFlags, square bool) error {
	var remedies []string
	suggest := func(applies bool, remedy string) {
		if applies {
			remedies = append(remedies, remedy)
		}
	}
	_, isPivot := errors.AsType[*solve.PivotError](err)
	cause, isNamed := fault.Cause(err), isFactorization(strings.ToLower(f.method))
	switch {
	case errors.Is(err, solve.ErrSingular):
		suggest(isNamed, "the same without --method, for the shortest solution if there is any")
		suggest(!isNamed, "--method lsqr, for the x that comes nearest")
	case isNamed:
		suggest(errors.Is(err, solve.ErrNotPositiveDefinite), "--method lu")
		suggest(errors.Is(err, lacuna.ErrTooLarge), "the same without --method, which iterates")
		suggest(errors.Is(err, solve.ErrNotConverged), "the same without --method")
	case isPivot:
		suggest(true, "--preconditioner none")
	case errors.Is(err, solve.ErrNotConverged):
		cause = fmt.Errorf("%s: %w", strategyOf(r, square), cause)
		slow := errors.Is(err, solve.ErrIterationLimit) || errors.Is(err, solve.ErrStalled)
		// Left to itself, any method but these begins with ilu0, and does without only if that fails.
		triedILU := r.Preconditioner == "ilu0" || r.Method != "cg" && r.Method != "lsqr" && f.preconditioner == ""
		suggest(f.iterates, "the same without the flags of iterative methods, which factors A")
		suggest(errors.Is(err, solve.ErrIterationLimit), "a larger --max-iterations")
		suggest(r.Method == "gmres" && slow, "a larger --restart")
		suggest(r.Method == "gmres", "--method bicgstab")
		suggest(r.Method == "cg" && !slow || r.Method == "bicgstab", "--method gmres")
		suggest(r.Method == "lsqr" && r.Preconditioner == "none", "--preconditioner jacobi")
		suggest(r.Method != "lsqr" && !triedILU && slow, "--preconditioner ilu0")
		suggest(r.Preconditioner == "ilu0", "--preconditioner jacobi or none")
		suggest(tensor.DTypeOf[T]() == tensor.Float32, "--dtype float64")
		suggest(tensor.DTypeOf[T]() == tensor.Complex64, "--dtype complex128")
		suggest(slow || r.Method == "lsqr", "a larger --tol")
		suggest(r.Method != "lsqr", "--method lsqr, if A may be singular")
	}
	if remedies == nil {
		return err
	}
	return fmt.Errorf("%w\nTry:\n  %s", cause, strings.Join(remedies, "\n  "))
}
