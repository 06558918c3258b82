package distance

import (
	"sync"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// hostIndex is the rows of an index on the CPU.
type hostIndex[T tensor.Float] struct {
	rows      atomic.Pointer[search.Collection[T]]
	names     atomic.Pointer[names]
	store     indexfile.Store
	indexBase *int // as its file had it; see [indexfile.BaseKey]
	changing  sync.Mutex
	queries   sync.Pool // of *singleQuery[T]
}

func emptyHostIndex[T tensor.Float]() *hostIndex[T] {
	x := new(hostIndex[T])
	x.queries.New = func() any { return new(singleQuery[T]) }
	x.names.Store(new(names))
	return x
}

func newHostIndex[T tensor.Float](c call.Call, mt metric.Metric, data *sparse.Compressed[T]) (indexRows[T], error) {
	x := emptyHostIndex[T]()
	x.rows.Store(search.NewCollection[T](mt))
	_, err := x.Add(c, data, "the data")
	return x, err
}

// enter returns the rows as they are. Unless it fails, the caller must leave the store.
func (x *hostIndex[T]) enter(c call.Call) (*search.Collection[T], error) {
	if err := x.store.Enter(c); err != nil {
		return nil, err
	}
	return x.rows.Load(), nil
}

func (x *hostIndex[T]) Free() {
	x.store.Free(func() {
		x.rows.Store(x.rows.Load().Close())
		x.names.Store(new(names))
	})
}

func (x *hostIndex[T]) Dims() (rows, columns int) {
	now := x.rows.Load()
	return now.Rows, now.Metric.Width
}

func (x *hostIndex[T]) Add(c call.Call, m *sparse.Compressed[T], name string) (first int, err error) {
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
	err = x.change(c, func(now *search.Collection[T]) (*search.Collection[T], error) {
		first = now.Rows
		return now.Add(c, rows)
	})
	return first, err
}

func (x *hostIndex[T]) Delete(c call.Call, rows []int) error {
	if err := c.Err(); err != nil {
		return err
	}
	return x.change(c, func(now *search.Collection[T]) (*search.Collection[T], error) { return now.Delete(c, rows) })
}

func (x *hostIndex[T]) change(c call.Call, next func(*search.Collection[T]) (*search.Collection[T], error)) error {
	x.changing.Lock()
	defer x.changing.Unlock()
	rows, err := x.enter(c)
	if err != nil {
		return err
	}
	defer x.store.Leave()
	if rows, err = next(rows); err == nil {
		x.rows.Store(rows)
	}
	return c.Wrap(err)
}

func (x *hostIndex[T]) Deleted() []int { return x.rows.Load().Deleted() }

func (x *hostIndex[T]) Matrix(c call.Call) (*sparse.Compressed[T], error) {
	now, err := x.enter(c)
	if err != nil {
		return nil, err
	}
	defer x.store.Leave()
	m, err := now.Matrix(c)
	if err != nil {
		return nil, c.Wrap(err)
	}
	if m.Pointers.Wide == nil {
		return adoptCSR(c, now.Metric.Width, m.Pointers.Narrow, m.Columns.Narrow, m.Values)
	}
	return adoptCSR(c, now.Metric.Width, m.Pointers.Wide, m.Columns.Wide, m.Values)
}

func adoptCSR[T tensor.Float, I sparse.Index](
	c call.Call, width int, pointers, columns []I, values []T,
) (*sparse.Compressed[T], error) {
	m, err := sparse.UnsafeCompressed(sparse.CSR, []int{len(pointers) - 1, width}, pointers, columns, values,
		lacuna.Threads(c.Threads()))
	return m, c.Wrap(err)
}
