package solve

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The kinds of [ConvergenceError] and [PivotError], for use with [errors.Is].
var (
	// ErrNotConverged matches every ConvergenceError.
	ErrNotConverged = errors.New("no convergence")
	// ErrIterationLimit reports that the iterations ran out.
	ErrIterationLimit = errors.New("the iteration limit was reached")
	// ErrStalled reports that more iterations no longer lower the residual.
	ErrStalled = errors.New("the residual stopped falling")
	// ErrBreakdown reports that a method met a zero divisor or an overflow.
	ErrBreakdown = errors.New("the method broke down")
	// ErrNotPositiveDefinite reports that CG or Cholesky found the matrix, or the
	// preconditioner, not to be symmetric and positive definite.
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
	// ErrSingular reports a matrix that is singular, or lacks full rank, to working precision.
	ErrSingular = errors.New("the matrix is singular")
)

// A ConvergenceError says why a method stopped short of its tolerance. It is
// returned together with the best result that was found.
type ConvergenceError struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	Iterations int     // how many were done
	Residual   float64 // of the result, in the measure of Tolerance
	Tolerance  float64

	cause   error  // matches one of the kinds
	measure string // where that is not the relative residual
}

func (e *ConvergenceError) Error() string {
	return fmt.Sprintf("%v: after %s the %s is %.3g, and the tolerance %.3g",
		e.cause, countOf(e.Iterations, "iteration"), cmp.Or(e.measure, "relative residual"), e.Residual, e.Tolerance)
}

// Unwrap returns ErrNotConverged and the cause.
func (e *ConvergenceError) Unwrap() []error { return []error{ErrNotConverged, e.cause} }

// A PivotError reports a pivot that is zero, or too small to divide by. From a factorisation
// it also matches [ErrSingular] or [ErrNotPositiveDefinite].
type PivotError struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	Row int // counted from 0; a column, for the QR factors of a matrix that is not wide

	cause error // from a factorisation
}

func (e *PivotError) Error() string {
	if e.cause != nil {
		return e.cause.Error()
	}
	return fmt.Sprintf("the pivot in row %d is zero", e.Row)
}

// Unwrap returns an error that matches [lacuna.ErrInvalid].
func (e *PivotError) Unwrap() error { return cmp.Or(e.cause, fault.Invalid) }

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
