package dense_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/kernel/dense"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// integers returns small whole numbers, whose sums are exact in any order, against a guard page.
func integers(t *testing.T, n int) []float64 {
	random, x := rand.New(rand.NewPCG(uint64(n), 0)), make([]float64, n)
	for i := range x {
		x[i] = float64(random.IntN(19) - 9)
	}
	return kerneltest.Guarded(t, x)
}

func TestProductsFollowTheirDefinitions(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		const depth = 5
		for rows := 1; rows < 30; rows++ {
			for columns := 1; columns <= dense.TileColumns; columns++ {
				for _, layout := range [][2]int{{rows + 1, dense.TileRows}, {dense.TileRows, dense.TileRows * depth}} {
					at := func(i, k int) int { return i/dense.TileRows*layout[1] + i%dense.TileRows + k*layout[0] }
					a, b := integers(t, at(rows-1, depth-1)+1), integers(t, depth*columns)
					c := integers(t, (rows+2)*columns-2)
					want := slices.Clone(c)
					for cell := range rows * columns * depth {
						i, j, k := cell%rows, cell/rows%columns, cell/rows/columns
						want[i+j*(rows+2)] -= a[at(i, k)] * b[k*columns+j]
					}
					if dense.Update(c, rows+2, a, layout[0], layout[1], b, columns, 1, rows, columns, depth); !slices.Equal(c, want) {
						t.Fatalf("Update of %d × %d with strides %v: got %v, want %v", rows, columns, layout, c, want)
					}
				}
				width := columns + rows%2*dense.TileColumns
				y, a, x := integers(t, width), integers(t, (rows+1)*width-1), integers(t, rows)
				want := slices.Clone(y)
				for cell := range rows * width {
					want[cell/rows] -= a[cell/rows*(rows+1)+cell%rows] * x[cell%rows]
				}
				if dense.SubtractDots(y, a, rows+1, x); !slices.Equal(y, want) {
					t.Fatalf("SubtractDots of %d × %d: got %v, want %v", rows, width, y, want)
				}
			}
		}
	})
}

func TestScatterAddAndScale(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		for n := range 60 {
			at, run := make([]int32, n), 1+n%11 // consecutive places
			for i := range at {
				at[i] = int32(i + i/run)
			}
			dst, src := integers(t, n+max(n-1, 0)/run), integers(t, n)
			want := slices.Clone(dst)
			for i, place := range at {
				want[place] += 3 * src[i]
			}
			dense.Scale(src, 3)
			if dense.ScatterAdd(dst, src, kerneltest.Guarded(t, at)); !slices.Equal(dst, want) {
				t.Fatalf("got %v, want %v", dst, want)
			}
		}
	})
}
