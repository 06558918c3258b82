package main

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const warmHeapBytes = 32 << 20

// ballast is never touched, so it takes no memory. It keeps the collector from starting until the heap has that much more.
var ballast []byte

// warmHeap prepares for a short job that makes many arrays, each too small to ask for huge pages. First touches
// and early collections would take a third of its time. The arrays now go where a large one has been.
var warmHeap = sync.OnceFunc(func() {
	if memory.Limit() >= 32*warmHeapBytes {
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		memory.Raw[byte](warmHeapBytes)
		ballast = memory.Raw[byte](warmHeapBytes)
		runtime.GC()
	}
})
