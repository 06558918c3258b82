package product

import (
	"sync"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

const (
	// Work is counted in entries, and so many more columns cost as much again.
	columnsPerWork = 16
	// Less work than this is not worth waking a thread for.
	serialWork = 80_000
	// A task has work between these bounds, and within them there are enough
	// tasks to keep threads of uneven speed busy.
	leastTaskWork, mostTaskWork = 1 << 14, 1 << 20
	tasksPerThread              = 16

	// A task takes at most this many columns.
	stripColumns = 512
	// Results that a kernel cannot write in place are staged, so many at a time.
	stageElements = 4096
	// Values that are not stored as a kernel reads them are gathered for so many rows.
	gatherRows = 256
	// A strided operand is packed in tasks of about so many elements.
	packElements = 1 << 16

	// Rows of a scattered dense side beyond this size are fetched early, by so many entries.
	cachedBytes, fetchAhead = 1 << 20, 16
	// A result beyond this size bypasses the cache, and leaves it to the dense side.
	streamedBytes = 8 << 20
)

// A method is what the tasks of a job do.
type method int

const (
	packing method = iota
	byRows
	byWindows
	byPanels
)

// A job is one running product. Jobs are reused, with their scratch space, so
// that a product allocates nothing.
type job[T element.Any, I element.Index] struct {
	call call.Call
	a    Matrix[T, I]
	plan *plan[T, I] // may be nil
	Operands[T]

	method        method
	parts, strips int // tasks along the rows and along the columns
	x             spmm.Panel[T]
	ahead         int
	meter         *call.Meter

	packed  []T
	cells   []I
	workers []scratch[T, I]
}

// scratch belongs to one worker.
type scratch[T element.Any, I element.Index] struct {
	stage, sums, panel, values []T
	pointers                   []I
	err                        error
}

// idleJobs is indexed by the types of the elements and of the indices.
var idleJobs [element.Complex128 + 1][element.Int64 + 1]sync.Pool

func borrowJob[T element.Any, I element.Index]() *job[T, I] {
	if j, ok := idleJobs[element.Of[T]()][element.Of[I]()].Get().(*job[T, I]); ok {
		return j
	}
	return new(job[T, I])
}

func (j *job[T, I]) giveBack() { idleJobs[element.Of[T]()][element.Of[I]()].Put(j) }

// reserve makes *s at least n long, starting on a cache line. Its contents are lost.
func reserve[T element.Any](c call.Call, s *[]T, n int) error {
	if n <= len(*s) {
		return nil
	}
	if err := c.Afford(n, sizeOf[T]()); err != nil {
		return err
	}
	*s = memory.Aligned[T](n)
	return nil
}

// room is reserve inside a task. After a failure the task must end.
func (j *job[T, I]) room(w *scratch[T, I], s *[]T, n int) bool {
	if w.err == nil {
		w.err = reserve(j.call, s, n)
	}
	return w.err == nil
}

func (j *job[T, I]) hire(threads int) {
	if more := threads - len(j.workers); more > 0 {
		j.workers = append(j.workers, make([]scratch[T, I], more)...)
	}
}

func (j *job[T, I]) run(c call.Call, a Matrix[T, I], p *plan[T, I], op Operands[T]) error {
	if op.Y.Rows == 0 || op.Y.Columns == 0 {
		return c.Err()
	}
	op.Conjugate = op.Conjugate && element.Of[T]().IsComplex()
	if len(a.Indices) == 0 {
		op.X = Dense[T]{Columns: op.Y.Columns, ColumnStride: 1} // Nothing reads it, and it may have no data.
	}
	if op.Finish.Reduce != spmm.Sum {
		var err error
		if a, err = a.Cells(c, &j.cells); err != nil {
			return err
		}
	}
	j.call, j.a, j.plan, j.Operands = c, a, p, op
	defer func() { *j = job[T, I]{packed: j.packed, cells: j.cells, workers: j.workers} }()
	j.hire(c.Threads())

	threads := c.Threads()
	work := int(min(float64(len(a.Values)+op.Y.Rows)*float64(1+op.Y.Columns/columnsPerWork), 1<<50))
	if work < serialWork {
		threads, work = 1, 0
	}
	tasks := max(1, min(work/leastTaskWork, threads*tasksPerThread), work/mostTaskWork)
	method := p.methodFor(&j.Operands)
	if method != byPanels {
		if err := j.openX(threads); err != nil {
			return err
		}
	}
	j.method, j.strips = method, 1
	switch method {
	case byWindows:
		j.parts = min(tasks, len(p.windows))
	case byPanels:
		j.cutPanels(threads)
	default:
		j.strips = ceilDiv(op.Y.Columns, stripColumns)
		j.parts = min(ceilDiv(tasks, j.strips), a.Len())
		if op.Y.Columns > 1 && len(j.x.Data)*sizeOf[T]() > cachedBytes && a.scattered() {
			j.ahead = fetchAhead
		}
	}
	if !op.Quiet {
		j.meter = c.Meter(j.parts * j.strips)
	}
	return j.runTasks(threads, j.parts*j.strips)
}

func (j *job[T, I]) runTasks(threads, tasks int) error {
	err := parallel.Run(j.call.Context(), threads, tasks, j)
	for i := range j.workers[:threads] {
		if w := &j.workers[i]; w.err != nil {
			err, w.err = w.err, nil
		}
	}
	return j.call.Wrap(err)
}

// openX sets j.x, to a packed copy if the kernels cannot read the dense side.
func (j *job[T, I]) openX(threads int) error {
	var direct bool
	if j.x, direct = j.X.panel(); direct {
		return nil
	}
	n := j.X.Rows * j.X.Columns
	if err := reserve(j.call, &j.packed, n); err != nil {
		return err
	}
	j.x = spmm.Panel[T]{Data: j.packed[:n], Stride: j.X.Columns}
	j.method, j.parts = packing, min(j.X.Rows, ceilDiv(n, packElements))
	return j.runTasks(threads, j.parts)
}

// share returns one of j.parts even shares of n things.
func (j *job[T, I]) share(part, n int) (lo, hi int) {
	each, extra := n/j.parts, n%j.parts
	return part*each + min(part, extra), (part+1)*each + min(part+1, extra)
}

// Do does one task.
func (j *job[T, I]) Do(worker, task int) {
	w, part, strip := &j.workers[worker], task%j.parts, task/j.parts
	switch j.method {
	case packing:
		lo, hi := j.share(part, j.X.Rows)
		j.X.part(lo, hi-lo, 0, j.X.Columns).copyTo(j.x.From(lo, 0))
	case byWindows:
		j.doWindows(w, part)
	case byPanels:
		j.doPanels(w, part, strip)
	case byRows:
		lo, hi := parallel.Cut(j.a.Pointers, part, j.parts), parallel.Cut(j.a.Pointers, part+1, j.parts)
		column := strip * stripColumns
		j.doRows(w, lo, hi, column, min(stripColumns, j.Y.Columns-column))
	}
	j.meter.Add(1)
}
