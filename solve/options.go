package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

var (
	toleranceKey     = call.Key[float64]{Name: "solve.Tolerance", Takers: iterations + " solve.TruncatedSVD solve.FitPCA solve.Eigen"}
	maxIterationsKey = call.Key[int]{Name: "solve.MaxIterations", Takers: iterations + " solve.TruncatedSVD solve.FitPCA solve.Eigen"}
)

// Tolerance sets the relative residual at which a method stops. It lies between 0 and 1. For a linear system the
// default is 1e-8 in float64 and 1e-5 in float32, and then the backward error must be small too. [Linear],
// the iterative methods, [TruncatedSVD], [FitPCA] and [Eigen] take it.
func Tolerance(relative float64) lacuna.Option { return toleranceKey.Set(relative) }

// MaxIterations makes a method give up after n iterations. For a linear system the default is ten for each
// unknown, and at least 1,000. Whatever takes [Tolerance] takes it.
func MaxIterations(n int) lacuna.Option { return maxIterationsKey.Set(n) }

func defaultTolerance[T Scalar]() float64 { return byType[T](1e-5, 1e-8) }

// limits say when a method stops.
type limits struct {
	tolerance  float64
	iterations int
}

// limitsOf returns the checked options, or the defaults where there are none.
func limitsOf(c call.Call, opts []lacuna.Option, defaults limits) (limits, error) {
	l := limits{toleranceKey.Get(opts, defaults.tolerance), maxIterationsKey.Get(opts, defaults.iterations)}
	if !(l.tolerance > 0 && l.tolerance < 1) {
		return l, c.Errorf(fault.Invalid, "the tolerance must lie between 0 and 1, but is %v", l.tolerance)
	}
	if l.iterations < 1 {
		return l, c.Errorf(fault.Invalid, "the iteration limit must be at least 1, but is %d", l.iterations)
	}
	return l, nil
}
