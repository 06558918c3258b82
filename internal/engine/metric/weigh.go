package metric

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// A Class says how the engine treats a row.
type Class uint8

const (
	// Regular rows have a weight that is not 0 exactly where their value is not.
	Regular Class = iota
	// Blank rows are all zero, under a metric that puts them at 0 from each other
	// and as far as can be from the rest. They get that by a weight of 1 in a
	// column of their own.
	Blank
	// Irregular rows would overflow or lose their accuracy in the engine, and
	// have no weights. All their distances come from Exact.
	Irregular
)

// peak is the weight of a row's largest value under Chebyshev, where the others
// weigh 1. A score below it shows that neither row's largest value is met.
const peak = 0x1p40

// Weigh writes the weights of a row's values, and returns its norm and class.
func Weigh[T Float](m Metric, values, weights []T) (T, Class) {
	weights = weights[:len(values)]
	norm, ok := weigh(m, values, weights)
	if ok {
		return T(norm), Regular
	}
	clear(weights)
	switch {
	case !IsZero(values):
		return 0, Irregular
	case !m.HasBlanks():
		return 0, Regular
	case m.Kind == KL:
		return 1, Blank
	case m.Kind == BrayCurtis || m.Kind == Jaccard || m.Kind == Dice:
		return 0.5, Blank
	}
	return 0, Blank
}

// HasBlanks reports whether rows that are all zero are of the class Blank.
func (m Metric) HasBlanks() bool {
	return m.Kind == Jaccard || m.Kind == Dice || m.Kind == Cosine || m.Kind == Correlation || m.NonNegative()
}

// IsZero reports whether a row is all zero.
func IsZero[T Float](values []T) bool {
	for _, v := range values {
		if v != 0 {
			return false
		}
	}
	return true
}

// weigh fails for rows that are irregular or all zero. Where a distance is a sum
// over columns, the norm is half the row's distance from zero.
func weigh[T Float](m Metric, values, weights []T) (norm float64, ok bool) {
	limits := precisionOf[T]()
	switch m.Kind {
	case Euclidean, SquaredEuclidean, Dot:
		copy(weights, values)
		norm = sumOfSquares(values) / 2
	case Manhattan, BrayCurtis:
		copy(weights, values)
		norm = sumOfSizes(values) / 2
	case Minkowski:
		copy(weights, values)
		norm = byHalves(values, func(part []T) (sum float64) {
			for _, v := range part {
				sum += elementary.Pow(math.Abs(float64(v)), m.P) / 2
			}
			return sum
		})
		// Below the order 1, a modest norm may hide a value whose difference from another overflows.
		if m.P < 1 && slices.ContainsFunc(values, func(v T) bool { return math.IsInf(float64(v+v), 0) }) {
			return norm, false
		}
	case Canberra, Hamming:
		count := mark(values, weights)
		copy(weights, values)
		return count / 2, count <= limits.whole && (m.Kind == Hamming || sumOfSizes(values) <= limits.most)
	case Jaccard, Dice, RussellRao:
		count := mark(values, weights)
		return count / 2, 0 < count && count <= limits.whole
	case KL:
		count := mark(values, weights)
		return count, 0 < count && count <= limits.whole
	case Chebyshev:
		return markPeak(values, weights), true
	case Cosine:
		return 0, divide(values, weights, math.Sqrt(sumOfSquares(values)))
	case Correlation:
		return standardise(values, weights, m.Width)
	case JensenShannon:
		return 0, divide(values, weights, sumOfSizes(values))
	case Hellinger:
		for i, v := range values {
			weights[i] = T(math.Sqrt(float64(v)))
		}
		return 0, divide(weights, weights, math.Sqrt(sumOfSizes(values)))
	}
	return norm, limits.least <= norm && norm <= limits.most
}

const (
	longestSum = 1024            // values that are added one after another
	deepestSum = longestSum + 64 // additions that a value goes through in byHalves
)

