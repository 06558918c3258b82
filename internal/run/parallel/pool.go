package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Waking a parked thread costs about as much as a small product, so a thread
// that runs out of work first watches for more for this long.
const spinTime = 100 * time.Microsecond

// A worker is one goroutine of the pool.
type worker struct {
	slot   atomic.Pointer[run] // nil when idle, busy when working, else an invitation
	parked atomic.Bool
	wake   chan struct{}
	_      [104]byte // Keeps the slots of spinning workers on separate cache lines.
}

var (
	busy    = new(run)
	pool    atomic.Pointer[[]*worker]
	growing sync.Mutex
)

// workers returns one worker for each processor beside the caller's.
func workers() []*worker {
	n := runtime.GOMAXPROCS(0) - 1
	if all := pool.Load(); all != nil && len(*all) >= n {
		return (*all)[:n]
	}
	return grow(n)
}

func grow(n int) []*worker {
	growing.Lock()
	defer growing.Unlock()
	var all []*worker
	if old := pool.Load(); old != nil {
		all = append(all, *old...)
	}
	for len(all) < n {
		w := &worker{wake: make(chan struct{}, 1)}
		all = append(all, w)
		go w.serve()
	}
	pool.Store(&all)
	return all[:n]
}

// invite offers r to at most n idle workers, and appends them to invited.
func invite(r *run, n int, invited []*worker) []*worker {
	for _, w := range workers() {
		if len(invited) == n {
			break
		}
		r.pending.Add(1)
		if !w.slot.CompareAndSwap(nil, r) {
			r.pending.Add(-1)
			continue
		}
		invited = append(invited, w)
		if w.parked.CompareAndSwap(true, false) {
			w.wake <- struct{}{}
		}
	}
	return invited
}

func (w *worker) serve() {
	// Only runtime.Goexit in a task ends the loop, as when a callback fails a test.
	defer func() { go w.serve() }()
	for {
		if !spinUntil(func() bool { return w.slot.Load() != nil }) {
			w.park()
		}
		if r := w.slot.Load(); r != nil && w.slot.CompareAndSwap(r, busy) {
			w.join(r)
		}
	}
}

func (w *worker) join(r *run) {
	defer r.leave()
	defer w.slot.Store(nil)
	r.work(int(r.joined.Add(1)))
}

func (w *worker) park() {
	w.parked.Store(true)
	// An invitation may have come just before the flag was up.
	if w.slot.Load() == nil || !w.parked.CompareAndSwap(true, false) {
		<-w.wake
	}
}

// spinUntil polls ready for spinTime at most, and returns its last answer.
func spinUntil(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < spinTime; {
		for range 64 {
			if ready() {
				return true
			}
		}
	}
	return false
}
