package distance

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func arrayOf[T tensor.Float](d *tensor.Dense[T]) *backend.Array {
	return (*backend.Typed[T])(d).Array()
}

func bufferOf[T tensor.Float](m *sparse.Compressed[T]) *backend.Buffer {
	return arrayOf(m.Values()).Buffer
}

// widthOf returns the number of columns of a tensor that is a plain matrix.
func widthOf[T tensor.Float](c call.Call, m *sparse.Compressed[T], name string) (int, error) {
	if m.Rank() != 2 {
		return 0, c.Errorf(fault.Shape, "%s must be a matrix, but the shape is %v", name, m.Shape())
	}
	_, width := m.Dims()
	return width, nil
}

// checkWidth refuses a tensor that is not a matrix as wide as the metric's rows.
func checkWidth[T tensor.Float](c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string) error {
	width, err := widthOf(c, m, name)
	if err == nil && width != mt.Width {
		return c.Errorf(fault.Shape, "the rows of %s have %d columns, but those they are compared with have %d",
			name, width, mt.Width)
	}
	return err
}

// holdQueries holds queries, unless they are not where the index is.
func holdQueries(c call.Call, own backend.Device, queries *backend.Buffer) error {
	if theirs := queries.Device(); own.Backend() != theirs.Backend() {
		return c.Errorf(fault.Device, "the index is on %v and the queries are on %v: move them with ToDevice", own, theirs)
	}
	return backend.Hold(c, queries)
}

// rowsOf returns the checked rows of a matrix that is held on the CPU, and a
// function that ends their use. Errors call the matrix by the given name.
func rowsOf[T tensor.Float](
	c call.Call, mt metric.Metric, m *sparse.Compressed[T], name string,
) (rows search.Matrix[T], done func(), err error) {
	if err := checkWidth(c, mt, m, name); err != nil {
		return rows, nil, err
	}
	done = func() {}
	if m.Layout() != sparse.CSR {
		if m, err = m.ToLayout(c.Context(), sparse.CSR, c.Resources()...); err != nil {
			return rows, nil, c.Wrap(err)
		}
		done = m.Free
	}
	rows.Values = backend.Host[T](arrayOf(m.Values()))
	if m.IndexBits() == 32 {
		rows.Pointers.Narrow, rows.Columns.Narrow, err = sparse.UnsafeIndices[int32](m.Pattern())
	} else {
		rows.Pointers.Wide, rows.Columns.Wide, err = sparse.UnsafeIndices[int64](m.Pattern())
	}
	if err == nil {
		err = rows.Check(c, mt, name)
	}
	if err != nil {
		done()
	}
	return rows, done, c.Wrap(err)
}
