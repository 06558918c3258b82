package sddmm

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// RowGroup is how many right rows [AllDots] takes at a time.
const RowGroup = 6

// StripRows returns the number of left rows in a strip.
func StripRows[T element.Float]() int { return max(2, kernel.VectorBytes()/16) * Lanes[T]() }

// AllDots is a dense product. The strip is the transpose of n = StripRows left
// rows, and sums has n elements for each right row, of which there are whole groups:
//
//	sums[row*n+i] = Σ over k of strip[k*n+i] * right[row*rightStride+k]
func AllDots[T element.Float](sums, strip, right []T, rightStride int) {
	n := StripRows[T]()
	rows, depth := len(sums)/n, len(strip)/n
	right = right[:(rows-1)*rightStride+depth]
	if allDotsVector(sums, strip, right, rightStride, depth, rows/RowGroup) {
		return
	}
	clear(sums)
	for row := range rows {
		for k, b := range right[row*rightStride:][:depth] {
			for i, a := range strip[k*n:][:n] {
				sums[row*n+i] += a * b
			}
		}
	}
}
