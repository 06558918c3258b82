package distance

import (
	"cmp"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// deviceIndex is the rows of an index on a back end. The table is freed with the
// snapshot, so holding that holds both.
type deviceIndex[T tensor.Float] struct {
	metric   metric.Metric
	rows     int
	snapshot *sparse.Compressed[T]
	table    backend.WeighedRows
	freed    atomic.Bool
}

func newDeviceIndex[T tensor.Float](c call.Call, mt metric.Metric, data *sparse.Compressed[T]) (indexRows[T], error) {
	snapshot, table, err := weighCopy(c, mt, data, "the data")
	if err != nil {
		return nil, err
	}
	if err := table.Tabulate(c); err != nil {
		snapshot.Free()
		return nil, err
	}
	return &deviceIndex[T]{metric: mt, rows: data.Shape()[0], snapshot: snapshot, table: table}, nil
}

func (x *deviceIndex[T]) Dims() (rows, columns int) { return x.rows, x.metric.Width }

func (x *deviceIndex[T]) Deleted() []int { return []int{} }

func (x *deviceIndex[T]) Add(c call.Call, _ *sparse.Compressed[T], _ string) (first int, err error) {
	return 0, x.Delete(c, nil)
}

func (x *deviceIndex[T]) Delete(c call.Call, _ []int) error {
	return c.Errorf(fault.Unsupported, "an index on %v cannot change: build a new one, or search with Only", x.snapshot.Device())
}

func (x *deviceIndex[T]) Matrix(c call.Call) (*sparse.Compressed[T], error) {
	if err := x.checkNotFreed(c); err != nil {
		return nil, err
	}
	return remoteCSR(c, x.snapshot)
}

func (x *deviceIndex[T]) Free() {
	x.freed.Store(true)
	x.snapshot.Free()
}

func (x *deviceIndex[T]) checkNotFreed(c call.Call) error {
	if x.freed.Load() {
		return c.Errorf(fault.Freed, "the index was used after Free")
	}
	return nil
}

func (x *deviceIndex[T]) Search(r request, queries *sparse.Compressed[T], visit visitor[T]) ([][]Neighbor[T], error) {
	if err := cmp.Or(r.err, x.checkNotFreed(r.c)); err != nil {
		return nil, err
	}
	if r.ownRows {
		return x.search(r, x.table, x.rows, visit)
	}
	buffer := bufferOf(queries)
	if err := holdQueries(r.c, bufferOf(x.snapshot).Device(), buffer); err != nil {
		return nil, err
	}
	defer backend.Release(buffer)
	rows, done, err := remoteRowsOf(r.c, x.metric, queries, "the queries")
	if err != nil {
		return nil, err
	}
	defer done()
	return x.search(r, rows, queries.Shape()[0], visit)
}

// SearchOne brings the query to the index's device.
func (x *deviceIndex[T]) SearchOne(r request, columns []int, values []T) ([]Neighbor[T], error) {
	var one singleQuery[T]
	if err := cmp.Or(r.err, x.checkNotFreed(r.c), one.load(r.c, x.metric, columns, values)); err != nil {
		return nil, err
	}
	host, err := adoptCSR(r.c, x.metric.Width, one.Pointers.Wide, one.Columns.Wide, one.Values)
	if err != nil {
		return nil, err
	}
	query, err := host.ToDevice(x.snapshot.Device(), r.c.Resources()...)
	if err != nil {
		return nil, r.c.Wrap(err)
	}
	defer query.Free()
	lists, err := x.Search(r, query, nil)
	if err != nil {
		return nil, err
	}
	return lists[0], nil
}

func (x *deviceIndex[T]) search(r request, queries backend.WeighedRows, count int, visit visitor[T]) (all [][]Neighbor[T], err error) {
	goal := backend.SearchGoal{
		K: r.goal.K, Radius: r.goal.Radius, Overlapping: r.goal.Overlapping, SkipsSelf: r.ownRows && !r.goal.IncludeSelf,
	}
	if goal.Allowed, err = x.allowedBits(r); err != nil {
		return nil, err
	}
	// Free waits for a search that holds its lists. A visitor may call Free, so
	// then the rows are held only while a block is searched.
	perBlock := []*backend.Buffer{bufferOf(x.snapshot)}
	if visit == nil {
		if err := backend.Hold(r.c, perBlock...); err != nil {
			return nil, err
		}
		defer backend.Release(perBlock...)
		perBlock = nil
		if all, visit, err = collector[T](r, count, x.rows, x.rows); err != nil {
			return nil, err
		}
	}
	meter := r.c.Meter(count)
	for first := 0; first < count; {
		lists, err := x.searchBlock(r.c, perBlock, queries, first, count, goal, meter)
		if err != nil {
			return nil, err
		}
		if err := visit(first, lists); err != nil {
			return nil, err
		}
		first += len(lists)
	}
	if err := r.c.Err(); err != nil {
		return nil, err
	}
	return all, nil
}

// searchBlock holds some buffers, and returns the lists of one or more queries from
// first on. It leaves the device idle, so that a visitor may use it.
func (x *deviceIndex[T]) searchBlock(
	c call.Call, buffers []*backend.Buffer, queries backend.WeighedRows, first, end int, goal backend.SearchGoal, meter *call.Meter,
) (lists [][]Neighbor[T], err error) {
	if err := backend.Hold(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	if x.rows == 0 {
		return call.Make[[]Neighbor[T]](c, end-first)
	}
	held, blockBytes := 0, min(32<<20, c.Limit()/2)
	err = x.table.Search(c, queries, first, goal, func(starts []int64) (room []byte, more bool, err error) {
		all, err := call.Make[Neighbor[T]](c, int(starts[len(starts)-1]))
		if err == nil {
			lists, err = call.Grow(c, lists, len(starts)-1)
		}
		for i := 1; i < len(starts) && err == nil; i++ {
			lists = append(lists, all[starts[i-1]:starts[i]:starts[i]])
		}
		meter.Add(len(starts) - 1)
		held += len(all) + len(starts)
		return memory.Bytes(all), held*search.NeighborBytes < blockBytes, err
	})
	return lists, err
}

// allowedBits returns the rows of [Only], or nil without that option.
func (x *deviceIndex[T]) allowedBits(r request) ([]uint32, error) {
	if r.goal.Allowed == nil {
		return nil, nil
	}
	bits, err := call.Make[uint32](r.c, x.rows/32+1)
	if err != nil {
		return nil, err
	}
	for _, row := range r.goal.Allowed.Between(0, x.rows) {
		bits[row/32] |= 1 << (row % 32)
	}
	return bits, nil
}

// remoteCSR returns a copy in CSR of a matrix on a back end.
func remoteCSR[T tensor.Float](c call.Call, m *sparse.Compressed[T]) (*sparse.Compressed[T], error) {
	if layout := m.Layout(); layout != sparse.CSR && layout != sparse.CSC {
		return nil, c.Errorf(fault.Unsupported, "distances on %v take CSR or CSC, not %v: convert with ToLayout on the CPU",
			m.Device(), layout)
	}
	rows, err := m.ToLayout(c.Context(), sparse.CSR, c.Resources()...)
	return rows, c.Wrap(err)
}

// remoteRowsOf is rowsOf for a matrix that is held on a back end.
func remoteRowsOf[T tensor.Float](
	c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string,
) (rows backend.WeighedRows, done func(), err error) {
	if err := checkWidth(c, mt, m, name); err != nil {
		return nil, nil, err
	}
	if m.Layout() == sparse.CSR {
		if rows, err = weigh(c, mt, m, name); err != nil {
			return nil, nil, err
		}
		return rows, rows.Free, nil
	}
	m, rows, err = weighCopy(c, mt, m, name)
	return rows, m.Free, err
}

// weighCopy returns a copy of m in CSR, and its rows, which are freed with it.
func weighCopy[T tensor.Float](
	c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string,
) (*sparse.Compressed[T], backend.WeighedRows, error) {
	m, err := remoteCSR(c, m)
	if err != nil {
		return nil, nil, err
	}
	rows, err := weigh(c, mt, m, name)
	if err != nil {
		m.Free()
		return nil, nil, err
	}
	rows, err = backend.Keep(&bufferOf(m).Kept, mt, func() (backend.WeighedRows, error) { return rows, nil })
	return m, rows, err
}

// weigh returns the checked rows of a CSR matrix on a back end, which is held or a private copy.
func weigh[T tensor.Float](c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string) (backend.WeighedRows, error) {
	values := arrayOf(m.Values())
	kernels, err := backend.Kernels[backend.DistanceKernels](c, values.Buffer.Device())
	if err != nil {
		return nil, err
	}
	rows, err := kernels.WeighRows(c, mt, &backend.Compressed{
		Patterns: []*backend.Pattern{values.Buffer.Pattern(m.Pattern())},
		Members:  1, Block: [2]int{1, 1}, Cell: 1, Values: *values,
	})
	if err != nil || !rows.Refused() {
		return rows, err
	}
	rows.Free()
	return nil, refusal(c, mt, m, name)
}

// refusal lets the CPU name a value that the metric refuses, so that the error
// is the same on every device.
func refusal[T tensor.Float](c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string) error {
	if host, err := m.ToDevice(device.CPU(), c.Resources()...); err == nil {
		defer host.Free()
		_, done, err := rowsOf(c, mt, host, name)
		if err != nil {
			return err
		}
		done()
	}
	return c.Errorf(fault.Invalid, "some value of %s is NaN, infinite or otherwise refused by %s", name, metric.Names[mt.Kind])
}

func (p *pairs[T]) prepareOnBackend(mt metric.Metric, a, b *sparse.Compressed[T]) error {
	queries, table, err := openBoth(p, remoteRowsOf, mt, a, b)
	if err != nil {
		return err
	}
	p.anyStrides = true
	p.fill = func(first int, out *backend.Array) error { return table.Pairwise(p.c, out, queries, first, p.meter) }
	return table.Tabulate(p.c)
}
