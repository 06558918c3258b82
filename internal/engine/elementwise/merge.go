// Package elementwise computes with the entries of CSR matrices one by one: it merges and
// compares two matrices, pairs one with a dense array, and maps values.
package elementwise

import (
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// A step of a merge takes an entry of the left operand (bit 0), of the right one
// (bit 1), or of both.
const stepBoth = 3

// A mergePart is the merge of a run of rows, as one step for each entry of their
// union. Replaying steps needs neither a comparison nor the ends of the rows.
type mergePart struct {
	lo, hi           int // rows
	left, right, out int // the first entry of each
	steps            []uint8
}

// A Plan says how to merge the values of two patterns. It is nil if they are equal.
type Plan []mergePart

// Merge returns the union of two patterns of one shape, or their intersection.
func Merge[I element.Index](c call.Call, a, b csr.Pattern[I], intersect bool) (csr.Pattern[I], Plan, error) {
	aPointers, aIndices := a.Pointers, a.Indices
	bPointers, bIndices := b.Pointers, b.Indices
	steps, err := call.Raw[uint8](c, len(a.Indices)+len(b.Indices))
	if err != nil {
		return a, nil, err
	}
	pointers, err := call.Raw[I](c, a.Rows()+1)
	if err != nil {
		return a, nil, err
	}
	longer := aPointers
	if len(b.Indices) > len(a.Indices) {
		longer = bPointers
	}
	parts := make([]mergePart, 1+(len(steps)+a.Rows())/(2*csr.Grain))
	if err := c.For(len(parts), func(_, i int) {
		lo, hi := parallel.Cut(longer, i, len(parts)), parallel.Cut(longer, i+1, len(parts))
		left, right := int(aPointers[lo]), int(bPointers[lo])
		own, n := steps[left+right:], 0
		for row := lo; row < hi; row++ {
			x, y := aIndices[aPointers[row]:aPointers[row+1]], bIndices[bPointers[row]:bPointers[row+1]]
			length := mergeSteps(own[n:], x, y)
			n += length
			if intersect {
				length = len(x) + len(y) - length
			}
			pointers[row+1] = I(length)
		}
		parts[i] = mergePart{lo: lo, hi: hi, left: left, right: right, steps: own[:n]}
	}); err != nil {
		return a, nil, err
	}
	indices, err := call.Raw[I](c, csr.CumSum(pointers))
	if err != nil {
		return a, nil, err
	}
	err = c.For(len(parts), func(_, i int) {
		p := &parts[i]
		p.out = int(pointers[p.lo])
		mergeIndices(indices[p.out:pointers[p.hi]], aIndices[p.left:], bIndices[p.right:], p.steps, intersect)
	})
	return csr.NewPattern(a.Columns, pointers, indices), parts, err
}

// mergeSteps writes the steps that merge two rows, and returns their number.
func mergeSteps[I element.Index](steps []uint8, x, y []I) int {
	n := 0
	for ; n < len(x) && n < len(y) && x[n] == y[n]; n++ { // Equal rows end here, at full speed.
		steps[n] = stepBoth
	}
	i, j := n, n
	for ; uint(i) < uint(len(x)) && uint(j) < uint(len(y)); n++ {
		left, right := element.OneIf(x[i] <= y[j]), element.OneIf(y[j] <= x[i])
		steps[n] = uint8(left + 2*right)
		i, j = i+left, j+right
	}
	rest, step := len(x)-i+len(y)-j, uint8(1+element.OneIf(j < len(y)))
	for k := range rest {
		steps[n+k] = step
	}
	return n + rest
}

func mergeIndices[I element.Index](dst, x, y []I, steps []uint8, intersect bool) {
	i, j := 0, 0
	if intersect {
		for k := 0; j < len(dst); k++ {
			dst[j] = x[i]
			i, j = i+int(steps[k]&1), j+element.OneIf(steps[k] == stepBoth)
		}
		return
	}
	dst = dst[:len(steps)]
	for k, step := range steps {
		left, right := orZero(x, i), orZero(y, j)
		dst[k] = right ^ (left^right)&-I(step&1)
		i, j = i+int(step&1), j+int(step>>1)
	}
}

// orZero lets a replay read an operand at every step, though it has no entry left.
func orZero[V any](s []V, i int) (v V) {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return v
}

// Replay writes x op y, for entries of size values. Only Mul goes with an intersection.
func Replay[T element.Any](c call.Call, plan Plan, op strided.Operator, size int, dst, x, y []T) error {
	if plan == nil {
		return c.Ranges(len(dst), csr.Grain, func(_, lo, hi int) { strided.Apply(op, dst[lo:hi], x[lo:], y[lo:]) })
	}
	return c.For(len(plan), func(_, i int) {
		p := &plan[i]
		dst, x, y := dst[p.out*size:], x[p.left*size:], y[p.right*size:]
		if size == 1 && op != strided.Mul {
			replayScalars(dst, x, y, p.steps, op == strided.Sub)
		} else {
			replayEntries(op, dst, x, y, p.steps, size)
		}
	})
}

// replayScalars selects by indexing, since Go has no conditional move of floats.
func replayScalars[T element.Any](dst, x, y []T, steps []uint8, subtract bool) {
	var left, right [2]T
	i, j := 0, 0
	dst = dst[:len(steps)]
	for k, step := range steps {
		left[1], right[1] = orZero(x, i), orZero(y, j)
		if subtract {
			dst[k] = left[step&1] - right[step>>1&1]
		} else {
			dst[k] = left[step&1] + right[step>>1&1]
		}
		i, j = i+int(step&1), j+int(step>>1)
	}
}

func replayEntries[T element.Any](op strided.Operator, dst, x, y []T, steps []uint8, size int) {
	for _, step := range steps {
		if step == stepBoth || op != strided.Mul {
			entry := dst[:size]
			switch step {
			case stepBoth:
				strided.Apply(op, entry, x, y)
			case 1:
				copy(entry, x)
			default:
				clear(entry)
				strided.Apply(op, entry, entry, y)
			}
			dst = dst[size:]
		}
		x, y = x[int(step&1)*size:], y[int(step>>1)*size:]
	}
}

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
	aPointers, aIndices := a.Pointers, a.Indices
	bPointers, bIndices := b.Pointers, b.Indices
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
