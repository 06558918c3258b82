package metric

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// Pairing is what a Judge knows about one query and the rows that it meets.
type Pairing struct {
	Term        float64 // the query's
	LargestTerm float64 // the largest size of a row's term
	Depth       int     // the most additions that a part of a score goes through
	Longest     int     // the most entries in the query or a row
	Traits      Traits
}

// A Judge turns one query's scores into distances. Its Rule gives each pair a
// key that rises with the distance, and doubts the keys that rounding may have
// moved by more than the promised error.
type Judge[T Float] struct {
	score.Rule[T]
	metric      Metric
	largestTerm float64
	longest     int
	term        T
	// The relative errors of a sum of positive parts, and of a row's term in float64.
	noise, termNoise float64
	// The error of a key is at most fixedError + growingError*key.
	fixedError, growingError float64
}

// Init prepares the judge. It fails where scores would say nothing.
func (j *Judge[T]) Init(m Metric, p Pairing) bool {
	inf, term := T(math.Inf(1)), T(p.Term)
	*j = Judge[T]{metric: m, largestTerm: p.LargestTerm, longest: p.Longest, term: term}
	limits := precisionOf[T]()
	// A score's error comes from the weights and terms, and from the additions.
	j.termNoise = float64(min(p.Longest, deepestSum)) * double.unit
	j.noise = float64(p.Depth+8)*limits.unit + j.termNoise
	sum := func(form score.Form, scale T, order float64) {
		j.Rule = score.Rule[T]{Form: form, Base: term, X: 1, Scale: scale}
		if m.sumsWholeNumbers() && !p.Traits.Fractional && p.Term+p.LargestTerm <= limits.whole {
			return
		}
		// By the triangle inequality, a row's term is at most triangleFactor·(term + key).
		j.growingError = j.noise * (1 + triangleFactor(order))
		j.fixedError = j.growingError * p.Term
		j.doubt(min(order*limits.relative, 0.01), 0)
	}
	unit := func(form score.Form, scale T, order, absolute float64) {
		j.Rule = score.Rule[T]{Form: form, Base: 1, X: term, Scale: scale}
		j.fixedError = j.noise * math.Sqrt((1+p.Term*p.Term)*(1+p.LargestTerm*p.LargestTerm))
		j.doubt(order*limits.relative, absolute)
		// Equal rows must be found, and nearly equal ones deserve their order.
		j.Doubt = max(j.Doubt, T(16*j.fixedError))
	}
	switch m.Kind {
	case Euclidean:
		sum(score.Root, 2, 2)
	case SquaredEuclidean:
		sum(score.Scaled, 2, 2)
		j.doubt(limits.relative, 0)
	case Manhattan, Canberra:
		sum(score.Scaled, 2, 1)
	case Minkowski:
		j.noise += (m.P+8)*double.unit + 2*elementary.PowersError
		sum(score.Scaled, 2, m.P)
	case BrayCurtis:
		sum(score.Ratio, 0, 1)
	case Hamming:
		j.Rule = score.Rule[T]{Form: score.Quotient, Base: term, X: 1, Scale: T(m.Width) / 2}
	case Jaccard:
		j.Rule = score.Rule[T]{Form: score.Ratio, Base: term, X: 1, Scale: 0.5}
	case Dice:
		j.Rule = score.Rule[T]{Form: score.Ratio, Base: term, X: 1}
	case RussellRao:
		j.Rule = score.Rule[T]{Form: score.Quotient, Base: T(m.Width), Scale: T(m.Width)}
	case Dot:
		j.Rule = score.Rule[T]{Form: score.Scaled, Scale: -1, Most: inf, Doubt: -inf}
		return j.noise <= limits.relative
	case Cosine, Correlation:
		unit(score.Scaled, 1, 1, limits.absolute)
		j.Most = 2
		return true
	case Hellinger:
		unit(score.Root, 1, 2, 0)
	case JensenShannon:
		unit(score.Root, math.Ln2, 2, 0)
	case KL: // The key counts the query's columns that the row lacks.
		j.Rule = score.Rule[T]{Form: score.Scaled, Base: term, Scale: inf, Doubt: 0.5}
	case Chebyshev: // Values of opposite signs may differ by more than either peak.
		j.Rule = score.Rule[T]{Form: score.Larger, Scale: term, Doubt: -peak / 2}
		if p.Traits.Signed {
			j.Doubt = -0.5
		}
	}
	j.Most = inf
	return j.growingError < 0.01
}

// triangleFactor returns 2^(order-1), or 1 if that is less.
func triangleFactor(order float64) float64 {
	if order <= 1 || order == 2 {
		return max(1, order)
	}
	return math.Exp2(order - 1)
}

// Term returns the query's term.
func (j *Judge[T]) Term() T { return j.term }

// doubt sets the key from which on the error is at most absolute + relative*key.
func (j *Judge[T]) doubt(relative, absolute float64) {
	room := 0.95*relative - j.growingError // The rest is for the finishing steps.
	if room <= 0 {
		j.Doubt = T(math.Inf(1))
		return
	}
	j.Doubt = T(max(0, j.fixedError-0.95*absolute)/room + j.fixedError)
}

