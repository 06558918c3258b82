package solve

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/direct"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	// The backward error to aim for, and the one beyond which x is in doubt, in default tolerances.
	soundError, doubtfulError = 8, 1000
	// With so many, the estimate of a row's terms is seldom short by more than a factor of ten.
	mostProbes = 8
	// Columns whose lengths differ by more than this may have unknowns in unlike units.
	mostSpread = 1e3
	// Least squares that leaves less of b has either solved every row, or has rows that outweigh the rest.
	closeFit = 1e-5

	scaledColumnsNote = "the columns had to be scaled: if they depend on each other, x may not be the shortest solution"
)

var errHiddenRows = fault.Errorf(ErrStalled, "the residual is small, but not in every row")

// A scrutiny judges an iteration's answer by its backward error. It needs only products, so that it serves any
// operator: |A·v| is at most |A|·|x| for any v with |v| ≤ |x|, and near it for some of a few random ones.
type scrutiny[T tensor.Float] struct {
	isStrict      bool // whether to go on until the backward error is small
	backwardError float64
	smallError    float64 // the greatest backward error with small unknowns counted in full, where that is in doubt
	missesRows    bool    // whether least squares has left rows unsolved, which A's shape or a close fit would belie
	noise         float64 // the rounding in the relative residual

	sizes, terms []float64 // |x|, and |A|·|x| + |b| from below
	columnSizes  []float64 // where they are known
	image, saved []T
	scaled       *strategy[T] // LSQR on columns of like length
	hasScaled    bool         // whether that has changed an answer much
}

// scrutinize is the end of a solve that has converged. It returns what solve does, and puts the measure
// by which it fails, if so, in shortfall.
func (s *solver[T]) scrutinize(residual float64, shortfall *ConvergenceError) (float64, error) {
	if s.prepareScrutiny(); s.err != nil {
		return 0, nil
	}
	var cause error
	switch {
	case s.isOptimal != nil && (s.rows > s.columns || residual > s.tolerance):
		if residual, cause = s.scrutinizeColumns(residual); cause != nil {
			shortfall.Residual = residual
		} else if limit := doubtfulError * defaultTolerance[T](); s.rows <= s.columns || residual <= closeFit {
			s.missesRows = s.missesRows || s.rowError(s.leastShare(), limit) > limit
		}
		return residual, cause
	case s.isStrict:
		cause = s.polish()
	default:
		s.backwardError = s.rowError(s.leastShare(), soundError*defaultTolerance[T]())
	}
	s.noise = max(s.noise, element.Epsilon[T]()*lengthOf(s.terms)/s.bNorm)
	limit := doubtfulError * s.tolerance
	// Least squares promises nothing of rows. Otherwise it is a failure only if the rows
	// are wrong even beside the largest unknown, as no scaling of them could excuse.
	if cause != nil && s.isOptimal == nil && s.rowError(1, limit) > limit {
		shortfall.Residual, shortfall.Tolerance, shortfall.measure = s.backwardError, limit, "backward error"
	} else {
		cause = nil
	}
	// No iteration can be held to resolve every small unknown, but in unlike units they may matter as much as the large.
	if spread := spreadOf(s.columnSizes); spread > mostSpread {
		s.smallError = max(s.smallError, s.rowError(s.leastShare()/spread/spread, doubtfulError*defaultTolerance[T]()))
	}
	if s.isStrict {
		residual = s.residualOf(s.answer) / s.bNorm
	}
	return residual, cause
}

func (s *solver[T]) prepareScrutiny() {
	if s.terms != nil || s.err != nil {
		return
	}
	s.image = s.vector(s.rows)
	if s.err == nil {
		s.sizes, s.err = call.Raw[float64](s.call, s.columns)
	}
	if s.err == nil {
		s.terms, s.err = call.Raw[float64](s.call, s.rows)
	}
	if s.err == nil && s.matrix != nil {
		norms, err := sparse.Norm(s.call.Context(), s.matrix, sparse.PerColumn, 2, s.call.Resources()...)
		if s.err = s.call.Wrap(err); err == nil {
			s.columnSizes = slices.Clone(norms.Data())
			norms.Free()
		}
	}
}

// leastShare is that of the largest unknown below which rounding lets no iteration resolve another.
func (s *solver[T]) leastShare() float64 { return element.Epsilon[T]() / defaultTolerance[T]() }

// spreadOf returns the ratio of the largest size to the smallest that is not zero.
func spreadOf(sizes []float64) float64 {
	least, most := math.Inf(1), 0.0
	for _, size := range sizes {
		if size > 0 {
			least, most = min(least, size), max(most, size)
		}
	}
	return most / least
}

func idle(_, _ int, _ []float64) {}

// scatter sets each element of v to a random share, from −1 to 1, of its size. Without sizes they are 1.
func scatter[T tensor.Float](v []T, sizes []float64, seed int) {
	random := rand.NewPCG(uint64(seed), 1)
	for i := range v {
		share := float64(int64(random.Uint64())) * 0x1p-63
		if sizes != nil {
			share *= sizes[i]
		}
		v[i] = T(share)
	}
}

// rowError estimates the answer's backward error from above, until that is within the goal. It leaves the residual in r.
func (s *solver[T]) rowError(share, goal float64) (worst float64) {
	s.residualOf(s.answer)
	for j, x := range s.answer {
		s.sizes[j] = math.Abs(float64(x))
	}
	direct.Pad(s.sizes, s.columnSizes, share)
	clear(s.terms)
	for probe := 0; probe == 0 || probe < mostProbes && worst > goal; probe++ {
		scatter(s.x, s.sizes, probe)
		s.multiply(s.forward, s.image, s.x, 0, idle)
		worst = 0
		for i, r := range s.r {
			if terms := math.Abs(float64(s.image[i])) + math.Abs(float64(s.b[i])); terms > s.terms[i] {
				s.terms[i] = terms
			}
			if size := math.Abs(float64(r)); size > worst*s.terms[i] {
				worst = size / s.terms[i]
			}
		}
	}
	return min(worst, 1)
}

