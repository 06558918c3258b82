package solve

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Triangular solves A·x = b by substitution, for an A that is lower or upper
// triangular; it finds out which. To solve with one triangle of a full matrix,
// cut that out with its method Lower or Upper. A zero on the diagonal is a
// [*PivotError], unless [UnitDiagonal] is given.
//
// Time is linear in the entries for each column of b, and the columns run in
// parallel. A matrix that is not CSR is converted first.
func Triangular[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], b *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return typedFor[T]().Triangular(call.New(ctx, "solve.Triangular", opts), a, b, opts)
}

func (typed[T]) Triangular(
	c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option,
) (*tensor.Dense[T], error) {
	if err := checkSquare(c, a.Shape()); err != nil {
		return nil, err
	}
	n, _ := a.Dims()
	x, err := rightSides(c, b, n, n)
	if err != nil {
		return nil, err
	}
	if err := checkEntries(c, a); err != nil {
		return nil, err
	}
	if a.Layout() != sparse.CSR {
		if a, err = a.ToLayout(c.Context(), sparse.CSR, c.Resources()...); err != nil {
			return nil, c.Wrap(err)
		}
		defer a.Free()
	}
	substitute := substituteAll[T, int64]
	if a.IndexBits() == 32 {
		substitute = substituteAll[T, int32]
	}
	if err := substitute(c, a, x, unitDiagonalKey.Get(opts, false)); err != nil {
		return nil, err
	}
	return x.dense(c)
}

// compressedRows is the storage of a CSR matrix.
type compressedRows[T tensor.Float, I sparse.Index] struct {
	pointers, indices []I
	values            []T
}

func storageOf[T tensor.Float, I sparse.Index](c call.Call, a *sparse.Compressed[T]) (m compressedRows[T, I], err error) {
	if m.pointers, m.indices, err = sparse.UnsafeIndices[I](a.Pattern()); err == nil {
		m.values, err = a.UnsafeValues()
	}
	return m, c.Wrap(err)
}

// diagonalAt returns where a row's entries stop being left of the diagonal, and
// whether the diagonal is stored there.
func (m compressedRows[T, I]) diagonalAt(row int) (I, bool) {
	k, found := slices.BinarySearch(m.indices[m.pointers[row]:m.pointers[row+1]], I(row))
	return m.pointers[row] + I(k), found
}

// A triangle is the entries of each row on one side of the diagonal: those from
// starts[row] up to ends[row].
type triangle[T tensor.Float, I sparse.Index] struct {
	starts, ends, indices []I
	values                []T
	diagonal              []T // nil for ones
}

// forward solves with a lower triangle. x may be b.
func (t *triangle[T, I]) forward(x, b []T) {
	for row, sum := range b {
		indices := t.indices[t.starts[row]:t.ends[row]]
		values := t.values[t.starts[row]:][:len(indices)]
		for k, column := range indices {
			sum -= values[k] * x[column]
		}
		if t.diagonal != nil {
			sum /= t.diagonal[row]
		}
		x[row] = sum
	}
}

// backward solves with an upper triangle, in place. As in forward, the newest
// element is read last, so that the rest of the row need not wait for it.
func (t *triangle[T, I]) backward(x []T) {
	for row := len(x) - 1; row >= 0; row-- {
		indices := t.indices[t.starts[row]:t.ends[row]]
		values, sum := t.values[t.starts[row]:][:len(indices)], x[row]
		for k := len(indices) - 1; k >= 0; k-- {
			sum -= values[k] * x[indices[k]]
		}
		if t.diagonal != nil {
			sum /= t.diagonal[row]
		}
		x[row] = sum
	}
}

// substituteAll replaces each column of x by its solution.
func substituteAll[T tensor.Float, I sparse.Index](c call.Call, a *sparse.Compressed[T], x bundle[T], unit bool) error {
	values := valuesBuffer(a)
	if err := backend.HoldOnHost(c, values); err != nil {
		return err
	}
	defer backend.Release(values)
	m, err := storageOf[T, I](c, a)
	if err != nil {
		return err
	}
	upper, err := m.isUpper(c)
	if err != nil {
		return err
	}
	t, err := m.triangle(c, upper, unit)
	if err != nil {
		return err
	}
	meter := c.Meter(x.count)
	return c.Try(x.count, func(_, i int) error {
		column := x.column(i)
		if upper {
			t.backward(column)
		} else {
			t.forward(column, column)
		}
		if row := firstNonNumber(column); row >= 0 {
			return fault.Errorf(fault.Invalid, "the solution overflows at row %d: the matrix is nearly singular", row)
		}
		meter.Add(1)
		return nil
	})
}

// isUpper reports which side of the diagonal has values other than zero, and
// fails if both do.
func (m compressedRows[T, I]) isUpper(c call.Call) (bool, error) {
	var below, above [2]int // Off the diagonal, no entry is at (0, 0).
	for row := range len(m.pointers) - 1 {
		for k := m.pointers[row]; k < m.pointers[row+1]; k++ {
			switch column := int(m.indices[k]); {
			case m.values[k] == 0:
			case column < row:
				below = [2]int{row, column}
			case column > row:
				above = [2]int{row, column}
			}
		}
		if below[0] > 0 && above[1] > 0 {
			return false, c.Errorf(fault.Invalid,
				"A is not triangular: it has values at row %d, column %d and at row %d, column %d",
				above[0], above[1], below[0], below[1])
		}
	}
	return above[1] > 0, nil
}

// triangle returns a view of one side of the matrix.
func (m compressedRows[T, I]) triangle(c call.Call, upper, unit bool) (*triangle[T, I], error) {
	n := len(m.pointers) - 1
	edges, err := call.Raw[I](c, n)
	t := &triangle[T, I]{starts: m.pointers, ends: edges, indices: m.indices, values: m.values}
	if upper {
		t.starts, t.ends = edges, m.pointers[1:]
	}
	if err == nil && !unit {
		t.diagonal, err = call.Raw[T](c, n)
	}
	if err != nil {
		return nil, err
	}
	for row := range edges {
		k, stored := m.diagonalAt(row)
		if edges[row] = k; upper && stored {
			edges[row]++
		}
		if !unit {
			if !stored || m.values[k] == 0 {
				return nil, c.Wrap(&PivotError{Row: row})
			}
			t.diagonal[row] = m.values[k]
		}
	}
	return t, nil
}
