// Package rowwise takes the softmax, and its gradient, over the stored values of
// each row of a batch of compressed matrices, on plain slices.
package rowwise

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/softmax"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

const (
	runValues  = 1 << 10 // values that the kernel sweeps at once, in the first-level cache
	taskValues = 1 << 15
)

// A Matrix is one member of a batch. Row i has the entries from Pointers[i] up
// to Pointers[i+1], or if there is an Order, those that it lists there.
//
// Out, which may be either input, gets the softmax of In. If there is an
// Upstream, then In is a softmax and Out gets the gradient.
type Matrix[T element.Float, I element.Index] struct {
	Pointers, Order   []I
	Out, In, Upstream []T
}

// An Entry says how the values of one entry lie: that of row r, column j and
// channel d is at r·RowStride + j·ColumnStride + d.
type Entry struct {
	Rows, Columns, Channels int
	RowStride, ColumnStride int
}

func (e Entry) size() int { return e.Rows * e.Columns * e.Channels }

// worker is one thread's space.
type worker[T element.Float, I element.Index] struct {
	Entry
	scale T
	ends  []int
	space []T
}

// Softmax processes a batch, whose inputs it first multiplies by a positive scale.
func Softmax[T element.Float, I element.Index](c call.Call, batch []Matrix[T, I], entry Entry, scale T) error {
	values, work := 0, 0
	for _, m := range batch {
		values, work = values+len(m.Out), work+len(m.Out)+len(m.Pointers)
	}
	if values == 0 {
		return c.Err()
	}
	tasks := 1 + work/taskValues
	parts := (tasks-1)/len(batch) + 1
	pieces := parts * len(batch)
	grain := pieces / tasks
	workers, meter := make([]*worker[T, I], c.Threads()), c.Meter(pieces)
	return c.Try((pieces-1)/grain+1, func(id, task int) error {
		if workers[id] == nil {
			workers[id] = &worker[T, I]{Entry: entry, scale: scale, ends: make([]int, min(values, runValues)+1)}
		}
		for piece := task * grain; piece < min(pieces, (task+1)*grain); piece++ {
			m, part := &batch[piece/parts], piece%parts
			lo, hi := parallel.Cut(m.Pointers, part, parts), parallel.Cut(m.Pointers, part+1, parts)
			if err := workers[id].rows(c, m, m.Pointers[lo:hi+1]); err != nil {
				return err
			}
			meter.Add(1)
		}
		return nil
	})
}

// nextRun writes where the next few rows end, leaving out the empty ones. It
// returns those ends and the pointers that remain.
func nextRun[I element.Index](ends []int, pointers []I, columns int) ([]int, []I) {
	n, last, row := 0, 0, 0
	for row+1 < len(pointers) && last < runValues {
		row++
		end := int(pointers[row]-pointers[0]) * columns
		ends[n] = end
		if end > last {
			n++
		}
		last = end
	}
	return ends[:n], pointers[row:]
}

func (w *worker[T, I]) rows(c call.Call, m *Matrix[T, I], pointers []I) (err error) {
	inPlace := m.Order == nil && w.size() == 1
	for len(pointers) > 1 {
		ends, rest := nextRun(w.ends, pointers, w.Columns)
		start, end := int(pointers[0]), int(rest[0])
		pointers = rest
		need := (end-start)*w.Columns + softmax.Slack
		if !inPlace {
			need *= 2
		}
		if len(w.space) < need {
			if w.space, err = call.Raw[T](c, need+need/2); err != nil {
				return err
			}
		}
		switch {
		case start == end:
		case !inPlace:
			w.gathered(m, start, end, ends)
		case m.Upstream != nil:
			softmax.Gradient(m.Out[start:end], m.In[start:end], m.Upstream[start:end], ends, w.scale)
		default:
			softmax.Rows(m.Out[start:end], m.In[start:end], w.space, ends, w.scale)
		}
	}
	return nil
}

// gathered processes a run of rows whose values do not lie side by side.
func (w *worker[T, I]) gathered(m *Matrix[T, I], start, end int, ends []int) {
	n := (end - start) * w.Columns
	values, spare := w.space[:n], w.space[n:]
	for row := range w.Rows {
		for channel := range w.Channels {
			offset := row*w.RowStride + channel
			w.move(values, m.In[offset:], m.Order, start, end, false)
			if m.Upstream != nil {
				w.move(spare, m.Upstream[offset:], m.Order, start, end, false)
				softmax.Gradient(values, values, spare, ends, w.scale)
			} else {
				softmax.Rows(values, values, spare, ends, w.scale)
			}
			w.move(values, m.Out[offset:], m.Order, start, end, true)
		}
	}
}

// move copies one row and channel of some entries from stored to packed, or back.
func (w *worker[T, I]) move(packed, stored []T, order []I, start, end int, back bool) {
	n, size := 0, w.size()
	for position := start; position < end; position++ {
		at := position
		if order != nil {
			at = int(order[position])
		}
		at *= size
		for range w.Columns {
			if back {
				stored[at] = packed[n]
			} else {
				packed[n] = stored[at]
			}
			n, at = n+1, at+w.ColumnStride
		}
	}
}
