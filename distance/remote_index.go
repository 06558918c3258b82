package distance

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/metric"
	"github.com/lacuna-sparse/lacuna/internal/search"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// remoteIndex is the rows of an index on a back end. The table is freed with the
// snapshot, so holding that holds both.
type remoteIndex[T tensor.Float] struct {
	snapshot *sparse.Compressed[T]
	table    backend.WeighedRows
}

func (x *index[T]) buildRemote(c call.Call, mt metric.Metric, data *sparse.Compressed[T]) error {
	snapshot, table, err := weighCopy(c, mt, data, "the data")
	if err != nil {
		return err
	}
	if err := table.Tabulate(c); err != nil {
		snapshot.Free()
		return err
	}
	rows := data.Shape()[0]
	x.remote = &remoteIndex[T]{snapshot, table}
	x.rows.Store(&search.Collection[T]{Metric: mt, Rows: rows, Live: rows})
	return nil
}

func (x *remoteIndex[T]) cannotChange(c call.Call) error {
	return c.Errorf(fault.Unsupported, "an index on %v cannot change: build a new one, or search with Only", x.snapshot.Device())
}

// checkDevice refuses queries that are not where the index is.
func (r request[T]) checkDevice(queries *sparse.Compressed[T]) error {
	var own backend.Device
	if r.index.remote != nil {
		own = bufferOf(r.index.remote.snapshot).Device()
	}
	if theirs := bufferOf(queries).Device(); own.Backend() != theirs.Backend() {
		return r.c.Errorf(fault.Device, "the index is on %v and the queries are on %v: move them with ToDevice", own, theirs)
	}
	return nil
}

func (r request[T]) remoteRows(queries *sparse.Compressed[T]) ([][]Neighbor[T], error) {
	if err := backend.Hold(r.c, bufferOf(queries)); err != nil {
		return nil, err
	}
	defer backend.Release(bufferOf(queries))
	rows, done, err := remoteRowsOf(r.c, r.rows.Metric, queries, "the queries")
	if err != nil {
		return nil, err
	}
	defer done()
	return r.searchRemote(rows, queries.Shape()[0], false)
}

// remoteOne brings a checked query to the index's device.
func (r request[T]) remoteOne(one *search.Matrix[T]) ([]Neighbor[T], error) {
	host, err := adoptCSR(r.c, r.rows.Metric.Width, one.Pointers.Wide, one.Columns.Wide, one.Values)
	if err != nil {
		return nil, err
	}
	query, err := host.ToDevice(r.index.remote.snapshot.Device(), optionsOf(r.c)...)
	if err != nil {
		return nil, r.c.Wrap(err)
	}
	defer query.Free()
	lists, err := r.remoteRows(query)
	if err != nil {
		return nil, err
	}
	return lists[0], nil
}

func (r request[T]) searchRemote(queries backend.WeighedRows, count int, skipsSelf bool) ([][]Neighbor[T], error) {
	x := r.index.remote
	if err := backend.Hold(r.c, bufferOf(x.snapshot)); err != nil {
		return nil, err
	}
	defer backend.Release(bufferOf(x.snapshot))
	b, err := r.newBatch(count)
	if err != nil {
		return nil, err
	}
	goal := backend.SearchGoal{K: r.goal.K, Radius: r.goal.Radius, Overlapping: r.goal.Overlapping, SkipsSelf: skipsSelf}
	if goal.Allowed, err = r.allowedBits(); err != nil {
		return nil, err
	}
	if err := x.table.Search(r.c, queries, goal, b.placeLists); err != nil {
		return nil, err
	}
	return b.lists, nil
}

// allowedBits returns the rows of [Only], or nil without that option.
func (r request[T]) allowedBits() ([]uint32, error) {
	if r.goal.Allowed == nil {
		return nil, nil
	}
	bits, err := call.Make[uint32](r.c, r.rows.Rows/32+1)
	if err != nil {
		return nil, err
	}
	for row := range r.rows.Rows {
		if r.goal.Allowed.Has(row) {
			bits[row/32] |= 1 << (row % 32)
		}
	}
	return bits, nil
}

// placeLists is a backend.PlaceLists.
func (b *batch[T]) placeLists(first int, starts []int64) ([]byte, error) {
	count := len(starts) - 1
	if err := b.account(int(starts[count])); err != nil {
		return nil, err
	}
	all, err := call.Make[Neighbor[T]](b.c, int(starts[count]))
	if err != nil {
		return nil, err
	}
	for i := range count {
		b.lists[first+i] = all[starts[i]:starts[i+1]:starts[i+1]]
	}
	b.meter.Add(count)
	return memory.Bytes(all), nil
}
