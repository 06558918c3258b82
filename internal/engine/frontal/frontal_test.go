package frontal

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

func randomMatrix[S Scalar](rows, columns int) Matrix[S] {
	m, random := Matrix[S]{make([]S, (rows+3)*columns), rows, columns, rows + 3}, rand.New(rand.NewPCG(uint64(rows), uint64(columns)))
	for i := range Parts(m.Data) {
		Parts(m.Data)[i] = float64(random.IntN(19) - 9)
	}
	return m
}

func (o operand[S]) at(i, j int) S {
	if o.conjugated {
		return Conj(o.data[i*o.down+j*o.across])
	}
	return o.data[i*o.down+j*o.across]
}

func TestProductsCrossEveryBlock(t *testing.T) {
	t.Run("real", checkProducts[float64])
	t.Run("complex", checkProducts[complex128])
}

func checkProducts[S Scalar](t *testing.T) {
	w := Workspace[S]{Call: call.Plain("test", nil)}
	for _, size := range [][3]int{{1, 1, 1}, {13, 7, 5}, {blockRows + 14, blockRows + 1, 70}, {29, 11, blockDepth + 33}, {3, panelColumns + 5, 2}} {
		rows, columns, depth := size[0], size[1], size[2]
		for form := range 8 {
			a, b, lower := randomMatrix[S](rows, depth).from(0, 0), randomMatrix[S](depth, columns).from(0, 0), form&4 != 0 && rows >= columns
			if form&1 != 0 {
				a = randomMatrix[S](depth, rows).from(0, 0).adjoint()
			}
			if form&2 != 0 {
				b = randomMatrix[S](columns, depth).from(0, 0).adjoint()
			}
			c, want := randomMatrix[S](rows, columns), randomMatrix[S](rows, columns)
			w.subtract(c, a, b, depth, lower)
			for cell := range rows * columns {
				i, j := cell%rows, cell/rows
				for k := range depth {
					want.Column(j)[i] -= a.at(i, k) * b.at(k, j)
				}
				if lower && i < j {
					want.Column(j)[i] = c.Column(j)[i]
				}
			}
			if !slices.Equal(c.Data, want.Data) {
				t.Errorf("size %v in form %d is wrong", size, form)
			}
		}
	}
}

func TestLUDelaysWhatHasNoStablePivot(t *testing.T) {
	// Column 0 is large only in the last row, which is no candidate. Column 1 has its pivot in row 0.
	f := Matrix[float64]{[]float64{1e-9, 1e-9, 1, 2, 0, 4, 6, 1, 5}, 3, 3, 3}
	w, rows, columns := Workspace[float64]{Call: call.Plain("test", nil)}, []int32{0, 1, 2}, []int32{0, 1, 2}
	if done := w.LU(f, 2, 0, rows, columns); done != 1 || rows[0] != 0 || columns[0] != 1 || f.Column(2)[2] != 5-4*6/2 {
		t.Errorf("%d pivots in the rows %v and the columns %v of %v", done, rows, columns, f.Data)
	}
}