// polish runs cycles until the backward error is small, or says why it is not. Each leaves out the residuals that are
// down to rounding, so that those of smaller rows come to light. That equilibrates the rows without touching A.
func (s *solver[T]) polish() (cause error) {
	goal, least, before := soundError*s.tolerance, math.Inf(1), math.Inf(1)
	for {
		backwardError := s.rowError(s.leastShare(), goal)
		residual := lengthOf(s.r)
		if isConverged := residual <= s.tolerance*s.bNorm; s.err != nil || isConverged && backwardError <= goal {
			s.backwardError = backwardError
			return nil
		} else if s.saved == nil {
			s.saved = s.vector(s.columns)
		}
		if least > 1 || residual <= s.tolerance*s.bNorm && backwardError <= least {
			least = backwardError
			copy(s.saved, s.answer)
		}
		for i, r := range s.r {
			if math.Abs(float64(r)) <= 16*element.Epsilon[T]()*s.terms[i] {
				s.r[i] = 0
			}
		}
		norm := lengthOf(s.r)
		if s.iterations >= s.limits.iterations {
			cause = ErrIterationLimit
		}
		if cause == nil && (norm == 0 || norm > stalledShare*before) {
			cause = errHiddenRows
		}
		if cause != nil {
			break
		}
		before = norm
		after, _ := s.runCycle(norm, min(norm*max(goal/backwardError/4, s.tolerance), s.tolerance*s.bNorm))
		if !isNumber(after) {
			cause = errOverflow
			break
		}
		copy(s.answer, s.x)
	}
	s.backwardError = least
	copy(s.answer, s.saved)
	return cause
}

// scrutinizeColumns judges least squares. LSQR's own test is relative to the longest column, so if a short one
// is far from orthogonal to the residual, it goes on with the columns scaled.
func (s *solver[T]) scrutinizeColumns(residual float64) (float64, error) {
	if s.columnSizes == nil {
		s.probeColumns()
	}
	s.backwardError = s.columnError()
	if !s.isStrict || s.backwardError <= soundError*s.tolerance || s.err != nil {
		return residual, nil
	}
	own := s.strategy
	defer func() { s.strategy = own }()
	if s.scaled == nil {
		s.m, s.saved = scalingBy(s.vector(s.columns), s.columnSizes), s.vector(s.columns)
		s.cycle = setUpLSQR(s, nil)
		s.scaled = &strategy[T]{s.m, s.cycle, s.isOptimal}
	}
	if s.strategy = *s.scaled; s.err != nil {
		return 0, nil
	}
	copy(s.saved, s.answer)
	better, cause := s.solve(s.b, s.answer)
	s.backwardError = s.columnError()
	krylov.Combine(s.saved, 1, s.saved, -1, s.answer)
	s.hasScaled = s.hasScaled || lengthOf(s.saved) > doubtfulError*s.tolerance*lengthOf(s.answer)
	if s.backwardError <= doubtfulError*s.tolerance {
		cause = nil
	}
	return better, cause
}

// probeColumns estimates the columns' lengths from products of Aᵀ with random vectors.
func (s *solver[T]) probeColumns() {
	s.columnSizes = make([]float64, s.columns)
	for probe := range mostProbes {
		scatter(s.image, nil, probe)
		s.multiply(s.reverse, s.x, s.image, 0, idle)
		for j, x := range s.x { // A random share has a mean square of ⅓.
			s.columnSizes[j] = math.Hypot(s.columnSizes[j], float64(x)*math.Sqrt(3.0/mostProbes))
		}
	}
}

// columnError returns the backward error of least squares.
func (s *solver[T]) columnError() (worst float64) {
	terms := s.bNorm
	for j, x := range s.answer {
		terms = max(terms, math.Abs(float64(x))*s.columnSizes[j])
	}
	s.residualOf(s.answer)
	krylov.Scale(s.r, 1/terms, s.r)
	s.multiply(s.reverse, s.x, s.r, 0, idle)
	for j, slope := range s.x {
		if size := math.Abs(float64(slope)); size > worst*s.columnSizes[j] {
			worst = size / s.columnSizes[j]
		}
	}
	return worst
}

func backwardNotes[T Scalar](backwardError float64) []string {
	if backwardError > doubtfulError*defaultTolerance[T]() {
		return []string{fmt.Sprintf("the backward error is %.2g: parts of x may be far less accurate than the residual suggests", backwardError)}
	}
	return nil
}

func (s *solver[T]) notes(backwardError float64) []string {
	notes := backwardNotes[T](backwardError)
	if notes == nil && s.smallError > doubtfulError*defaultTolerance[T]() {
		notes = append(notes, "the columns differ much in scale, and the smallest elements of x may have no correct digit")
	}
	if s.missesRows {
		notes = append(notes, "x does not solve every row: none does, or lsqr has neglected the smaller ones")
	}
	if s.noise > doubtfulError*defaultTolerance[T]() {
		notes = append(notes, "x is so large that rounding may hide its residual: A is singular, or nearly so")
	}
	if s.hasScaled {
		notes = append(notes, scaledColumnsNote)
	}
	return notes
}
