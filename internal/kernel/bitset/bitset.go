// Package bitset lists the members of a bitmap.
package bitset

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Slack is how many positions [Decode] may overwrite beyond those that it returns.
const Slack = 8

// Decode clears a bitmap, and returns the positions of its bits in rising order.
// They are written to room, which must hold them and the [Slack]: assembly checks no bounds.
func Decode[I element.Index](room []I, words []uint64) []I {
	n, done := decodeVector(room, words)
	for i := done; i < len(words); i++ {
		n += DecodeWord(room[n:], I(i), &words[i])
	}
	return room[:n]
}

// DecodeWord clears one word of a bitmap, writes the positions of its bits, and returns their number.
func DecodeWord[I element.Index](positions []I, word I, set *uint64) (n int) {
	for rest := *set; rest != 0; rest &= rest - 1 {
		positions[n] = word<<6 + I(bits.TrailingZeros64(rest))
		n++
	}
	*set = 0
	return n
}
