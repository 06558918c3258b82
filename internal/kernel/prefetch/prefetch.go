// Package prefetch overlaps the cache misses of scattered writes. A processor
// retires stores in order, so each miss would otherwise wait for the one before.
package prefetch

import "unsafe"

// Batch is how many positions are worth fetching at once.
const Batch = 128

// At starts to bring s[i] into the cache for each i in positions. It is only a
// hint, so no position can be wrong.
func At[T any](s []T, positions []int) {
	if len(positions) > 0 {
		fetch((*byte)(unsafe.Pointer(unsafe.SliceData(s))), int(unsafe.Sizeof(s[0])), positions)
	}
}
