// Package gputest runs one test on the CPU, on the stand-in for the CUDA driver
// and on a real GPU, and checks that it leaves no device memory behind. Such
// tests must not call t.Parallel.
//
// A device that the machine lacks is skipped, unless LACUNA_REQUIRE names it:
// "stand-in", "gpu", or both with a comma.
package gputest

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu"
	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/gpu/standin"
)

// Each runs test on every kind of device.
func Each(t *testing.T, test func(t *testing.T, d device.Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, device.CPU()) })
	EachGPU(t, test)
}

// EachGPU runs test on the stand-in and on the first real GPU.
func EachGPU(t *testing.T, test func(t *testing.T, d device.Device)) {
	t.Run("stand-in", func(t *testing.T) { test(t, StandIn(t)) })
	t.Run("gpu", func(t *testing.T) {
		d, err := openReal()
		if err != nil {
			lack(t, "gpu", err)
		}
		test(t, watch(t, device.Device(backend.NewDevice(d))))
	})
}

var openReal = sync.OnceValues(func() (*gpu.Device, error) {
	api, err := driver.Load(driver.Library)
	if err != nil {
		return nil, err
	}
	return gpu.Open(api, 0)
})

var openStandIn = sync.OnceValues(func() (*gpu.Device, error) {
	s, _ := standin.Load()
	d, err := gpu.Open(s.API, 0)
	if err == nil {
		d.LimitCache(0) // Each array then has a fence of its own.
	}
	return d, err
})

func lack(t testing.TB, kind string, why error) {
	t.Helper()
	if slices.Contains(strings.Split(os.Getenv("LACUNA_REQUIRE"), ","), kind) {
		t.Fatalf("LACUNA_REQUIRE has %s, but: %v", kind, why)
	}
	t.Skip(why)
}

// Driver returns the stand-in itself. The test fails if it breaks a rule of the driver.
func Driver(t testing.TB) *standin.Driver {
	t.Helper()
	s, err := standin.Load()
	if errors.Is(err, standin.ErrUnavailable) {
		lack(t, "stand-in", err)
	}
	check(t, err)
	t.Cleanup(func() {
		if err := s.Misuse(); err != nil {
			t.Errorf("the stand-in found: %v", err)
		}
	})
	return s
}

// StandIn returns the stand-in's device.
func StandIn(t testing.TB) device.Device {
	t.Helper()
	return watch(t, Unwatched(t))
}

// Unwatched is StandIn for a test that may leave memory to the collector.
func Unwatched(t testing.TB) device.Device {
	t.Helper()
	Driver(t)
	d, err := openStandIn()
	check(t, err)
	return device.Device(backend.NewDevice(d))
}

// Backend returns what is behind a device that is not the CPU.
func Backend(d device.Device) *gpu.Device { return backend.Device(d).Backend().(*gpu.Device) }

// watch fails the test if more memory is in use at its end than now.
func watch(t testing.TB, d device.Device) device.Device {
	t.Helper()
	before := inUse(t, d)
	t.Cleanup(func() {
		if after := inUse(t, d); after > before && !t.Failed() {
			t.Errorf("%d bytes on the device were never freed", after-before)
		}
	})
	return d
}

func inUse(t testing.TB, d device.Device) int {
	t.Helper()
	bytes, _, _, err := Backend(d).Usage()
	check(t, err)
	return bytes
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Movable is a tensor of any kind.
type Movable[M any] interface {
	ToDevice(d device.Device, opts ...lacuna.Option) (M, error)
	Free()
}

// To returns a copy of m on d, which is freed at the end of the test.
func To[M Movable[M]](t testing.TB, d device.Device, m M) M {
	t.Helper()
	return Own(m.ToDevice(d))(t)
}

// Host returns a copy of m on the CPU.
func Host[M Movable[M]](t testing.TB, m M) M {
	t.Helper()
	return To(t, device.CPU(), m)
}

// Own returns a function that gives m and frees it at the end of the test, or
// ends the test if there was an error:
//
//	y := gputest.Own(sparse.MatMul(ctx, a, x))(t)
func Own[M interface{ Free() }](m M, err error) func(testing.TB) M {
	return func(t testing.TB) M {
		t.Helper()
		check(t, err)
		t.Cleanup(m.Free)
		return m
	}
}
