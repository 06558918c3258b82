package metric

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// This file holds the bounds by which a search rules rows out. Throughout, u is
// the largest relative error of one rounding.

// HasBound reports whether [Amplitudes] bound the metric's scores.
func (m Metric) HasBound() bool { return m.Kind != Chebyshev && m.Kind != Minkowski }

// Amplitudes writes a number for each weight, such that the size of the op of two
// weights is at most the product of their amplitudes: min(a, b) ≤ √(ab), and so is
// the entropy op (Topsøe's bound on the binary entropy, H(p) ≤ 2√(p(1-p))). The
// other ops are at most 1. So each score is at most a dot product.
func Amplitudes[T Float](m Metric, weights []T, out []float64) {
	out = out[:len(weights)]
	switch m.Op(true) {
	case score.Product:
		for i, w := range weights {
			out[i] = math.Abs(float64(w))
		}
	case score.SignedMin, score.Entropy:
		for i, w := range weights {
			out[i] = math.Sqrt(math.Abs(float64(w)))
		}
	default:
		for i, w := range weights {
			if out[i] = 0; w != 0 {
				out[i] = 1
			}
		}
	}
}

// NormIsLength reports whether distances depend on a row's norm, and that is half
// the squared length of its amplitudes.
func (m Metric) NormIsLength() bool {
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Manhattan, BrayCurtis, Canberra, Hamming, Jaccard, Dice:
		return true
	}
	return false
}

// IsSymmetric reports whether the distance from a to b is that from b to a.
func (m Metric) IsSymmetric() bool { return m.Kind != KL }

// Relax turns a filter for computed scores into one for upper bounds on them: if f
// passes a score s ≤ z + 2·noise·|z|, the result passes z, both as computed and in
// exact arithmetic. The noise is the largest error of a score, relative to the sum
// of its parts' sizes.
//
// Rounding is monotonic, so f passes only where s > n = fl(Base + fl(X·x)) - Limit.
// With M = |Base| + |X·x| + |Limit|, n is within 2uM of its exact value, and the
// premise gives z > n - 4·noise·M. Rounding the new fields and computing with them
// moves n by less than 6uM more, and the noise is at least 8u.
func (s *Scorer[T]) Relax(f score.Filter[T]) score.Filter[T] {
	margin := 5 * s.noise
	size, slope := math.Abs(float64(f.Base))+math.Abs(float64(f.Limit)), math.Abs(float64(f.X))
	if s.metric.Kind == Correlation { // Only its norms may be negative.
		size += slope * s.largestNorm
	} else {
		f.X -= T(margin * slope)
	}
	// The last part is for products that underflow, whose errors are absolute.
	f.Limit += T(margin * (size + precisionOf[T]().least))
	f.Floor = T(math.Inf(-1))
	return f
}

// FilterByRow returns a filter whose y is a key for each row, from [Scorer.KeyOf]. It passes
// all that [Scorer.Filter] would pass given that key. The scorer must rank by key.
func (s *Scorer[T]) FilterByRow() score.Filter[T] {
	if s.metric.Kind == Dot { // Its keys may be negative, and nothing here is rounded.
		return score.Filter[T]{Y: -1, Floor: T(math.Inf(-1))}
	}
	// This is Filter's limit, with as much again for rounding the key's part of the sum.
	// Relax allows for the other parts.
	stretch := (1 + 0x1p-19) / (1 - s.growingError)
	return s.Relax(score.Filter[T]{Base: s.Base, X: s.X, Y: T(-stretch), Limit: T(stretch * s.fixedError)})
}

// An Extent is the range of some rows' norms, and the greatest length of their amplitudes.
type Extent struct{ LeastNorm, MostNorm, MostLength float64 }

