package element

import "math"

// A CompensatedSum carries what its additions have rounded away, so that its error does not grow
// with their number (Knuth's TwoSum; Ogita, Rump and Oishi, 2005). The zero value is 0.
type CompensatedSum struct{ sum, lost float64 }

// Plus returns s + x.
func (s CompensatedSum) Plus(x float64) CompensatedSum {
	sum := s.sum + x
	taken := sum - s.sum
	return CompensatedSum{sum, s.lost + ((s.sum - (sum - taken)) + (x - taken))}
}

// Merge returns s + other.
func (s CompensatedSum) Merge(other CompensatedSum) CompensatedSum {
	s.lost += other.lost
	return s.Plus(other.sum)
}

// Value returns the sum, rounded once.
func (s CompensatedSum) Value() float64 {
	if math.IsNaN(s.lost) { // The sum is not finite, and so has lost nothing.
		return s.sum
	}
	return s.sum + s.lost
}
