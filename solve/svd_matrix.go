package solve

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// bothWays is two copies of a matrix, so that a product with it or its transpose
// reads whole lines. Their values may be changed.
type bothWays[T tensor.Float] struct {
	call            call.Call
	byRow, byColumn *sparse.Compressed[T]
}

func copyBothWays[T tensor.Float](c call.Call, a *sparse.Compressed[T]) (m bothWays[T], err error) {
	m.call = c
	if m.byRow, err = copyFiniteRows(c, a); err != nil {
		return m, err
	}
	if m.byColumn, err = m.byRow.ToLayout(c.Context(), sparse.CSC, c.Resources()...); err != nil {
		m.byRow.Free()
	}
	return m, c.Wrap(err)
}

// copyFiniteRows returns a copy of a in CSR, or an error for NaN or infinity.
func copyFiniteRows[T tensor.Float](c call.Call, a *sparse.Compressed[T]) (*sparse.Compressed[T], error) {
	if err := checkEntries(c, a); err != nil {
		return nil, err
	}
	rows, err := a.ToLayout(c.Context(), sparse.CSR, c.Resources()...)
	return rows, c.Wrap(err)
}

func (m bothWays[T]) free() {
	m.byRow.Free()
	m.byColumn.Free()
}

// A columnMap takes x in column j to (x − shifts[j]) / scales[j] / unit. A nil
// list changes nothing.
type columnMap struct {
	shifts, scales []float64
	unit           float64
}

func (f *columnMap) isIdentity() bool { return f.shifts == nil && f.scales == nil && f.unit == 1 }

func (f *columnMap) apply(column int, x float64) float64 {
	if f.shifts != nil {
		x -= f.shifts[column]
	}
	if f.scales != nil {
		x /= f.scales[column]
	}
	return x / f.unit
}

// rewrite maps the stored values of both copies.
func (m bothWays[T]) rewrite(f columnMap) error {
	if err := rewriteRows(m.call, m.byRow, f); err != nil || f.isIdentity() {
		return err
	}
	return eachLine(m.call, m.byColumn, func(column int, _ csr.Ints, values []T) {
		for i, x := range values {
			values[i] = T(f.apply(column, float64(x)))
		}
	})
}

func rewriteRows[T tensor.Float](c call.Call, rows *sparse.Compressed[T], f columnMap) error {
	if f.isIdentity() {
		return nil
	}
	return eachLine(c, rows, func(_ int, columns csr.Ints, values []T) {
		for i, x := range values {
			values[i] = T(f.apply(columns.At(i), float64(x)))
		}
	})
}

// eachLine visits the rows of a CSR matrix or the columns of a CSC matrix, on the
// call's threads. The matrix is the call's own.
func eachLine[T tensor.Float](c call.Call, m *sparse.Compressed[T], do func(line int, at csr.Ints, values []T)) (err error) {
	var r csr.Reader
	if m.IndexBits() == 32 {
		r.Pointers.Narrow, r.Indices.Narrow, err = sparse.UnsafeIndices[int32](m.Pattern())
	} else {
		r.Pointers.Wide, r.Indices.Wide, err = sparse.UnsafeIndices[int64](m.Pattern())
	}
	if err != nil {
		return c.Wrap(err)
	}
	values := m.Values().Data()
	return r.AcrossRows(c, 1, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			from, to := r.Span(line)
			do(line, r.Indices.Slice(from, to), values[from:to])
		}
	})
}

func (m bothWays[T]) operator() svd.Operator[T] {
	rows, columns := m.byRow.Dims()
	return svd.Operator[T]{
		Rows: rows, Columns: columns,
		Times: blockProduct(m.call, m.byRow), TransposeTimes: blockProduct(m.call, m.byColumn.T()),
	}
}

// blockProduct makes no plan, which would double the memory for so narrow a block.
func blockProduct[T tensor.Float](c call.Call, a *sparse.Compressed[T]) func(dst, src []T) error {
	opts := c.Resources()
	return func(dst, src []T) error {
		y, err := tensor.Wrap([]int{len(dst) / svd.Block, svd.Block}, dst)
		if err != nil {
			return c.Wrap(err)
		}
		x, err := tensor.Wrap([]int{len(src) / svd.Block, svd.Block}, src)
		if err != nil {
			return c.Wrap(err)
		}
		return c.Wrap(sparse.MatMulTo(c.Context(), y, a, x, opts...))
	}
}
