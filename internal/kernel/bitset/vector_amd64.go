//go:build !purego

package bitset

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// spellings has the places of each byte's bits.
var spellings = func() (all [256][8]int32) {
	for i := range all {
		set := uint64(i)
		SpellWord(all[i][:], 0, &set)
	}
	return all
}()

// spellVector spells as many of the first words as it can, and returns the numbers of places and of words.
func spellVector[I element.Index](room []I, words []uint64) (n, done int) {
	const vectorWords, chunkWords = 4, 64
	narrow, ok := any(room).([]int32)
	if !ok || !kernel.Vectorized() {
		return 0, 0
	}
	var used [8*chunkWords + Slack]int32
	for whole := len(words) / vectorWords * vectorWords; done < whole; {
		end := min(whole, done+chunkWords)
		n += spellBytes(&narrow[n], &words[0], 8*done, 8*end, &used[0], &spellings)
		clear(words[done:end])
		done = end
	}
	return n, done
}
