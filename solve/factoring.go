package solve

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// withRows hands a matrix to do as the engines take it. With own, they may keep it.
func withRows[S frontal.Scalar, T Scalar](c call.Call, a *sparse.Compressed[T], own bool, do func(direct.Matrix[S]) error) (err error) {
	if err := checkMatrix(c, a.Shape()); err != nil {
		return err
	}
	if err := checkEntries(c, a); err != nil {
		return err
	}
	rows, columns := a.Dims()
	if max(rows, columns, a.Values().Len()) > direct.MostEntries {
		return c.Errorf(fault.TooLarge, "A is too large to factor: it has more than %d rows, columns or entries", direct.MostEntries)
	}
	if a.Layout() != sparse.CSR || a.IndexBits() != 32 {
		if a, err = a.ToLayout(c.Context(), sparse.CSR, append(c.Resources(), sparse.IndexBits(32))...); err != nil {
			return c.Wrap(err)
		}
		defer a.Free()
	}
	if err := backend.HoldOnHost(c, valuesBuffer(a)); err != nil {
		return err
	}
	defer backend.Release(valuesBuffer(a))
	var m direct.Matrix[S]
	if m.Pointers, m.Indices, err = sparse.UnsafeIndices[int32](a.Pattern()); err != nil {
		return c.Wrap(err)
	}
	stored, err := a.UnsafeValues()
	if err != nil {
		return c.Wrap(err)
	}
	if m.Columns = columns; !own {
		m.Values, err = converted[S](c, stored)
	} else if m.Values, err = convertedCopy[S](c, stored); err == nil {
		m.Pointers, m.Indices = slices.Clone(m.Pointers), slices.Clone(m.Indices)
	}
	if err != nil {
		return err
	}
	return c.Wrap(do(m))
}

func (factoring[T, S]) Order(c call.Call, a *sparse.Compressed[T], name string) (order []int, err error) {
	if err := checkName(c, "ordering", cmp.Or(name, " "), OrderingNames()); err != nil {
		return nil, err
	}
	if err := checkSquare(c, a.Shape()); err != nil && name != direct.ColumnMinimumDegree {
		return nil, err
	}
	err = withRows(c, a, false, func(m direct.Matrix[S]) (err error) {
		var narrow []int32
		g := graph.Graph{Starts: m.Pointers, Targets: m.Indices}
		if name == direct.ColumnMinimumDegree {
			narrow, err = ordering.ColumnMinimumDegree(c, g, m.Columns, math.Inf(1))
		} else if g, err = g.Undirected(c); err == nil {
			narrow, err = direct.Order(c, g, name)
		}
		if err == nil {
			order, err = call.Raw[int](c, len(narrow))
		}
		for i := range order {
			order[i] = int(narrow[i])
		}
		return err
	})
	return order, err
}

// requestOf checks the names among the options.
func requestOf(c call.Call, opts []lacuna.Option, methods []string) (direct.Request, error) {
	r := direct.Request{Method: methodNameKey.Get(opts, ""), Ordering: orderingNameKey.Get(opts, "")}
	return r, cmp.Or(checkName(c, "method", r.Method, methods), checkName(c, "ordering", r.Ordering, OrderingNames()))
}

// suit returns the request with a method, and fails if the one that it names does not suit the matrix.
func (factoring[T, S]) suit(c call.Call, m direct.Matrix[S], r direct.Request) (_ direct.Request, err error) {
	switch {
	case m.Rows() != m.Columns && cmp.Or(r.Method, direct.QR) != direct.QR:
		return r, c.Errorf(fault.Shape, "%s needs a square matrix, but A has shape [%d %d]: qr takes any shape", r.Method, m.Rows(), m.Columns)
	case m.Rows() != m.Columns:
		r.Method = direct.QR
	}
	if r.Method == direct.LU || r.Method == direct.QR {
		return r, nil
	}
	switch r.Symmetry, err = m.Symmetry(c, symmetryTolerance[T]()); {
	case err != nil:
	case r.Method == "" && r.Symmetry.Positive:
		r.Method = direct.Cholesky
	case r.Method == "":
		r.Method = direct.LU
	case !r.Symmetry.Hermitian:
		err = fault.Errorf(ErrNotPositiveDefinite, "%w", errNotHermitian[T](r.Symmetry))
	}
	return r, err
}

