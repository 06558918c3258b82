package solve

import (
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// patience is the iterations that are spent on looking for the shortest solution, where another is known.
const patience = 2000

var errInconsistent = fault.Errorf(ErrSingular, "the matrix is singular, and no x was found that solves the system")

// singular solves a square system that has many solutions, or says that it has none.
func (l *choice[T, S]) singular(m direct.Matrix[S], budget float64) (Solution[T], error) {
	tolerance := defaultTolerance[T]()
	solves := func(s Solution[T]) bool {
		return s.X != nil && s.Residual <= tolerance && max(s.BackwardError, s.noise) <= doubtfulError*tolerance
	}
	nearest, isInconsistent := l.semidefinite(m, budget)
	if solves(nearest) {
		return nearest, nil
	}
	if solves(l.suspect) { // A shorter solution is worth only so much.
		shortest, err := l.balanced(m, MaxIterations(patience))
		if err == nil && solves(shortest) {
			return shortest, nil
		}
		l.suspect.Notes = []string{"x may not be the shortest solution"}
		return l.suspect, l.call.Err()
	}
	if !isInconsistent {
		if shortest, err := l.balanced(m); err == nil && solves(shortest) {
			return shortest, nil
		}
	}
	// What is consistent only beside its large rows is left to iterations on the system as it is.
	for _, method := range []string{lsqrName, ""} {
		if isInconsistent {
			break
		}
		solution, err := l.iterate(l.call, method, l.a, l.b, l.opts)
		isDrowned := solution.noise > doubtfulError*tolerance
		if err == nil && (method == "" && !isDrowned || solves(solution)) || err != nil && !errors.Is(err, ErrNotConverged) {
			return solution, err
		}
		if nearest.X == nil || solution.Residual < nearest.Residual && !isDrowned {
			nearest = solution
		}
	}
	failure := &ConvergenceError{Iterations: nearest.Iterations, Residual: nearest.Residual, Tolerance: tolerance, cause: errInconsistent}
	if nearest.Residual <= tolerance {
		failure.Residual, failure.measure = nearest.BackwardError, "backward error"
	}
	return nearest, failure
}

// semidefinite returns the shortest least-squares solution, as far as it can be found, if the matrix is positive
// semidefinite, as a Laplacian is. It also reports whether that proves the system to have no solution.
func (l *choice[T, S]) semidefinite(m direct.Matrix[S], budget float64) (solution Solution[T], isInconsistent bool) {
	r, err := l.suit(l.call, m, direct.Request{Method: direct.Cholesky, Ordering: l.request.Ordering, Budget: budget})
	if err != nil {
		return solution, false
	}
	// The share must outweigh the rounding of the entries, and in double precision that of the factors by far.
	engine, err := direct.Semidefinite(l.call, m, r, byType[T](0x1p-22, 0x1p-36))
	if err != nil {
		return solution, false
	}
	f := factor[T, S]{engine}
	sides, answers, err := f.operands(l.call, l.b, false)
	if err != nil {
		return solution, false
	}
	solution, _ = f.solve(l.call, sides, answers, direct.Task{}) // The caller judges it.
	tolerance := defaultTolerance[T]()
	return solution, solution.Residual > tolerance && slices.ContainsFunc(sides.columns(), func(b []S) bool {
		return engine.NullShare(l.call, b) > tolerance
	})
}

// balanced runs LSQR in double precision on rows of like size. Where a system has solutions, scaling its rows changes none
// of them, and lets the small rows count. The caller judges the result.
func (l *choice[T, S]) balanced(m direct.Matrix[S], opts ...lacuna.Option) (solution Solution[T], err error) {
	c := l.call
	sides, err := bundleOf(c, "b", l.b)
	if err != nil {
		return solution, err
	}
	wide, err := convertedBundle[S](c, sides)
	if err != nil {
		return solution, err
	}
	found, err := iterateBalanced(c, m, wide, opts)
	if err == nil {
		solution, err = l.unbalanced(m, wide, found)
	}
	// The rows as they are weigh the residual otherwise, so it may just miss the tolerance there.
	const nearMiss = 10
	if err != nil || found.Residual > defaultTolerance[S]() ||
		solution.Residual <= defaultTolerance[T]() || solution.Residual > nearMiss*found.Residual {
		return solution, err
	}
	closer, err := iterateBalanced(c, m, wide, append(opts, Tolerance(found.Residual/nearMiss/2)))
	if err != nil {
		return solution, c.Err()
	}
	return l.unbalanced(m, wide, closer)
}

// unbalanced rounds what was found on scaled rows, and measures it on the system as it is.
func (l *choice[T, S]) unbalanced(m direct.Matrix[S], wide bundle[S], found Solution[S]) (solution Solution[T], err error) {
	c := l.call
	answers, err := bundleOf(c, "x", found.X)
	if err != nil {
		return solution, err
	}
	x, err := convertedBundle[T](c, answers)
	if err == nil { // What counts is x as it was rounded.
		answers, err = convertedBundle[S](c, x)
	}
	if err != nil {
		return solution, err
	}
	q, err := direct.Measure(c, m, answers.columns(), wide.columns())
	if err != nil {
		return solution, err
	}
	solution = Solution[T]{
		Iterations: found.Iterations, Residual: q.Residual, BackwardError: q.BackwardError,
		Method: found.Method, Preconditioner: found.Preconditioner, Notes: backwardNotes[T](q.BackwardError), noise: q.Noise,
	}
	if slices.Contains(found.Notes, scaledColumnsNote) {
		solution.Notes = append(solution.Notes, scaledColumnsNote)
	}
	solution.X, err = x.dense(c)
	return solution, err
}

func iterateBalanced[S frontal.Scalar](c call.Call, m direct.Matrix[S], sides bundle[S], opts []lacuna.Option) (none Solution[S], err error) {
	if sides.values, err = convertedCopy[S](c, sides.values); err != nil {
		return none, err
	}
	if m, err = m.Balanced(c, sides.columns()); err != nil {
		return none, err
	}
	a, err := sparse.UnsafeCompressed(sparse.CSR, []int{m.Rows(), m.Columns}, m.Pointers, m.Indices, m.Values, c.Resources()...)
	if err != nil {
		return none, err
	}
	b, err := sides.dense(c)
	if err != nil {
		return none, err
	}
	return factoringFor[S]().Linear(c, a, b, append(opts, MethodName(lsqrName)))
}
