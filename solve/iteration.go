package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	// A cycle that leaves more than this share of the residual has stalled.
	stalledShare = 0.9999
	// Progress has so many steps for each column, spread evenly over the digits to gain.
	progressSteps = 1000
)

// A method is an algorithm that works in cycles.
type method[T tensor.Float] struct {
	name         string
	leastSquares bool
	// setUp makes the method's vectors and passes.
	setUp func(s *solver[T], opts []lacuna.Option) cycle
}

// A cycle solves A·x = r from x = 0 until proceed tells it to stop, or until it
// cannot go on and says why. It may overwrite r, whose norm it is given.
type cycle func(norm float64) error

// A solver runs cycles, each for a correction to the best answer so far, until
// the true residual is small enough. That mends the drift of a method's own
// residual, restarts GMRES, and gives every cycle a right side of about length 1.
type solver[T tensor.Float] struct {
	sweeper[T]
	system[T]
	limits
	strategy[T]
	scrutiny[T]
	meter   *call.Meter
	monitor func(iteration int, residual float64)

	// The column being solved.
	b, answer  []T
	bNorm      float64
	iterations int
	reported   int // steps of progress

	// The running cycle, in units of scale.
	r, x          []T
	scale, target float64
	// Where x has left its best value, that is in spare.
	spare   []T
	least   float64
	strayed bool

	subtract, normalize, correct pass
}

// A strategy is a method that is set up with a preconditioner.
type strategy[T tensor.Float] struct {
	m     *Preconditioner[T]
	cycle cycle
	// isOptimal, unless nil, reports whether x, with a residual in r, is a
	// least-squares solution.
	isOptimal func(x []T, residual float64) bool
}

// Iterate is the body of every public method.
func (typed[T]) Iterate(
	c call.Call, method string, a any, b *tensor.Dense[T], opts []lacuna.Option,
) (Result[T], error) {
	how := methodNamed[T](method)
	s := &solver[T]{sweeper: sweeper[T]{call: c}, monitor: monitorKey.Get(opts, nil)}
	sides, answers, err := s.open(how, a, b, opts)
	if err != nil {
		return Result[T]{}, err
	}
	result := Result[T]{Method: how.name, Preconditioner: s.m.name}
	var failure error
	for i := range sides.count {
		s.iterations, s.reported, s.backwardError = 0, 0, 0
		residual, cause := s.solve(sides.column(i), answers.column(i))
		shortfall := &ConvergenceError{Residual: residual, Tolerance: s.tolerance}
		if cause == nil && s.bNorm > 0 {
			residual, cause = s.scrutinize(residual, shortfall)
		}
		if s.err != nil {
			return Result[T]{}, s.err
		}
		s.meter.Add(progressSteps - s.reported)
		result.Iterations, result.Residual = max(result.Iterations, s.iterations), max(result.Residual, residual)
		result.BackwardError = max(result.BackwardError, s.backwardError)
		if cause != nil && failure == nil {
			if how.name == cgName {
				cause = s.blameAsymmetry(cause)
			}
			if sides.count > 1 {
				cause = fmt.Errorf("column %d of b: %w", i, cause)
			}
			shortfall.Iterations, shortfall.cause, failure = s.iterations, cause, shortfall
		}
	}
	if result.X, err = answers.dense(c); err != nil {
		return Result[T]{}, err
	}
	result.Notes, result.noise = s.notes(result.BackwardError), s.noise
	return result, c.Wrap(failure)
}

// open checks the operands and options, and makes all that the iterations need.
func (s *solver[T]) open(
	how method[T], a any, b *tensor.Dense[T], opts []lacuna.Option,
) (sides, answers bundle[T], err error) {
	c := s.call
	if s.system, err = systemOf[T](c, a); err != nil {
		return sides, answers, err
	}
	if !how.leastSquares && s.rows != s.columns {
		return sides, answers, c.Errorf(fault.Shape,
			"%s needs a square matrix, but A has shape [%d %d]: lsqr takes any shape",
			how.name, s.rows, s.columns)
	}
	defaults := limits{defaultTolerance[T](), max(1000, 10*min(s.columns, math.MaxInt/10))}
	if s.limits, err = limitsOf(c, opts, defaults); err != nil {
		return sides, answers, err
	}
	s.isStrict = !toleranceKey.IsIn(opts)
	if s.m, err = preconditionerFor[T](c, opts, s.columns); err != nil {
		return sides, answers, err
	}
	if sides, err = rightSides(c, b, s.rows, s.columns); err != nil {
		return sides, answers, err
	}
	if answers, err = guessesFor(c, opts, sides, s.columns); err != nil {
		return sides, answers, err
	}
	if s.matrix != nil {
		if err := checkEntries(c, s.matrix); err != nil {
			return sides, answers, err
		}
	}
	if err := s.prepare(c, how.leastSquares); err != nil {
		return sides, answers, err
	}
	s.r, s.x, s.meter = s.vector(s.rows), s.vector(s.columns), c.Meter(sides.count*progressSteps)
	s.subtract = func(lo, hi int, sums []float64) { sums[0] = krylov.Combine(s.r[lo:hi], 1, s.b[lo:], -1, s.r[lo:]) }
	s.normalize = func(lo, hi int, _ []float64) { krylov.Scale(s.r[lo:hi], 1/s.scale, s.r[lo:]) }
	s.correct = func(lo, hi int, _ []float64) { krylov.Combine(s.x[lo:hi], s.scale, s.x[lo:], 1, s.answer[lo:]) }
	s.cycle = how.setUp(s, opts)
	return sides, answers, s.err
}

