package sparse_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// smallGraph has the cycle 0 → 2 → 0, an edge 2 → 3 and a loop at 1. Vertex 4 is alone.
func smallGraph(t *testing.T) *sparse.Compressed[float64] {
	return sparsetest.Must(sparse.NewCSR(5, 5, []int{0, 1, 2, 4, 4, 4}, []int{2, 1, 0, 3}, []float64{1, 7, 3, 12}))(t)
}

func TestComponentsInEveryLayout(t *testing.T) {
	for layout, option := range map[sparse.Layout]lacuna.Option{
		sparse.CSR: sparse.IndexBits(64), sparse.CSC: sparse.IndexBits(32), sparse.BSR: sparse.BlockSize(1, 1),
	} {
		m := sparsetest.Must(smallGraph(t).ToLayout(t.Context(), layout, option))(t)
		if got, count, err := sparse.Components(t.Context(), m); err != nil || count != 3 || !slices.Equal(got, []int{0, 1, 0, 0, 2}) {
			t.Errorf("%v: %v, %d, %v", layout, got, count, err)
		}
		if got, count, err := sparse.Components(t.Context(), m, sparse.Strong()); err != nil || count != 4 || !slices.Equal(got, []int{0, 1, 0, 2, 3}) {
			t.Errorf("%v, strong: %v, %d, %v", layout, got, count, err)
		}
	}
	_, _, err := sparse.Components(t.Context(), sparsetest.Must(sparse.Zeros[int32](sparse.CSR, []int{2, 3}))(t))
	sparsetest.CheckError(t, err, lacuna.ErrShape, "square", "[2 3]")
}

func TestLaplacians(t *testing.T) {
	half := math.Sqrt(0.75)
	for name, c := range map[string]struct {
		opts []lacuna.Option
		want [5][5]float64
	}{
		"plain":       {nil, [5][5]float64{{1, 0, -1}, {}, {-3, 0, 15, -12}}},
		"symmetrized": {[]lacuna.Option{sparse.Symmetrized()}, [5][5]float64{{4, 0, -4}, {}, {-4, 0, 16, -12}, {0, 0, -12, 12}}},
		"normalized": {
			[]lacuna.Option{sparse.Symmetrized(), sparse.Normalized()},
			[5][5]float64{{1, 0, -0.5}, {}, {-0.5, 0, 1, -half}, {0, 0, -half, 1}},
		},
	} {
		got := sparsetest.Must(sparse.Laplacian(t.Context(), smallGraph(t), c.opts...))(t)
		for cell := range 25 {
			if i, j := cell/5, cell%5; !(math.Abs(got.At(i, j)-c.want[i][j]) < 1e-15) {
				t.Errorf("%s: got %v at row %d, column %d, want %v", name, got.At(i, j), i, j, c.want[i][j])
			}
		}
	}
	_, err := sparse.Laplacian(t.Context(), sparsetest.Must(sparse.Neg(t.Context(), smallGraph(t)))(t), sparse.Normalized())
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "row 0")
}

func TestWithDiagonalReplacesAndInserts(t *testing.T) {
	tall := sparsetest.Must(sparse.NewCSC(3, 2, []int{0, 2, 2}, []int{0, 2}, []float64{math.Inf(1), 5}))(t)
	got := sparsetest.Must(sparse.WithDiagonal(t.Context(), tall, []float64{1, 0}))(t)
	if !slices.Equal(got.Values().Data(), []float64{1, 0, 5}) || got.At(2, 0) != 5 || !math.IsInf(tall.At(0, 0), 1) {
		t.Errorf("got %v from %v", got, tall)
	}
	_, err := sparse.WithDiagonal(t.Context(), tall, []float64{1, 2, 3})
	sparsetest.CheckError(t, err, lacuna.ErrShape, "3 values", "[3 2]")
}
