package product

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

type storedCell struct {
	row, column int
	value       float32
}

// cellsOf lists the cells of a matrix in row-major order.
func cellsOf(a Matrix[float32, int32]) (cells []storedCell) {
	height, width := a.Block[0], a.Block[1]
	for row := range a.Len() {
		for k := int(a.Pointers[row]); k < int(a.Pointers[row+1]); k++ {
			for cell := range height * width {
				i, j, at := cell/width, cell%width, k*height*width+cell
				if a.Order != nil {
					at = (int(a.Order[k])*width+j)*height + i
				}
				cells = append(cells, storedCell{row*height + i, int(a.Indices[k])*width + j, a.Values[at]})
			}
		}
	}
	slices.SortStableFunc(cells, func(x, y storedCell) int { return x.row - y.row })
	return cells
}

func TestCellsAreThoseOfTheBlocks(t *testing.T) {
	var space []int32
	for _, block := range [][2]int{{2, 3}, noBlocks, {4, 1}, {3, 5}} {
		for _, ordered := range []bool{false, true} {
			a := newMatrix[float32](t, 20, 9, block, randomColumns(9, func(row int) int { return row % 5 }))
			if ordered {
				for _, k := range rand.New(rand.NewPCG(1, 2)).Perm(len(a.Indices)) {
					a.Order = append(a.Order, int32(k))
				}
			}
			got, err := a.Cells(testCall, &space)
			if err != nil {
				t.Fatal(err)
			}
			if got.Block != noBlocks || got.Len() != 20*block[0] || got.Width != 9*block[1] ||
				!slices.Equal(cellsOf(got), cellsOf(a)) {
				t.Errorf("blocks of %v, with an order %v: the cells differ", block, ordered)
			}
		}
	}
}

func TestCellsRefuseToOverflowTheirIndices(t *testing.T) {
	a := newMatrix[float32](t, 1, math.MaxInt32, [2]int{1, 2}, func(int) []int { return []int{0} })
	if _, err := a.Cells(testCall, new([]int32)); !errors.Is(err, fault.Unsupported) {
		t.Errorf("got the error %v", err)
	}
}