// guessesFor returns the starting guesses, which become the answers.
func guessesFor[T tensor.Float](c call.Call, opts []lacuna.Option, sides bundle[T], length int) (bundle[T], error) {
	guess, err := typedOption[tensor.Dense[T]](c, "guess", guessKey.Get(opts, nil))
	if err != nil {
		return sides, err
	}
	if guess == nil {
		return sides.blank(c, length)
	}
	if sides.length = length; !slices.Equal(guess.Shape(), sides.shape()) {
		return sides, c.Errorf(fault.Shape, "the guess has shape %v, but the solution has shape %v",
			guess.Shape(), sides.shape())
	}
	return bundleOf(c, "the guess", guess)
}

// solve improves answer in place. It returns the relative residual, and why that
// is not good enough, if so. Other errors are left in s.err.
func (s *solver[T]) solve(b, answer []T) (float64, error) {
	s.b, s.answer, s.bNorm = b, answer, lengthOf(b)
	if s.bNorm == 0 {
		clear(answer)
	}
	residual := s.residualOf(answer)
	if s.err == nil && !isNumber(residual+s.bNorm) {
		s.err = s.call.Errorf(fault.Invalid, "the norm of b or of the first residual overflows: scale the system")
		if row := firstNonNumber(s.r); row >= 0 {
			s.err = s.call.Errorf(fault.Invalid, "the product of A and the starting guess has %v at row %d",
				s.r[row], row)
		}
	}
	if s.err != nil || residual == 0 {
		return 0, nil
	}
	for goal := s.tolerance * s.bNorm; residual > goal; {
		before := residual
		after, cause := s.runCycle(before, goal)
		if s.err != nil {
			return 0, nil
		}
		optimal := s.isOptimal != nil && after > goal && after*stalledShare <= before && s.isOptimal(s.x, after)
		if after < before || optimal {
			residual = after
			copy(answer, s.x)
		}
		switch {
		case residual <= goal || optimal:
			return residual / s.bNorm, nil
		case cause != nil && (isFatal(cause) || residual > stalledShare*before):
			return residual / s.bNorm, cause
		case s.iterations >= s.limits.iterations:
			return residual / s.bNorm, ErrIterationLimit
		case residual > stalledShare*before:
			return residual / s.bNorm, ErrStalled
		}
	}
	return residual / s.bNorm, nil
}

// runCycle starts from the answer's residual in r. It leaves a new candidate in
// x and its residual in r, and returns the norm of that.
func (s *solver[T]) runCycle(residual, goal float64) (float64, error) {
	if s.iterations > 0 { // Aim past the goal, or rounding may undo the little that is gained.
		goal = min(goal, residual/2)
	}
	s.scale = powerNear(residual)
	// Beyond what rounding allows, a method's own residual means nothing.
	s.target = max(goal, residual*element.Epsilon[T]()) / s.scale
	s.least, s.strayed = residual/s.scale, false
	s.sweep(s.rows, 0, s.normalize)
	clear(s.x)
	cause := s.cycle(residual / s.scale)
	if s.strayed {
		s.x, s.spare = s.spare, s.x
	}
	s.sweep(s.columns, 0, s.correct)
	if firstNonNumber(s.x) >= 0 { // An empty column would hide it from the residual.
		return math.Inf(1), errOverflow
	}
	return s.residualOf(s.x), cause
}

// powerNear returns a power of two near a norm. Dividing by it changes no digit.
func powerNear(norm float64) float64 {
	_, exponent := math.Frexp(norm)
	return math.Ldexp(1, min(max(exponent, -1000), 1000))
}

// residualOf sets r to b − A·x, and returns its norm.
func (s *solver[T]) residualOf(x []T) float64 {
	return rootOf(s.multiply(s.forward, s.r, x, 1, s.subtract)[0], s.r)
}

// moveTo prepares for a step to an iterate with the given residual, which the
// caller is to write to s.x from the slice that is returned. Stepping aside from
// the best iterate keeps that without a copy.
func (s *solver[T]) moveTo(residual float64) (from []T) {
	from = s.x
	switch {
	case residual < s.least:
		s.least, s.strayed = residual, false
	case !s.strayed:
		s.x, s.spare, s.strayed = s.spare, s.x, true
	}
	return from
}

// proceed ends an iteration that left the given residual, and reports whether
// another is wanted.
func (s *solver[T]) proceed(residual float64) bool {
	if s.err != nil {
		return false
	}
	s.iterations++
	relative := residual * s.scale / s.bNorm
	if s.monitor != nil {
		s.monitor(s.iterations, relative)
	}
	if s.meter != nil {
		steps := 0
		if relative < 1 {
			steps = max(0, int(progressSteps*min(1, math.Log(relative)/math.Log(s.tolerance)))-s.reported)
		}
		s.reported += steps
		s.meter.Add(steps)
	}
	return residual > s.target && s.iterations < s.limits.iterations
}
