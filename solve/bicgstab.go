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

// BiCGStab solves A·x = b for a square A by stabilised biconjugate gradients,
// preconditioned on the right. After a breakdown it starts again from its best
// iterate, for as long as that helps.
//
// An iteration costs two products and three more passes over the vectors.
func BiCGStab[T tensor.Float, A Operator[T]](
	ctx context.Context, a A, b *tensor.Dense[T], opts ...lacuna.Option,
) (Result[T], error) {
	return typedFor[T]().Iterate(call.New(ctx, "solve.BiCGStab", opts), bicgstabName, a, b, opts)
}

var errZeroDivisor = fault.Errorf(ErrBreakdown, "the method broke down on a zero divisor")

// stabilized is BiCGStab. Its half-way residual, usually called s, lies in r.
type stabilized[T tensor.Float] struct {
	*solver[T]
	shadow, p, v, t, from []T
	mp, ms                []T // M⁻¹·p and M⁻¹·s
	alpha, beta, omega    float64
}

func setUpBiCGStab[T tensor.Float](s *solver[T], _ []lacuna.Option) cycle {
	s.reserve(&s.system, 2)
	n := s.rows
	g := &stabilized[T]{solver: s, shadow: s.vector(n), p: s.vector(n), v: s.vector(n), t: s.vector(n)}
	s.spare, g.mp, g.ms = s.vector(n), s.imageOf(g.p), s.imageOf(s.r)
	turn, along, halve, across, finish := pass(g.turn), pass(g.along), pass(g.halve), pass(g.across), pass(g.finish)
	return func(norm float64) error {
		copy(g.shadow, s.r)
		clear(g.p)
		clear(g.v)
		g.beta, g.omega = 0, 0
		for rho, epsilon := norm*norm, element.Epsilon[T](); ; {
			s.sweep(n, 0, turn)
			s.applyWhole(g.mp, g.p)
			if g.alpha = rho / s.multiply(s.forward, g.v, g.mp, 1, along)[0]; math.IsInf(g.alpha, 0) {
				return errZeroDivisor
			}
			half := rootOf(s.sweep(n, 1, halve)[0], s.r)
			if !isNumber(half) {
				return errOverflow
			}
			// The second half of the step shortens the residual by the sine of an angle.
			cosine := 0.0
			if g.omega = 0; half > s.target {
				s.applyWhole(g.ms, s.r)
				sums := s.multiply(s.forward, g.t, g.ms, 2, across)
				if length := rootOf(sums[1], g.t); length != 0 {
					cosine, g.omega = sums[0]/length/half, sums[0]/length/length
				}
			}
			if !isNumber(g.omega) {
				return errOverflow
			}
			g.from = s.moveTo(half * math.Sqrt(max(0, 1-cosine*cosine)))
			sums := s.sweep(n, 2, finish)
			residual, next := rootOf(sums[0], s.r), sums[1]
			if !s.proceed(residual) {
				return nil
			}
			if math.Abs(cosine) <= epsilon || math.Abs(next) <= epsilon*epsilon*residual {
				return errZeroDivisor
			}
			g.beta, rho = next/rho*(g.alpha/g.omega), next
		}
	}
}

// turn sets p to r + beta·(p − omega·v).
func (g *stabilized[T]) turn(lo, hi int, _ []float64) {
	p := g.p[lo:hi]
	krylov.Combine(p, 1, p, -g.omega, g.v[lo:])
	krylov.Combine(p, 1, g.r[lo:], g.beta, p)
	g.applyPart(g.mp, g.p, lo, hi)
}

func (g *stabilized[T]) along(lo, hi int, sums []float64) {
	sums[0], _ = krylov.Dots(g.shadow[lo:hi], g.v[lo:])
}

func (g *stabilized[T]) halve(lo, hi int, sums []float64) {
	sums[0] = krylov.Combine(g.r[lo:hi], 1, g.r[lo:], -g.alpha, g.v[lo:])
	g.applyPart(g.ms, g.r, lo, hi)
}

func (g *stabilized[T]) across(lo, hi int, sums []float64) {
	sums[0], sums[1] = krylov.Dots(g.r[lo:hi], g.t[lo:])
}

// finish steps x and r, and sums r·r and shadow·r.
func (g *stabilized[T]) finish(lo, hi int, sums []float64) {
	x, r := g.x[lo:hi], g.r[lo:hi]
	if krylov.Combine(x, 1, g.from[lo:], g.alpha, g.mp[lo:]); g.omega != 0 {
		krylov.Combine(x, 1, x, g.omega, g.ms[lo:])
		krylov.Combine(r, 1, r, -g.omega, g.t[lo:])
	}
	sums[1], sums[0] = krylov.Dots(g.shadow[lo:hi], r)
}
