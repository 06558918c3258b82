package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// The operations that take an option.
const (
	realIterations = "solve.CG solve.BiCGStab solve.GMRES solve.LSQR solve.Linear"
	iterations     = realIterations + " solve.LinearComplex"
	analyses       = "solve.Linear* solve.Analyze solve.Factorize"
)

var (
	guessKey              = call.Key[any]{Name: "solve.Guess", Takers: realIterations}
	preconditionerKey     = call.Key[any]{Name: "solve.Precondition", Takers: realIterations}
	methodNameKey         = call.Key[string]{Name: "solve.MethodName", Takers: analyses}
	orderingNameKey       = call.Key[string]{Name: "solve.OrderingName", Takers: analyses}
	transposedKey         = call.Key[bool]{Name: "solve.Transposed", Takers: "solve.Factor.Solve"}
	preconditionerNameKey = call.Key[string]{Name: "solve.PreconditionerName", Takers: "solve.Linear*"}
	monitorKey            = call.Key[func(iteration int, residual float64)]{Name: "solve.Monitor", Takers: iterations}
	restartKey            = call.Key[int]{Name: "solve.Restart", Takers: "solve.GMRES solve.Linear*"}
	unitDiagonalKey       = call.Key[bool]{Name: "solve.UnitDiagonal", Takers: "solve.Triangular"}
)

// Guess starts a solve from x, which has the shape of the solution and is not changed. The default, also for a nil
// x, is zero. [Linear] and the iterative methods take it.
func Guess[T tensor.Float](x *tensor.Dense[T]) lacuna.Option { return guessKey.Set(x) }

// Precondition has a solve use m. The default, also for a nil m, is none. [Linear] and the iterative methods take
// it.
func Precondition[T tensor.Float](m *Preconditioner[T]) lacuna.Option {
	return preconditionerKey.Set(m)
}

// Monitor has a linear solve call report after each iteration, on the caller's goroutine, with the method's own
// estimate of the relative residual. Iterations count from 1 for each column of b. [Linear] and the iterative
// methods take it.
func Monitor(report func(iteration int, residual float64)) lacuna.Option {
	return monitorKey.Set(report)
}

// Restart makes [GMRES] start afresh every n iterations, 30 by default. It keeps about n vectors. [Linear] takes
// it too.
func Restart(n int) lacuna.Option { return restartKey.Set(n) }

// UnitDiagonal has [Triangular] take the diagonal for ones, whatever is stored there.
func UnitDiagonal() lacuna.Option { return unitDiagonalKey.Set(true) }

// Transposed has [Factor.Solve] solve Aᵀ·x = b. It does not conjugate.
func Transposed() lacuna.Option { return transposedKey.Set(true) }

// OrderingName has a factorisation use one of [OrderingNames]. With "" it takes the better of minimum degree and,
// where the factors cost enough to pay for it, nested dissection. QR keeps the "natural" order if asked, and
// otherwise takes "colamd". Whatever takes [MethodName] takes it.
func OrderingName(name string) lacuna.Option { return orderingNameKey.Set(name) }

// MethodName makes [Linear] and [LinearComplex] use one of [MethodNames], and [Analyze] and [Factorize] one of
// [FactorizationNames]. With "" they choose.
func MethodName(name string) lacuna.Option { return methodNameKey.Set(name) }

// PreconditionerName makes [Linear] use one of [PreconditionerNames]. With "" it chooses.
func PreconditionerName(name string) lacuna.Option { return preconditionerNameKey.Set(name) }

// asksToIterate reports whether there is an option that only the iterative methods use.
func asksToIterate(opts []lacuna.Option) bool {
	return toleranceKey.IsIn(opts) || maxIterationsKey.IsIn(opts) || restartKey.IsIn(opts) || guessKey.IsIn(opts) ||
		preconditionerKey.IsIn(opts) || monitorKey.IsIn(opts) || preconditionerNameKey.Get(opts, "") != ""
}

// typedOption returns the value of an option whose element type the compiler
// could not check, or nil if it was not given.
func typedOption[V any](c call.Call, name string, value any) (*V, error) {
	typed, ok := value.(*V)
	if !ok && value != nil {
		return nil, c.Errorf(fault.Invalid, "the %s does not have the element type of A and b", name)
	}
	return typed, nil
}
