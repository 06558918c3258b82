package bitset

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// Extract is [Decode] that also moves the value at each position to out, which needs the
// [Slack] too. It returns their number. Each bit has a value, which is 0 unless the bit is set,
// and all are 0 afterwards.
func Extract[T element.Any, I element.Index](room []I, out []T, words []uint64, values []T) int {
	values = values[:64*len(words)]
	n, done := extractVector(room, out, words, values)
	positions, first := Decode(room[n:], words[done:]), I(64*done)
	out = out[n:][:len(positions)]
	for e, position := range positions {
		position += first
		positions[e], out[e], values[position] = position, values[position], 0
	}
	return n + len(positions)
}
