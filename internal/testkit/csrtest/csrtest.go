// Package csrtest makes the matrices of the engines' tests, as row-major arrays of words
// in which 0 is absent.
package csrtest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
)

// Random returns a matrix with about a third of its cells filled.
func Random(rows, columns int, seed uint64) []uint32 {
	dense, random := make([]uint32, rows*columns), rand.New(rand.NewPCG(seed, 1))
	for i := range dense {
		if random.IntN(3) == 0 {
			dense[i] = 1 + random.Uint32N(1000)
		}
	}
	return dense
}

// Compress returns the pattern and the values of a matrix.
func Compress(dense []uint32, columns int) (p csr.Pattern[int32], values []uint32) {
	p = csr.NewPattern(columns, []int32{0}, []int32{})
	for row := range slices.Chunk(dense, columns) {
		for column, v := range row {
			if v != 0 {
				p.Indices, values = append(p.Indices, int32(column)), append(values, v)
			}
		}
		p.Pointers = append(p.Pointers, int32(len(p.Indices)))
	}
	return p, values
}

// Check ends the test unless a pattern and its values are those of a matrix.
func Check(t *testing.T, p csr.Pattern[int32], values, dense []uint32) {
	t.Helper()
	q, want := Compress(dense, p.Columns)
	if !slices.Equal(p.Pointers, q.Pointers) || !slices.Equal(p.Indices, q.Indices) || !slices.Equal(values, want) {
		t.Fatalf("%d entries in %d rows differ from the reference's %d in %d", len(values), p.Rows(), len(want), q.Rows())
	}
}
