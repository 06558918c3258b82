// Package compensated adds floats with an error that does not grow with their number.
package compensated

import "math"

// A Sum carries what its additions have rounded away. The zero value is 0.
type Sum struct{ sum, lost float64 }

// Plus returns s + x.
func (s Sum) Plus(x float64) Sum {
	sum := s.sum + x
	taken := sum - s.sum
	return Sum{sum, s.lost + ((s.sum - (sum - taken)) + (x - taken))}
}

// Merge returns s + other.
func (s Sum) Merge(other Sum) Sum {
	s.lost += other.lost
	return s.Plus(other.sum)
}

// Value returns the sum, rounded once.
func (s Sum) Value() float64 {
	if math.IsNaN(s.lost) { // The sum is not finite, and so has lost nothing.
		return s.sum
	}
	return s.sum + s.lost
}
