package metric

// Traits are facts about all the values of a matrix that allow short cuts.
type Traits struct {
	Signed     bool // some value is negative
	Fractional bool // some value is not a small whole number, or that does not matter
	Faint      bool // some value is so near 0 that a product may underflow
}

// And returns the traits of two matrices together.
func (t Traits) And(u Traits) Traits {
	return Traits{t.Signed || u.Signed, t.Fractional || u.Fractional, t.Faint || u.Faint}
}

// Survey returns the traits of values, and the position of the first that the
// metric refuses, or -1.
func Survey[T Float](m Metric, values []T) (t Traits, refused int) {
	for i, v := range values {
		if v > faint && v*0 == 0 { // Only NaN and Inf give no 0.
			continue
		}
		if v*0 != 0 || v < 0 && m.NonNegative() {
			return t, i
		}
		t.Signed = t.Signed || v < 0
		t.Faint = t.Faint || v != 0 && v >= -faint
	}
	t.Fractional = !m.sumsWholeNumbers() || IsFractional(values)
	return t, -1
}

// IsFractional reports whether some value is not a small whole number.
func IsFractional[T Float](values []T) bool {
	for _, v := range values {
		if v != T(int32(v)) {
			return true
		}
	}
	return false
}
