// Package chebyshev fits the polynomials of the generators.
package chebyshev

import "math"

// Approximate returns the coefficients, from the constant on, of a polynomial that is within a
// tolerance of f between lo and hi. It cuts off f's Chebyshev series, which is nearly minimax.
func Approximate(f func(float64) float64, lo, hi, tolerance float64) []float64 {
	const nodes = 24
	series := make([]float64, nodes)
	for j := range nodes {
		angle := math.Pi * (float64(j) + 0.5) / nodes
		y := f((lo + hi + (hi-lo)*math.Cos(angle)) / 2)
		for k := range series {
			series[k] += 2 * y * math.Cos(float64(k)*angle) / nodes
		}
	}
	series[0] /= 2

	// With t = slope·x + offset, T(k+1) is 2t·T(k) - T(k-1).
	slope, offset := 2/(hi-lo), -(hi+lo)/(hi-lo)
	var sum, before, this [nodes + 1]float64
	before[0], before[1], this[0] = offset, slope, 1
	for k, weight := range series {
		if math.Abs(weight) < tolerance/2 { // The terms fall by far more than half.
			return sum[:k]
		}
		var next [nodes + 1]float64
		for power, c := range this[:nodes] {
			sum[power] += weight * c
			next[power] += 2*offset*c - before[power]
			next[power+1] += 2 * slope * c
		}
		before, this = this, next
	}
	panic("the series does not reach the tolerance")
}
