package score

import "github.com/lacuna-sparse/lacuna/internal/kernel"

// A Filter picks the rows that may be near a query. With a row's sum s and two
// numbers x and y of its own, the row passes if s > Floor and its key
//
//	Base + X*x + Y*y - s
//
// is below Limit. Assembly relies on this layout.
type Filter[T Float] struct{ Base, X, Y, Limit, Floor T }

// Key returns a row's key. The conversions keep the compiler from fusing, so
// that it rounds as the assembly does.
func (f *Filter[T]) Key(s, x, y T) T { return f.Base + T(f.X*x) + T(f.Y*y) - s }

// Passes reports whether a row passes.
func (f *Filter[T]) Passes(s, x, y T) bool { return f.Key(s, x, y) < f.Limit && s > f.Floor }

// Scan returns the positions and sums of the rows that pass f, in order, and clears
// sums. The arrays x, y and hits are at least as long as sums.
func Scan[T Float](sums, x, y []T, f Filter[T], hits []Entry[T]) []Entry[T] {
	x, y, hits = x[:len(sums)], y[:len(sums)], hits[:len(sums)]
	found, done := 0, 0
	if kernel.Vectorized() {
		done = len(sums) &^ (Tile[T]() - 1)
		found = scanVector(sums[:done], x, y, f, hits)
	}
	for i := done; i < len(sums); i++ {
		if f.Passes(sums[i], x[i], y[i]) {
			hits[found] = Entry[T]{int32(i), sums[i]}
			found++
		}
	}
	clear(sums[done:])
	return hits[:found]
}

// Revisit is Scan for sums that only the last Scatter of these cursors has
// touched, and a filter that no row passes with a sum of 0. It costs what the
// Scatter did, and returns the rows in no order.
func Revisit[T Float](
	sums, x, y []T, f Filter[T], hits []Entry[T], first int, postings []Entry[T], cursors []Cursor[T],
) []Entry[T] {
	x, y, hits = x[:len(sums)], y[:len(sums)], hits[:0]
	if f.X == 0 && f.Y == 0 { // Each x and y would miss the cache.
		for _, c := range cursors {
			for _, e := range postings[c.From:c.At] {
				i := int(e.At) - first
				if sum := sums[i]; f.Base-sum < f.Limit && sum > f.Floor {
					hits = append(hits, Entry[T]{int32(i), sum})
				}
				sums[i] = 0
			}
		}
		return hits
	}
	for _, c := range cursors {
		for _, e := range postings[c.From:c.At] {
			i := int(e.At) - first
			if f.Passes(sums[i], x[i], y[i]) {
				hits = append(hits, Entry[T]{int32(i), sums[i]})
			}
			sums[i] = 0
		}
	}
	return hits
}

// LeastKeys sets out[i], for each lane i of a tile, to the least key of the rows
// in that lane. The sums are one or more whole tiles, and x is at least as long.
func LeastKeys[T Float](out, sums, x []T, r *Rule[T]) {
	out, x = out[:Tile[T]()], x[:len(sums)]
	if kernel.Vectorized() {
		leastKeysVector(out, sums, x, r)
		return
	}
	for i, sum := range sums {
		if key, lane := r.Key(sum, x[i]), i&(len(out)-1); i == lane || key < out[lane] {
			out[lane] = key
		}
	}
}
