package main

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	largeResult = 1 << 22 // elements
	returnDelay = time.Second
)

var returnIsDue atomic.Bool

// returnMemorySoon gives what was released back to the system. Go's collector would wait for Go's own
// allocations, or for minutes, while Python cannot use that memory. The delay lets a loop of releases
// share one collection, and use its memory again meanwhile.
func returnMemorySoon() {
	if returnIsDue.CompareAndSwap(false, true) {
		time.AfterFunc(returnDelay, func() {
			returnIsDue.Store(false)
			debug.FreeOSMemory()
		})
	}
}
