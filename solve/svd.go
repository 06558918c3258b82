package solve

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// SVD is the leading part of a singular value decomposition: U·diag(Values)·VT is
// the matrix of rank k that is nearest to the original.
type SVD[T tensor.Float] struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	U      *tensor.Dense[T] // (rows, k), with orthonormal columns
	Values []float64        // largest first
	VT     *tensor.Dense[T] // (k, columns), with orthonormal rows

	Iterations int
}

// TruncatedSVD returns the k largest singular values of a matrix, with their
// vectors. k may be as large as the shorter side.
//
// An iteration multiplies a, and then its transpose, by 16 vectors. Beside the
// result, the call holds two copies of a, k vectors of its longer side, and
// about 2k + 120 of its shorter side.
func TruncatedSVD[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], k int, opts ...lacuna.Option,
) (*SVD[T], error) {
	return typedFor[T]().TruncatedSVD(call.New(ctx, "solve.TruncatedSVD", opts), a, k, opts)
}

func (typed[T]) TruncatedSVD(c call.Call, a *sparse.Compressed[T], k int, opts []lacuna.Option) (*SVD[T], error) {
	goal, err := goalOf(c, a, k, false, opts)
	if err != nil {
		return nil, err
	}
	rows, columns := a.Dims()
	s := new(SVD[T])
	if s.U, err = tensor.Empty[T]([]int{rows, k}, c.Resources()...); err != nil {
		return nil, c.Wrap(err)
	}
	if s.VT, err = tensor.Empty[T]([]int{k, columns}, c.Resources()...); err != nil {
		return nil, c.Wrap(err)
	}
	m, err := copyBothWays(c, a)
	if err != nil {
		return nil, err
	}
	defer m.free()
	largest, err := sparse.Norm(c.Context(), m.byRow, sparse.Overall, math.Inf(1), c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer largest.Free()
	unit := unitFor(largest.At())
	if err := m.rewrite(columnMap{unit: unit}); err != nil {
		return nil, err
	}
	found, err := svd.Largest(c, m.operator(), goal)
	if err != nil {
		return nil, err
	}
	signs, err := orient(found.Right, s.VT)
	if err != nil {
		return nil, err
	}
	if err := found.Left.CopyColumns(s.U.Data(), signs); err != nil {
		return nil, err
	}
	s.Values, s.Iterations = found.Values, found.Iterations
	for i := range s.Values {
		s.Values[i] *= unit
	}
	return s, shortfallOf(c, found, goal)
}

// goalOf checks the operands and options of a decomposition.
func goalOf[T tensor.Float](
	c call.Call, a *sparse.Compressed[T], k int, centred bool, opts []lacuna.Option,
) (svd.Goal, error) {
	if err := checkMatrix(c, a.Shape()); err != nil {
		return svd.Goal{}, err
	}
	if k < 1 {
		return svd.Goal{}, c.Errorf(fault.Invalid, "the number of components must be at least 1, but is %d", k)
	}
	rows, columns := a.Dims()
	most, when := min(rows, columns), ""
	if centred && rows <= columns {
		most, when = max(rows-1, 0), " once it is centred"
	}
	if k > most {
		return svd.Goal{}, c.Errorf(fault.Shape, "a %d × %d matrix has at most %s%s, not %d",
			rows, columns, countOf(most, "component"), when, k)
	}
	l, err := limitsOf(c, opts, limits{tolerance: byType[T](1e-4, 1e-8), iterations: max(10_000, 100*k)})
	return svd.Goal{Count: k, Tolerance: l.tolerance, MaxIterations: l.iterations}, err
}

// shortfallOf returns nil for a decomposition that has converged.
func shortfallOf[T tensor.Float](c call.Call, found svd.Result[T], goal svd.Goal) error {
	if found.Converged {
		return nil
	}
	return c.Wrap(&ConvergenceError{
		Iterations: found.Iterations, Residual: found.Residual, Tolerance: goal.Tolerance, cause: ErrIterationLimit,
	})
}

// orient writes vectors to the rows of dst, each with the sign that makes its
// largest element positive, and returns the signs.
func orient[T tensor.Float](vectors *svd.Basis[T], dst *tensor.Dense[T]) (signs []T, err error) {
	if err := vectors.CopyRows(dst.Data()); err != nil {
		return nil, err
	}
	signs = make([]T, dst.Shape()[0])
	for i := range signs {
		row := dst.Row(i)
		var largest T
		for _, x := range row {
			if x*x > largest*largest {
				largest = x
			}
		}
		if signs[i] = 1; largest < 0 {
			signs[i] = -1
			for j, x := range row {
				row[j] = -x
			}
		}
	}
	return signs, nil
}

// unitFor returns the unit in which to count numbers up to x, so that their powers
// stay clear of overflow and underflow. It is a power of two, so dividing by it
// loses no bits, and it is 1 for numbers that need none.
func unitFor(x float64) float64 {
	if x == 0 || 1 <= x && x <= 0x1p12 {
		return 1
	}
	_, exponent := math.Frexp(x)
	return math.Ldexp(0.5, exponent)
}
