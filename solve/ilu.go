package solve

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Factoring checks for cancellation and reports progress every so many rows.
const factorRows = 1024

// ILU0 returns the incomplete LU factorisation of a square matrix that keeps to
// its pattern, stored zeros included. It does not exchange rows: a pivot that is
// absent, zero or lost to cancellation is a [*PivotError].
//
// The factors take the memory of the matrix, and are applied on one thread.
// Those of a symmetric matrix are symmetric, but may not be positive definite.
func ILU0[T tensor.Float](
	ctx context.Context, a *sparse.Compressed[T], opts ...lacuna.Option,
) (*Preconditioner[T], error) {
	return typedFor[T]().ILU0(call.New(ctx, "solve.ILU0", opts), a)
}

func (typed[T]) ILU0(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error) {
	if err := checkSquare(c, a.Shape()); err != nil {
		return nil, err
	}
	own, err := copyFiniteRows(c, a)
	if err != nil {
		return nil, err
	}
	defer own.Free()
	if own.IndexBits() == 32 {
		return incompleteLU[T, int32](c, own)
	}
	return incompleteLU[T, int64](c, own)
}

// incompleteLU overwrites a with L·D·U, where L and U have ones on the diagonal.
// That keeps divisions out of the chain of dependent rows in a substitution.
func incompleteLU[T tensor.Float, I sparse.Index](c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error) {
	m, err := storageOf[T, I](c, a)
	if err != nil {
		return nil, err
	}
	inverses, err := m.factor(c)
	if err != nil {
		return nil, err
	}
	// Each sweep reads one factor only, so each gets its own arrays.
	lower, err := m.side(c, false)
	if err != nil {
		return nil, err
	}
	upper, err := m.side(c, true)
	if err != nil {
		return nil, err
	}
	return &Preconditioner[T]{name: ilu0Name, size: len(inverses), apply: func(_ context.Context, z, r []T) error {
		lower.forward(z, r)
		krylov.Weigh(z, inverses, z)
		upper.backward(z)
		return nil
	}}, nil
}

// factor eliminates row by row, and returns the inverse of D.
func (m compressedRows[T, I]) factor(c call.Call) ([]T, error) {
	n := len(m.pointers) - 1
	inverses, err := call.Raw[T](c, n)
	if err != nil {
		return nil, err
	}
	// The entry of each pivot, and 1 + the entry of each column in the latest row that has it.
	pivots, err := call.Make[I](c, 2*n)
	if err != nil {
		return nil, err
	}
	entryOf, meter := pivots[n:], c.Meter(n)
	for row := range n {
		start, end := m.pointers[row], m.pointers[row+1]
		pivot, stored := m.diagonalAt(row)
		if !stored {
			return nil, c.Wrap(&PivotError{Row: row})
		}
		for k := start; k < end; k++ {
			entryOf[m.indices[k]] = k + 1
		}
		noise := T(element.Epsilon[T]()) * m.values[pivot]
		for k := start; k < pivot; k++ {
			above, multiple := m.indices[k], m.values[k]
			for e := pivots[above] + 1; e < m.pointers[above+1]; e++ {
				if entry := entryOf[m.indices[e]]; entry > start {
					m.values[entry-1] -= multiple * m.values[e]
				}
			}
			m.values[k] *= inverses[above]
		}
		d := m.values[pivot]
		if pivots[row], inverses[row] = pivot, 1/d; max(d, -d) <= max(noise, -noise) || isNumber(d) && !isNumber(1/d) {
			return nil, c.Wrap(&PivotError{Row: row})
		}
		for k := pivot + 1; k < end; k++ {
			m.values[k] /= d
		}
		if firstNonNumber(m.values[start:end]) >= 0 {
			return nil, c.Errorf(fault.Invalid, "the incomplete factors overflow in row %d", row)
		}
		if done := row%factorRows + 1; done == factorRows || row == n-1 {
			if meter.Add(done); c.Err() != nil {
				return nil, c.Err()
			}
		}
	}
	return inverses, nil
}

// side returns a copy of one triangle, with ones for its diagonal.
func (m compressedRows[T, I]) side(c call.Call, upper bool) (*triangle[T, I], error) {
	view, err := m.triangle(c, upper, true)
	if err != nil {
		return nil, err
	}
	n := len(m.pointers) - 1
	pointers, err := call.Make[I](c, n+1)
	if err != nil {
		return nil, err
	}
	for row := range n {
		pointers[row+1] = pointers[row] + view.ends[row] - view.starts[row]
	}
	t := &triangle[T, I]{starts: pointers, ends: pointers[1:]}
	if t.indices, err = call.Raw[I](c, int(pointers[n])); err != nil {
		return nil, err
	}
	if t.values, err = call.Raw[T](c, int(pointers[n])); err != nil {
		return nil, err
	}
	for row := range n {
		copy(t.indices[pointers[row]:], m.indices[view.starts[row]:view.ends[row]])
		copy(t.values[pointers[row]:], m.values[view.starts[row]:view.ends[row]])
	}
	return t, nil
}
