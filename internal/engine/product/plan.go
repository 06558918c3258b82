package product

import (
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Values are copied into a plan in tasks of so many.
const fillGrain = 1 << 16

// A Plan is a matrix with its own copy of the values, arranged for products.
// Any number of products may run at once, but none beside SetValues.
type Plan[T element.Any] interface {
	// Multiply computes a product on the call's threads.
	Multiply(c call.Call, op Operands[T]) error
	// SetValues copies in values that lie as those of the plan's Matrix did. A
	// new plan has none. Cancelling the call does not stop it.
	SetValues(c call.Call, values []T)
	// Twin returns another plan of the same pattern, which shares the analysis.
	Twin(c call.Call) (Plan[T], error)

	// Parts returns the number of parts of a product with a vector. They are runs
	// of rows that the pattern alone decides, each some microseconds of work.
	Parts() int
	// PartRows returns the rows of a part: from lo up to hi.
	PartRows(part int) (lo, hi int)
	// MultiplyPart sets dst[:hi-lo] to a part's rows of A·x, on the caller's
	// thread. It lets a solver fuse the product with its own passes.
	MultiplyPart(dst, x []T, part int)
}

// analysis is what a plan knows of the pattern. It never changes.
type analysis[I element.Index] struct {
	windows []window
	slots   int        // the values in all windows
	panels  *panels[I] // nil unless the matrix is dense enough
}

type plan[T element.Any, I element.Index] struct {
	analysis[I]
	a     Matrix[T, I] // with the plan's values, and no Order
	order []I

	windowValues, panelValues []T
	// The collector empties pools, so a plan keeps one job for itself.
	spare atomic.Pointer[job[T, I]]
}

// NewPlan analyses the pattern of a, and ignores its values.
func NewPlan[T element.Any, I element.Index](c call.Call, a Matrix[T, I]) (Plan[T], error) {
	var (
		found analysis[I]
		err   error
	)
	if found.windows, err = cutWindows(c, a.Pointers, a.Block); err != nil {
		return nil, err
	}
	if t := element.Of[T](); (t == element.Float32 || t == element.Float64) && a.entrySize() == 1 {
		if pointers, narrow := any(a.Pointers).([]int32); narrow {
			if found.slots, err = sliceWindows(c, found.windows, pointers, any(a.Indices).([]int32)); err != nil {
				return nil, err
			}
		}
		if found.panels, err = cutPanels(c, a.Pointers, a.Indices, a.Width); err != nil {
			return nil, err
		}
	}
	return allocatePlan(c, found, a, a.Order)
}

func allocatePlan[T element.Any, I element.Index](
	c call.Call, found analysis[I], a Matrix[T, I], order []I,
) (Plan[T], error) {
	p := &plan[T, I]{analysis: found, a: a, order: order}
	p.a.Values, p.a.Order = nil, nil
	if err := reserve(c, &p.a.Values, len(a.Indices)*a.entrySize()); err != nil {
		return nil, err
	}
	if err := reserve(c, &p.windowValues, p.slots); err != nil {
		return nil, err
	}
	if p.panels != nil {
		if err := reserve(c, &p.panelValues, len(a.Indices)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan[T, I]) Twin(c call.Call) (Plan[T], error) {
	return allocatePlan(c, p.analysis, p.a, p.order)
}

func (p *plan[T, I]) SetValues(c call.Call, values []T) {
	source, own, size := p.a, p.a.Values, p.a.entrySize()
	source.Values, source.Order = values, p.order
	uncancelled(c, len(p.a.Indices), ceilDiv(fillGrain, size), func(lo, hi int) { source.gather(own[lo*size:], lo, hi) })
	if p.slots > 0 {
		uncancelled(c, len(p.windows), ceilDiv(fillGrain, windowWork), func(lo, hi int) {
			for _, w := range p.windows[lo:hi] {
				spmm.FillWindow(p.windowValues[w.firstSlot:], own, w.sources)
			}
		})
	}
	if p.panels != nil {
		source.Values, source.Order = own, p.panels.sources
		uncancelled(c, len(own), fillGrain, func(lo, hi int) { source.gather(p.panelValues[lo:], lo, hi) })
	}
}

// uncancelled is c.Ranges for work that must not be left half done.
func uncancelled(c call.Call, n, grain int, do func(lo, hi int)) {
	steady := call.Plain("", []call.Option{call.ThreadsKey.Set(c.Threads())})
	// With no context to cancel, there is no error.
	_ = steady.Ranges(n, grain, func(_, lo, hi int) { do(lo, hi) })
}

func (p *plan[T, I]) Multiply(c call.Call, op Operands[T]) error {
	j := p.spare.Swap(nil)
	if j == nil {
		j = borrowJob[T, I]()
	}
	err := j.run(c, p.a, p, op)
	if !p.spare.CompareAndSwap(nil, j) {
		j.giveBack()
	}
	return err
}

// methodFor chooses how to compute a product. p may be nil.
func (p *plan[T, I]) methodFor(op *Operands[T]) method {
	switch {
	case p == nil || op.Finish.Reduce != spmm.Sum:
		return byRows
	case op.Y.Columns == 1 && p.slots > 0:
		return byWindows
	case p.panels != nil && op.Y.Columns*sizeOf[T]() >= leastPanelBytes:
		return byPanels
	}
	return byRows
}

func (p *plan[T, I]) Parts() int { return len(p.windows) }

func (p *plan[T, I]) PartRows(part int) (lo, hi int) {
	w := &p.windows[part]
	return w.lo * p.a.Block[0], w.hi * p.a.Block[0]
}

func (p *plan[T, I]) MultiplyPart(dst, x []T, part int) { p.multiplyPart(dst, x, part, false) }

func (p *plan[T, I]) multiplyPart(dst, x []T, part int, stream bool) {
	w, a, size := &p.windows[part], &p.a, p.a.entrySize()
	dst, x = dst[:(w.hi-w.lo)*a.Block[0]], x[:a.Width*a.Block[1]]
	switch {
	case size > 1:
		for row := w.lo; row < w.hi; row++ {
			lo, hi := int(a.Pointers[row]), int(a.Pointers[row+1])
			sums := spmm.Panel[T]{Data: dst[(row-w.lo)*a.Block[0]:], Stride: 1}
			spmm.Blocks(sums, a.Indices[lo:hi], a.Values[lo*size:hi*size], a.Block, spmm.Panel[T]{Data: x, Stride: 1}, 1)
		}
	case w.Slices == 0:
		spmm.Dots(dst, a.Cut(w.lo, w.hi), x)
	default:
		spmm.WindowDots(dst, &w.Window, p.windowValues[w.firstSlot:], x, stream)
		for _, row := range w.apart {
			spmm.Dots(dst[row:], a.Cut(w.lo+int(row), w.lo+int(row)+1), x)
		}
	}
}

func (j *job[T, I]) doWindows(w *scratch[T, I], part int) {
	y, inPlace := j.inPlace()
	for i, end := j.share(part, j.plan.Parts()); i < end; i++ {
		lo, hi := j.plan.PartRows(i)
		if inPlace {
			j.plan.multiplyPart(y.Data[lo:], j.x.Data, i, j.streams())
		} else if j.room(w, &w.sums, windowRows) {
			j.plan.MultiplyPart(w.sums, j.x.Data, i)
			j.finishSums(w, lo, hi-lo, 0, 1)
		}
	}
}
