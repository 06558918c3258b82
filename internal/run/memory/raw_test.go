package memory

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"
)

const remedy = "with this version of Go, make Raw return Zeroed, or find another uncleared allocation"

func TestRawOwnsItsWholeArray(t *testing.T) {
	for _, size := range []int{largeObject, hugePage + 1} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		first := Raw[byte](size)
		runtime.GC()
		runtime.ReadMemStats(&after)
		if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated < size {
			t.Fatalf("Builder.Grow(%d) allocates only %d bytes: %s", size, allocated, remedy)
		}
		// A copy of the Builder's one byte would lie among the small objects.
		const page = 4096
		if uintptr(unsafe.Pointer(&first[0]))%page != 0 {
			t.Fatalf("a Builder's string of capacity %d is at %p, not on pages of its own: %s", size, first, remedy)
		}
		fill(first, 1)
		for range 8 {
			runtime.GC()
			fill(Raw[byte](size), 2)
		}
		if slices.Max(first) != 1 {
			t.Fatalf("the collector reuses the spare capacity behind a Builder's string: %s", remedy)
		}
	}
}

func TestRawSkipsTheClearing(t *testing.T) {
	for range 100 { // Fresh pages are zero too, so wait for some to be reused.
		s := Raw[byte](4 * largeObject)
		if slices.Max(s) != 0 {
			return
		}
		fill(s, 1)
		runtime.GC()
	}
	t.Errorf("Builder.Grow clears its memory, so Raw gains nothing: %s", remedy)
}

func fill(s []byte, value byte) {
	for i := range s {
		s[i] = value
	}
}
