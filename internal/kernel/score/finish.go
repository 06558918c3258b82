package score

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// A Form is a way from a pair's key to its distance. With the pair's sum s and
// the row's norm x, both = Base + X*x and key = both - s.
type Form uint8

// The forms. Up to Quotient, the key alone orders the pairs of a query.
const (
	Scaled   Form = iota // Scale*key, at most Most
	Root                 // sqrt(Scale*key)
	Quotient             // key / Scale
	Ratio                // key / (both - Scale*s)
	Larger               // max(Scale, x)
)

// A Rule turns one query's sums into distances. A key below RefineBelow cannot be
// trusted. Assembly relies on this layout.
type Rule[T Float] struct {
	Base, X, Scale, Most, RefineBelow T
	Form                              Form
}

// Key returns the key of a pair, rounded as [Filter.Key] rounds it.
func (r *Rule[T]) Key(s, x T) T { return r.Base + T(r.X*x) - s }

// Distance returns the distance of a pair whose key can be trusted.
func (r *Rule[T]) Distance(s, x T) T {
	key := r.Key(s, x)
	switch r.Form {
	case Scaled:
		return least(T(r.Scale*key)+0, r.Most) // Adding 0 turns -0 into 0.
	case Root:
		return T(math.Sqrt(float64(T(r.Scale * key))))
	case Quotient:
		return key / r.Scale
	case Ratio:
		return key / (r.Base + T(r.X*x) - T(r.Scale*s))
	}
	return max(r.Scale, x)
}

// Finish writes the distance for each of sums to out and clears sums. It returns
// the positions of the inexact pairs, whose distances the caller must replace.
// The arrays out, x and hits are at least as long as sums.
func Finish[T Float](out, sums, x []T, r *Rule[T], hits []Entry[T]) []Entry[T] {
	out, x, hits = out[:len(sums)], x[:len(sums)], hits[:len(sums)]
	found, done := 0, 0
	if kernel.Vectorized() {
		done = len(sums) &^ (Tile[T]()/4 - 1)
		found = finishVector(out, sums[:done], x, r, hits)
	}
	for i := done; i < len(sums); i++ {
		out[i] = r.Distance(sums[i], x[i])
		if r.Key(sums[i], x[i]) < r.RefineBelow {
			hits[found] = Entry[T]{int32(i), sums[i]}
			found++
		}
	}
	clear(sums[done:])
	return hits[:found]
}
