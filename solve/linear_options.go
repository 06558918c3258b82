package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var (
	guessKey, preconditionerKey          call.Key[any]
	methodNameKey, preconditionerNameKey call.Key[string]
	monitorKey                           call.Key[func(iteration int, residual float64)]
	restartKey                           call.Key[int]
	unitDiagonalKey                      call.Key[bool]
)

// Guess starts a solve from x, which has the shape of the solution and is not
// changed. The default, also for a nil x, is zero.
func Guess[T tensor.Float](x *tensor.Dense[T]) lacuna.Option { return guessKey.Set(x) }

// Precondition has a solve use m. The default, also for a nil m, is none.
func Precondition[T tensor.Float](m *Preconditioner[T]) lacuna.Option {
	return preconditionerKey.Set(m)
}

// Monitor has a linear solve call report after each iteration, on the caller's
// goroutine, with the method's own estimate of the relative residual.
// Iterations count from 1 for each column of b.
func Monitor(report func(iteration int, residual float64)) lacuna.Option {
	return monitorKey.Set(report)
}

// Restart makes [GMRES] start afresh every n iterations, 30 by default. It keeps
// about n vectors.
func Restart(n int) lacuna.Option { return restartKey.Set(n) }

// UnitDiagonal has [Triangular] take the diagonal for ones, whatever is stored there.
func UnitDiagonal() lacuna.Option { return unitDiagonalKey.Set(true) }

// MethodName makes [Linear] use one of [MethodNames]. With "" it chooses.
func MethodName(name string) lacuna.Option { return methodNameKey.Set(name) }

// PreconditionerName makes [Linear] use one of [PreconditionerNames]. With "" it chooses.
func PreconditionerName(name string) lacuna.Option { return preconditionerNameKey.Set(name) }

// typedOption returns the value of an option whose element type the compiler
// could not check, or nil if it was not given.
func typedOption[V any](c call.Call, name string, value any) (*V, error) {
	typed, ok := value.(*V)
	if !ok && value != nil {
		return nil, c.Errorf(fault.Invalid, "the %s does not have the element type of A and b", name)
	}
	return typed, nil
}