// ExtentOf returns the extent of the rows that have weights, given the least norm of
// all rows, the least above 0, and the greatest.
func (m Metric) ExtentOf(least, leastPositive, most float64) Extent {
	switch {
	case m.NormIsLength():
		return Extent{leastPositive, most, 1}
	case m.Kind == Dot || m.Kind == RussellRao:
		return Extent{least, most, math.Sqrt(2 * most)}
	case m.Kind == KL:
		return Extent{least, most, math.Sqrt(most)}
	case m.Kind == Correlation:
		return Extent{least, most, math.Hypot(1, max(most, -least))}
	}
	return Extent{least, most, 1}
}

// LeastCosine returns a threshold that a row must exceed to pass a relaxed filter.
// It applies to the dot product of the amplitudes, with the query's divided by
// their length, and the row's by √(2·norm) where [Metric.NormIsLength], and else
// by rows.MostLength.
func LeastCosine[T Float](m Metric, f score.Filter[T], length float64, rows Extent) float64 {
	base, x := float64(f.Base)-float64(f.Limit), float64(f.X)
	if !m.NormIsLength() {
		return (base + min(x*rows.LeastNorm, x*rows.MostNorm)) / (length * rows.MostLength)
	}
	// A row needs (base + x·norm) / √(2·norm), which is least at norm = base/x.
	if x <= 0 {
		return 0
	}
	norm := min(max(base/x, rows.LeastNorm), rows.MostNorm)
	return (base + x*norm) / (length * math.Sqrt(2*norm))
}

// GapFilter returns an op that involves no cancellation, and a filter for its
// sums over any of the query's columns. That passes each row whose exact distance
// is at most the given one, which serves among rows so nearly equal that their
// scores say nothing. It fails for metrics that have no such op.
func (s *Scorer[T]) GapFilter(distance T) (op score.Op, f score.Filter[T], ok bool) {
	limits, d := precisionOf[T](), float64(distance)
	// Two roundings to T and an error of s.normNoise lie between a normalised value and
	// its weight, which moves each of the two rows by that share of its length.
	moved := 2 * (2*limits.unit + s.normNoise)
	var most float64
	switch op = score.SquaredGap; s.metric.Kind {
	case Euclidean:
		most = d * d
	case SquaredEuclidean:
		most = d
	case Cosine:
		most = square(math.Sqrt(2*d) + moved)
	case Hellinger:
		most = square(math.Sqrt2*d + moved)
	case Correlation:
		// Centring a vector that fills a share of the columns leaves at least the
		// rest of its squared length.
		filled := 2 * float64(s.longest) / float64(s.metric.Width)
		if filled >= 1 {
			return op, f, false
		}
		most = square(math.Sqrt(2*d/(1-filled)) + moved*math.Sqrt(1+s.largestNorm*s.largestNorm+square(float64(s.X))))
	case Manhattan:
		op, most = score.Gap, d
	case BrayCurtis: // The gap is d·(|a| + |b|), where |b| ≤ |a| + gap and |a| is 2·Base.
		op, most = score.Gap, 4*d*float64(s.Base)/max(0, 1-d)
	default:
		return op, f, false
	}
	// The noise covers both the sum's roundings and those of the distance.
	return op, score.Filter[T]{Limit: T(most*(1+2*s.noise) + limits.normal), Floor: T(math.Inf(-1))}, true
}

func square(x float64) float64 { return x * x }

// Widen returns a rank beyond which no pair lies, as measured from one of its rows,
// if it has at most the given rank as measured from the other. Each measure is within
// the promised error of the truth. Under Dot that is relative to lengths, the product
// of two rows' greatest lengths.
func Widen[T Float](m Metric, rank, lengths float64) float64 {
	limits := precisionOf[T]()
	const errors = 3 // two, and their products
	switch m.Kind {
	case Dot:
		return rank + errors*limits.relative*lengths + limits.normal
	case Cosine, Correlation:
		rank += errors * limits.absolute
	case Hellinger, JensenShannon:
		rank += errors * limits.rootAbsolute
	}
	return rank*(1+errors*limits.relative) + limits.normal
}
