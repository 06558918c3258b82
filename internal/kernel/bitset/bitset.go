// Package bitset lists the members of a bitmap.
package bitset

import (
	"math/bits"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Slack is how many places [Spell] may overwrite beyond those that it returns.
const Slack = 8

// Spell clears a bitmap, and returns the places of its bits in rising order.
// They are written to room, which must hold them and the [Slack]: assembly checks no bounds.
func Spell[I element.Index](room []I, words []uint64) []I {
	n, done := spellVector(room, words)
	for i := done; i < len(words); i++ {
		n += SpellWord(room[n:], I(i), &words[i])
	}
	return room[:n]
}

// SpellWord clears one word of a bitmap, writes the places of its bits, and returns their number.
func SpellWord[I element.Index](places []I, word I, set *uint64) (n int) {
	for rest := *set; rest != 0; rest &= rest - 1 {
		places[n] = word<<6 + I(bits.TrailingZeros64(rest))
		n++
	}
	*set = 0
	return n
}
