package tensor

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// This many terms are added plainly, in four chains, before they join a compensated sum.
const plainTerms = 32

func floatSum[T Float](divisor int) fold[T, element.CompensatedSum] {
	return fold[T, element.CompensatedSum]{
		along: func(s element.CompensatedSum, src []T, step, n int) element.CompensatedSum {
			at := 0
			for ; n >= plainTerms; n -= plainTerms {
				var a, b, c, d float64
				for range plainTerms / 4 {
					a += float64(src[at])
					b += float64(src[at+step])
					c += float64(src[at+2*step])
					d += float64(src[at+3*step])
					at += 4 * step
				}
				s = s.Plus((a + b) + (c + d))
			}
			for i := range n {
				s = s.Plus(float64(src[at+i*step]))
			}
			return s
		},
		across: func(sums []element.CompensatedSum, src []T, step int) {
			for i, s := range sums {
				sums[i] = s.Plus(float64(src[i*step]))
			}
		},
		merge:  element.CompensatedSum.Merge,
		finish: func(s element.CompensatedSum) T { return T(s.Value() / float64(divisor)) },
	}
}

func itself[T Real](x T) T { return x }

func integerSum[T int32 | int64]() fold[T, T] {
	return fold[T, T]{
		along: func(sum T, src []T, step, n int) T {
			for i := range n {
				sum += src[i*step]
			}
			return sum
		},
		across: func(sums []T, src []T, step int) {
			for i := range sums {
				sums[i] += src[i*step]
			}
		},
		merge:  func(a, b T) T { return a + b },
		finish: itself[T],
	}
}

// In least and greatest, a branch that is rarely taken guards the built-in, whose
// care for NaN and the two zeros makes a slow chain from one element to the next.

func least[T Real]() fold[T, T] {
	return fold[T, T]{
		start: element.FromFloat[T](math.Inf(1)),
		along: func(low T, src []T, step, n int) T {
			for i := range n {
				if x := src[i*step]; !(x > low) { //nolint:staticcheck // True for NaN.
					low = min(low, x)
				}
			}
			return low
		},
		across: func(lows []T, src []T, step int) {
			for i, low := range lows {
				lows[i] = min(low, src[i*step])
			}
		},
		merge:  func(a, b T) T { return min(a, b) },
		finish: itself[T],
	}
}

func greatest[T Real]() fold[T, T] {
	return fold[T, T]{
		start: element.FromFloat[T](math.Inf(-1)),
		along: func(high T, src []T, step, n int) T {
			for i := range n {
				if x := src[i*step]; !(x < high) { //nolint:staticcheck // True for NaN.
					high = max(high, x)
				}
			}
			return high
		},
		across: func(highs []T, src []T, step int) {
			for i, high := range highs {
				highs[i] = max(high, src[i*step])
			}
		},
		merge:  func(a, b T) T { return max(a, b) },
		finish: itself[T],
	}
}
