package direct

import (
	"math"
	"slices"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	mostRefinements = 10
	// The rounding of a residual keeps the backward error from going far below this.
	settledError = 4 * epsilon
	// With factors this small a further step costs nothing, and it often makes a simple answer exact.
	trifle = 1 << 12
	// An unknown counts as at least this share of the largest; see [Pad].
	leastShare = 0x1p-26
	// A row with less than this share of the largest one's terms has little say in the backward error of least squares.
	slightShare = 0x1p-12
)

// Pad raises the sizes of the unknowns by a share of the largest one. Without that, a row whose terms should all be
// zero has a backward error of 1 until they are exactly so (Arioli, Demmel and Duff, 1989). Unknowns are compared
// as they are and, if the columns' sizes are given, by their terms; the smaller amount counts.
// It reports whether any unknown was smaller than its amount.
func Pad(sizes, columnSizes []float64, share float64) (hides bool) {
	largest, largestTerm := 0.0, 0.0
	for j, size := range sizes {
		if size > largest {
			largest = size
		}
		if columnSizes != nil && size*columnSizes[j] > largestTerm {
			largestTerm = size * columnSizes[j]
		}
	}
	for j := range sizes {
		amount := largest
		if columnSizes != nil && largestTerm < largest*columnSizes[j] {
			amount = largestTerm / columnSizes[j]
		}
		hides = hides || sizes[j] < share*amount
		sizes[j] += share * amount
	}
	return hides
}

// Quality says how well x solves a system.
type Quality struct {
	Refinements int
	Residual    float64 // ‖b − A·x‖ / ‖b‖
	// Noise is about how much of Residual is rounding. A huge x can make that hide any residual.
	Noise float64
	// BackwardError is the greatest |b − A·x| / (|A|·|x| + |b|) of any row (Oettli and Prager, 1964). For a
	// tall A it is the greatest |aᴴ·r| / (‖a‖·‖|A|·|x| + |b|‖) of any column a.
	BackwardError float64
	// Condition estimates ‖|A⁺|·(|A|·|x| + |b|)‖ / ‖x‖ in the ∞-norm (Skeel, 1979), if that was asked for.
	Condition float64

	isPadded bool // whether BackwardError says little of some unknowns
	isUneven bool // whether, for least squares, it says little of some rows
}

func (q Quality) worse(other Quality) Quality {
	return Quality{
		Refinements: max(q.Refinements, other.Refinements), Residual: max(q.Residual, other.Residual),
		Noise: max(q.Noise, other.Noise), BackwardError: max(q.BackwardError, other.BackwardError),
	}
}

// Measure returns the worst quality of solutions that were found without factors, for a square A.
func Measure[S frontal.Scalar](c call.Call, a Matrix[S], xs, bs [][]S) (worst Quality, err error) {
	n := a.Columns
	j := &judge[S]{Factor: &Factor[S]{a: a}, call: c, sizes: memory.Raw[float64](n), terms: memory.Raw[float64](n)}
	r := memory.Raw[S](n)
	for k, x := range xs {
		worst = worst.worse(j.measure(r, x, bs[k]))
	}
	return worst, c.Err()
}

// A Task says which system to solve, and what to find out.
type Task struct {
	Transposed, Condition bool
	// Single has the solution rounded to single precision, and its residual taken after that.
	Single bool
}

// A judge measures solutions of A·x = b, or of Aᵀ·x = b.
type judge[S frontal.Scalar] struct {
	*Factor[S]
	call                      call.Call
	transposed                bool
	columnSizes, sizes, terms []float64
	gradient                  []S // for least squares
}

func (f *Factor[S]) judge(c call.Call, transposed bool) *judge[S] {
	rows, columns := f.Dims(transposed)
	j := &judge[S]{f, c, transposed, f.factors.ColumnSizes(transposed), memory.Raw[float64](columns), memory.Raw[float64](rows), nil}
	if rows > columns {
		j.gradient = memory.Raw[S](columns)
	}
	return j
}

// measure sets r to the residual and j.terms to |A|·|x| + |b|. A result that overflows has a backward error of +Inf.
func (j *judge[S]) measure(r, x, b []S) (q Quality) {
	for i, value := range x {
		j.sizes[i] = frontal.Size(value)
	}
	q.isPadded = Pad(j.sizes, j.columnSizes, leastShare)
	for i, value := range b {
		r[i], j.terms[i] = value, frontal.Size(value)
	}
	_ = j.a.subtractProduct(j.call, r, j.terms, x, j.sizes, j.transposed) // Solve looks for cancellation.
	residual, side := length(frontal.Parts(r)), length(frontal.Parts(b))
	if side > 0 {
		q.Noise = epsilon * length(j.terms) / side
	}
	switch {
	case residual == 0:
		return q
	case !(residual <= math.MaxFloat64):
		return Quality{Residual: math.Inf(1), BackwardError: math.Inf(1)}
	case j.gradient != nil:
		slight := slightShare * slices.Max(j.terms)
		q.isUneven = slices.ContainsFunc(j.terms, func(terms float64) bool { return 0 < terms && terms < slight })
		q.BackwardError = j.slope(r)
	default:
		for i, value := range r {
			if size := frontal.Size(value); size > q.BackwardError*j.terms[i] {
				q.BackwardError = size / j.terms[i]
			}
		}
	}
	q.Residual = residual / side
	return q
}

