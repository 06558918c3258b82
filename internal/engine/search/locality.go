package search

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/engine/radix"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// byLocality returns the queries from lo up to hi in an order in which like ones follow each
// other. Those probe the same lists and meet the same rows, which are then in cache.
// They are sorted by their two rarest columns, of those that many of them have.
func (t *Table[T]) byLocality(c call.Call, x *prefixIndex, queries *Matrix[T], lo, hi int, order []uint64) ([]uint64, error) {
	const leastSharers = 16
	const keyBits, positionBits = 44, 20 // A wave is shorter than 2^20.
	n := hi - lo
	words, err := call.Grow(c, order[:0], 2*n)
	if err != nil {
		return nil, err
	}
	words, leastCount := words[:2*n], int32(min(leastSharers*t.Rows()/n, math.MaxInt32))
	err = c.Ranges(n, 1<<10, func(_, from, to int) {
		for i := from; i < to; i++ {
			rarest, next := int32(math.MaxInt32), int32(math.MaxInt32)
			for at, end := queries.Span(lo + i); at < end; at++ {
				if number, ok := t.columns.number(queries.Columns.At(at)); ok && t.infos[number].count >= leastCount {
					rank := x.ranks[number]
					rarest, next = min(rarest, rank), min(next, max(rarest, rank))
				}
			}
			const half = 1<<(keyBits/2) - 1
			words[i] = (uint64(rarest&half)<<(keyBits/2)|uint64(next&half))<<positionBits | uint64(i)
		}
	})
	for i, word := range radix.Serial(words[:n], words[n:], positionBits, 64) {
		words[i] = uint64(lo) + word&(1<<positionBits-1)
	}
	return words[:n], err
}
