package solve

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// FactorizationNames returns the methods of [Factorize].
func FactorizationNames() []string { return []string{direct.Cholesky, direct.LU, direct.QR} }

// OrderingNames returns the names that [Order] and [OrderingName] take: approximate minimum degree, its column
// form, nested dissection, reverse Cuthill-McKee, and the order that the matrix has.
func OrderingNames() []string {
	return []string{direct.MinimumDegree, direct.ColumnMinimumDegree, direct.Dissection, direct.Band, direct.Natural}
}

// Order lists the columns of a matrix in the ordering of that name, for [sparse.Compressed.GatherColumns].
// "colamd" reduces the fill of AᵀA, and takes any shape. The others need a square matrix, work on
// the pattern of A + Aᵀ, and are for the rows too.
func Order[T Scalar](ctx context.Context, a *sparse.Compressed[T], name string, opts ...lacuna.Option) ([]int, error) {
	return factoringFor[T]().Order(call.New(ctx, "solve.Order", opts), a, name)
}

// Cost is the size of a factorisation, as its analysis has found it.
type Cost struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	Method, Ordering string
	Entries          int     // of L for Cholesky, of L and U for LU, and of R for QR
	Flops            float64 // multiplications and additions
	Bytes            int     // about the most that it holds at once
}

// An Analysis is the ordering of a pattern and the structure of its factors. It does not change, so
// any number of goroutines may share it.
type Analysis[T Scalar] struct {
	cost    Cost
	engine  *direct.Analysis
	pattern csr.Pattern[int32]
	request direct.Request // as it was asked for
}

// Analyze prepares to factor matrices that have the pattern of a, stored zeros included. It chooses a
// method as [Factorize] does. LU also chooses its diagonal by these values, so they should be typical.
func Analyze[T Scalar](ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option) (*Analysis[T], error) {
	return factoringFor[T]().Analyze(call.New(ctx, "solve.Analyze", opts), a, opts)
}

// Cost returns what a factorisation will take. LU may take more, where it has to delay pivots.
func (an *Analysis[T]) Cost() Cost { return an.cost }

// Factorize is the function of that name for a matrix with the pattern that was analysed. If Cholesky
// was chosen, and not named, a matrix that it does not suit is analysed anew for LU.
func (an *Analysis[T]) Factorize(ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option) (*Factor[T], error) {
	return factoringFor[T]().Factorize(call.New(ctx, "solve.Analysis.Factorize", opts), an, a, nil)
}

// A Factor is the factors of a matrix, with a copy of that. It does not change, so any number of
// goroutines may share it.
type Factor[T Scalar] struct {
	_ [0]func() // Not comparable, so that it can gain any field.

	cost  Cost
	typed interface {
		Solve(c call.Call, b *tensor.Dense[T], task direct.Task) (Solution[T], error)
		LogDeterminant(c call.Call) (float64, T, error)
		Condition(c call.Call) (float64, error)
	}
}

// Factorize factors a matrix, in double precision whatever its type. Unless [MethodName] says otherwise, it uses
//
//   - "cholesky", if a is symmetric, or Hermitian, and positive definite;
//   - "lu", if it is any other square matrix;
//   - "qr", if it is not square.
//
// A matrix that is singular to working precision, or lacks full rank, is a [*PivotError]; so is one that is not
// positive definite, if Cholesky was named. Factors that would not fit in memory are refused before they are computed.
func Factorize[T Scalar](ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option) (*Factor[T], error) {
	return factoringFor[T]().Factorize(call.New(ctx, "solve.Factorize", opts), nil, a, opts)
}

// Cost returns what the factorisation took.
func (f *Factor[T]) Cost() Cost { return f.cost }

// Solve returns the solution of A·x = b, or with [Transposed] of Aᵀ·x = b. For a tall matrix that is the x with the
// least residual, and for a wide one the shortest. The columns of b run in parallel, and each is refined.
func (f *Factor[T]) Solve(ctx context.Context, b *tensor.Dense[T], opts ...lacuna.Option) (Solution[T], error) {
	return f.typed.Solve(call.New(ctx, "solve.Factor.Solve", opts), b, direct.Task{Transposed: transposedKey.Get(opts, false)})
}

// LogDeterminant returns the determinant of a square matrix as sign·exp(log), where |sign| is 1.
func (f *Factor[T]) LogDeterminant() (log float64, sign T, err error) {
	return f.typed.LogDeterminant(call.Plain("solve.Factor.LogDeterminant", nil))
}

// Condition estimates the condition number ‖A‖·‖A⁻¹‖ in the 1-norm, at the cost of a few solves. The estimate
// is never too large, and seldom too small by a factor of three. It changes with the scaling of rows and columns.
func (f *Factor[T]) Condition(ctx context.Context, opts ...lacuna.Option) (float64, error) {
	return f.typed.Condition(call.New(ctx, "solve.Factor.Condition", opts))
}
