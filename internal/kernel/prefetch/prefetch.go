// Package prefetch overlaps cache misses that would otherwise each wait for the one before: those of
// scattered writes, which a processor retires in order, and those of short streams.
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

// All starts to bring all of s into the cache, which is quicker than missing most of its lines one by one.
func All[T any](s []T) {
	if len(s) > 0 {
		fetchAll((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
	}
}
