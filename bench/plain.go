package main

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// checkedRows is how many rows of a result are computed again.
const checkedRows = 200

// A plainMatrix is CSR in plain slices, for checks that share no code with Lacuna.
type plainMatrix struct {
	rows, columns     int
	pointers, indices []int64
	value             func(entry int64) float64
}

func plainOf[T tensor.Float](m *sparse.Compressed[T]) (*plainMatrix, error) {
	if m.Layout() != sparse.CSR {
		return nil, fmt.Errorf("the matrix is %v, not CSR", m.Layout())
	}
	pointers, err1 := m.Pointers()
	indices, err2 := m.Indices()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	rows, columns := m.Dims()
	values := m.Values().Data()
	value := func(entry int64) float64 { return float64(values[entry]) }
	return &plainMatrix{rows, columns, pointers.Data(), indices.Data(), value}, nil
}

// row yields the columns and values of a row.
func (m *plainMatrix) row(i int) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		for e := m.pointers[i]; e < m.pointers[i+1]; e++ {
			if !yield(int(m.indices[e]), m.value(e)) {
				return
			}
		}
	}
}

// addRow adds a multiple of row i to a row that is being worked out.
func (m *plainMatrix) addRow(to expectedRow, i int, factor float64) expectedRow {
	for j, v := range m.row(i) {
		to[j] = to[j].plus(factor * v)
	}
	return to
}

// sampledColumns returns the columns that sample picks, each as a row.
func (m *plainMatrix) sampledColumns() map[int]expectedRow {
	columns := map[int]expectedRow{}
	for _, j := range sample(m.columns, checkedRows) {
		columns[j] = expectedRow{}
	}
	for i := range m.rows {
		for j, v := range m.row(i) {
			if column, ok := columns[j]; ok {
				column[i] = column[i].plus(v)
			}
		}
	}
	return columns
}

// sample returns up to count numbers below n, evenly spread from first to last.
func sample(n, count int) []int {
	picked := make([]int, min(n, count))
	for i := range picked {
		picked[i] = i * (n - 1) / max(len(picked)-1, 1)
	}
	return picked
}

// An expected value comes with the size against which an error in it is measured.
type expected struct{ value, size float64 }

// An expectedRow holds a sparse row by column.
type expectedRow map[int]expected

func (e expected) plus(term float64) expected {
	return expected{e.value + term, e.size + math.Abs(term)}
}

func matches[T tensor.Float](got T, want expected) bool {
	tolerance := 1e-10
	if tensor.DTypeOf[T]() == tensor.DTypeOf[float32]() {
		tolerance = 1e-4
	}
	if math.IsInf(want.value, 0) {
		return float64(got) == want.value
	}
	return math.Abs(float64(got)-want.value) <= tolerance*want.size
}

func checkElement[T tensor.Float](row, column int, got T, want expected) error {
	if !matches(got, want) {
		return fmt.Errorf("element (%d, %d) is %v, want %v", row, column, got, want.value)
	}
	return nil
}

// sparseCheck returns a check of a matrix's shape, and of the columns, their
// order and the values in a sample of its rows.
func sparseCheck[T tensor.Float](rows, columns int, row func(i int) expectedRow) func(*sparse.Compressed[T]) error {
	return func(result *sparse.Compressed[T]) error {
		got, err := plainOf(result)
		if err != nil {
			return err
		}
		if got.rows != rows || got.columns != columns {
			return fmt.Errorf("the shape is %v, want [%d %d]", result.Shape(), rows, columns)
		}
		for _, i := range sample(rows, checkedRows) {
			want := row(i)
			var stored []int
			for j, v := range got.row(i) {
				if err := checkElement(i, j, T(v), want[j]); err != nil {
					return err
				}
				stored = append(stored, j)
			}
			if sorted := slices.Sorted(maps.Keys(want)); !slices.Equal(stored, sorted) {
				return fmt.Errorf("row %d has the columns %v, want %v", i, stored, sorted)
			}
		}
		return nil
	}
}

// checkSame checks a matrix that should be A again.
func (in *input[T]) checkSame(got *sparse.Compressed[T]) error {
	if got.NNZ() != in.a.NNZ() {
		return fmt.Errorf("there are %d entries, want %d", got.NNZ(), in.a.NNZ())
	}
	a := in.plain
	return sparseCheck[T](a.rows, a.columns, func(i int) expectedRow { return a.addRow(expectedRow{}, i, 1) })(got)
}
