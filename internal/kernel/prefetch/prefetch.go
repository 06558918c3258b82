// Package prefetch overlaps the cache misses of scattered writes. A processor
// retires stores in order, so each miss would otherwise wait for the one before.
package prefetch

import "unsafe"

// Batch is how many places are worth fetching at once.
const Batch = 128

// Places starts to bring s[i] into the cache for each i in places. It is only a
// hint, so no place can be wrong.
func Places[T any](s []T, places []int) {
	if len(places) > 0 {
		fetch((*byte)(unsafe.Pointer(unsafe.SliceData(s))), int(unsafe.Sizeof(s[0])), places)
	}
}
