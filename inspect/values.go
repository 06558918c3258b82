package inspect

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func countValues[T tensor.Element](c call.Call, values []T, s *Summary) error {
	finite, isComplex := Range{math.Inf(1), math.Inf(-1)}, element.Of[T]().IsComplex()
	for part := range slices.Chunk(values, grain) {
		if err := c.Err(); err != nil {
			return err
		}
		for _, value := range part {
			if value == 0 {
				s.StoredZeros++
			}
			switch z := element.Widen(value); {
			case isNaN(z):
				s.NaNs++
			case cmplx.IsInf(z):
				s.Infs++
			default:
				x := real(z)
				if isComplex {
					x = min(cmplx.Abs(z), math.MaxFloat64)
				}
				finite = Range{min(finite.Min, x), max(finite.Max, x)}
			}
		}
	}
	if finite.Min <= finite.Max {
		s.Values = &finite
	}
	return nil
}

func isNaN(z complex128) bool { return math.IsNaN(real(z)) || math.IsNaN(imag(z)) }

const noSymmetry = "none"

// symmetryOf holds each entry of a square matrix against its mirror image.
func symmetryOf[T tensor.Element](c call.Call, p *structure, values []T) (string, error) {
	symmetric, hermitian, skew, pattern := true, element.Of[T]().IsComplex(), true, true
	entry := 0
	err := p.each(c, func(row, column int) {
		if !symmetric && !hermitian && !skew && !pattern {
			return
		}
		var b T
		a := values[entry]
		entry++
		if mirror, found := p.find(column, row); found {
			b = values[mirror]
		} else {
			pattern = false
		}
		if x, y := element.Widen(a), element.Widen(b); !isNaN(x) || !isNaN(y) {
			symmetric, hermitian = symmetric && a == b, hermitian && x == cmplx.Conj(y)
			skew = skew && a == -b && x == -y // The least integer is its own negative.
		}
	})
	first := slices.Index([]bool{symmetric, hermitian, skew, pattern, true}, true)
	return []string{"symmetric", "hermitian", "skew-symmetric", "pattern", noSymmetry}[first], err
}
