// Package call carries what one public operation needs throughout: its name,
// its context and its options, and through them its threads and its memory.
package call

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// Call is one run of a public operation. It is passed by value, and making one
// allocates nothing. Every error that comes from it names the operation.
type Call struct {
	ctx      context.Context
	op       string
	threads  int
	limit    int
	progress func(done, total int64)
	refusal  error // of an option
}

// New starts the operation op, such as "distance.Pairwise".
func New(ctx context.Context, op string, opts []Option) Call {
	threads := runtime.GOMAXPROCS(0)
	if limit := ThreadsKey.Get(opts, 0); limit > 0 {
		threads = min(threads, limit)
	}
	c := Call{
		ctx:      ctx,
		op:       op,
		threads:  threads,
		limit:    LimitKey.Get(opts, math.MaxInt),
		progress: ProgressKey.Get(opts, nil),
	}
	if StrictKey.Get(opts, StrictByDefault) {
		return c.refuseStrays(opts)
	}
	return c
}

// Plain starts an operation that takes no context.
func Plain(op string, opts []Option) Call { return New(context.Background(), op, opts) }

// Context returns the call's context.
func (c Call) Context() context.Context { return c.ctx }

// Errorf returns an error of one of package fault's kinds.
func (c Call) Errorf(kind error, format string, args ...any) error {
	return c.Wrap(fault.Errorf(kind, format, args...))
}

// Wrap puts the operation's name on err. A nil error stays nil, unless the call
// has refused an option.
func (c Call) Wrap(err error) error { return cmp.Or(c.refusal, fault.In(c.op, err)) }

// Err reports whether the call was cancelled.
func (c Call) Err() error { return c.Wrap(c.ctx.Err()) }

// Threads returns the most threads that the call may use.
func (c Call) Threads() int { return c.threads }

// Limit returns the most bytes that one array of the call may take.
func (c Call) Limit() int { return c.limit }

// Resources returns the options that hand the call's threads and memory limit,
// but not its progress, to a public operation that it uses as a step.
func (c Call) Resources() []Option {
	return []Option{ThreadsKey.Set(c.threads), LimitKey.Set(c.limit)}
}

// Serial returns the call for use inside one of its own tasks, where more
// threads would pass its cap.
func (c Call) Serial() Call {
	c.threads = 1
	return c
}

// Quiet returns the call for a step that is not to report progress.
func (c Call) Quiet() Call {
	c.progress = nil
	return c
}

// Cancellable returns the call for a step that may turn out not to be needed.
func (c Call) Cancellable() (Call, context.CancelFunc) {
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithCancel(c.ctx)
	return c, cancel
}

// Run does the tasks 0 to tasks-1 of job on the call's threads; see parallel.Run.
func (c Call) Run(tasks int, job parallel.Job) error {
	return c.Wrap(parallel.Run(c.ctx, c.threads, tasks, job))
}

// For is Run for a function. Its worker argument is below Threads.
func (c Call) For(tasks int, do func(worker, task int)) error {
	return c.Run(tasks, parallel.Func(do))
}

// Ranges cuts [0, n) into runs of grain items and does them as tasks.
func (c Call) Ranges(n, grain int, do func(worker, lo, hi int)) error {
	grain = max(1, min(grain, n))
	return c.For((n+grain-1)/grain, func(worker, task int) {
		do(worker, task*grain, min(n, (task+1)*grain))
	})
}

// Try is For with tasks that can fail. Later tasks are then skipped, and the
// error is that of the first failed task in order, for any number of threads.
func (c Call) Try(tasks int, do func(worker, task int) error) error {
	var (
		mu      sync.Mutex
		failed  = tasks
		failure error
	)
	err := c.For(tasks, func(worker, task int) {
		mu.Lock()
		skip := failed < task
		mu.Unlock()
		if skip {
			return
		}
		if err := do(worker, task); err != nil {
			mu.Lock()
			defer mu.Unlock()
			if task < failed {
				failed, failure = task, err
			}
		}
	})
	if err != nil {
		return err
	}
	return c.Wrap(failure)
}

// A Meter sums the work done by many threads and reports it as progress.
// A nil Meter does nothing.
type Meter struct {
	mu          sync.Mutex
	done, total int64
	report      func(done, total int64)
}

// Meter returns a meter for total units of work, or nil if nobody listens.
func (c Call) Meter(total int) *Meter {
	if c.progress == nil {
		return nil
	}
	return &Meter{total: int64(total), report: c.progress}
}

// Add records n more units of work.
func (m *Meter) Add(n int) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done += int64(n)
	m.report(m.done, m.total)
}
