package main

import (
	"cmp"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Systems come in float64 or complex128, since factors have double precision anyway.

// solverArguments leave out what Lacuna is to choose.
type solverArguments struct {
	A                                operand
	Method, Ordering, Preconditioner string
	Tolerance                        *number
	MaxIterations                    *int
}

func (a solverArguments) options(j *job) []lacuna.Option {
	opts := j.options(solve.MethodName(a.Method), solve.OrderingName(a.Ordering), solve.PreconditionerName(a.Preconditioner))
	if a.Tolerance != nil {
		opts = append(opts, solve.Tolerance(float64(*a.Tolerance)))
	}
	if a.MaxIterations != nil {
		opts = append(opts, solve.MaxIterations(*a.MaxIterations))
	}
	return opts
}

func (a solverArguments) isComplex(j *job) bool { return j.typeAt(a.A.Values) == complex128Type }

func denseOf[T tensor.Element](j *job, o operand) (*tensor.Dense[T], error) {
	t, err := tensorOf[T](j, o, forTheJob)
	if err != nil {
		return nil, err
	}
	return format.ToDense[T](j.ctx, &format.File{Tensor: t}, threadCap(j.threads))
}

func lendSolution[T solve.Scalar](j *job, s solve.Solution[T], err error) (any, error) {
	if err != nil {
		return nil, err
	}
	j.notes = s.Notes
	return lendTensor[T](j, s.X)
}

type linearArguments struct {
	solverArguments
	B operand
}

func linear(j *job, a linearArguments) (any, error) {
	if a.isComplex(j) {
		m, matrixErr := matrixOf[complex128](j, a.A, forTheJob)
		b, err := denseOf[complex128](j, a.B)
		if err := cmp.Or(matrixErr, err); err != nil {
			return nil, err
		}
		s, err := solve.LinearComplex(j.ctx, m, b, a.options(j)...)
		return lendSolution(j, s, err)
	}
	m, matrixErr := matrixOf[float64](j, a.A, forTheJob)
	b, err := denseOf[float64](j, a.B)
	if err := cmp.Or(matrixErr, err); err != nil {
		return nil, err
	}
	s, err := solve.Linear(j.ctx, m, b, a.options(j)...)
	return lendSolution(j, s, err)
}

// A factor is a solve.Factor of either element type, with its analysis.
type factor interface {
	solve(*job, factorSolveArguments) (any, error)
	refactor(*job, struct{ A operand }) (any, error)
	logDeterminant(*job, struct{}) (any, error)
	condition(*job, struct{}) (any, error)
}

type factorOf[T solve.Scalar] struct {
	*solve.Factor[T]
	analysis *solve.Analysis[T]
}

func factorize(j *job, a solverArguments) (any, error) {
	if a.isComplex(j) {
		return factorWith[complex128](j, nil, a)
	}
	return factorWith[float64](j, nil, a)
}

// factorWith analyses the matrix first if there is no analysis yet.
func factorWith[T solve.Scalar](j *job, analysis *solve.Analysis[T], a solverArguments) (any, error) {
	m, err := matrixOf[T](j, a.A, kept)
	if err == nil && analysis == nil {
		analysis, err = solve.Analyze(j.ctx, m, a.options(j)...)
	}
	if err != nil {
		return nil, err
	}
	f, err := analysis.Factorize(j.ctx, m, j.options()...)
	if err != nil {
		return nil, err
	}
	j.made = factorOf[T]{f, analysis}
	return object{"method": f.Cost().Method, "entries": f.Cost().Entries}, nil
}

func (f factorOf[T]) refactor(j *job, a struct{ A operand }) (any, error) {
	return factorWith(j, f.analysis, solverArguments{A: a.A})
}

type factorSolveArguments struct {
	B          operand
	Transposed bool
}

func (f factorOf[T]) solve(j *job, a factorSolveArguments) (any, error) {
	b, err := denseOf[T](j, a.B)
	if err != nil {
		return nil, err
	}
	s, err := f.Solve(j.ctx, b, j.options(when(a.Transposed, solve.Transposed())...)...)
	return lendSolution(j, s, err)
}

func (f factorOf[T]) logDeterminant(j *job, _ struct{}) (any, error) {
	log, sign, err := f.LogDeterminant()
	return object{"log": numberText(log), "sign": lend(j, []T{sign})}, err
}

func (f factorOf[T]) condition(j *job, _ struct{}) (any, error) {
	estimate, err := f.Condition(j.ctx, j.options()...)
	return numberText(estimate), err
}

type eigenArguments struct {
	solverArguments
	K       int
	Which   string  // as ARPACK names the ends of the spectrum
	Nearest *number // in place of Which
}

var spectrumEnds = map[string]solve.Which{"SA": solve.Smallest, "LA": solve.Largest, "LM": solve.LargestMagnitude, "SM": solve.Nearest(0)}

func eigen(j *job, a eigenArguments) (any, error) {
	// The type tells how far from symmetric rounding may have left the matrix.
	if j.typeAt(a.A.Values) == float32Type {
		return eigenIn[float32](j, a)
	}
	return eigenIn[float64](j, a)
}

func eigenIn[T tensor.Float](j *job, a eigenArguments) (any, error) {
	m, err := matrixOf[T](j, a.A, forTheJob)
	if err != nil {
		return nil, err
	}
	which := spectrumEnds[a.Which]
	if a.Nearest != nil {
		which = solve.Nearest(float64(*a.Nearest))
	}
	pairs, err := solve.Eigen(j.ctx, m, a.K, which, a.options(j)...)
	if err != nil {
		return nil, err
	}
	vectors, err := lendTensor[T](j, pairs.Vectors)
	return object{"values": lend(j, pairs.Values), "vectors": vectors}, err
}
