package prefix

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// An Order sorts the columns of one row after another. The zero value is ready to use.
type Order struct {
	positions []int32
	words     []int64
}

// Up to this many keys, comparing all pairs in vectors is quicker than a sort,
// whose branches cannot be predicted.
const mostCompared = 256

// Positions returns where each of some distinct keys stands once they are sorted.
// The result is valid until the next call.
func (o *Order) Positions(keys []int32) []int32 {
	const lanes = 8
	n := len(keys)
	o.positions = slices.Grow(o.positions[:0], n+lanes)[:n]
	if 0 < n && n <= mostCompared && kernel.Vectorized() {
		copy(o.positions, keys) // Here whole vectors may be read.
		countBelowVector(o.positions, keys)
		return o.positions
	}
	o.words = o.words[:0]
	for i, key := range keys {
		o.words = append(o.words, int64(key)<<32|int64(i))
	}
	slices.Sort(o.words)
	for position, word := range o.words {
		o.positions[uint32(word)] = int32(position)
	}
	return o.positions
}
