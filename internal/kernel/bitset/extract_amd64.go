//go:build !purego

package bitset

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// extractVector extracts as many of the first words as it can, and returns the numbers of positions and of words.
func extractVector[T element.Any, I element.Index](room []I, out []T, words []uint64, values []T) (n, done int) {
	narrow, ok := any(room).([]int32)
	if !ok || unsafe.Sizeof(out[0]) != 4 || !kernel.Vectorized() {
		return 0, 0
	}
	var used [8*chunkWords + Slack]int32
	for whole := len(words) / vectorWords * vectorWords; done < whole; {
		end := min(whole, done+chunkWords)
		n += extractBytes(&narrow[n], &words[0], 8*done, 8*end, &used[0], &decoded,
			(*byte)(unsafe.Pointer(&out[n])), (*byte)(unsafe.Pointer(&values[0])))
		clear(words[done:end])
		done = end
	}
	return n, done
}
