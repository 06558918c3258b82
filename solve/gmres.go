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

const defaultRestart = 30

// GMRES solves A·x = b for a square A by restarted generalised minimal
// residuals, preconditioned on the right. Its residual never rises, but may
// stall where [Restart] is too small.
//
// An iteration costs one product and two passes over the vectors since the restart.
func GMRES[T tensor.Float, A Operator[T]](
	ctx context.Context, a A, b *tensor.Dense[T], opts ...lacuna.Option,
) (Result[T], error) {
	return typedFor[T]().Iterate(call.New(ctx, "solve.GMRES", opts), gmresName, a, b, opts)
}

// arnoldi is GMRES. It orthogonalises by classical Gram-Schmidt, which takes the
// whole basis in one pass, and does so again where that was not exact enough.
type arnoldi[T tensor.Float] struct {
	*solver[T]
	basis   [][]T
	size    int // The vectors before this one are orthonormal.
	z       []T // M⁻¹ of the last of those, where there is an M
	factor  float64
	weights []float64 // of the vectors that a pass subtracts

	// The least-squares problem in the basis, made triangular by rotations.
	triangle             [][]float64 // by columns
	cosines, sines, side []float64

	extend, project, subtract, gather pass
}

func setUpGMRES[T tensor.Float](s *solver[T], opts []lacuna.Option) cycle {
	restart := restartKey.Get(opts, defaultRestart)
	if restart < 1 {
		s.err = s.call.Errorf(fault.Invalid, "the restart length must be at least 1, but is %d", restart)
	}
	restart = min(restart, s.rows, s.limits.iterations)
	if s.err == nil {
		s.err = s.call.Afford(restart, 4*restart) // The triangle.
	}
	if s.err != nil {
		return nil
	}
	s.reserve(&s.system, restart+1)
	g := &arnoldi[T]{
		solver: s, basis: [][]T{s.r}, z: s.imageOf(nil), weights: make([]float64, restart),
		cosines: make([]float64, restart), sines: make([]float64, restart), side: make([]float64, restart+1),
	}
	for j := range restart {
		g.basis, g.triangle = append(g.basis, s.vector(s.rows)), append(g.triangle, make([]float64, j+1))
	}
	g.extend = func(lo, hi int, _ []float64) {
		v := g.basis[g.size]
		krylov.Scale(v[lo:hi], g.factor, v[lo:])
		s.applyPart(g.z, v, lo, hi)
	}
	g.project = func(lo, hi int, sums []float64) {
		krylov.Project(sums, g.basis[g.size][lo:hi], g.basis[:len(sums)], lo)
	}
	g.subtract = func(lo, hi int, sums []float64) {
		krylov.Subtract(g.basis[g.size][lo:hi], g.weights, g.basis[:g.size], lo)
		g.project(lo, hi, sums)
	}
	g.gather = func(lo, hi int, _ []float64) {
		krylov.Subtract(s.x[lo:hi], g.weights, g.basis[:g.size], lo)
		s.applyPart(s.x, s.x, lo, hi)
	}
	return g.run
}

func (g *arnoldi[T]) run(norm float64) (cause error) {
	g.size, g.side[0] = 0, norm
	for j, column := range g.triangle {
		z := g.z
		if z == nil {
			z = g.basis[j]
		}
		g.factor = 1 / norm
		g.sweep(g.rows, 0, g.extend)
		g.applyWhole(z, g.basis[j])
		g.size++
		norm = g.orthogonalize(column, z)
		noise := element.Epsilon[T]() * math.Hypot(lengthOf(column), norm)
		if !isNumber(noise) {
			cause = errOverflow
		}
		if pivot := g.rotate(column, norm); !(pivot > noise) { // A is singular on the basis.
			g.size--
			g.proceed(math.Abs(g.side[j]))
			break
		}
		g.side[j], g.side[j+1] = g.cosines[j]*g.side[j], -g.sines[j]*g.side[j]
		if !g.proceed(math.Abs(g.side[j+1])) || norm <= noise {
			break
		}
	}
	g.finish()
	return cause
}

// orthogonalize makes A·z the next vector, but for its length, which it returns.
// It leaves the parts along the other vectors in column.
func (g *arnoldi[T]) orthogonalize(column []float64, z []T) (norm float64) {
	w := g.basis[g.size]
	parts := g.multiply(g.forward, w, z, g.size, g.project)
	clear(column)
	for range 2 {
		copy(g.weights, parts)
		krylov.Combine(column, 1, column, 1, parts)
		sums := g.sweep(g.rows, g.size+1, g.subtract) // The last is w·w.
		if parts, norm = sums[:g.size], rootOf(sums[g.size], w); lengthOf(parts) <= math.Sqrt(element.Epsilon[T]())*norm {
			break
		}
	}
	return norm
}

// rotate turns a column and the element below it into a column of the triangle,
// and returns its pivot.
func (g *arnoldi[T]) rotate(column []float64, below float64) float64 {
	j := len(column) - 1
	for i := range j {
		c, s := g.cosines[i], g.sines[i]
		column[i], column[i+1] = c*column[i]+s*column[i+1], c*column[i+1]-s*column[i]
	}
	pivot := math.Hypot(column[j], below)
	g.cosines[j], g.sines[j], column[j] = column[j]/pivot, below/pivot, pivot
	return pivot
}

// finish sets x to the best combination of the basis.
func (g *arnoldi[T]) finish() {
	for j := g.size - 1; j >= 0; j-- {
		column := g.triangle[j]
		g.weights[j] = -g.side[j] / column[j]
		krylov.Combine(g.side[:j], 1, g.side, g.weights[j], column)
	}
	g.sweep(g.rows, 0, g.gather)
	if g.m.apply != nil {
		g.applyWhole(g.z, g.x)
		copy(g.x, g.z)
	}
}
