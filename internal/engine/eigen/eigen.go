// Package eigen finds a few eigenpairs of a real symmetric matrix. It turns the wanted ones into the dominant
// ones of another operator, for the block Lanczos of package svd. The inverse of A − σ·I spreads out
// those near σ (Ericsson and Ruhe, 1980). Where its factors cost too much, A is only shifted.
package eigen

import (
	"errors"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const (
	// A shift keeps this far from a bound or an eigenvalue, relative to the grain. Each further try goes retreat times as far.
	margin, retreat = 0x1p-33, 0x1p10
	// Products alone get so many iterations to finish, or else to locate the end of the spectrum.
	scoutingIterations = 40
	// Their error is relative to the shift, so they vouch for no eigenvalue below this share of it.
	leastPlainShare = 1e-4
)

// A Problem is a matrix and what to find of it.
type Problem struct {
	svd.Goal
	A        direct.Matrix[float64]
	Symmetry direct.Symmetry
	Times    func(dst, src []float64) error // by A, of row-major matrices that are svd.Block wide
	Budget   float64                        // for a factorisation that there is a way around
}

// Pairs has the eigenvalues as Values, in no certain order, and their vectors as Right.
type Pairs = svd.Result[float64]

// A search works on B = factor·A, whose largest entry is about 1.
type search struct {
	Problem
	call       call.Call
	factor     float64
	iterations int

	low, high     float64 // Gershgorin's bounds on B's eigenvalues
	leastDiagonal float64
	grain         float64 // about the size of the smallest row that is not zero
	analysis      *direct.Analysis
}

func newSearch(c call.Call, p Problem, sign float64) *search {
	largest := 0.0
	for _, x := range p.A.Values {
		largest = max(largest, math.Abs(x))
	}
	_, exponent := math.Frexp(largest)
	s := &search{Problem: p, call: c, factor: math.Ldexp(sign, min(-exponent, 1000)), grain: 1}
	s.low, s.high, s.leastDiagonal = math.Inf(1), math.Inf(-1), math.Inf(1)
	for i := range p.A.Rows() {
		diagonal, radius := 0.0, 0.0
		for k := p.A.Pointers[i]; k < p.A.Pointers[i+1]; k++ {
			if x := s.factor * p.A.Values[k]; int(p.A.Indices[k]) == i {
				diagonal = x
			} else {
				radius += math.Abs(x)
			}
		}
		s.low, s.high, s.leastDiagonal = min(s.low, diagonal-radius), max(s.high, diagonal+radius), min(s.leastDiagonal, diagonal)
		if size := max(math.Abs(diagonal), radius); size > 0 {
			s.grain = max(min(s.grain, size), 0x1p-200)
		}
	}
	return s
}

// Dominant returns the eigenpairs of greatest magnitude.
func Dominant(c call.Call, p Problem) (Pairs, error) {
	return newSearch(c, p, 1).multiply(0, p.MaxIterations)
}

// Nearest returns the eigenpairs nearest to a value.
func Nearest(c call.Call, p Problem, value float64) (Pairs, error) {
	s := newSearch(c, p, 1)
	switch shift := value * s.factor; {
	case shift <= s.low:
		return s.lowest()
	case shift >= s.high:
		return newSearch(c, p, -1).lowest()
	default:
		for step := margin * max(s.grain, math.Abs(shift)); ; shift, step = shift+step, step*retreat {
			pairs, err := s.invert(direct.Request{Method: direct.LU}, shift)
			isBelied := err == nil && !pairs.Converged && s.iterations < s.MaxIterations && step < margin*retreat*retreat
			if !direct.IsSingular(err) && !isBelied {
				return pairs, err
			}
		}
	}
}

// Extreme returns the smallest eigenpairs for a sign of 1, and the largest for −1.
func Extreme(c call.Call, p Problem, sign float64) (Pairs, error) {
	return newSearch(c, p, sign).lowest()
}

// lowest looks for a shift just below the spectrum. That Cholesky succeeds proves it to be below.
func (s *search) lowest() (pairs Pairs, err error) {
	request := direct.Request{Method: direct.Cholesky, Symmetry: s.Symmetry, Budget: s.Budget}
	isInside := func(err error) bool { _, is := errors.AsType[*direct.Failure](err); return is }
	isCostly := func(err error) bool { return errors.Is(err, ordering.ErrCostly) || errors.Is(err, fault.TooLarge) }
	if s.leastDiagonal >= 0 { // Most such matrices are semidefinite, but for rounding.
		for _, step := range []float64{margin, margin * retreat * retreat} {
			if pairs, err = s.invert(request, max(s.low, 0)-step*s.grain); isCostly(err) {
				return s.multiply(s.high, s.MaxIterations)
			} else if !isInside(err) {
				return pairs, err
			}
		}
	}
	scouted, err := s.multiply(s.high, min(scoutingIterations, s.MaxIterations))
	isSmall := func(value float64) bool { return math.Abs(value*s.factor) < leastPlainShare*math.Abs(s.high) }
	if err != nil || scouted.Converged && !slices.ContainsFunc(scouted.Values, isSmall) || s.iterations >= s.MaxIterations {
		return scouted, err
	}
	estimate := min(scouted.Values[0]*s.factor, s.leastDiagonal)
	for step := max(estimate-s.low, margin*s.grain) / retreat; ; step *= 8 {
		shift := estimate - step
		if shift < s.low { // Only rounding can fail there.
			shift = s.low - max(step/retreat/retreat, margin*s.grain)
		}
		switch pairs, err = s.invert(request, shift); {
		case isCostly(err) && scouted.Converged:
			return scouted, nil
		case isCostly(err):
			return s.multiply(s.high, s.MaxIterations-s.iterations)
		case !isInside(err):
			return pairs, err
		}
	}
}

// multiply iterates with B − shift·I.
func (s *search) multiply(shift float64, limit int) (Pairs, error) {
	image, err := call.Raw[float64](s.call, s.A.Rows()*svd.Block)
	if err != nil {
		return Pairs{}, err
	}
	return s.iterate(limit, func(theta float64) float64 { return theta + shift }, func(block []float64) error {
		err := s.Times(image, block)
		for i, x := range image {
			block[i] = s.factor*x - shift*block[i]
		}
		return err
	})
}

// invert iterates with the inverse of B − shift·I.
func (s *search) invert(request direct.Request, shift float64) (Pairs, error) {
	c, n := s.call.Quiet(), s.A.Rows()
	shifted, err := s.A.Shifted(c, s.factor, -shift)
	if err == nil && (s.analysis == nil || request.Method == direct.LU) {
		s.analysis, err = direct.Analyze(c, shifted, request)
	}
	if err != nil {
		return Pairs{}, err
	}
	f, err := direct.Factorize(c, s.analysis, shifted, nil)
	if err != nil {
		return Pairs{}, err
	}
	// LU's rounding is not symmetric. Where the inverse magnifies that, the mean with its transpose takes its place.
	sides := 1 + element.OneIf(f.Method == direct.LU && f.Drift > s.Tolerance/100)
	room, err := call.Raw[float64](c, sides*n*svd.Block)
	if err != nil {
		return Pairs{}, err
	}
	columns := slices.Collect(slices.Chunk(room, n))
	return s.iterate(s.MaxIterations-s.iterations, func(theta float64) float64 { return 1/theta + shift }, func(block []float64) error {
		for i, x := range block {
			columns[i%svd.Block][i/svd.Block] = x
		}
		plain, mirrored := columns[:svd.Block], columns[len(columns)-svd.Block:]
		if sides == 2 {
			if err := f.Invert(c, mirrored, plain, true); err != nil {
				return err
			}
		}
		err := f.Invert(c, plain, plain, false)
		for i := range block {
			block[i] = (plain[i%svd.Block][i/svd.Block] + mirrored[i%svd.Block][i/svd.Block]) / 2
		}
		return err
	})
}

// iterate runs Lanczos on an operator. original gives the eigenvalue of B for one of the operator's.
func (s *search) iterate(limit int, original func(float64) float64, apply func(block []float64) error) (Pairs, error) {
	goal := s.Goal
	goal.MaxIterations = limit
	pairs, err := svd.Dominant(s.call, s.A.Rows(), apply, goal)
	for i, theta := range pairs.Values {
		pairs.Values[i] = original(theta) / s.factor
	}
	s.iterations += pairs.Iterations
	if pairs.Iterations = s.iterations; err != nil || !pairs.Converged {
		return pairs, err
	}
	worst, err := s.residualOf(pairs)
	if !(worst <= max(100*s.Tolerance, 1e-9)) {
		pairs.Converged, pairs.Residual = false, worst
	}
	return pairs, err
}

// residualOf returns the greatest ‖A·v − λ·v‖, relative to a bound on ‖A‖. Lanczos knows only what its
// recurrence says, which an inverse that is too near to singular can belie.
func (s *search) residualOf(pairs Pairs) (float64, error) {
	n, a := s.A.Rows(), s.A
	vectors, err := call.Raw[float64](s.call, len(pairs.Values)*n)
	if err == nil {
		err = pairs.Right.CopyRows(vectors)
	}
	if err != nil {
		return 0, err
	}
	squares := make([]float64, len(pairs.Values))
	err = s.call.For(len(squares), func(_, j int) {
		v, sum := vectors[j*n:][:n], 0.0
		for i, x := range v {
			rest := -s.factor * pairs.Values[j] * x
			for k := a.Pointers[i]; k < a.Pointers[i+1]; k++ {
				rest += s.factor * a.Values[k] * v[a.Indices[k]]
			}
			sum += rest * rest
		}
		squares[j] = sum
	})
	return math.Sqrt(slices.Max(squares)) / max(s.high, -s.low, 1), err
}
