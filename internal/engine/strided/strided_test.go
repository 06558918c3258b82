package strided

import (
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func TestConvertTransposesAcrossTiles(t *testing.T) {
	for _, shape := range [][]int{{2, 130, 200}, {1, 3, 9000}, {2, 9000, 3}, {70, 2, 2}, {1, 1, 40000}} {
		rows, cols := shape[1], shape[2]
		src, dst := make([]int32, shape[0]*rows*cols), make([]float64, shape[0]*rows*cols)
		for i := range src {
			src[i] = int32(i + 1)
		}
		err := Convert(call.Plain("op", nil), shape, dst, RowMajor(shape), src, []int{rows * cols, 1, rows})
		for i, got := range dst {
			if want := src[i-i%(rows*cols)+i%cols*rows+i/cols%rows]; err != nil || got != float64(want) {
				t.Fatalf("shape %v: element %d is %v, want %d: %v", shape, i, got, want, err)
			}
		}
	}
}

func TestStridesOfAnEmptyShapeDoNotOverflow(t *testing.T) {
	if strides := RowMajor([]int{0, 1 << 32, 1 << 31}); strides[0] < 0 {
		t.Errorf("the strides are %v", strides)
	}
}
