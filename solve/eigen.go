package solve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/engine/eigen"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Which says what eigenvalues to find. The zero value is [Smallest].
type Which struct {
	kind  spectrumPart
	value float64
}

type spectrumPart uint8

const (
	smallest spectrumPart = iota
	largest
	largestMagnitude
	nearest
)

// The ends of the spectrum. Smallest and Largest go by sign: −9 is smaller than 1.
var (
	Smallest         = Which{kind: smallest}
	Largest          = Which{kind: largest}
	LargestMagnitude = Which{kind: largestMagnitude}
)

// Nearest asks for the eigenvalues nearest to a value, which may be one itself.
func Nearest(value float64) Which { return Which{nearest, value} }

// rank is less for an eigenvalue that is wanted more.
func (w Which) rank(value float64) float64 {
	return [...]float64{value, -value, -math.Abs(value), math.Abs(value - w.value)}[w.kind]
}

// Eigenpairs are some eigenvalues with their vectors.
type Eigenpairs[T tensor.Float] struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Values  []float64        // the most extreme, or the nearest, first
	Vectors *tensor.Dense[T] // (n, k), with orthonormal columns

	Iterations int
}

// Eigen returns k eigenpairs of a symmetric matrix, by block Lanczos in double precision. A repeated
// eigenvalue is found as often as it occurs. The element of greatest magnitude in each vector is positive.
//
// It factors A − σ·I for a σ beside the wanted values, and iterates with the inverse. [Nearest] needs that. At an end of
// the spectrum it uses only products where those converge at once, or the factors would cost too much. An eigenvalue's
// error is within the tolerance, by default 1e-10, times its distance from σ, or with products times the norm of A.
//
// An iteration works on 16 vectors. The call holds about 2k + 120 vectors, and the factors.
func Eigen[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], k int, which Which, opts ...lacuna.Option,
) (*Eigenpairs[T], error) {
	return typedFor[T]().Eigen(call.New(ctx, "solve.Eigen", opts), a, k, which, opts)
}

func (typed[T]) Eigen(c call.Call, a *sparse.Compressed[T], k int, which Which, opts []lacuna.Option) (*Eigenpairs[T], error) {
	if err := checkSquare(c, a.Shape()); err != nil {
		return nil, err
	}
	n, _ := a.Dims()
	l, err := limitsOf(c, opts, limits{tolerance: byType[T](1e-7, 1e-10), iterations: max(10_000, 100*k)})
	switch {
	case err != nil:
		return nil, err
	case k < 1:
		return nil, c.Errorf(fault.Invalid, "the number of eigenvalues must be at least 1, but is %d", k)
	case k > n:
		return nil, c.Errorf(fault.Shape, "a %d × %d matrix has %s, not %d", n, n, countOf(n, "eigenvalue"), k)
	case !isNumber(which.value):
		return nil, c.Errorf(fault.Invalid, "no eigenvalue is nearest to %v", which.value)
	}
	var found eigen.Pairs
	p := eigen.Problem{Goal: svd.Goal{Count: k, Tolerance: l.tolerance, MaxIterations: l.iterations}}
	err = withRows(c, a, false, func(m direct.Matrix[float64]) (err error) {
		if p.Symmetry, err = m.Symmetry(c, symmetryTolerance[T]()); err != nil {
			return err
		} else if !p.Symmetry.Hermitian {
			return errNotHermitian[T](p.Symmetry)
		}
		p.A, p.Budget = m, budgetFor(len(m.Values))
		found, err = findPairs(c, p, which)
		return err
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(found.Values, func(value float64) bool { return math.IsInf(value, 0) }) {
		return nil, c.Errorf(fault.Invalid, "an eigenvalue overflows float64: scale the matrix")
	}
	pairs, err := sortPairs[T](c, found, which, n)
	if err != nil {
		return nil, err
	}
	return pairs, shortfallOf(c, found, p.Goal)
}

func findPairs(c call.Call, p eigen.Problem, which Which) (eigen.Pairs, error) {
	a, err := sparse.UnsafeCompressed(sparse.CSR, []int{p.A.Rows(), p.A.Columns}, p.A.Pointers, p.A.Indices, p.A.Values, c.Resources()...)
	if err != nil {
		return eigen.Pairs{}, err
	}
	switch p.Times = blockProduct(c, a); which.kind {
	case smallest:
		return eigen.Extreme(c, p, 1)
	case largest:
		return eigen.Extreme(c, p, -1)
	case largestMagnitude:
		return eigen.Dominant(c, p)
	}
	return eigen.Nearest(c, p, which.value)
}

func sortPairs[T tensor.Float](c call.Call, found eigen.Pairs, which Which, n int) (*Eigenpairs[T], error) {
	k := len(found.Values)
	rows, err := tensor.Empty[float64]([]int{k, n}, c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer rows.Free()
	if _, err := orient(found.Right, rows); err != nil {
		return nil, err
	}
	pairs, order := &Eigenpairs[T]{Iterations: found.Iterations}, make([]int, k)
	if pairs.Vectors, err = tensor.Empty[T]([]int{n, k}, c.Resources()...); err != nil {
		return nil, c.Wrap(err)
	}
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(which.rank(found.Values[i]), which.rank(found.Values[j])) })
	vectors := pairs.Vectors.Data()
	for j, from := range order {
		pairs.Values = append(pairs.Values, found.Values[from]+0) // Not −0.
		for i, x := range rows.Row(from) {
			vectors[i*k+j] = T(x)
		}
	}
	return pairs, nil
}