// slope returns the backward error of least squares.
func (j *judge[S]) slope(r []S) (worst float64) {
	scaled, scale := memory.Raw[S](len(r)), 1/length(j.terms)
	for i, value := range r {
		scaled[i] = times(frontal.Conj(value), scale)
	}
	clear(j.gradient)
	_ = j.a.subtractProduct(j.call, j.gradient, j.sizes, scaled, j.terms, !j.transposed)
	for i, value := range j.gradient {
		worst = max(worst, frontal.Size(value)/j.columnSizes[i])
	}
	return worst
}

// length returns the 2-norm, whatever the size of the elements.
func length(x []float64) (norm float64) {
	for _, value := range x {
		norm += value * value
	}
	if 0x1p-900 < norm && norm < 0x1p900 {
		return math.Sqrt(norm)
	}
	norm = 0
	for _, value := range x {
		norm = math.Hypot(norm, value)
	}
	return norm
}

// Solve sets each x to the solution for its b: the one with the least residual, or the shortest. It refines them for
// as long as that halves the backward error, and returns the worst quality.
func (f *Factor[S]) Solve(c call.Call, xs, bs [][]S, task Task) (worst Quality, err error) {
	rows, columns := f.Dims(task.Transposed)
	batch, inner := batchFor(c, len(bs)), c
	if len(bs) > 1 {
		inner = c.Serial()
	}
	if err := c.Afford(min(len(bs), batch*c.Threads())*(rows+columns), 48); err != nil {
		return worst, err
	}
	qualities := make([]Quality, len(bs))
	var (
		weights   []float64 // the greatest terms of each row, for an x of size 1
		lock      sync.Mutex
		condition float64
	)
	if task.Condition {
		weights = memory.Zeroed[float64](rows)
	}
	estimate := func() { condition = f.normOfInverse(weights, task.Transposed, 1) }
	err = c.Ranges(len(bs), batch, func(_, lo, hi int) {
		j, residuals := f.judge(inner, task.Transposed), vectors[S](hi-lo, rows)
		f.factors.Solve(xs[lo:hi], bs[lo:hi], task.Transposed)
		for k := lo; k < hi; k++ {
			qualities[k] = j.measure(residuals[k-lo], xs[k], bs[k])
			if _, size := largest(xs[k], nil); size > 0 && task.Condition {
				lock.Lock()
				for i, terms := range j.terms {
					weights[i] = max(weights[i], terms/size)
				}
				lock.Unlock()
			}
		}
		steps := []func(){func() { j.refine(xs[lo:hi], bs[lo:hi], residuals, qualities[lo:hi], task.Single) }}
		if task.Condition && len(bs) == 1 { // The weights are complete, and the other threads idle.
			steps, j.call = append(steps, estimate), c.Serial()
		}
		_ = inner.For(len(steps), func(_, step int) { steps[step]() })
	})
	if task.Condition && len(bs) > 1 && err == nil {
		estimate()
	}
	for _, q := range qualities {
		worst = worst.worse(q)
	}
	worst.Condition = condition
	return worst, err
}

// refine improves solutions that have been measured.
func (j *judge[S]) refine(xs, bs, residuals [][]S, qualities []Quality, single bool) {
	var open []int // the vectors that may yet improve
	settled := settledError * float64(element.OneIf(j.size() > trifle))
	for k, q := range qualities {
		if q.BackwardError > settled {
			open = append(open, k)
		}
	}
	steps := vectors[S](len(open), len(j.sizes))
	for round := 1; round <= mostRefinements && len(open) > 0 && j.call.Err() == nil; round++ {
		var sides [][]S
		for _, k := range open {
			sides = append(sides, residuals[k])
		}
		j.factors.Solve(steps[:len(open)], sides, j.transposed)
		still := open[:0]
		for i, k := range open {
			for e, value := range xs[k] {
				steps[i][e] += value
			}
			before, after := qualities[k].BackwardError, j.measure(residuals[k], steps[i], bs[k])
			if after.Refinements = round; after.BackwardError < before {
				copy(xs[k], steps[i])
				qualities[k] = after
			}
			if settled < after.BackwardError && after.BackwardError < before/2 {
				still = append(still, k)
			}
		}
		open = still
	}
	for k, q := range qualities {
		switch {
		case j.columnSizes == nil: // A is wide or singular.
		case j.gradient != nil && q.isUneven:
			qualities[k] = j.settle(xs[k], bs[k], residuals[k], q)
		case j.gradient == nil && (q.isPadded || q.BackwardError > roundingError):
			qualities[k] = j.uncover(xs[k], bs[k], residuals[k], q)
		}
	}
	for k := 0; k < len(xs) && single; k++ {
		parts := frontal.Parts(xs[k])
		for i, part := range parts {
			parts[i] = float64(float32(part))
		}
		rounded := j.measure(residuals[k], xs[k], bs[k])
		qualities[k].Residual, qualities[k].BackwardError = rounded.Residual, rounded.BackwardError
	}
}

// largest returns the place and the size of the largest element, each times its weight if there are any.
func largest[S frontal.Scalar](x []S, weights []float64) (at int, size float64) {
	for i, value := range x {
		weighted := frontal.Size(value)
		if weights != nil {
			weighted *= weights[i]
		}
		if weighted > size || math.IsNaN(weighted) {
			at, size = i, weighted
		}
	}
	return at, size
}
