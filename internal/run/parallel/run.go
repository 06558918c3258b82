// Package parallel spreads numbered tasks over one lazy pool of workers.
//
// The caller works too and only borrows workers that are idle, so nested and
// concurrent runs cannot deadlock. Which thread does a task is left to chance:
// for results that do not depend on the thread count, cut work into tasks by
// the input alone and combine their results in task order.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A Job is a set of numbered tasks. No two tasks run at once with the same
// worker number, so that number can select scratch space.
type Job interface{ Do(worker, task int) }

// Func is a function as a Job.
type Func func(worker, task int)

// Do calls f.
func (f Func) Do(worker, task int) { f(worker, task) }

// Run does the tasks 0 to tasks-1, starting them in order, on at most threads
// threads. It starts none after ctx is cancelled, and then returns its error.
// A panic in a task reaches the caller. Run allocates nothing, and a single
// task does not touch the pool.
func Run(ctx context.Context, threads, tasks int, job Job) error {
	threads = min(threads, tasks)
	if threads <= 1 {
		for task := 0; task < tasks && ctx.Err() == nil; task++ {
			job.Do(0, task)
		}
		return ctx.Err()
	}
	r := runs.Get().(*run)
	r.ctx, r.job, r.tasks = ctx, job, int64(tasks)
	r.next.Store(0)
	r.joined.Store(0)
	r.pending.Store(1)
	r.invited = invite(r, threads-1, r.invited[:0])
	r.lead()
	failure := r.failure.Swap(nil)
	r.ctx, r.job = nil, nil
	runs.Put(r)
	if failure != nil {
		panic(failure)
	}
	return ctx.Err()
}

// run is the shared state of one call of Run.
type run struct {
	ctx      context.Context
	job      Job
	tasks    int64
	invited  []*worker
	next     atomic.Int64 // the next task
	joined   atomic.Int64 // the last worker number given out
	pending  atomic.Int64 // the caller and the invited workers that have not left
	finished chan struct{}
	failure  atomic.Pointer[taskPanic]
}

var runs = sync.Pool{New: func() any { return &run{finished: make(chan struct{}, 1)} }}

// lead is the caller's part. It waits even if a task ends its goroutine.
func (r *run) lead() {
	defer r.wait()
	r.work(0)
}

func (r *run) work(worker int) {
	returned := false
	defer func() {
		if returned {
			return
		}
		value := recover()
		if value == nil {
			value = "a task called runtime.Goexit"
		}
		r.failure.CompareAndSwap(nil, &taskPanic{value, debug.Stack()})
		r.next.Store(r.tasks)
	}()
	for r.ctx.Err() == nil {
		task := r.next.Add(1) - 1
		if task >= r.tasks {
			break
		}
		r.job.Do(worker, int(task))
	}
	returned = true
}

// leave is a worker's last touch of r.
func (r *run) leave() {
	if r.pending.Add(-1) == 0 {
		r.finished <- struct{}{}
	}
}

// wait returns when no worker can touch r any more.
func (r *run) wait() {
	for _, w := range r.invited {
		if w.slot.CompareAndSwap(r, nil) { // It has not woken yet.
			r.pending.Add(-1)
		}
	}
	spinUntil(func() bool { return r.pending.Load() == 1 })
	if r.pending.Add(-1) != 0 {
		<-r.finished
	}
}

// taskPanic carries a task's panic, with the stack that raised it, to the caller.
type taskPanic struct {
	value any
	stack []byte
}

func (p *taskPanic) Error() string { return fmt.Sprintf("%v\n\n%s", p.value, p.stack) }

func (p *taskPanic) Unwrap() error {
	err, _ := p.value.(error)
	return err
}
