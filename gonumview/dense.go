package gonumview

import (
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToDense returns gonum's view of a tensor of rank 2, whose rows must have adjacent
// elements: of a transposed view, take [tensor.Dense.Contiguous] first. A tensor
// with no elements gives gonum's empty matrix, which is 0 × 0.
func ToDense(d *tensor.Dense[float64]) (*mat.Dense, error) {
	c, m := call.Plain("gonumview.ToDense", nil), new(mat.Dense)
	data, err := storage(c, d, 2)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return m, nil
	}
	shape, strides := d.Shape(), d.Strides()
	if shape[1] > 1 && strides[1] != 1 {
		return nil, c.Errorf(fault.Unsupported,
			"gonum needs rows of adjacent elements, but the shape %v has the strides %v: call Contiguous first", shape,
			strides)
	}
	m.SetRawMatrix(blas64.General{Rows: shape[0], Cols: shape[1], Stride: max(strides[0], shape[1]), Data: data})
	return m, nil
}

// ToVecDense returns gonum's view of a tensor of rank 1, with any stride.
func ToVecDense(d *tensor.Dense[float64]) (*mat.VecDense, error) {
	data, err := storage(call.Plain("gonumview.ToVecDense", nil), d, 1)
	if err != nil {
		return nil, err
	}
	v := new(mat.VecDense)
	if len(data) > 0 {
		v.SetRawVector(blas64.Vector{N: d.Len(), Inc: max(d.Strides()[0], 1), Data: data})
	}
	return v, nil
}

// FromDense returns a tensor of rank 2 on the storage of m, which may be a slice
// of a larger matrix.
func FromDense(m *mat.Dense) *tensor.Dense[float64] {
	raw := m.RawMatrix()
	return strided(raw.Data, []int{raw.Rows, raw.Cols}, []int{raw.Stride, 1})
}

// FromVecDense returns a tensor of rank 1 on the storage of v, which may be a
// row or a column of a matrix.
func FromVecDense(v *mat.VecDense) *tensor.Dense[float64] {
	raw := v.RawVector()
	return strided(raw.Data, []int{raw.N}, []int{raw.Inc})
}

func strided(data []float64, shape, strides []int) *tensor.Dense[float64] {
	a := backend.Array{Buffer: backend.WrapHost(data), Type: element.Float64, Shape: shape, Strides: strides}
	return (*tensor.Dense[float64])(backend.As[float64](a))
}

// storage returns the memory from a tensor's first element to its last. It has
// no spare capacity, into which gonum would grow.
func storage(c call.Call, d *tensor.Dense[float64], rank int) ([]float64, error) {
	if d.Rank() != rank {
		return nil, c.Errorf(fault.Shape, "the tensor must have rank %d, but its shape is %v", rank, d.Shape())
	}
	a := (*backend.Typed[float64])(d).Array()
	if err := backend.HoldOnHost(c, a.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(a.Buffer)
	return slices.Clip(backend.Host[float64](a)), nil
}
