package metric

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
)

// A Divergence computes KL from one query to the rows that have all its columns, as
// Σ p ln p - Σ p ln q. That takes one logarithm for each entry, and no division.
//
// Each of the two sums has parts of one sign, which go through fewer than 64 additions and 8
// other roundings. The first is at most ln n < 25 in size, and the second that plus the result.
// So they err by 72·2^-53·(50 + result) < 4e-13·(1 + result). The rows' totals add 2·deepestSum·2^-53.
type Divergence[T Float] struct {
	shares, logs []float64
	entropy      float64
}

// A smaller result would have lost many of its digits, which nearly equal rows need for their order.
const leastDivergence = 1e-9

// Init takes the query's values, none of which is 0. It fails where they need [Exact].
func (d *Divergence[T]) Init(values []T) bool {
	d.shares = slices.Grow(d.shares[:0], len(values))[:len(values)]
	d.logs = slices.Grow(d.logs[:0], len(values)+elementary.Slack)[:len(values)]
	ok := d.scale(values, sumOfSizes(values))
	copy(d.shares, d.logs)
	d.entropy = d.crossEntropy()
	return ok
}

// To returns the divergence to a row, given its values in the query's columns, and all its
// values. It fails where the pair needs [Exact].
func (d *Divergence[T]) To(shared, all []T) (float64, bool) {
	if !d.scale(shared, sumInLanes(all)) {
		return 0, false
	}
	result := d.crossEntropy() - d.entropy
	return result, result >= leastDivergence
}

// scale writes the shares of some values in a total to logs, and reports whether all are normal numbers.
func (d *Divergence[T]) scale(values []T, total float64) bool {
	factor, logs := 1/total, d.logs[:len(values)]
	for i, v := range values {
		if logs[i] = float64(v) * factor; logs[i] < 0x1p-1022 {
			return false
		}
	}
	return isSafeSize(total)
}

// crossEntropy takes the logarithms of what scale wrote.
func (d *Divergence[T]) crossEntropy() float64 {
	elementary.Log(d.logs)
	return -dot(d.shares, d.logs)
}

// dot adds by halves, and in four lanes of at most 32 parts.
func dot(x, y []float64) float64 {
	if half := len(x) / 2; len(x) > 116 {
		return dot(x[:half], y) + dot(x[half:], y[half:])
	}
	var s0, s1, s2, s3 float64
	for y = y[:len(x)]; len(x) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i := range x {
		s0 += x[i] * y[i]
	}
	return (s0 + s1) + (s2 + s3)
}

// sumInLanes is a quicker sumOfSizes for values that are not negative, with other last digits.
func sumInLanes[T Float](values []T) float64 {
	if len(values) > longestSum {
		return byHalves(values, sumInLanes[T])
	}
	var s0, s1, s2, s3 float64
	for ; len(values) >= 4; values = values[4:] {
		s0, s1, s2, s3 = s0+float64(values[0]), s1+float64(values[1]), s2+float64(values[2]), s3+float64(values[3])
	}
	return (s0 + s1) + (s2 + s3) + sumOfSizes(values)
}
