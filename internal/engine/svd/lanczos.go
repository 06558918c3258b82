package svd

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	// A restart keeps the wanted vectors and this many more, or a quarter more.
	leastSpare = Block
	// The basis then grows by as many as are wanted and this many more. More of
	// either saves products, but the dense step costs the cube of the total.
	extraGrowth = 2 * Block

	// The rounding of a product, in units of epsilon and of the largest value.
	noiseUnits = 4
	// Whatever the tolerance, a stage vouches for values down to this share of its largest.
	leastReach = 0.1
	// Values closer than so many tolerances may be copies of each other.
	clusterWidth = 16
)

// lanczos finds the eigenvalues of greatest magnitude of a symmetric operator. The first
// vectors of its basis are locked: they are results of earlier stages. The others are active.
type lanczos[T element.Float] struct {
	Goal
	call  call.Call
	apply func(block []T) error // multiplies in place
	basis *Basis[T]

	locked    int
	values    []float64     // of the locked vectors
	projected *mat.SymDense // the operator in the active vectors
	largest   float64       // the largest eigenvalue of any stage

	iterations int
	shortfall  float64 // the largest relative residual that was locked at the limit
	meter      *call.Meter
	reported   int
}

// sizes returns how many active vectors a restart keeps, and how many there are at most.
func sizes(wanted int) (kept, most int) {
	kept = wanted + max(leastSpare, wanted/4)
	return kept, kept + roundUp(max(wanted, extraGrowth)+extraGrowth, Block)
}

// Dominant returns the eigenvalues of greatest magnitude of a symmetric operator on n numbers, and their vectors as
// Right. apply overwrites a row-major matrix that is Block wide with its product. The norm is zero or above 1e-20.
func Dominant[T element.Float](c call.Call, n int, apply func(block []T) error, goal Goal) (Result[T], error) {
	l, err := newLanczos(c, n, apply, goal)
	for err == nil && l.locked < goal.Count {
		err = l.stage()
	}
	if err != nil {
		return Result[T]{}, err
	}
	return Result[T]{Values: l.values, Right: l.basis, Iterations: l.iterations, Converged: l.shortfall == 0, Residual: l.shortfall}, nil
}

func newLanczos[T element.Float](c call.Call, n int, apply func([]T) error, goal Goal) (l *lanczos[T], err error) {
	l = &lanczos[T]{Goal: goal, call: c, apply: apply, meter: c.Meter(goal.Count)}
	_, most := sizes(goal.Count)
	capacity := min(n, most+2*Block)
	if l.basis, err = newBasis[T](c, n, capacity); err != nil {
		return nil, err
	}
	data, err := aligned[float64](c, capacity, capacity)
	if err != nil {
		return nil, err
	}
	l.projected = mat.NewSymDense(capacity, data)
	return l, nil
}

// stage iterates from a random start, and locks at least one more vector.
func (l *lanczos[T]) stage() error {
	b, wanted := l.basis, l.Count-l.locked
	kept, most := sizes(wanted)
	if l.locked+most+2*Block >= b.length {
		most = b.length - l.locked // One pass spans all that is left.
	}
	b.draw(0, Block)
	if _, _, err := b.extend(0, min(Block, b.length-b.count)); err != nil {
		return err
	}
	l.projected.Zero()
	for done := 0; ; done = kept {
		r, err := l.expand(done, wanted, most)
		if err != nil {
			return err
		}
		trusted, limit := l.countTrusted(r, wanted)
		converged := 0
		for converged < trusted && r.residual(converged) <= limit {
			converged++
		}
		if more := l.locked + converged - l.reported; more > 0 {
			l.meter.Add(more)
			l.reported += more
		}
		if l.iterations >= l.MaxIterations && converged < wanted && !r.complete {
			for i := converged; i < wanted; i++ {
				l.shortfall = max(l.shortfall, r.residual(i)/max(r.values[i], limit), math.SmallestNonzeroFloat64)
			}
			return l.lock(r, wanted)
		}
		if converged == trusted {
			return l.lock(r, trusted)
		}
		if err := l.restart(r, kept); err != nil {
			return err
		}
	}
}

