package metric

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// Pairing is what a Scorer knows about one query and the rows that it meets.
type Pairing struct {
	Norm        float64 // the query's
	LargestNorm float64 // the largest size of a row's norm
	Depth       int     // the most additions that a part of a score goes through
	Longest     int     // the most entries in the query or a row
	Traits      Traits
}

// A Scorer turns one query's scores into distances. Its Rule gives each pair a
// key that rises with the distance, and marks for refining those that rounding may have
// moved by more than the promised error.
type Scorer[T Float] struct {
	score.Rule[T]
	metric      Metric
	largestNorm float64
	longest     int
	norm        T
	// The relative errors of a sum of positive parts, and of a row's norm in float64.
	noise, normNoise float64
	// The error of a key is at most fixedError + growingError*key.
	fixedError, growingError float64
}

// Init prepares the scorer. It fails where scores would say nothing.
func (s *Scorer[T]) Init(m Metric, p Pairing) bool {
	inf, norm := T(math.Inf(1)), T(p.Norm)
	*s = Scorer[T]{metric: m, largestNorm: p.LargestNorm, longest: p.Longest, norm: norm}
	limits := precisionOf[T]()
	// A score's error comes from the weights and norms, and from the additions.
	s.normNoise = float64(min(p.Longest, deepestSum)) * double.unit
	s.noise = float64(p.Depth+8)*limits.unit + s.normNoise
	termNoise, termLoss := score.TermError[T](m.Op(true), m.P)
	s.noise += termNoise
	sum := func(form score.Form, scale T, order float64) {
		s.Rule = score.Rule[T]{Form: form, Base: norm, X: 1, Scale: scale}
		if m.sumsWholeNumbers() && !p.Traits.Fractional && p.Norm+p.LargestNorm <= limits.whole {
			return
		}
		// By the triangle inequality, a row's norm is at most triangleFactor·(norm + key).
		s.growingError = s.noise * (1 + triangleFactor(order))
		s.fixedError = s.growingError*p.Norm + termLoss*float64(p.Longest)
		s.refineBelow(min(order*limits.relative, 0.01), 0)
	}
	unit := func(form score.Form, scale T, order, absolute float64) {
		s.Rule = score.Rule[T]{Form: form, Base: 1, X: norm, Scale: scale}
		s.fixedError = s.noise * math.Sqrt((1+p.Norm*p.Norm)*(1+p.LargestNorm*p.LargestNorm))
		s.refineBelow(order*limits.relative, absolute)
		// Equal rows must be found, and nearly equal ones deserve their order.
		s.RefineBelow = max(s.RefineBelow, T(16*s.fixedError))
	}
	switch m.Kind {
	case Euclidean:
		sum(score.Root, 2, 2)
	case SquaredEuclidean:
		sum(score.Scaled, 2, 2)
		s.refineBelow(limits.relative, 0)
	case Manhattan, Canberra:
		sum(score.Scaled, 2, 1)
	case Minkowski:
		s.noise += (m.P+8)*double.unit + elementary.PowersError // of the norms and the root
		sum(score.Scaled, 2, m.P)
	case BrayCurtis:
		sum(score.Ratio, 0, 1)
	case Hamming:
		s.Rule = score.Rule[T]{Form: score.Quotient, Base: norm, X: 1, Scale: T(m.Width) / 2}
	case Jaccard:
		s.Rule = score.Rule[T]{Form: score.Ratio, Base: norm, X: 1, Scale: 0.5}
	case Dice:
		s.Rule = score.Rule[T]{Form: score.Ratio, Base: norm, X: 1}
	case RussellRao:
		s.Rule = score.Rule[T]{Form: score.Quotient, Base: T(m.Width), Scale: T(m.Width)}
	case Dot:
		s.Rule = score.Rule[T]{Form: score.Scaled, Scale: -1, Most: inf, RefineBelow: -inf}
		return s.noise <= limits.relative
	case Cosine, Correlation:
		unit(score.Scaled, 1, 1, limits.absolute)
		s.Most = 2
		return true
	case Hellinger:
		unit(score.Root, 1, 2, 0)
	case JensenShannon:
		unit(score.Root, math.Ln2, 2, 0)
	case KL: // The key counts the query's columns that the row lacks.
		s.Rule = score.Rule[T]{Form: score.Scaled, Base: norm, Scale: inf, RefineBelow: 0.5}
	case Chebyshev: // Values of opposite signs may differ by more than either peak.
		s.Rule = score.Rule[T]{Form: score.Larger, Scale: norm, RefineBelow: -peak / 2}
		if p.Traits.Signed {
			s.RefineBelow = -0.5
		}
	}
	s.Most = inf
	return s.growingError < 0.01
}

// triangleFactor returns 2^(order-1), or 1 if that is less.
func triangleFactor(order float64) float64 {
	if order <= 1 || order == 2 {
		return max(1, order)
	}
	return math.Exp2(order - 1)
}

