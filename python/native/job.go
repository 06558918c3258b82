package main

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A handle names a job. Unlike a cgo.Handle, one that was released is safe to look up.
type handle uint64

var (
	jobs       sync.Map // of *job, by handle
	lastHandle atomic.Uint64
)

// A job is one call of an operation. It owns what it returns until it is released.
type job struct {
	handle               handle
	operation, arguments string
	arrays               []array
	threads              int

	ctx         context.Context
	cancel      func()
	done, total atomic.Int64
	ended       chan struct{} // The fields below are the operation's until it is closed.

	notes   []string
	results []array
	reply   []byte // ends in a NUL
	pins    runtime.Pinner
	made    any // such as an index, for later jobs to find by this one's handle
}

func newJob(operation, arguments string, arrays []array, threads int) *job {
	j := &job{
		handle: handle(lastHandle.Add(1)), operation: operation, arguments: arguments, arrays: arrays,
		threads: threads, ended: make(chan struct{}),
	}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	jobs.Store(j.handle, j)
	return j
}

func jobOf(h handle) *job {
	found, _ := jobs.Load(h)
	j, _ := found.(*job)
	return j
}

// madeBy returns what an earlier job made.
func madeBy[T any](h handle, name string) (made T, err error) {
	j := jobOf(h)
	if j == nil {
		return made, fault.Errorf(fault.Freed, "the %s is closed", name)
	}
	<-j.ended
	return j.made.(T), nil
}

type reply struct {
	Value any      `json:"value"`
	Notes []string `json:"notes,omitempty"`
	Error *failure `json:"error,omitempty"`
}

func (j *job) run() {
	defer close(j.ended)
	text, err := j.answer()
	if err != nil {
		text, _ = json.Marshal(reply{Error: failureOf(err)})
	}
	j.reply, j.arguments, j.arrays = text, "", nil
	j.reply = append(j.reply, 0)
	j.pins.Pin(unsafe.SliceData(j.reply))
	if len(j.results) > 0 {
		j.pins.Pin(unsafe.SliceData(j.results))
	}
}

// answer is where a panic ends, be it this goroutine's or a worker's.
func (j *job) answer() (text []byte, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v\n\n%s", errPanic, value, debug.Stack())
		}
	}()
	operate, ok := operations[j.operation]
	if !ok {
		return nil, fault.Errorf(fault.Invalid, "there is no operation %q", j.operation)
	}
	value, err := operate(j)
	if err != nil {
		return nil, err
	}
	return json.Marshal(reply{Value: value, Notes: j.notes})
}

// wait reports whether the job has ended in time.
func (j *job) wait(limit time.Duration) bool {
	select {
	case <-j.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

func release(h handle) {
	found, ok := jobs.LoadAndDelete(h)
	if !ok {
		return
	}
	j := found.(*job)
	j.cancel()
	<-j.ended
	j.pins.Unpin()
	if made, ok := j.made.(interface{ Free() }); ok {
		made.Free()
	}
	if j.made != nil || slices.ContainsFunc(j.results, func(a array) bool { return a.length >= largeResult }) {
		returnMemorySoon()
	}
}

// options returns the options of the job's main step, which reports progress.
func (j *job) options(more ...lacuna.Option) []lacuna.Option {
	return append(more, threadCap(j.threads), lacuna.Progress(func(done, total int64) {
		j.total.Store(total)
		j.done.Store(done)
	}))
}

// when returns a list with the option if it is wanted, and else an empty one.
func when(wanted bool, option lacuna.Option) []lacuna.Option {
	if wanted {
		return []lacuna.Option{option}
	}
	return nil
}

// call returns the threads and the memory for the job's own steps.
func (j *job) call() call.Call {
	return call.New(j.ctx, j.operation, []lacuna.Option{threadCap(j.threads)})
}

// threadCap counts as joblib does.
func threadCap(threads int) lacuna.Option {
	if threads < 0 {
		threads = max(1, runtime.GOMAXPROCS(0)+1+threads)
	}
	return lacuna.Threads(threads)
}

func (j *job) note(message string) { j.notes = append(j.notes, message) }
