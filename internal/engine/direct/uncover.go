package direct

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// A residual within this share of its row's terms is taken for rounding, even in a long row.
	roundingError = 0x1p-40
	// Below this, underflow may have spoilt a residual.
	leastResidual = 0x1p-1000
	// An unknown that a step cuts to this share of itself had no correct digit, and may well be zero.
	vanishingShare = 0x1p-30
	// Each step reaches about 16 digits further down.
	mostUncoverings = 16
)

// uncover refines the unknowns that are tiny beside others, as scaled columns make them. Plain refinement
// cannot: the rounding in the large rows' residuals drowns them anew in each step. So these steps leave that out,
// and go on until every row is right by its own terms, without [Pad]. It overwrites r, and returns x's quality.
func (j *judge[S]) uncover(x, b, r []S, before Quality) Quality {
	if !j.keepWrongRows(r, x, b) {
		return before
	}
	better, step, rounds := slices.Clone(x), memory.Raw[S](len(x)), 0
	for isWrong := true; isWrong && rounds < mostUncoverings && j.call.Err() == nil; rounds++ {
		j.factors.Solve([][]S{step}, [][]S{r}, j.transposed)
		for i, change := range step {
			if better[i] += change; frontal.Size(better[i]) < vanishingShare*frontal.Size(change) {
				better[i] = 0
			}
		}
		isWrong = j.keepWrongRows(r, better, b)
	}
	after := j.measure(r, better, b)
	if after.BackwardError > max(before.BackwardError, roundingError) {
		return before
	}
	copy(x, better)
	after.Refinements = before.Refinements + rounds
	return after
}

// keepWrongRows sets r to the residual where that is more than rounding, and reports whether it is so anywhere.
func (j *judge[S]) keepWrongRows(r, x, b []S) (isWrong bool) {
	for i, value := range x {
		j.sizes[i], r[i], j.terms[i] = frontal.Size(value), b[i], frontal.Size(b[i])
	}
	_ = j.a.subtractProduct(j.call, r, j.terms, x, j.sizes, j.transposed) // Solve looks for cancellation.
	for i, value := range r {
		if frontal.Size(value) > max(roundingError*j.terms[i], leastResidual) {
			isWrong = true
		} else {
			r[i] = 0
		}
	}
	return isWrong
}

// settle refines a least-squares solution for as long as the steps shrink. Where a few rows outweigh the others, the
// backward error is small long before that. It overwrites r, and returns x's quality.
func (j *judge[S]) settle(x, b, r []S, before Quality) Quality {
	q, step, last := j.measure(r, x, b), memory.Raw[S](len(x)), math.Inf(1)
	_, whole := largest(x, j.columnSizes)
	rounds := 0
	for ; rounds < mostRefinements && last > roundingError*whole && j.call.Err() == nil; rounds++ {
		j.factors.Solve([][]S{step}, [][]S{r}, j.transposed)
		_, size := largest(step, j.columnSizes)
		if !(size < last/2) {
			break
		}
		for i, change := range step {
			x[i] += change
		}
		q, last = j.measure(r, x, b), size
	}
	q.Refinements = before.Refinements + rounds
	return q
}
