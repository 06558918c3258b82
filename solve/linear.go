package solve

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	cgName, bicgstabName, gmresName, lsqrName = "cg", "bicgstab", "gmres", "lsqr"
	noneName, jacobiName, ilu0Name            = "none", "jacobi", "ilu0"
)

// MethodNames returns the names that [MethodName] takes: the iterative methods, and then [FactorizationNames].
func MethodNames() []string {
	return append([]string{cgName, bicgstabName, gmresName, lsqrName}, FactorizationNames()...)
}

// PreconditionerNames returns the names that [PreconditionerName] takes. For
// lsqr, "jacobi" means [ColumnScaling].
func PreconditionerNames() []string { return []string{noneName, jacobiName, ilu0Name} }

func methodNamed[T tensor.Float](name string) method[T] {
	m := method[T]{name: name, leastSquares: name == lsqrName}
	switch name {
	case cgName:
		m.setUp = setUpCG[T]
	case bicgstabName:
		m.setUp = setUpBiCGStab[T]
	case gmresName:
		m.setUp = setUpGMRES[T]
	default:
		m.setUp = setUpLSQR[T]
	}
	return m
}

// Linear solves A·x = b by a method that suits the matrix, and names it in the result. Where the factors
// cost little enough it solves as [Factorize] and [Factor.Solve] do. Otherwise it iterates:
//
//   - [LSQR] with no preconditioner, if A is not square;
//   - [CG] with [Jacobi], if A is symmetric and its diagonal positive;
//   - [GMRES] with [ILU0] otherwise, and where CG finds A not positive definite.
//
// A preconditioner of its own choice is left out if it cannot be made. If the iteration fails, it factors after all.
//
// Where there are many solutions it looks for the shortest. A square system that has none is an error
// that matches [ErrSingular] and [ErrNotConverged].
//
// [MethodName] overrules the choice. Any option of the iterative methods, such as [Tolerance], [Guess] or
// [PreconditionerName], asks for one of those; a factorisation that is named ignores them.
func Linear[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], b *tensor.Dense[T], opts ...lacuna.Option,
) (Result[T], error) {
	return factoringFor[T]().Linear(call.New(ctx, "solve.Linear", opts), a, b, opts)
}

// LinearComplex is [Linear] for a complex system. Cholesky takes a Hermitian matrix. The iterative methods work
// on the real system of twice the size, and take neither [Guess] nor [Precondition].
func LinearComplex[T complex64 | complex128](
	ctx context.Context, a *sparse.Compressed[T], b *tensor.Dense[T], opts ...lacuna.Option,
) (Solution[T], error) {
	return factoringFor[T]().Linear(call.New(ctx, "solve.LinearComplex", opts), a, b, opts)
}

// iterate solves by the iterative method of that name, or chooses one.
func iterate[T tensor.Float](
	c call.Call, method string, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option,
) (Solution[T], error) {
	if method != "" {
		return solveBy(c, method, a, b, opts)
	}
	return iterateByChoice(c, a, b, opts)
}

func iterateByChoice[T tensor.Float](
	c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option,
) (Result[T], error) {
	if rows, columns := a.Dims(); rows != columns {
		return solveBy(c, lsqrName, a, b, opts)
	}
	diagonal, err := diagonalOf(c, a)
	if err != nil {
		return Result[T]{}, err
	}
	if !slices.ContainsFunc(diagonal, func(d T) bool { return d <= 0 }) {
		symmetric, err := isSymmetric(c, a)
		if err != nil {
			return Result[T]{}, err
		}
		if symmetric {
			if result, err := solveBy(c, cgName, a, b, opts); !errors.Is(err, ErrNotPositiveDefinite) {
				return result, err
			}
		}
	}
	return solveBy(c, gmresName, a, b, opts)
}

func checkName(c call.Call, kind, name string, known []string) error {
	if name != "" && !slices.Contains(known, name) {
		return c.Errorf(fault.Invalid, "the %s is one of %s, not %q", kind, strings.Join(known, ", "), name)
	}
	return nil
}

// solveBy runs a method with the preconditioner that was asked for, or with its usual one.
func solveBy[T tensor.Float](
	c call.Call, method string, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option,
) (Result[T], error) {
	rows, columns := a.Dims()
	asked := preconditionerNameKey.Get(opts, "")
	var build func(context.Context, *sparse.Compressed[T], ...lacuna.Option) (*Preconditioner[T], error)
	switch {
	case preconditionerKey.Get(opts, nil) != nil || asked == noneName:
	case method == lsqrName && asked == jacobiName:
		build = ColumnScaling[T]
	case method == lsqrName && asked == ilu0Name:
		return Result[T]{}, errNotDiagonal(c, asked)
	case method == lsqrName || rows != columns:
	case asked == jacobiName || asked == "" && method == cgName:
		build = Jacobi[T]
	default:
		build = ILU0[T]
	}
	if build != nil {
		m, err := build(c.Context(), a, c.Resources()...)
		if err != nil && (asked != "" || !errors.Is(err, fault.Invalid)) {
			return Result[T]{}, c.Wrap(err)
		}
		opts = append(slices.Clip(opts), Precondition(m))
	}
	return typed[T]{}.Iterate(c, method, a, b, opts)
}

// symmetryTolerance is how much assembly could have rounded an entry, relative to the diagonal.
func symmetryTolerance[T Scalar]() float64 { return byType[T](1e-6, 1e-13) }

// isSymmetric reports whether a square matrix differs from its transpose by no
// more than assembly could have rounded, beside the diagonal.
func isSymmetric[T tensor.Float](c call.Call, a *sparse.Compressed[T]) (bool, error) {
	all, err := minusTranspose(c, a)
	if err != nil {
		return false, c.Wrap(err)
	}
	difference, err := sparse.Prune(c.Context(), all, 0, c.Resources()...)
	if all.Free(); err != nil {
		return false, c.Wrap(err)
	}
	defer difference.Free()
	root := func(i int) float64 { return math.Sqrt(math.Abs(float64(a.At(i, i)))) }
	for index, value := range difference.All() {
		if math.Abs(float64(value)) > symmetryTolerance[T]()*root(index[0])*root(index[1]) {
			return false, nil
		}
	}
	return true, nil
}

// minusTranspose returns a - aᵀ in CSR.
func minusTranspose[T tensor.Float](c call.Call, a *sparse.Compressed[T]) (*sparse.Compressed[T], error) {
	ctx, opts := c.Context(), c.Resources()
	transposed, err := a.T().ToLayout(ctx, sparse.CSR, opts...)
	if err != nil {
		return nil, err
	}
	defer transposed.Free()
	if a.Layout() != sparse.CSR {
		if a, err = a.ToLayout(ctx, sparse.CSR, opts...); err != nil {
			return nil, err
		}
		defer a.Free()
	}
	return sparse.Sub(ctx, a, transposed, opts...)
}