// Distance returns the distance of a pair whose key is not in doubt.
func (j *Judge[T]) Distance(sum, term T) T {
	if j.metric.Kind != Minkowski {
		return j.Rule.Distance(sum, term)
	}
	d := [1]T{j.Rule.Distance(sum, term)}
	takeRoots(d[:], j.metric.P)
	return d[0]
}

// Finish is score.Finish, with Minkowski's root.
func (j *Judge[T]) Finish(out, sums, terms []T, hits []score.Entry[T]) []score.Entry[T] {
	hits = score.Finish(out, sums, terms, &j.Rule, hits)
	if j.metric.Kind == Minkowski {
		takeRoots(out[:len(sums)], j.metric.P)
	}
	return hits
}

func takeRoots[T Float](x []T, p float64) {
	if p == 3 && precisionOf[T]() == &double { // So that the root of 27 is 3.
		for i, v := range x {
			x[i] = T(root(float64(v), p))
		}
		return
	}
	const chunk = 64
	var powers, roots [chunk + elementary.Slack]float64
	for ; len(x) > 0; x = x[min(chunk, len(x)):] {
		part := x[:min(chunk, len(x))]
		for i, v := range part {
			powers[i] = float64(v)
		}
		elementary.Powers(roots[:], powers[:len(part)], 1/p)
		for i := range part {
			part[i] = T(roots[i])
		}
	}
}

func root(x, p float64) float64 {
	if p == 3 {
		return math.Cbrt(x)
	}
	return elementary.Pow(x, 1/p)
}

// RanksByKey reports whether the keys alone put a query's pairs in order.
func (j *Judge[T]) RanksByKey() bool { return j.Form <= score.Quotient && j.metric.Kind != KL }

// KeyOf returns a key that is above that of every pair nearer than the distance
// and, if inclusive, of those at the distance. Otherwise it is tight where it can
// be, so that a filter drops ties.
func (j *Judge[T]) KeyOf(distance T, inclusive bool) T {
	d, scale, limits := float64(distance), float64(j.Scale), precisionOf[T]()
	key, margin := d/scale, 8*limits.unit
	switch {
	case !j.RanksByKey():
		return 0 // Their filters go by the distance.
	case j.metric.Kind == Minkowski:
		key, margin = elementary.Pow(d, j.metric.P)/2, (margin+2*elementary.PowersError)*max(1, j.metric.P)
	case j.Form == score.Root:
		key *= d
	case j.Form == score.Quotient:
		key = d * scale
	case !inclusive && T(key)*j.Scale == distance: // The scale is a power of two, but the key may underflow.
		return T(key)
	case distance >= j.Most && scale > 0:
		return T(math.Inf(1))
	}
	return T(max(key*(1+margin), key*(1-margin)) + limits.least*margin)
}

// Filter returns a filter that passes every row that may be nearer than the
// distance, whose key is given. If inclusive, it passes those at the distance too.
func (j *Judge[T]) Filter(distance, key T, inclusive bool) score.Filter[T] {
	inf := T(math.Inf(1))
	f := score.Filter[T]{Base: j.Base, X: j.X, Limit: key, Floor: -inf}
	switch {
	case inclusive && distance == inf && j.metric.Kind != Dot:
		f.Limit = inf
	case j.metric.Kind == KL:
		f.Limit = j.Doubt
	case j.Form == score.Larger:
		// A row is at least as far as both peaks, unless one of them is met.
		f.Limit = -peak / 2
		if distance > j.Scale || inclusive && distance == j.Scale {
			// X·x is at most peak/4, so a row passes if a peak is met. If x ≤ distance, its
			// key is at most the rounded X·distance, which the limit must exceed: 2^-20 is
			// at least 16 roundings and outlasts the two here, and the 1 serves near 0.
			f.X = T(min(peak/4/j.largestTerm, precisionOf[T]().most))
			f.Limit = f.X*distance*(1+0x1p-20) + 1
		}
	case j.Form == score.Ratio:
		return j.ratioFilter(float64(distance), inclusive)
	case key < j.Doubt:
		// The computed key k of a row that is near enough has k ≤ key + fixedError +
		// growingError·k. 2^-20 is at least 16 roundings: it covers that of the row's
		// distance, those here and the error of Exact, and keeps the limit above k.
		f.Limit = min(j.Doubt, T((float64(key)+j.fixedError)*(1+0x1p-20)/(1-j.growingError)))
	}
	return f
}

// ratioFilter solves (both - s) / (both - Scale*s) < distance for s.
func (j *Judge[T]) ratioFilter(distance float64, inclusive bool) score.Filter[T] {
	f := score.Filter[T]{Floor: T(math.Inf(-1))}
	if distance >= 1 {
		if inclusive || distance > 1 {
			f.Limit = 1
		}
		return f
	}
	share := (1-distance)/(1-float64(j.Scale)*distance) - j.growingError - 16*precisionOf[T]().unit
	f.Base, f.X = T(share)*j.Base, T(share)
	return f
}
