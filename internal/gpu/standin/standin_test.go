package standin_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/gpu/driver"
	"github.com/lacuna-sparse/lacuna/internal/gpu/standin"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
)

// Each kernel gets an array with an int for each of its threads.
const threads = 64

var bodies = map[string]string{
	"shuffles": `at[t] = __shfl_up_sync(~0u, t, 3, 8) + 100 * __shfl_down_sync(~0u, t, 2, 16) +
		10000 * int(__shfl_xor_sync(~0u, double(t), 5)) + 1000000 * __shfl_sync(~0u, t, 9, 4);`,
	"votes": `unsigned half = t & 16 ? 0xffff0000 : 0xffff;
		if (t == 1) { at[t] = 0; return; }
		at[t] = __popc(__ballot_sync(half, t % 2)) + 100 * __popc(__match_any_sync(half, t / 4)) +
			10000 * __syncthreads_count(t < 40);`,
	"barrier":   `__shared__ int s[64]; s[t] = t; __syncthreads(); at[t] = s[63 - t];`,
	"unwritten": `__shared__ int s[64]; at[t] = s[t] + at[t]; s[t] = 5;`,

	"past_the_end":      `at[t + 1] = 0;`,
	"before_the_start":  `at[t - 1] = 0;`,
	"past_static":       `__shared__ int s[64]; s[t + 1] = t; __syncthreads(); at[t] = s[t];`,
	"misaligned":        `*(int4*)at = *(int4*)(at + 5);`,
	"divergent_barrier": `if (t < 16) __syncwarp(); else __syncthreads();`,
	"outside_mask":      `__syncwarp(1);`,

	"shuffle_for_barrier": `__shared__ int s[64]; s[t] = t; __shfl_sync(~0u, t, 0); at[t] = s[t ^ 1];`,
	"vote_for_barrier":    `int x = at[t ^ 1]; __any_sync(~0u, x); at[t] = x;`,
	"warp_for_block":      `__shared__ int s[64]; s[t] = t; __syncwarp(); at[t] = s[63 - t];`,
	"two_writers":         `__shared__ int s[64]; s[t / 2] = t; __syncthreads(); at[t] = s[t / 2];`,
	"one_of_many_readers": `int x = at[0]; __syncwarp(); if (t == 0) at[0] = x + 1;`,
}

// A bench has the kernels above and their array, on a thread with the context.
type bench struct {
	*standin.Driver
	module driver.Handle
	array  driver.Address
}

func newBench(t *testing.T) *bench {
	b := &bench{Driver: gputest.Driver(t)}
	runtime.LockOSThread()
	var context driver.Handle
	must(t, b.API.RetainContext(&context, 0), b.API.PushContext(context), b.API.Allocate(&b.array, 4*threads))
	var err error
	if b.module, err = b.LoadBodies(bodies, threads); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		must(t, b.API.Free(b.array), b.API.UnloadModule(b.module), b.API.PopContext(&context), b.API.ReleaseContext(0))
		runtime.UnlockOSThread()
	})
	return b
}

func must(t *testing.T, results ...driver.Result) {
	t.Helper()
	if slices.Max(results) != driver.Success {
		t.Fatalf("the results are %v", results)
	}
}

func (b *bench) launch(name string, gridY, block, shared uint32) (got [threads]int32) {
	var function driver.Handle
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(b)
	parameter := uintptr(unsafe.Pointer(&b.array))
	b.API.Function(&function, b.module, driver.CString(name))
	b.API.Launch(function, 1, gridY, 1, block, 1, 1, shared, driver.DefaultStream, &parameter, nil)
	b.API.Synchronize(driver.DefaultStream)
	b.API.Download(driver.Pointer(&got), b.array, 4*threads)
	return got
}

func (b *bench) reports(t *testing.T, text string) {
	t.Helper()
	if err := b.Misuse(); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestThreadsWorkTogether(t *testing.T) {
	pick := func(condition bool, a, b int) int {
		if condition {
			return a
		}
		return b
	}
	for name, want := range map[string]func(i int) int{
		"shuffles": func(i int) int {
			return pick(i%8 >= 3, i-3, i) + 100*pick(i%16 < 14, i+2, i) + 10000*(i^5) + 1000000*(i/4*4+1)
		},
		"votes":     func(i int) int { return pick(i == 1, 0, pick(i < 16, 7, 8)+100*pick(i < 4, 3, 4)+10000*39) },
		"barrier":   func(i int) int { return 63 - i },
		"unwritten": func(int) int { return -2 },
	} {
		t.Run(name, func(t *testing.T) {
			for i, got := range newBench(t).launch(name, 1, threads, 0) {
				if int(got) != want(i) {
					t.Fatalf("thread %d has %d, want %d", i, got, want(i))
				}
			}
		})
	}
}

func TestFaultsOfKernelsAreReported(t *testing.T) {
	for name, text := range map[string]string{
		"past_the_end": "thread 63: an access outside device memory", "before_the_start": "just outside an allocation",
		"past_static": "an index outside an array", "misaligned": "misaligned",
		"divergent_barrier": "deadlock", "outside_mask": "not in the mask",
		"shuffle_for_barrier": "reads what another thread wrote", "vote_for_barrier": "writes what another thread read",
		"warp_for_block": "a race", "two_writers": "writes what another thread wrote", "one_of_many_readers": "a race",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.launch(name, 1, threads, 0)
			b.reports(t, text)
		})
	}
}

func TestFaultsOfTheHostAreReported(t *testing.T) {
	b := newBench(t)
	b.launch("barrier", 65536, threads, 0)
	b.reports(t, "a grid beyond the limits")
	b.launch("barrier", 1, threads+1, 0)
	b.reports(t, "launch bounds")
	b.launch("barrier", 1, threads, 4)
	b.reports(t, "dynamic shared memory")
	b.API.Upload(b.array+1, driver.Pointer(new([4 * threads]byte)), 4*threads)
	b.reports(t, "a copy outside device memory")
	b.API.Free(b.array + 16)
	b.reports(t, "not allocated")

	done := make(chan driver.Result)
	go func() { done <- b.API.Synchronize(driver.DefaultStream) }()
	<-done
	b.reports(t, "without the context")
}

func TestTheHostCannotReadDeviceMemory(t *testing.T) {
	b := newBench(t)
	b.launch("barrier", 1, threads, 0)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if _, faulted := recover().(interface{ Addr() uintptr }); !faulted {
			t.Error("the read did not fault")
		}
	}()
	t.Log(**(**int32)(unsafe.Pointer(&b.array)))
}
