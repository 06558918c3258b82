package distance

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/search"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An Index holds the rows of a matrix for exact search under one metric.
//
// All its methods may be called from many goroutines at once. Searches never
// wait, and each sees the rows as they were when it began.
type Index[T tensor.Float] struct {
	metric   Metric
	rows     atomic.Pointer[search.Collection[T]]
	changing sync.Mutex
	scratch  sync.Pool       // of *searcher[T]
	remote   *remoteIndex[T] // nil on the CPU
}

// NewIndex returns an index of the rows of data, numbered as they are there. It
// takes time and memory linear in the entries, and later changes to data do not
// reach it. The index is on the device of data; on a GPU, call [Index.Free].
func NewIndex[T tensor.Float](
	ctx context.Context, data *sparse.Compressed[T], metric Metric, opts ...lacuna.Option,
) (*Index[T], error) {
	c := call.New(ctx, "distance.NewIndex", opts)
	width, err := widthOf(c, data, "the data")
	if err != nil {
		return nil, err
	}
	mt, err := metric.on(c, width)
	if err != nil {
		return nil, err
	}
	x := &Index[T]{metric: metric}
	x.scratch.New = func() any { return new(searcher[T]) }
	if !data.Device().IsCPU() {
		return x.buildRemote(c, mt, data)
	}
	x.rows.Store(&search.Collection[T]{Metric: mt})
	if _, err := x.add(c, data, "the data"); err != nil {
		return nil, err
	}
	return x, nil
}

// Metric returns the index's metric.
func (x *Index[T]) Metric() Metric { return x.metric }

// Dims returns the numbers of rows, deleted ones included, and of columns.
func (x *Index[T]) Dims() (rows, columns int) {
	now := x.rows.Load()
	return now.Rows, now.Metric.Width
}

// Add appends rows to the index and returns the number of the first. On average
// it takes time in proportion to their entries and the logarithm of the index's
// size; a rare call, once the index has grown by a sixth, rebuilds it all.
func (x *Index[T]) Add(ctx context.Context, rows *sparse.Compressed[T], opts ...lacuna.Option) (first int, err error) {
	return x.add(call.New(ctx, "distance.Index.Add", opts), rows, "the new rows")
}

func (x *Index[T]) add(c call.Call, m *sparse.Compressed[T], name string) (first int, err error) {
	if x.remote != nil {
		return 0, x.remote.cannotChange(c)
	}
	buffer := bufferOf(m)
	if err := backend.HoldOnHost(c, buffer); err != nil {
		return 0, err
	}
	defer backend.Release(buffer)
	rows, done, err := rowsOf(c, x.rows.Load().Metric, m, name)
	if err != nil {
		return 0, err
	}
	defer done()
	snapshot, err := call.Raw[T](c, len(rows.Values))
	if err != nil {
		return 0, err
	}
	if err := c.Ranges(len(snapshot), 1<<18, func(_, lo, hi int) { copy(snapshot[lo:hi], rows.Values[lo:hi]) }); err != nil {
		return 0, err
	}
	rows.Values = snapshot
	err = x.change(func(now *search.Collection[T]) (*search.Collection[T], error) {
		first = now.Rows
		return now.Add(c, rows)
	})
	return first, err
}

// Delete removes rows from all later searches. The other rows keep their numbers,
// and no number is used again. A row that is deleted already stays so; a number
// out of range is an error, and then nothing changes.
func (x *Index[T]) Delete(ctx context.Context, rows []int, opts ...lacuna.Option) error {
	c := call.New(ctx, "distance.Index.Delete", opts)
	if x.remote != nil {
		return x.remote.cannotChange(c)
	}
	if err := c.Err(); err != nil {
		return err
	}
	return x.change(func(now *search.Collection[T]) (*search.Collection[T], error) { return now.Delete(c, rows) })
}

func (x *Index[T]) change(next func(*search.Collection[T]) (*search.Collection[T], error)) error {
	x.changing.Lock()
	defer x.changing.Unlock()
	rows, err := next(x.rows.Load())
	if err == nil {
		x.rows.Store(rows)
	}
	return err
}

// Matrix returns a copy of the index's rows in CSR, with the deleted ones empty.
// That and [Index.Deleted] are all that must be saved to build the index again.
func (x *Index[T]) Matrix(ctx context.Context, opts ...lacuna.Option) (*sparse.Compressed[T], error) {
	c, now := call.New(ctx, "distance.Index.Matrix", opts), x.rows.Load()
	if x.remote != nil {
		return remoteCSR(c, x.remote.snapshot)
	}
	m, err := now.Matrix(c)
	if err != nil {
		return nil, err
	}
	if m.Pointers.Wide == nil {
		return adoptCSR(c, now.Metric.Width, m.Pointers.Narrow, m.Columns.Narrow, m.Values)
	}
	return adoptCSR(c, now.Metric.Width, m.Pointers.Wide, m.Columns.Wide, m.Values)
}

// Deleted returns the numbers of the deleted rows, in order.
func (x *Index[T]) Deleted() []int {
	now := x.rows.Load()
	rows := make([]int, 0, now.Rows-now.Live)
	for row := 0; len(rows) < cap(rows); row++ {
		if now.Deleted.Has(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func adoptCSR[T tensor.Float, I sparse.Index](
	c call.Call, width int, pointers, columns []I, values []T,
) (*sparse.Compressed[T], error) {
	m, err := sparse.UnsafeCompressed(sparse.CSR, []int{len(pointers) - 1, width}, pointers, columns, values,
		lacuna.Threads(c.Threads()))
	return m, c.Wrap(err)
}
