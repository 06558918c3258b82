package solve

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// LSQR minimises ‖b − A·x‖ for an A of any shape and rank, by the method of Paige
// and Saunders. Of many minimisers it finds the one nearest to the guess, which
// by default is the shortest.
//
// It has also converged when the residual r is as good as orthogonal to the
// columns: ‖Aᵀ·r‖ ≤ tolerance·‖A‖·‖r‖, give or take the rounding in r. The
// result's Residual may then be far above the tolerance.
//
// It needs products with Aᵀ, which a plan lacks. It takes only a diagonal
// preconditioner D, such as [ColumnScaling], and then works on A·D, so that
// nearness is measured by ‖D⁻¹·x‖. An iteration costs two products.
func LSQR[T tensor.Float, A Operator[T]](
	ctx context.Context, a A, b *tensor.Dense[T], opts ...lacuna.Option,
) (Result[T], error) {
	return typedFor[T]().Iterate(call.New(ctx, "solve.LSQR", opts), lsqrName, a, b, opts)
}

func errNotDiagonal(c call.Call, preconditioner string) error {
	return c.Errorf(fault.Unsupported, "lsqr takes only a diagonal preconditioner, not %s", preconditioner)
}

// leastSquares is LSQR. Its vectors u, which lies in r, and v are not given
// length 1: that goes into the factors of the next pass, which saves two passes.
type leastSquares[T tensor.Float] struct {
	*solver[T]
	v, dv, w, av, atu []T
	fresh, old        float64 // the factors of a product and of the vector that it joins
	stride            float64 // along w
	size              float64 // the best lower bound on ‖A·D‖
	settled           bool    // whether the last cycle met its test of orthogonality

	nextU, nextV, advance pass
}

func setUpLSQR[T tensor.Float](s *solver[T], _ []lacuna.Option) cycle {
	if s.m.apply != nil {
		s.err = errNotDiagonal(s.call, s.m.name)
	}
	s.reserve(&s.system, 1)
	g := &leastSquares[T]{
		solver: s, v: s.vector(s.columns), w: s.vector(s.columns), av: s.vector(s.rows), atu: s.vector(s.columns),
	}
	g.dv, s.isOptimal = s.imageOf(g.v), g.isOrthogonal
	g.nextU = func(lo, hi int, sums []float64) {
		sums[0] = krylov.Combine(s.r[lo:hi], g.fresh, g.av[lo:], g.old, s.r[lo:])
	}
	g.nextV = func(lo, hi int, sums []float64) {
		s.applyPart(g.atu, g.atu, lo, hi)
		sums[0] = krylov.Combine(g.v[lo:hi], g.fresh, g.atu[lo:], g.old, g.v[lo:])
		s.applyPart(g.dv, g.v, lo, hi)
	}
	g.advance = func(lo, hi int, _ []float64) {
		krylov.Combine(s.x[lo:hi], 1, s.x[lo:], g.stride, g.w[lo:])
		krylov.Combine(g.w[lo:hi], g.fresh, g.dv[lo:], g.old, g.w[lo:])
	}
	return g.run
}

// stepU sets u to fresh·A·D·v + old·u, and returns its norm.
func (g *leastSquares[T]) stepU(fresh, old float64) float64 {
	g.fresh, g.old = fresh, old
	return rootOf(g.multiply(g.forward, g.av, g.dv, 1, g.nextU)[0], g.r)
}

// stepV sets v to fresh·D·Aᵀ·u + old·v, and returns its norm.
func (g *leastSquares[T]) stepV(fresh, old float64) float64 {
	g.fresh, g.old = fresh, old
	return rootOf(g.multiply(g.reverse, g.atu, g.r, 1, g.nextV)[0], g.v)
}

// stepX adds stride·w to x, and sets w to fresh·D·v + old·w.
func (g *leastSquares[T]) stepX(stride, fresh, old float64) {
	g.stride, g.fresh, g.old = stride, fresh, old
	g.sweep(g.columns, 0, g.advance)
}

// gradient starts v afresh as D·Aᵀ·r / norm, and returns its length.
func (g *leastSquares[T]) gradient(norm float64) float64 {
	clear(g.v)
	return g.stepV(1/norm, 0)
}

func (g *leastSquares[T]) run(uNorm float64) error {
	alpha := g.gradient(uNorm)
	if g.settled = alpha == 0; g.settled {
		return nil
	}
	vNorm := g.stepV(0, 1/alpha)
	clear(g.w)
	g.stepX(0, 1/vNorm, 0)
	for residual, diagonal := uNorm, alpha; ; {
		uNorm = g.stepU(1/(alpha*vNorm), -1/uNorm)
		beta := alpha * uNorm
		g.size = max(g.size, math.Hypot(alpha, beta))
		if alpha = 0; beta != 0 {
			vNorm = g.stepV(1/(beta*uNorm), -1/vNorm)
			alpha = beta * vNorm
		}
		pivot := math.Hypot(diagonal, beta)
		cosine, sine := diagonal/pivot, beta/pivot
		if !isNumber(alpha + cosine + sine) {
			return errOverflow
		}
		g.stepX(cosine*residual/pivot, 1/vNorm, -sine*alpha/pivot)
		residual, diagonal = sine*residual, -cosine*alpha
		// Half the tolerance leaves room for the drift of this estimate.
		g.settled = residual > g.target && math.Abs(diagonal) <= max(g.tolerance/2, element.Epsilon[T]())*g.size
		if !g.proceed(residual) || g.settled {
			return nil
		}
	}
}

// isOrthogonal checks the last cycle's claim on the true residual of x.
func (g *leastSquares[T]) isOrthogonal(x []T, residual float64) bool {
	if !g.settled {
		return false
	}
	copy(g.w, x)
	for i, d := range g.m.diagonal {
		g.w[i] /= d
	}
	rounding := element.Epsilon[T]() * (g.bNorm + g.size*lengthOf(g.w)) / residual
	// Aᵀ·r could leave the type's range, so it is taken of a copy of about length 1.
	scale := powerNear(residual)
	krylov.Scale(g.av, 1/scale, g.r)
	g.r, g.av = g.av, g.r
	gradient := g.gradient(residual / scale)
	g.r, g.av = g.av, g.r
	return gradient <= (g.tolerance+rounding)*g.size
}