func errNotHermitian[T Scalar](s direct.Symmetry) error {
	if element.Of[T]().IsComplex() {
		return fault.Errorf(fault.Invalid, "the matrix is not Hermitian: row %d, column %d is not the conjugate of its mirror image", s.Row, s.Column)
	}
	return fault.Errorf(fault.Invalid, "the matrix is not symmetric: row %d, column %d differs from its mirror image", s.Row, s.Column)
}

// explain turns the engine's failure into a [PivotError].
func explain(err error, method string, rows, columns int) error {
	failure, ok := errors.AsType[*direct.Failure](err)
	if !ok {
		return err
	}
	line, kind, text := "row", ErrSingular, "the matrix is singular: no pivot is left for %s %d"
	if method == direct.QR && rows >= columns {
		line = "column"
	}
	if failure.Indefinite {
		kind, text = ErrNotPositiveDefinite, "the matrix is not positive definite: the pivot in %s %d is not above zero"
	} else if rows != columns {
		text = "the matrix is singular, as it lacks full rank: %s %d depends on others"
	}
	cause := fault.Errorf(kind, text, line, failure.Line)
	if method == direct.Cholesky {
		cause = fault.Errorf(ErrNotPositiveDefinite, "%w", cause)
	}
	return &PivotError{Row: failure.Line, cause: fault.Errorf(fault.Invalid, "%w", cause)}
}

func costOf[S frontal.Scalar](an *direct.Analysis) Cost {
	return Cost{Method: an.Method, Ordering: an.Ordering, Entries: an.Entries, Flops: an.Flops, Bytes: direct.Bytes[S](an)}
}

func (d factoring[T, S]) Analyze(c call.Call, a *sparse.Compressed[T], opts []lacuna.Option) (an *Analysis[T], err error) {
	asked, err := requestOf(c, opts, FactorizationNames())
	if err != nil {
		return nil, err
	}
	err = withRows(c, a, true, func(m direct.Matrix[S]) error {
		r, err := d.suit(c, m, asked)
		if err != nil {
			return err
		}
		engine, err := direct.Analyze(c, m, r)
		if err == nil {
			an = &Analysis[T]{costOf[S](engine), engine, m.Pattern, asked}
		}
		return explain(err, r.Method, m.Rows(), m.Columns)
	})
	return an, err
}

func (d factoring[T, S]) Factorize(c call.Call, an *Analysis[T], a *sparse.Compressed[T], opts []lacuna.Option) (f *Factor[T], err error) {
	asked, err := requestOf(c, opts, FactorizationNames())
	if err != nil {
		return nil, err
	}
	err = withRows(c, a, true, func(m direct.Matrix[S]) (err error) {
		var (
			engine *direct.Factor[S]
			known  *direct.Analysis
		)
		switch {
		case an == nil:
			m, err = m.WithoutZeros(c)
		case m.Columns == an.pattern.Columns && slices.Equal(m.Pointers, an.pattern.Pointers) && slices.Equal(m.Indices, an.pattern.Indices):
			m.Pattern, known, asked = an.pattern, an.engine, an.request
		default:
			err = c.Errorf(fault.Invalid, "A does not have the pattern that was analysed")
		}
		if err == nil {
			engine, err = d.factor(c, m, asked, known, nil)
		}
		if err == nil {
			f = &Factor[T]{cost: costOf[S](engine.Analysis), typed: factor[T, S]{engine}}
		}
		return err
	})
	return f, err
}

