package solve

import (
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// budgetFor returns the operations that are worth spending on factors before an iteration is tried: about a
// second's, and what a thousand iterations would take, which run at a small share of the speed.
func budgetFor(entries int) float64 { return 5e10 + 2e4*float64(entries) }

// A choice is one call of Linear.
type choice[T Scalar, S frontal.Scalar] struct {
	factoring[T, S]
	call    call.Call
	a       *sparse.Compressed[T]
	b       *tensor.Dense[T]
	opts    []lacuna.Option
	request direct.Request
	// suspect is what factors gave that then proved to be singular. It may solve the system all the same.
	suspect Solution[T]
}

func (d factoring[T, S]) Linear(c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option) (Solution[T], error) {
	r, err := requestOf(c, opts, MethodNames())
	if err == nil {
		err = checkName(c, "preconditioner", preconditionerNameKey.Get(opts, ""), PreconditionerNames())
	}
	if err == nil {
		err = checkMatrix(c, a.Shape())
	}
	if err == nil {
		err = checkSides(c, b.Shape(), a.Shape()[0], a.Shape()[1])
	}
	l := &choice[T, S]{factoring: d, call: c, a: a, b: b, opts: opts, request: r}
	switch {
	case err != nil:
		return Solution[T]{}, err
	case slices.Contains(FactorizationNames(), r.Method):
		return l.withRows(func(m direct.Matrix[S]) (Solution[T], error) { return l.byFactors(m, r) })
	case r.Method != "" || asksToIterate(opts):
		return d.iterate(c, r.Method, a, b, opts)
	}
	solution, err := l.directly(budgetFor(a.Values().Len()))
	isCostly := errors.Is(err, ordering.ErrCostly)
	if !isCostly && !errors.Is(err, fault.TooLarge) {
		return solution, err
	}
	if solution, err = d.iterate(c, "", a, b, opts); isCostly && errors.Is(err, ErrNotConverged) {
		if factored, failure := l.directly(0); !errors.Is(failure, fault.TooLarge) {
			return factored, failure
		}
	}
	return solution, err
}

func (l *choice[T, S]) withRows(do func(direct.Matrix[S]) (Solution[T], error)) (solution Solution[T], err error) {
	err = withRows(l.call, l.a, false, func(m direct.Matrix[S]) (err error) {
		if m, err = m.WithoutZeros(l.call); err == nil {
			solution, err = do(m)
		}
		return err
	})
	return solution, err
}

func (l *choice[T, S]) byFactors(m direct.Matrix[S], r direct.Request) (solution Solution[T], failure error) {
	f, err := l.factor(l.call, m, r, nil, func(f *direct.Factor[S]) {
		solution, failure = factor[T, S]{f}.Solve(l.call, l.b, direct.Task{Condition: true})
	})
	if err != nil {
		l.suspect = solution
		return Solution[T]{}, err
	}
	// Reflections spread the rounding of heavy rows over the light ones, which the estimate knows nothing of.
	if condition := f.Drift * 0x1p52; m.Rows() > m.Columns && f.Drift > doubtLimit[T]() && condition > solution.Condition {
		solution.Condition, solution.Notes = condition, conditionNotes[T](condition, solution.BackwardError)
	}
	return solution, failure
}

// directly factors within a budget, and turns to other ways where the factors show that they are needed.
func (l *choice[T, S]) directly(budget float64) (Solution[T], error) {
	return l.withRows(func(m direct.Matrix[S]) (Solution[T], error) {
		r := l.request
		r.Budget = budget
		solution, err := l.byFactors(m, r)
		if errors.Is(err, ErrNotConverged) && solution.Method == direct.LU { // Its entries may grow, and those of QR cannot.
			r.Method = direct.QR
			solution, err = l.byFactors(m, r)
		}
		switch {
		case err == nil && isSingle[T]() && solution.Condition > 0x1p24:
			// Rounding to single precision may have hidden that the matrix is singular.
			shortest, _ := l.semidefinite(m, budget)
			if shortest.X == nil || shortest.Residual > defaultTolerance[T]() || shortest.BackwardError > 0x1p-22 {
				return solution, nil
			}
			solution = shortest
		case !errors.Is(err, ErrSingular) && !errors.Is(err, ErrNotConverged):
			return solution, err
		case m.Rows() != m.Columns:
			solution, err = l.iterate(l.call, lsqrName, l.a, l.b, l.opts)
		default:
			solution, err = l.singular(m, budget)
		}
		solution.Notes = append(solution.Notes, "the matrix lacks full rank to working precision, so x is one of many solutions")
		return solution, err
	})
}
