package main

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const warmHeapBytes = 32 << 20

// warmHeap prepares for a short job that makes many arrays, each too small to ask for huge pages. First touches
// and early collections would take a fifth of its time. It frees one large array, where the others then go. It keeps
// a second, which is never touched and so takes no memory, but puts off the next collection.
var warmHeap = sync.OnceValue(func() []byte {
	if memory.Limit() < 32*warmHeapBytes {
		return nil
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	memory.Raw[byte](warmHeapBytes)
	ballast := memory.Raw[byte](warmHeapBytes)
	runtime.GC()
	return ballast
})
