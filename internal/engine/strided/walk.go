// Package strided visits, copies, fills and combines N-d views of slices. A view
// is a shape and a stride for each axis, counted in elements and never negative.
package strided

import (
	"cmp"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// Grain is about how many elements make one task.
	Grain = 1 << 15
	// Views that disagree on the fastest axis are visited in square tiles, so
	// that each cache line is used in full before it is evicted.
	tileSide = 64
	// A run shorter than this costs more to start than to do.
	shortRun = 8
)

// RowMajor returns the strides of a shape whose last axis is fastest.
func RowMajor(shape []int) []int {
	strides := make([]int, len(shape))
	stride := 1
	for axis, length := range slices.Backward(shape) {
		strides[axis] = stride
		stride, _ = memory.Product(stride, length) // Only an empty shape can overflow, and 0 serves it.
	}
	return strides
}

// Offsets holds a position or a step for each of up to three views.
type Offsets struct{ A, B, C int }

func (o Offsets) plus(n int, step Offsets) Offsets {
	return Offsets{o.A + n*step.A, o.B + n*step.B, o.C + n*step.C}
}

// A Run is Len elements of each view, which start at At and lie Step apart.
type Run struct {
	At, Step Offsets
	Len      int
}

type axis struct {
	length int
	step   Offsets
}

// A Walk visits up to three views of one shape in step. Neighbouring axes that
// every view lets it merge are one axis to it, so runs are as long as they can be.
type Walk struct {
	axes  []axis // at least one
	count int
}

// NewWalk returns the walk of the views with these strides, in the order A, B, C.
func NewWalk(shape []int, strides ...[]int) Walk {
	axes := make([]axis, len(shape))
	for i, length := range shape {
		var step [3]int
		for view, s := range strides {
			step[view] = s[i]
		}
		axes[i] = axis{length, Offsets{step[0], step[1], step[2]}}
	}
	count, _ := memory.Product(shape...)
	return Walk{merge(axes), count}
}

// merge works in place.
func merge(axes []axis) []axis {
	merged := axes[:0]
	for _, a := range axes {
		last := len(merged) - 1
		switch {
		case a.length == 1:
		case last >= 0 && merged[last].step == (Offsets{}).plus(a.length, a.step):
			merged[last] = axis{merged[last].length * a.length, a.step}
		default:
			merged = append(merged, a)
		}
	}
	if len(merged) == 0 {
		return append(merged, axis{length: 1})
	}
	return merged
}

// InMemoryOrder returns a walk of the same elements that follows view A's memory.
func (w Walk) InMemoryOrder() Walk {
	axes := slices.Clone(w.axes)
	slices.SortStableFunc(axes, func(a, b axis) int { return cmp.Compare(b.step.A, a.step.A) })
	return Walk{merge(axes), w.count}
}

// Len returns the number of elements.
func (w Walk) Len() int { return w.count }

// Longest returns the first run, which no other is longer than.
func (w Walk) Longest() Run {
	inner := w.axes[len(w.axes)-1]
	return Run{Step: inner.step, Len: inner.length}
}

// At returns where the element with this row-major number lies.
func (w Walk) At(number int) Offsets { return locate(w.axes, number) }

func locate(axes []axis, number int) (at Offsets) {
	if len(axes) == 0 {
		return at
	}
	for _, a := range slices.Backward(axes[1:]) {
		at = at.plus(number%a.length, a.step)
		number /= a.length
	}
	return at.plus(number, axes[0].step)
}

// Runs visits the elements numbered from lo up to hi, in row-major order.
func (w Walk) Runs(lo, hi int, do func(Run)) {
	if lo >= hi {
		return
	}
	outer, inner := w.axes[:len(w.axes)-1], w.axes[len(w.axes)-1]
	for row, skip := lo/inner.length, lo%inner.length; lo < hi; row, skip = row+1, 0 {
		n := min(inner.length-skip, hi-lo)
		do(Run{locate(outer, row).plus(skip, inner.step), inner.step, n})
		lo += n
	}
}

// Each visits every element once, on the call's threads and in whatever order
// suits the cache.
func (w Walk) Each(c call.Call, do func(worker int, r Run)) error {
	if w.count == 0 {
		return c.Err()
	}
	w = w.InMemoryOrder()
	if across := w.across(); across >= 0 {
		return w.eachTile(c, across, do)
	}
	return c.Ranges(w.count, Grain, func(worker, lo, hi int) {
		w.Runs(lo, hi, func(r Run) { do(worker, r) })
	})
}

// across returns the axis to tile with the last one, or -1 if tiles gain nothing.
func (w Walk) across() int {
	last := len(w.axes) - 1
	inner := w.axes[last]
	if inner.length < shortRun {
		return last - 1
	}
	best, least := -1, max(inner.step.B, inner.step.C)
	for i, a := range w.axes[:last] {
		step := a.step.B
		if inner.step.C > inner.step.B {
			step = a.step.C
		}
		if step > 0 && step < least {
			best, least = i, step
		}
	}
	return best
}

func (w Walk) eachTile(c call.Call, across int, do func(worker int, r Run)) error {
	last := len(w.axes) - 1
	rows, cols := w.axes[across], w.axes[last]
	if cols.length < shortRun && rows.length > cols.length {
		rows, cols = cols, rows
	}
	outer := slices.Concat(w.axes[:across], w.axes[across+1:last])
	height := min(rows.length, tileSide)
	width := min(cols.length, tileSide*tileSide/max(height, shortRun))
	down, along := (rows.length-1)/height+1, (cols.length-1)/width+1
	tiles := w.count / (rows.length * cols.length) * down * along
	return c.Ranges(tiles, Grain/(height*width), func(worker, lo, hi int) {
		for tile := lo; tile < hi; tile++ {
			top, left := tile/along%down*height, tile%along*width
			corner := locate(outer, tile/along/down).plus(left, cols.step)
			for row := top; row < min(top+height, rows.length); row++ {
				do(worker, Run{corner.plus(row, rows.step), cols.step, min(width, cols.length-left)})
			}
		}
	})
}