// Norm returns the query's norm.
func (s *Scorer[T]) Norm() T { return s.norm }

// refineBelow sets the key from which on the error is at most absolute + relative*key.
func (s *Scorer[T]) refineBelow(relative, absolute float64) {
	room := 0.95*relative - s.growingError // The rest is for the finishing steps.
	if room <= 0 {
		s.RefineBelow = T(math.Inf(1))
		return
	}
	s.RefineBelow = T(max(0, s.fixedError-0.95*absolute)/room + s.fixedError)
}

// Distance returns the distance of a pair whose key needs no refining.
func (s *Scorer[T]) Distance(sum, norm T) T {
	if s.metric.Kind != Minkowski {
		return s.Rule.Distance(sum, norm)
	}
	d := [1]T{s.Rule.Distance(sum, norm)}
	takeRoots(d[:], s.metric.P)
	return d[0]
}

// Finish is score.Finish, with Minkowski's root.
func (s *Scorer[T]) Finish(out, sums, norms []T, hits []score.Entry[T]) []score.Entry[T] {
	hits = score.Finish(out, sums, norms, &s.Rule, hits)
	if s.metric.Kind == Minkowski {
		takeRoots(out[:len(sums)], s.metric.P)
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
func (s *Scorer[T]) RanksByKey() bool { return s.Form <= score.Quotient && s.metric.Kind != KL }

// KeyOf returns a key that is above that of every pair nearer than the distance
// and, if inclusive, of those at the distance. Otherwise it is tight where it can
// be, so that a filter drops ties.
func (s *Scorer[T]) KeyOf(distance T, inclusive bool) T {
	d, scale, limits := float64(distance), float64(s.Scale), precisionOf[T]()
	key, margin := d/scale, 8*limits.unit
	switch {
	case !s.RanksByKey():
		return 0 // Their filters go by the distance.
	case s.metric.Kind == Minkowski:
		d += min(d, 2*limits.unit*limits.normal) // A subnormal distance was rounded by more than the margin.
		key, margin = elementary.Pow(d, s.metric.P)/2, (margin+2*elementary.PowersError)*max(1, s.metric.P)
	case s.Form == score.Root:
		key *= d
	case s.Form == score.Quotient:
		key = d * scale
	case !inclusive && T(key)*s.Scale == distance: // The scale is a power of two, but the key may underflow.
		return T(key)
	case distance >= s.Most && scale > 0:
		return T(math.Inf(1))
	}
	return T(max(key*(1+margin), key*(1-margin)) + limits.least*margin)
}

// Filter returns a filter that passes every row that may be nearer than the
// distance, whose key is given. If inclusive, it passes those at the distance too.
func (s *Scorer[T]) Filter(distance, key T, inclusive bool) score.Filter[T] {
	inf := T(math.Inf(1))
	f := score.Filter[T]{Base: s.Base, X: s.X, Limit: key, Floor: -inf}
	switch {
	case inclusive && distance == inf && s.metric.Kind != Dot:
		f.Limit = inf
	case s.metric.Kind == KL:
		f.Limit = s.RefineBelow
	case s.Form == score.Larger:
		// A row is at least as far as both peaks, unless one of them is met.
		f.Limit = -peak / 2
		if distance > s.Scale || inclusive && distance == s.Scale {
			// X·x is at most peak/4, so a row passes if a peak is met. If x ≤ distance, its
			// key is at most the rounded X·distance, which the limit must exceed: 2^-20 is
			// at least 16 roundings and outlasts the two here, and the 1 serves near 0.
			f.X = T(min(peak/4/s.largestNorm, precisionOf[T]().most))
			f.Limit = f.X*distance*(1+0x1p-20) + 1
		}
	case s.Form == score.Ratio:
		return s.ratioFilter(float64(distance), inclusive)
	case key < s.RefineBelow:
		// The computed key k of a row that is near enough has k ≤ key + fixedError +
		// growingError·k. 2^-20 is at least 16 roundings: it covers that of the row's
		// distance, those here and the error of Exact, and keeps the limit above k.
		f.Limit = min(s.RefineBelow, T((float64(key)+s.fixedError)*(1+0x1p-20)/(1-s.growingError)))
	}
	return f
}

// ratioFilter solves (both - s) / (both - Scale*s) < distance for s.
func (s *Scorer[T]) ratioFilter(distance float64, inclusive bool) score.Filter[T] {
	f := score.Filter[T]{Floor: T(math.Inf(-1))}
	if distance >= 1 {
		if inclusive || distance > 1 {
			f.Limit = 1
		}
		return f
	}
	share := (1-distance)/(1-float64(s.Scale)*distance) - s.growingError - 16*precisionOf[T]().unit
	f.Base, f.X = T(share)*s.Base, T(share)
	return f
}