// byHalves adds up the sums of short parts, so that one long row does not raise
// the error that every pair must allow for.
func byHalves[T Float](values []T, sum func(part []T) float64) float64 {
	if len(values) <= longestSum {
		return sum(values)
	}
	return byHalves(values[:len(values)/2], sum) + byHalves(values[len(values)/2:], sum)
}

func sumOfSquares[T Float](values []T) float64 {
	if len(values) > longestSum {
		return byHalves(values, sumOfSquares[T])
	}
	var even, odd float64
	for ; len(values) >= 2; values = values[2:] {
		even += float64(values[0]) * float64(values[0])
		odd += float64(values[1]) * float64(values[1])
	}
	if len(values) == 1 {
		even += float64(values[0]) * float64(values[0])
	}
	return even + odd
}

func sumOfSizes[T Float](values []T) (sum float64) {
	if len(values) > longestSum {
		return byHalves(values, sumOfSizes[T])
	}
	for _, v := range values {
		sum += math.Abs(float64(v))
	}
	return sum
}

// deviations returns the sums of v - mean - rest and of its square.
func deviations[T Float](values []T, mean, rest float64) (sum, squares float64) {
	if half := len(values) / 2; len(values) > longestSum {
		sum, squares = deviations(values[:half], mean, rest)
		moreSum, moreSquares := deviations(values[half:], mean, rest)
		return sum + moreSum, squares + moreSquares
	}
	for _, v := range values {
		deviation := float64(v) - mean - rest
		sum, squares = sum+deviation, squares+deviation*deviation
	}
	return sum, squares
}

// mark gives each value that is not 0 the weight 1, and counts them.
func mark[T Float](values, weights []T) float64 {
	count := 0
	for i, v := range values {
		weights[i] = 0
		if v != 0 {
			weights[i] = 1
			count++
		}
	}
	return float64(count)
}

// markPeak is mark with the weight peak for the largest value, whose size it returns.
func markPeak[T Float](values, weights []T) float64 {
	mark(values, weights)
	at, largest := 0, T(0)
	for i, v := range values {
		if size := score.Abs(v); size > largest {
			at, largest = i, size
		}
	}
	if largest > 0 {
		weights[at] = peak
	}
	return float64(largest)
}

// isSafeSize reports whether a row's norm was computed with no overflow or
// harmful underflow.
func isSafeSize(size float64) bool { return 1e-140 <= size && size <= 1e140 }

// divide scales a row to size 1. A weight too faint to matter is raised, so that
// it still shows in a score.
func divide[T Float](values, weights []T, size float64) bool {
	if !isSafeSize(size) {
		return false
	}
	scale := 1 / size
	for i, v := range values {
		w := float64(v) * scale
		if w*w < faint*faint && v != 0 {
			w = faint
		}
		weights[i] = T(w)
	}
	return true
}

// mostOffset bounds a row's norm under Correlation, since the error of a score
// grows with it. Only rows that are nearly full and nearly constant pass it.
const mostOffset = 4

// standardise scales a row so that its centred form has length 1, and returns
// the length of the mean part that the weights still hold. The correlation of
// two rows is then their score less the product of their norms. A full row can
// be centred outright.
func standardise[T Float](values, weights []T, width int) (norm float64, ok bool) {
	n := float64(width)
	sum, _ := deviations(values, 0, 0)
	mean := sum / n
	sum, squares := deviations(values, mean, 0)
	if mark(values, weights) < n {
		size := math.Sqrt(squares + (n-float64(len(values)))*mean*mean)
		norm = math.Sqrt(n) * mean / size
		return norm, divide(values, weights, size) && math.Abs(norm) <= mostOffset
	}
	if slices.Min(values) == slices.Max(values) {
		return 0, false
	}
	rest := sum / n // What rounding left of a large mean.
	_, squares = deviations(values, mean, rest)
	size := math.Sqrt(squares)
	for i, v := range values {
		if weights[i] = T((float64(v) - mean - rest) / size); weights[i] == 0 {
			weights[i] = faint
		}
	}
	return 0, isSafeSize(size)
}
