// Package probe holds loops that run at a machine's limits of arithmetic and of
// memory, against which the other kernels are measured.
package probe

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// Sums is how many sums MultiplyAdd keeps: twelve of the widest vectors of float32.
const Sums = 192

// MultiplyAdd adds x·x to each sum, rounds times, without touching memory
// between rounds.
func MultiplyAdd[T element.Float](sums *[Sums]T, x T, rounds int) {
	if rounds <= 0 || multiplyAddVector(sums[:], x, rounds) {
		return
	}
	for s := sums[:]; len(s) > 0; s = s[8:] {
		a, b, c, d, e, f, g, h := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for range rounds {
			a, b, c, d = a+x*x, b+x*x, c+x*x, d+x*x
			e, f, g, h = e+x*x, f+x*x, g+x*x, h+x*x
		}
		s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7] = a, b, c, d, e, f, g, h
	}
}

// Sum reads each word once, and returns their sum.
func Sum(words []int64) int64 {
	total, done := sumVector(words)
	for _, w := range words[done:] {
		total += w
	}
	return total
}
