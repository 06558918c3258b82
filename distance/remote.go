package distance

import (
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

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
