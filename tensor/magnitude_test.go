package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestAbsOfViewsAndComplexNumbers(t *testing.T) {
	d := sparsetest.Must(tensor.Wrap([]int{2, 2}, []complex64{-1, 3 - 4i, 2i, 0}))(t)
	if got := sparsetest.Must(tensor.Abs(t.Context(), d.T()))(t); !slices.Equal(got.Data(), []complex64{1, 2, 5, 0}) {
		t.Errorf("got %v", got)
	}
	whole := sparsetest.Must(tensor.Wrap([]int{2}, []int32{-7, 7}))(t)
	if got := sparsetest.Must(tensor.Abs(t.Context(), whole))(t); !slices.Equal(got.Data(), []int32{7, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestNormsAlongAxes(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	rows := sparsetest.Must(tensor.Wrap([]int{6, 2}, []float64{3, -4, 3e300, 4e300, -4e-300, 3e-300, 0, 0, inf, -inf, 1, nan}))(t)
	for p, unit := range map[float64]float64{1: 7, 2: 5, 3: math.Cbrt(91), inf: 4} {
		want := []float64{unit, unit * 1e300, unit * 1e-300, 0, inf, nan}
		for axis, d := range []*tensor.Dense[float64]{sparsetest.Must(rows.T().Contiguous())(t), rows} {
			got := sparsetest.Must(tensor.Norm(t.Context(), d, []int{axis}, p))(t).Data()
			if !slices.EqualFunc(got, want, func(a, b float64) bool {
				return a == b || math.Abs(a-b) < 1e-15*b || math.IsNaN(a) && math.IsNaN(b)
			}) {
				t.Errorf("order %v along axis %d: got %v, want %v", p, axis, got, want)
			}
		}
	}
	long := sparsetest.Must(tensor.Full([]int{400, 400}, complex64(3+4i)))(t)
	if got := sparsetest.Must(tensor.Norm(t.Context(), long, nil, 2, tensor.KeepAxes()))(t); got.At(0, 0) != 2000 {
		t.Errorf("got %v, want 2000", got)
	}
	_, err := tensor.Norm(t.Context(), long, nil, 0)
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "tensor.Norm", "positive")
}
