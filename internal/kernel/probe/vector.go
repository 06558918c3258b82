//go:build (amd64 || arm64) && !purego

package probe

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const stepWords = 16 // what sumSteps reads at a time

// multiplyAddVector is MultiplyAdd in assembly, and reports whether it ran.
func multiplyAddVector[T element.Float](sums []T, x T, rounds int) bool {
	if !kernel.Vectorized() {
		return false
	}
	single, double, held := widest()
	switch sums := any(sums).(type) {
	case []float32:
		for part := range slices.Chunk(sums, held) {
			single(part, new(float32(x)), rounds)
		}
	case []float64:
		for part := range slices.Chunk(sums, held/2) {
			double(part, new(float64(x)), rounds)
		}
	}
	return true
}

// sumVector sums the first words in assembly, and says how many they were.
func sumVector(words []int64) (total int64, done int) {
	done = len(words) / stepWords * stepWords
	if done == 0 || !kernel.Vectorized() {
		return 0, 0
	}
	var parts [4]int64
	sumSteps(&parts, words[:done])
	return parts[0] + parts[1] + parts[2] + parts[3], done
}
