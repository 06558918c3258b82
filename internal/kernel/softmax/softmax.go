// Package softmax holds the leaf loops of the softmax over ragged rows.
//
// Rows lie end to end from 0. Each ends where ends says, and none is empty.
package softmax

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Slack is how many more elements than its rows the work space of Rows needs.
const Slack = elementary.Slack

// Rows writes the softmax of each row of scale·src to dst, which may be src.
// The scale is positive. A row of -Inf gives zeros, and one with NaN or +Inf
// gives NaN.
func Rows[T element.Float](dst, src, work []T, ends []int, scale T) {
	if len(ends) == 0 {
		return
	}
	n := ends[len(ends)-1]
	if !rowsVector(dst[:n], src[:n], work[:n+Slack], ends, scale) {
		rowsGo(dst, src, ends, scale)
	}
}

func rowsGo[T element.Float](dst, src []T, ends []int, scale T) {
	start := 0
	for _, end := range ends {
		in, out := src[start:end], dst[start:end]
		start = end
		largest, sum := -math.MaxFloat64, 0.0
		for _, x := range in {
			if float64(x) > largest {
				largest = float64(x)
			}
		}
		for i, x := range in {
			e := math.Exp(float64(scale) * (float64(x) - largest))
			out[i] = T(e)
			sum += e
		}
		divisor := T(max(sum, 1)) // Only a row of -Inf sums to less.
		for i := range out {
			out[i] /= divisor
		}
	}
}

// Gradient writes the gradient with respect to the input of Rows, given its
// output and the gradient with respect to that. dst may be either of them.
func Gradient[T element.Float](dst, output, upstream []T, ends []int, scale T) {
	start := 0
	for _, end := range ends {
		y, g, out := output[start:end], upstream[start:end], dst[start:end]
		start = end
		sum := 0.0
		for i := range y {
			sum += float64(y[i]) * float64(g[i])
		}
		mean := T(sum)
		for i := range y {
			out[i] = scale * y[i] * (g[i] - mean)
		}
	}
}