// factor factors a matrix by the method that is asked for, or that suits it. An analysis that is known is used if it can be.
// For use, see [direct.Factorize].
func (d factoring[T, S]) factor(
	c call.Call, m direct.Matrix[S], asked direct.Request, known *direct.Analysis, use func(*direct.Factor[S]),
) (f *direct.Factor[S], err error) {
	r := asked
	if known != nil && known.Method != direct.Cholesky {
		r.Method = known.Method
	}
	if r, err = d.suit(c, m, r); err != nil {
		return nil, err
	}
	var an *direct.Analysis
	if known != nil && known.Method == r.Method {
		an, err = direct.Rescaled(c, *known, m)
	} else {
		an, err = direct.Analyze(c, m, r)
	}
	if err == nil && r.Budget > 0 && direct.Bytes[S](an) > memory.Limit()/2 {
		err = ordering.ErrCostly
	}
	if err == nil {
		f, err = direct.Factorize(c, an, m, use)
	}
	if failure, ok := errors.AsType[*direct.Failure](err); ok && failure.Indefinite && asked.Method == "" {
		asked.Method = direct.LU
		return d.factor(c, m, asked, nil, use)
	}
	return f, explain(err, r.Method, m.Rows(), m.Columns)
}

// A factor is the engine's, for operands of type T.
type factor[T Scalar, S frontal.Scalar] struct{ *direct.Factor[S] }

func (f factor[T, S]) Solve(c call.Call, b *tensor.Dense[T], task direct.Task) (Solution[T], error) {
	sides, answers, err := f.operands(c, b, task.Transposed)
	if err != nil {
		return Solution[T]{}, err
	}
	return f.solve(c, sides, answers, task)
}

func (f factor[T, S]) operands(c call.Call, b *tensor.Dense[T], transposed bool) (sides, answers bundle[S], err error) {
	rows, columns := f.Dims(transposed)
	given, err := rightSides(c, b, rows, columns)
	if err == nil {
		sides, err = convertedBundle[S](c, given)
	}
	if err == nil {
		answers, err = sides.blank(c, columns)
	}
	return sides, answers, err
}

func (f factor[T, S]) solve(c call.Call, sides, answers bundle[S], task direct.Task) (Solution[T], error) {
	task.Single = isSingle[T]()
	q, err := f.Factor.Solve(c, answers.columns(), sides.columns(), task)
	if err != nil {
		return Solution[T]{}, err
	}
	x, err := convertedBundle[T](c, answers)
	if err != nil {
		return Solution[T]{}, err
	}
	if firstNonNumber(x.values) >= 0 {
		return Solution[T]{}, c.Errorf(fault.Invalid, "the solution overflows %v: scale the system", element.Of[T]())
	}
	s := Solution[T]{
		Iterations: q.Refinements, Residual: q.Residual, BackwardError: q.BackwardError, Condition: q.Condition,
		Method: f.Method, Preconditioner: noneName, noise: q.Noise,
	}
	if s.X, err = x.dense(c); err != nil {
		return Solution[T]{}, err
	}
	if !task.Condition {
		q.Condition = f.Drift * 0x1p52
	}
	s.Notes = conditionNotes[T](q.Condition, q.BackwardError)
	if limit := defaultTolerance[T](); !(q.BackwardError <= limit) {
		return s, c.Wrap(&ConvergenceError{
			Iterations: q.Refinements, Residual: q.BackwardError, Tolerance: limit, cause: ErrStalled, measure: "backward error",
		})
	}
	return s, nil
}

func (f factor[T, S]) LogDeterminant(c call.Call) (float64, T, error) {
	rows, columns := f.Dims(false)
	if err := checkSquare(c, []int{rows, columns}); err != nil {
		return 0, 0, err
	}
	log, wide := f.Factor.LogDeterminant()
	sign := make([]T, 1)
	element.Convert(sign, []S{wide})
	return log, sign[0], nil
}
