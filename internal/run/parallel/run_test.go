package parallel

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const threads = 4

func withProcessors(t *testing.T) {
	old := runtime.GOMAXPROCS(threads)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestNestedAndConcurrentRunsDoEachTaskOnce(t *testing.T) {
	withProcessors(t)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			var (
				done  [20][20]int
				inUse [threads]atomic.Bool
			)
			err := Run(t.Context(), threads, len(done), Func(func(worker, i int) {
				if inUse[worker].Swap(true) {
					t.Errorf("two tasks run as worker %d", worker)
				}
				_ = Run(t.Context(), threads, len(done[i]), Func(func(_, j int) { done[i][j]++ }))
				inUse[worker].Store(false)
			}))
			for i := range 400 {
				if err != nil || done[i/20][i%20] != 1 {
					t.Errorf("task %d ran %d times: %v", i, done[i/20][i%20], err)
				}
			}
		})
	}
	callers.Wait()
}

func TestPanicReachesTheCaller(t *testing.T) {
	withProcessors(t)
	for failing := range 20 {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "run_test.go") {
					t.Errorf("recovered %v", err)
				}
			}()
			_ = Run(t.Context(), threads, 20, Func(func(_, task int) {
				if runtime.Gosched(); task == failing {
					panic(io.EOF)
				}
			}))
		}()
	}
}

func TestGoexitInAWorkerDoesNotHangTheCaller(t *testing.T) {
	withProcessors(t)
	for range 2 * threads { // More than there are workers to lose.
		func() {
			defer func() {
				if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "Goexit") {
					t.Errorf("recovered %v", err)
				}
			}()
			joined := make(chan struct{}, 2)
			_ = Run(t.Context(), 2, 2, Func(func(worker, _ int) {
				if worker != 0 {
					joined <- struct{}{}
					runtime.Goexit()
				}
				<-joined
			}))
		}()
	}
}

func TestCancellationStopsNewTasks(t *testing.T) {
	withProcessors(t)
	for _, n := range []int{1, threads} {
		ctx, cancel := context.WithCancel(t.Context())
		var started atomic.Int64
		err := Run(ctx, n, 1000, Func(func(int, int) { cancel(); started.Add(1) }))
		if cancel(); !errors.Is(err, context.Canceled) || started.Load() > int64(n) {
			t.Errorf("%d threads started %d tasks: %v", n, started.Load(), err)
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	// Under the race detector a sync.Pool drops one item in four, which rounds to none.
	job := Func(func(int, int) {})
	if n := testing.AllocsPerRun(1000, func() { _ = Run(context.Background(), threads, 8, job) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestCutBalancesWork(t *testing.T) {
	pointers := []int32{5, 15, 15, 15, 15, 15, 22}
	for i, want := range []int{0, 1, 6} {
		if got := Cut(pointers, i, 2); got != want {
			t.Errorf("part %d starts at %d, want %d", i, got, want)
		}
	}
}