// ritz is the best estimates that the active vectors give.
type ritz struct {
	*spectrum
	// remainder is the Gram matrix of what the last product had outside them.
	remainder *mat.SymDense
	complete  bool // With the locked ones, they span the whole space.
}

// residual returns the length of the residual for estimate j.
func (r ritz) residual(j int) float64 {
	if r.complete {
		return 0
	}
	square, last := 0.0, len(r.values)-Block
	for p := range Block {
		for q := range Block {
			square += r.at(last+p, j) * r.remainder.At(p, q) * r.at(last+q, j)
		}
	}
	return math.Sqrt(max(square, 0))
}

// expand multiplies one new block after another, until the products of most
// active vectors are known; those of the first done are already. At the limit
// on iterations it is content with least.
func (l *lanczos[T]) expand(done, least, most int) (r ritz, err error) {
	b, first := l.basis, 0
	for more := true; more; more = done < most && (l.iterations < l.MaxIterations || done < least) {
		if err := l.apply(b.vectors()); err != nil {
			return r, err
		}
		l.iterations++
		end := b.count - l.locked
		var dots []float64
		if dots, r.remainder, err = b.extend(first, min(Block, b.length-b.count)); err != nil {
			return r, err
		}
		for j := done; j < end; j++ {
			for i := max(first-l.locked, 0); i <= j; i++ {
				l.projected.SetSym(i, j, dots[(l.locked+i-first)*Block+j-done])
			}
		}
		if l.locked == 0 { // The next product lies along this block and its own alone.
			first = done
		}
		done = end
	}
	r.complete = l.locked+done == b.length
	r.spectrum, err = spectrumOf(l.call, l.projected.SliceSym(0, done))
	return r, err
}

// countTrusted returns how many of the estimates this stage can vouch for once their
// residuals are within limit.
func (l *lanczos[T]) countTrusted(r ritz, wanted int) (trusted int, limit float64) {
	values, noise := r.values[:wanted], noiseUnits*element.Epsilon[T]()
	l.largest = max(l.largest, values[0])
	if values[0] <= noise*noise*l.largest {
		return wanted, math.Inf(1) // Nothing is left but rounding, so any vectors will do.
	}
	// What remains of a locked vector's error must be small beside every later value.
	limit = max(l.Tolerance*values[wanted-1], noise*math.Sqrt(values[0]*l.largest))
	floor := values[0] * min(noise/l.Tolerance, leastReach)
	for trusted = 1; trusted < wanted && values[trusted] >= floor; trusted++ {
		// After a whole block of copies, the next value may be a copy that was missed.
		if trusted >= Block && !r.complete && values[trusted-Block]-values[trusted-1] <= clusterWidth*limit {
			floor = max(floor, values[trusted-1]-limit)
			if values[trusted] < floor {
				break
			}
		}
	}
	return trusted, limit
}

// keep replaces the active vectors by the first count estimates.
func (l *lanczos[T]) keep(r ritz, count int) error {
	l.basis.count = l.locked + len(r.values)
	return l.basis.combine(l.locked, count, r.at)
}

func (l *lanczos[T]) lock(r ritz, count int) error {
	err := l.keep(r, count)
	l.locked, l.values = l.locked+count, append(l.values, r.signed[:count]...)
	return err
}

// restart shrinks the active vectors to count estimates and the newest block.
func (l *lanczos[T]) restart(r ritz, count int) error {
	if err := l.keep(r, count); err != nil {
		return err
	}
	l.projected.Zero()
	for i, value := range r.signed[:count] {
		l.projected.SetSym(i, i, value)
	}
	return l.basis.store(Block)
}
