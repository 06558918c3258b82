package gputest

import (
	"errors"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/gpu"
)

// Failures runs work on the stand-in again and again: with each call of the
// driver failing in turn, and with the memory running out at each allocation.
// The error must be of the right kind, nothing may leak, and the device must
// still work. So work is small, frees all that it makes, returns the first error
// that it meets, and checks its result if there was none.
func Failures(t *testing.T, work func(d device.Device) error) {
	d, s := StandIn(t), Driver(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The collector would hide a leak.
	check(t, work(d))                                // It loads the kernels.
	before := s.Live()
	var err error
	run := func() { err = work(d) }
	checkLeaks := func(what string, n int) {
		t.Helper()
		check(t, Backend(d).Trim())
		if after := s.Live(); after != before {
			t.Fatalf("after %s %d failed (%v) the driver has %+v, not %+v", what, n, err, after, before)
		}
	}

	failed := 0
	for n := 1; s.FailCall(n, run); n++ {
		if err != nil { // A failure to free is not reported.
			if failed++; !errors.Is(err, lacuna.ErrDevice) {
				t.Fatalf("call %d failed, and the error is no ErrDevice: %v", n, err)
			}
		}
		checkLeaks("call", n)
	}
	if failed == 0 {
		t.Fatal("no failure was reported")
	}
	for n := 0; ; n++ {
		if s.LimitAllocations(n, run); err == nil {
			return
		}
		if _, ok := errors.AsType[*gpu.OutOfMemoryError](err); !ok {
			t.Fatalf("allocation %d failed, and the error is no OutOfMemoryError: %v", n+1, err)
		}
		checkLeaks("allocation", n+1)
	}
}

// Together runs work a few times in each of many goroutines, with the pool of
// device memory in use. Its argument is the goroutine's number.
func Together(t *testing.T, d device.Device, work func(goroutine int) error) {
	const goroutines, rounds, pooled = 8, 3, 1 << 24
	if !d.IsCPU() {
		defer func(limit int) {
			Backend(d).LimitCache(limit)
			check(t, Backend(d).Trim())
		}(Backend(d).LimitCache(pooled))
	}
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			for range rounds {
				if err := work(g); err != nil {
					t.Errorf("goroutine %d: %v", g, err)
					return
				}
			}
		})
	}
	group.Wait()
}
