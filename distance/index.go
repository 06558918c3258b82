package distance

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An Index holds the rows of a matrix for exact search under one metric.
//
// All its methods may be called from many goroutines at once. Searches never
// wait, and each sees the rows as they were when it began.
//
// On the CPU an index builds the structures by which searches skip rows, once
// searches have paid for them. A batch builds them on its way. For single queries a
// goroutine does so in the background, and [Index.Free] stops it.
type Index[T tensor.Float] struct {
	_      [0]func() // Indexes cannot be compared, so any field may be added.
	metric Metric
	device device.Device
	rows   indexRows[T]
}

// indexRows is the rows of an index on one device: a *hostIndex or a *deviceIndex.
type indexRows[T tensor.Float] interface {
	Dims() (rows, columns int)
	Deleted() []int
	Add(c call.Call, m *sparse.Compressed[T], name string) (first int, err error)
	Delete(c call.Call, rows []int) error
	Matrix(c call.Call) (*sparse.Compressed[T], error)
	Search(r request, queries *sparse.Compressed[T], visit visitor[T]) ([][]Neighbor[T], error)
	SearchOne(r request, columns []int, values []T) ([]Neighbor[T], error)
	Free()
}

// NewIndex returns an index of the rows of data, numbered as they are there. It
// takes time and memory linear in the entries, and later changes to data do not
// reach it. The index is on the device of data; on a GPU, call [Index.Free].
func NewIndex[T tensor.Float](
	ctx context.Context, data *sparse.Compressed[T], metric Metric, opts ...lacuna.Option,
) (*Index[T], error) {
	rows, err := typedFor[T]().NewIndex(call.New(ctx, "distance.NewIndex", opts), data, metric)
	if err != nil {
		return nil, err
	}
	x := &Index[T]{metric: metric, rows: rows}
	if !data.Device().IsCPU() {
		x.device = data.Device()
	}
	return x, nil
}

// NewIndex is the one place where an index's device is chosen.
func (typed[T]) NewIndex(c call.Call, data *sparse.Compressed[T], metric Metric) (indexRows[T], error) {
	width, err := widthOf(c, data, "the data")
	if err != nil {
		return nil, err
	}
	mt, err := metric.on(c, width)
	if err != nil {
		return nil, err
	}
	if data.Device().IsCPU() {
		return newHostIndex(c, mt, data)
	}
	return newDeviceIndex(c, mt, data)
}

// Metric returns the index's metric.
func (x *Index[T]) Metric() Metric { return x.metric }

// Device returns the device that holds the index, and must hold its queries.
func (x *Index[T]) Device() device.Device { return x.device }

// Dims returns the numbers of rows, deleted ones included, and of columns.
func (x *Index[T]) Dims() (rows, columns int) { return x.rows.Dims() }

// Add appends rows to the index and returns the number of the first. On average
// it takes time in proportion to their entries and the logarithm of the index's
// size; a rare call, once the index has grown by a sixth, rebuilds it all.
func (x *Index[T]) Add(ctx context.Context, rows *sparse.Compressed[T], opts ...lacuna.Option) (first int, err error) {
	return x.rows.Add(call.New(ctx, "distance.Index.Add", opts), rows, "the new rows")
}

// Delete removes rows from all later searches. The other rows keep their numbers,
// and no number is used again. Once a quarter of some part of the index is deleted, that
// part is rebuilt, so time and memory follow the rows that are left. A row that is deleted
// already stays so; a number out of range is an error, and then nothing changes.
func (x *Index[T]) Delete(ctx context.Context, rows []int, opts ...lacuna.Option) error {
	return x.rows.Delete(call.New(ctx, "distance.Index.Delete", opts), rows)
}

// Deleted returns the numbers of the deleted rows, in order.
func (x *Index[T]) Deleted() []int { return x.rows.Deleted() }

// Matrix returns a copy of the index's rows in CSR, with the deleted ones empty.
func (x *Index[T]) Matrix(ctx context.Context, opts ...lacuna.Option) (*sparse.Compressed[T], error) {
	return x.rows.Matrix(call.New(ctx, "distance.Index.Matrix", opts))
}

// Free waits for running calls, releases the index's memory and its file, and makes later
// calls errors. It may be called more than once. On the CPU the collector does the same in time.
// A visit may call it, but a function of [lacuna.Progress] would wait for itself.
func (x *Index[T]) Free() { x.rows.Free() }
