//go:build !purego

package bitset

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// decoded has the positions of each byte's bits.
var decoded = func() (all [256][8]int32) {
	for i := range all {
		set := uint64(i)
		DecodeWord(all[i][:], 0, &set)
	}
	return all
}()

const vectorWords, chunkWords = 4, 64

// decodeVector decodes as many of the first words as it can, and returns the numbers of positions and of words.
func decodeVector[I element.Index](room []I, words []uint64) (n, done int) {
	narrow, ok := any(room).([]int32)
	if !ok || !kernel.Vectorized() {
		return 0, 0
	}
	var used [8*chunkWords + Slack]int32
	for whole := len(words) / vectorWords * vectorWords; done < whole; {
		end := min(whole, done+chunkWords)
		n += decodeBytes(&narrow[n], &words[0], 8*done, 8*end, &used[0], &decoded)
		clear(words[done:end])
		done = end
	}
	return n, done
}
