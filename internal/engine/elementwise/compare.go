package elementwise

import (
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A Comparer reports whether n values from i on in one matrix agree with those from
// j on in another. A negative start stands for zeros.
type Comparer func(i, j, n int) bool

// NewComparer returns the Comparer under which values agree if they are equal or tolerated.
func NewComparer[T element.Any](xs, ys []T, tolerated func(x, y T) bool) Comparer {
	return func(i, j, n int) bool {
		for k := range n {
			var x, y T
			if i >= 0 {
				x = xs[i+k]
			}
			if j >= 0 {
				y = ys[j+k]
			}
			if x != y && !tolerated(x, y) {
				return false
			}
		}
		return true
	}
}

// Compare sets differ unless two matrices of one shape agree, with entries of size values.
// It stops early once differ is set, by whomever.
func Compare[I element.Index](c call.Call, a, b csr.Pattern[I], size int, agree Comparer, differ *atomic.Bool) error {
	aPointers, aIndices := a.Arrays()
	bPointers, bIndices := b.Arrays()
	rowAgrees := func(i, iEnd, j, jEnd int) bool {
		for i < iEnd || j < jEnd {
			left, right, n := i*size, j*size, 0
			for i < iEnd && j < jEnd && aIndices[i] == bIndices[j] {
				i, j, n = i+1, j+1, n+1
			}
			switch {
			case n > 0:
			case j == jEnd || i < iEnd && aIndices[i] < bIndices[j]:
				i, right, n = i+1, -1, 1
			default:
				j, left, n = j+1, -1, 1
			}
			if !agree(left, right, n*size) {
				return false
			}
		}
		return true
	}
	return csr.AcrossRows(c, aPointers, size, func(lo, hi int) {
		for row := lo; row < hi && !differ.Load(); row++ {
			a, b := aPointers[row:row+2], bPointers[row:row+2]
			if !rowAgrees(int(a[0]), int(a[1]), int(b[0]), int(b[1])) {
				differ.Store(true)
			}
		}
	})
}
