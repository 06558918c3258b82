package inspect

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/sparse"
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

// symmetryOf walks a square matrix and its transpose together.
func symmetryOf[T tensor.Element](
	c call.Call, m *sparse.COO[T], p *places, values []T, opts []lacuna.Option,
) (string, error) {
	mirror, err := m.Permute(c.Context(), []int{1, 0}, opts...)
	if err == nil {
		mirror, err = mirror.Coalesce(c.Context(), opts...)
	}
	if err != nil {
		return "", err
	}
	q, err := placesOf(mirror)
	if err != nil {
		return "", err
	}
	symmetric, hermitian, skew, pattern := true, element.Of[T]().IsComplex(), true, true
	err = withValues(c, mirror, func(mirrored []T) error {
		for i, j := 0, 0; (i < p.count || j < q.count) && (symmetric || hermitian || skew || pattern); {
			if i%grain == 0 && c.Err() != nil {
				break
			}
			var a, b T
			order := compare(p, i, q, j)
			if order <= 0 {
				a, i = values[i], i+1
			}
			if order >= 0 {
				b, j = mirrored[j], j+1
			}
			pattern = pattern && order == 0
			if x, y := element.Widen(a), element.Widen(b); !isNaN(x) || !isNaN(y) {
				symmetric, hermitian = symmetric && a == b, hermitian && x == cmplx.Conj(y)
				skew = skew && a == -b && x == -y // The least integer is its own negative.
			}
		}
		return c.Err()
	})
	first := slices.Index([]bool{symmetric, hermitian, skew, pattern, true}, true)
	return []string{"symmetric", "hermitian", "skew-symmetric", "pattern", noSymmetry}[first], err
}

// compare orders entry i of p and entry j of q. The end of a list comes last.
func compare(p *places, i int, q *places, j int) int {
	if i == p.count || j == q.count {
		return cmp.Compare(i, j)
	}
	row, column := p.at(i)
	otherRow, otherColumn := q.at(j)
	return cmp.Or(cmp.Compare(row, otherRow), cmp.Compare(column, otherColumn))
}
