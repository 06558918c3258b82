package solve

import (
	"fmt"
	"math"

	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Solution is the outcome of a solve. Where b has several columns, each
// measure is the largest among them.
type Solution[T Scalar] struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	X          *tensor.Dense[T]
	Iterations int     // for a factorisation, of refinement
	Residual   float64 // ‖b − A·X‖ / ‖b‖, computed from X; 0 for a zero b

	// BackwardError is the greatest |b − A·X| / (|A|·|X| + |b|) of any row: X is exact for a system whose entries
	// differ by that share. No scaling of rows or columns changes it, but that an unknown counts as at least
	// about 1e-8 of the largest. For least squares it is the greatest |aᵀ·r| / (‖a‖·‖b‖) of any column a, or a
	// little less. An iterative method estimates it from above.
	BackwardError float64
	// Condition is how much a backward error may be magnified in X, relative to its largest element.
	// [Linear] and [LinearComplex] estimate it where they factor a matrix of full rank. Otherwise it is 0.
	Condition float64
	// Notes say, in words for people, why X may deserve less trust than usual.
	Notes []string

	// What was used, as [MethodNames] and [PreconditionerNames] have it, or "custom".
	Method, Preconditioner string

	noise float64 // about how much rounding Residual has
}

// A Result is the [Solution] of a real system.
type Result[T tensor.Float] = Solution[T]

// doubtLimit is the relative error of X that calls for a note: five correct digits, or two in single precision.
func doubtLimit[T Scalar]() float64 { return byType[T](1e-2, 1e-5) }

func conditionNotes[T Scalar](condition, backwardError float64) []string {
	doubt := condition * max(backwardError, byType[T](0x1p-24, 0x1p-53))
	if doubt < doubtLimit[T]() {
		return nil
	}
	digits := "no correct digit"
	if doubt <= 0.1 {
		digits = "as few as " + countOf(int(-math.Log10(doubt)), "correct digit")
	}
	return []string{fmt.Sprintf("the system is ill-conditioned (about %.0e): x may have %s", condition, digits)}
}
