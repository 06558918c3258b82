package elementwise

import (
	"cmp"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Offsets calls do for runs of a matrix's values, with the number of the first and the offset
// of each in a strided array. The entries are numbered from start on. The one in row i and
// column j lies at base + i*steps[0] + j*steps[1], and inside gives its values' offsets from there.
func Offsets(c call.Call, r *csr.Reader, start, base int, steps [2]int, inside []int, do func(int, []int)) error {
	return r.AcrossRows(c, len(inside), func(lo, hi int) {
		from, _ := r.Span(lo)
		first, offsets := (start+from)*len(inside), make([]int, 0, batch)
		for row := lo; row < hi; row++ {
			for k, end := r.Span(row); k < end; k++ {
				corner := base + row*steps[0] + r.Indices.At(k)*steps[1]
				for _, offset := range inside {
					if offsets = append(offsets, corner+offset); len(offsets) == batch {
						do(first, offsets)
						first, offsets = first+batch, offsets[:0]
					}
				}
			}
		}
		do(first, offsets)
	})
}

// MultiplyAt multiplies values by the elements of dense at their offsets.
func MultiplyAt[T element.Any](dst, src, dense []T, offsets []int) {
	for i, at := range offsets {
		dst[i] = src[i] * dense[at]
	}
}

// DivideAt divides values of one or two parts by their norms.
func DivideAt[F element.Float](dst, src []F, parts int, norms []float64, offsets []int) {
	for i, at := range offsets {
		for j := i * parts; j < (i+1)*parts; j++ {
			dst[j] = F(float64(src[j]) / cmp.Or(norms[at], 1))
		}
	}
}
