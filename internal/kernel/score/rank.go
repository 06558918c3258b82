package score

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// LeastAbove returns the least of the keys that are above k or more others, or
// else +Inf. It may reorder them.
func LeastAbove[T Float](keys []T, k int) T {
	if len(keys) == Tile[T]() && kernel.Vectorized() {
		return leastAboveVector(keys, min(k, len(keys)))
	}
	found := T(math.Inf(1))
	for len(keys) > 0 {
		pivot := keys[len(keys)/2]
		below := partition(keys, pivot)
		if below >= k {
			keys, found = keys[:below], pivot
			continue
		}
		equal := partition(keys[below:], above(pivot))
		if equal == 0 {
			break // Nothing is above +Inf or NaN.
		}
		keys, k = keys[below+equal:], k-below-equal
	}
	return found
}

func above[T Float](x T) T {
	if single, is := any(x).(float32); is {
		return T(math.Nextafter32(single, float32(math.Inf(1))))
	}
	return T(math.Nextafter(float64(x), math.Inf(1)))
}

// partition moves the keys below the pivot to the front, without a branch that
// depends on them, and returns how many they are.
func partition[T Float](keys []T, pivot T) (below int) {
	for i, key := range keys {
		keys[i], keys[below] = keys[below], key
		step := 0
		if key < pivot {
			step = 1
		}
		below += step
	}
	return below
}
