package gonumview

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Matrix is a sparse matrix as a [mat.Matrix], with its values converted to
// float64 as they are read. Like gonum's own types, it panics for an index that
// is out of range. Its iterators skip stored zeros.
type Matrix[T tensor.Real] struct {
	_ [0]func() // Not comparable, so that it can gain any field.
	m *sparse.Compressed[T]
}

var _ interface {
	mat.Matrix
	mat.NonZeroDoer
	mat.RowNonZeroDoer
	mat.ColNonZeroDoer
} = (*Matrix[float64])(nil)

// NewMatrix returns gonum's view of a matrix in any layout, which has no batch or
// dense axes.
func NewMatrix[T tensor.Real](m *sparse.Compressed[T]) (*Matrix[T], error) {
	c := call.Plain("gonumview.NewMatrix", nil)
	if m.Rank() != 2 {
		return nil, c.Errorf(fault.Shape, "the tensor must be a matrix, but its shape is %v", m.Shape())
	}
	if _, err := m.UnsafeValues(); err != nil {
		return nil, c.Wrap(err)
	}
	return &Matrix[T]{m: m}, nil
}

// Dims returns the numbers of rows and columns.
func (v *Matrix[T]) Dims() (rows, columns int) { return v.m.Dims() }

// At returns an element, by a binary search of one row or column.
func (v *Matrix[T]) At(row, column int) float64 { return float64(v.m.At(row, column)) }

// T returns the transpose, which is another *Matrix on the same storage.
func (v *Matrix[T]) T() mat.Matrix { return &Matrix[T]{m: v.m.T()} }

// DoNonZero calls do for each element that is not zero, in the order of storage.
func (v *Matrix[T]) DoNonZero(do func(row, column int, value float64)) {
	for index, value := range v.m.All() {
		if value != 0 {
			do(index[0], index[1], float64(value))
		}
	}
}

// DoRowNonZero calls do for each element of a row that is not zero, from left to
// right. In the layouts CSC and BSC it must search every column.
func (v *Matrix[T]) DoRowNonZero(row int, do func(row, column int, value float64)) {
	if rows, _ := v.Dims(); row < 0 || row >= rows {
		panic(mat.ErrRowAccess)
	}
	eachInRow(v.m, row, func(column int, value float64) { do(row, column, value) })
}

// DoColNonZero calls do for each element of a column that is not zero, from top
// to bottom. In the layouts CSR and BSR it must search every row.
func (v *Matrix[T]) DoColNonZero(column int, do func(row, column int, value float64)) {
	if _, columns := v.Dims(); column < 0 || column >= columns {
		panic(mat.ErrColAccess)
	}
	eachInRow(v.m.T(), column, func(row int, value float64) { do(row, column, value) })
}

func eachInRow[T tensor.Real](m *sparse.Compressed[T], row int, do func(column int, value float64)) {
	each := eachInRowOf[T, int64]
	if m.IndexBits() == 32 {
		each = eachInRowOf[T, int32]
	}
	each(m, row, func(column int, value T) {
		if value != 0 {
			do(column, float64(value))
		}
	})
}

// eachInRowOf visits the stored elements of a row.
func eachInRowOf[T tensor.Real, I sparse.Index](m *sparse.Compressed[T], row int, do func(column int, value T)) {
	values, err := m.UnsafeValues()
	if err != nil {
		panic(err)
	}
	pointers, indices, err := sparse.UnsafeIndices[I](m.Pattern())
	if err != nil {
		panic(err)
	}
	height, width := m.BlockSize()
	blockRow, within := row/height, row%height
	if layout := m.Layout(); layout == sparse.CSR || layout == sparse.BSR {
		for entry := int(pointers[blockRow]); entry < int(pointers[blockRow+1]); entry++ {
			for j, value := range values[(entry*height+within)*width:][:width] {
				do(int(indices[entry])*width+j, value)
			}
		}
		return
	}
	for line, start := range pointers[:len(pointers)-1] {
		if at, found := slices.BinarySearch(indices[start:pointers[line+1]], I(blockRow)); found {
			for j := range width { // These blocks are column-major.
				do(line*width+j, values[((int(start)+at)*width+j)*height+within])
			}
		}
	}
}
