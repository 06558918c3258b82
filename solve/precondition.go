package solve

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Preconditioner applies M⁻¹, for an M that is near A and easy to invert. Pass
// it to a solve with [Precondition]. It does not see later changes to the matrix
// that it was made from, and any number of solves may share it.
type Preconditioner[T tensor.Float] struct {
	name string
	size int
	// At most one of these is set.
	diagonal []T // of M⁻¹
	apply    func(ctx context.Context, z, r []T) error
}

// NewPreconditioner returns the caller's own preconditioner for n unknowns.
// apply sets dst to M⁻¹·r, for a linear M that never changes, under the rules of [Func].
func NewPreconditioner[T tensor.Float](n int, apply func(ctx context.Context, dst, r []T) error) *Preconditioner[T] {
	return &Preconditioner[T]{name: "custom", size: n, apply: apply}
}

// Jacobi returns the preconditioner that divides by the diagonal of a square
// matrix. It adds no pass over memory to an iteration. A zero on the diagonal is
// a [*PivotError].
func Jacobi[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option,
) (*Preconditioner[T], error) {
	return typedFor[T]().Jacobi(call.New(ctx, "solve.Jacobi", opts), a)
}

func (typed[T]) Jacobi(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error) {
	if err := checkSquare(c, a.Shape()); err != nil {
		return nil, err
	}
	diagonal, err := diagonalOf(c, a)
	if err != nil {
		return nil, err
	}
	for row, d := range diagonal {
		if diagonal[row] = 1 / d; !isNumber(diagonal[row]) {
			return nil, c.Wrap(&PivotError{Row: row})
		}
	}
	return &Preconditioner[T]{name: jacobiName, size: len(diagonal), diagonal: diagonal}, nil
}

// diagonalOf returns a copy of the diagonal of a matrix, all of which it checks.
func diagonalOf[T tensor.Float](c call.Call, a *sparse.Compressed[T]) ([]T, error) {
	if err := checkEntries(c, a); err != nil {
		return nil, err
	}
	diagonal, err := a.Diagonal(c.Context(), 0, c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer diagonal.Free()
	own, err := call.Raw[T](c, diagonal.Len())
	copy(own, diagonal.Data())
	return own, err
}

// ColumnScaling returns the preconditioner for [LSQR] that gives the columns of a
// length 1, which is Jacobi's for the normal equations. Zero columns are left alone.
func ColumnScaling[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option,
) (*Preconditioner[T], error) {
	return typedFor[T]().ColumnScaling(call.New(ctx, "solve.ColumnScaling", opts), a)
}

func (typed[T]) ColumnScaling(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error) {
	if err := checkMatrix(c, a.Shape()); err != nil {
		return nil, err
	}
	if err := checkEntries(c, a); err != nil {
		return nil, err
	}
	norms, err := sparse.Norm(c.Context(), a, sparse.PerColumn, 2, c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer norms.Free()
	factors, err := call.Raw[T](c, norms.Len())
	if err != nil {
		return nil, err
	}
	return scalingBy(factors, norms.Data()), nil
}

// scalingBy fills factors, and returns them as the preconditioner that divides by the norms.
func scalingBy[T tensor.Float](factors []T, norms []float64) *Preconditioner[T] {
	for i := range factors {
		if factors[i] = T(1 / norms[i]); !isNumber(factors[i]) || factors[i] == 0 {
			factors[i] = 1
		}
	}
	return &Preconditioner[T]{name: jacobiName, size: len(factors), diagonal: factors}
}

// preconditionerFor returns the one among the options, or else the identity.
func preconditionerFor[T tensor.Float](c call.Call, opts []lacuna.Option, unknowns int) (*Preconditioner[T], error) {
	switch m, err := typedOption[Preconditioner[T]](c, "preconditioner", preconditionerKey.Get(opts, nil)); {
	case m == nil:
		return &Preconditioner[T]{name: noneName}, err
	case m.size != unknowns:
		return nil, c.Errorf(fault.Shape, "the preconditioner is for %s, but the system has %d",
			countOf(m.size, "unknown"), unknowns)
	default:
		return m, nil
	}
}

// imageOf returns where M⁻¹·v is to lie: in v itself, if M is the identity.
func (s *solver[T]) imageOf(v []T) []T {
	if s.m.diagonal == nil && s.m.apply == nil {
		return v
	}
	return s.vector(s.columns)
}

// applyPart sets a chunk of z to M⁻¹·r if M is diagonal. A pass calls it as soon
// as it has that chunk of r, and applyWhole follows the pass.
func (s *solver[T]) applyPart(z, r []T, lo, hi int) {
	if d := s.m.diagonal; d != nil {
		krylov.Weigh(z[lo:hi], d[lo:], r[lo:])
	}
}

// applyWhole sets z to M⁻¹·r if M is not diagonal.
func (s *solver[T]) applyWhole(z, r []T) {
	if s.m.apply != nil && s.err == nil {
		s.err = s.call.Wrap(s.m.apply(s.call.Context(), z, r))
	}
}
