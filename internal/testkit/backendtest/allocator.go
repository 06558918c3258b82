package backendtest

import (
	"sync"
	"testing"
)

// Allocator is a device.Allocator that hands out uncleared memory, and fails its
// test unless each buffer has come back exactly once by the end.
type Allocator struct {
	t    testing.TB
	mu   sync.Mutex
	live map[*byte]int
}

// NewAllocator returns an allocator that reports to t.
func NewAllocator(t testing.TB) *Allocator {
	a := &Allocator{t: t, live: map[*byte]int{}}
	t.Cleanup(func() {
		if n := a.Live(); n != 0 {
			t.Errorf("%d buffers never came back to the allocator", n)
		}
	})
	return a
}

// Allocate returns more than was asked for, as an allocator may.
func (a *Allocator) Allocate(size int) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if size <= 0 {
		a.t.Errorf("the allocator was asked for %d bytes", size)
	}
	buffer := dirty(size + 8)
	a.live[&buffer[0]] = len(buffer)
	return buffer, nil
}

// Free takes a buffer back.
func (a *Allocator) Free(buffer []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.live[&buffer[0]] != len(buffer) {
		a.t.Errorf("the allocator got back %d bytes at %p that were not out", len(buffer), buffer)
	}
	delete(a.live, &buffer[0])
}

// Live returns the number of buffers that are out.
func (a *Allocator) Live() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.live)
}
