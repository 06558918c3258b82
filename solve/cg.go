package solve

import (
	"context"
	"errors"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// CG solves A·x = b by conjugate gradients. A and the preconditioner must be
// symmetric and positive definite; where an iteration shows that they are not,
// the error matches [ErrNotPositiveDefinite].
//
// An iteration costs one product and two more passes over the vectors.
func CG[T tensor.Float, A Operator[T]](
	ctx context.Context, a A, b *tensor.Dense[T], opts ...lacuna.Option,
) (Result[T], error) {
	return typedFor[T]().Iterate(call.New(ctx, "solve.CG", opts), cgName, a, b, opts)
}

var (
	errOverflow = fault.Errorf(ErrBreakdown, "the method broke down on an overflow or a NaN")

	errAsymmetric       = fault.Errorf(ErrNotPositiveDefinite, "the matrix is not symmetric")
	errIndefiniteFactor = fault.Errorf(ErrNotPositiveDefinite, "the preconditioner is not positive definite")
)

// isFatal reports whether a restart is no remedy for what ended a cycle.
func isFatal(cause error) bool { return errors.Is(cause, ErrNotPositiveDefinite) }

// blameAsymmetry returns why CG failed, if that is plain from the matrix, and
// otherwise the cause that it is given. No iteration can tell.
func (s *solver[T]) blameAsymmetry(cause error) error {
	if s.matrix == nil {
		return cause
	}
	if symmetric, err := isSymmetric(s.call, s.matrix); err == nil && !symmetric {
		return errAsymmetric
	}
	return cause
}

// conjugateGradients never stores z = M⁻¹·r for a diagonal M. It steps x in the
// pass that turns p, which reads p anyway and knows the new residual.
type conjugateGradients[T tensor.Float] struct {
	*solver[T]
	p, q, z, from []T
	alpha, beta   float64

	curvature, descend, alignment, advance pass
}

func setUpCG[T tensor.Float](s *solver[T], _ []lacuna.Option) cycle {
	s.reserve(&s.system, 2)
	g := &conjugateGradients[T]{solver: s, p: s.vector(s.rows), q: s.vector(s.rows), z: s.r}
	if s.spare = s.vector(s.rows); s.m.apply != nil {
		g.z = s.vector(s.rows)
	}
	g.curvature = func(lo, hi int, sums []float64) { sums[0], _ = krylov.Dots(g.p[lo:hi], g.q[lo:]) }
	g.alignment = func(lo, hi int, sums []float64) { sums[0], _ = krylov.Dots(g.z[lo:hi], s.r[lo:]) }
	g.descend, g.advance = g.descendPlainly, g.advancePlainly
	if d := s.m.diagonal; d != nil {
		g.descend = func(lo, hi int, sums []float64) {
			sums[0], sums[1] = krylov.Descend(s.r[lo:hi], g.q[lo:], d[lo:], g.alpha)
		}
		g.advance = func(lo, hi int, _ []float64) {
			krylov.Advance(s.x[lo:hi], g.from[lo:], g.p[lo:], s.r[lo:], d[lo:], g.alpha, g.beta)
		}
	}
	return g.run
}

func (g *conjugateGradients[T]) descendPlainly(lo, hi int, sums []float64) {
	sums[0] = krylov.Combine(g.r[lo:hi], 1, g.r[lo:], -g.alpha, g.q[lo:])
	sums[1] = sums[0]
}

func (g *conjugateGradients[T]) advancePlainly(lo, hi int, _ []float64) {
	krylov.Combine(g.x[lo:hi], 1, g.from[lo:], g.alpha, g.p[lo:])
	krylov.Combine(g.p[lo:hi], 1, g.z[lo:], g.beta, g.p[lo:])
}

// lower takes alpha·q from r, and returns its norm and r·M⁻¹·r.
func (g *conjugateGradients[T]) lower() (residual, rz float64) {
	sums := g.sweep(g.rows, 2, g.descend)
	residual, rz = rootOf(sums[0], g.r), sums[1]
	if g.m.apply != nil {
		g.applyWhole(g.z, g.r)
		rz = g.sweep(g.rows, 1, g.alignment)[0]
	}
	return residual, rz
}

func (g *conjugateGradients[T]) run(float64) error {
	// A step of length zero gives the first direction.
	clear(g.p)
	clear(g.q)
	g.alpha, g.beta, g.from = 0, 0, g.x
	_, rz := g.lower()
	g.sweep(g.rows, 0, g.advance)
	for {
		curvature := g.multiply(g.forward, g.q, g.p, 1, g.curvature)[0]
		switch {
		case !isNumber(rz) || !isNumber(curvature):
			return errOverflow
		case curvature <= 0 || rz <= 0 && g.m.name == jacobiName:
			return ErrNotPositiveDefinite
		case rz <= 0:
			return errIndefiniteFactor
		}
		g.alpha = rz / curvature
		residual, next := g.lower()
		if !isNumber(residual) {
			return errOverflow
		}
		g.beta, rz, g.from = next/rz, next, g.moveTo(residual)
		if g.sweep(g.rows, 0, g.advance); !g.proceed(residual) {
			return nil
		}
	}
}
