package spgemm

import (
	"errors"
	"math"
	"sync"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/bitset"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Multiply sets C and returns its values, given those of A and B, which have no blocks.
// Where it can estimate C's size it spares the count, and the arrays have a little spare capacity.
func Multiply[T element.Any, I element.Index](c call.Call, p *Product[I], a, b []T, meter *call.Meter) (_ []T, err error) {
	v, room := Values[T]{A: a, B: b, Height: 1, Inner: 1, Width: 1}, 0
	if !paysByWords(p.b, p.products) { // Counting by words costs little.
		if room, err = p.estimate(c); err != nil {
			return nil, err
		}
	}
	return multiplyWithin(c, p, v, room, meter)
}

// multiplyWithin tries one pass into room for so many entries. If they or the
// memory do not suffice, it counts, which also finds the true error.
func multiplyWithin[T element.Any, I element.Index](c call.Call, p *Product[I], v Values[T], room int, meter *call.Meter) (_ []T, err error) {
	entryBytes, fillMeter, unreported := int(unsafe.Sizeof(*new(T))), meter, 0
	if room > 0 && (room <= math.MaxInt32 || element.Of[I]() == element.Int64) && c.Afford(room, entryBytes) == nil {
		out := output[T, I]{pending: make([]*piece[T, I], len(p.cuts))}
		if err = out.fill(c, p, &v, room, meter); !errors.Is(err, fault.TooLarge) {
			return out.values, err
		}
		fillMeter, unreported = nil, p.a.rows()-out.reported
	}
	if err := p.Count(c, entryBytes); err != nil {
		return nil, err
	}
	if v.C, err = call.Raw[T](c, len(p.C.Indices)); err != nil {
		return nil, err
	}
	if err = Fill(c, p, v, fillMeter); err == nil && unreported > 0 {
		meter.Add(unreported)
	}
	return v.C, err
}

// A piece holds the rows of one task until those before it are summed, which gives it its place in C.
type piece[T element.Any, I element.Index] struct {
	indices       []I
	values        []T
	lo, hi, start int
}

// An output puts pieces in order. No worker waits for another: whichever ends the first
// pending task places all that follow it, and their buffers serve again.
type output[T element.Any, I element.Index] struct {
	Pattern[I]
	values []T

	mu                   sync.Mutex
	pending, spare       []*piece[T, I] // The first is by task.
	tasks, end, reported int            // the tasks and entries that have a place, and the rows that were summed
}

func (o *output[T, I]) fill(c call.Call, p *Product[I], v *Values[T], room int, meter *call.Meter) (err error) {
	if o.Pointers, err = call.Raw[I](c, len(p.a.Pointers)); err != nil {
		return err
	}
	if o.Indices, err = call.Raw[I](c, room); err != nil {
		return err
	}
	if o.values, err = call.Raw[T](c, room); err != nil {
		return err
	}
	workers := make([]*worker[T, I], c.Threads())
	err = c.Try(len(p.cuts)-1, func(worker, task int) (err error) {
		if workers[worker] == nil {
			if workers[worker], err = newWorker[T, I](c, p.width); err != nil {
				return err
			}
		}
		own := o.newPiece(p.cuts[task], p.cuts[task+1])
		if err := workers[worker].sumPiece(c, p, v, own, o.Pointers[1:]); err != nil {
			return err
		}
		meter.Add(own.hi - own.lo)
		return o.place(task, own)
	})
	if err == nil {
		o.Pointers[0], o.values = 0, o.values[:o.end:o.end]
		p.C = Pattern[I]{o.Pointers, o.Indices[:o.end:o.end]}
	}
	return err
}

func (o *output[T, I]) newPiece(lo, hi int) *piece[T, I] {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.spare) == 0 {
		return &piece[T, I]{lo: lo, hi: hi}
	}
	own := o.spare[len(o.spare)-1]
	o.spare, *own = o.spare[:len(o.spare)-1], piece[T, I]{indices: own.indices[:0], values: own.values[:0], lo: lo, hi: hi}
	return own
}

// place takes a task's piece, and copies to C all that now have a place.
func (o *output[T, I]) place(task int, own *piece[T, I]) error {
	o.mu.Lock()
	o.pending[task], o.reported = own, o.reported+own.hi-own.lo
	first := o.tasks
	for ; o.pending[o.tasks] != nil; o.tasks++ {
		next := o.pending[o.tasks]
		next.start, o.end = o.end, o.end+len(next.indices)
	}
	ready, fits := o.pending[first:o.tasks], o.end <= len(o.Indices)
	o.mu.Unlock()
	if !fits {
		return fault.Errorf(fault.TooLarge, "the product is too large for its estimate")
	}
	for _, next := range ready {
		copy(o.Indices[next.start:], next.indices)
		copy(o.values[next.start:], next.values)
		for row := next.lo; row < next.hi; row++ {
			o.Pointers[row+1] += I(next.start)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.spare = append(o.spare, ready...)
	return nil
}

// sumPiece sums a piece's rows, and notes where each ends in it.
func (w *worker[T, I]) sumPiece(c call.Call, p *Product[I], v *Values[T], own *piece[T, I], ends []I) (err error) {
	indices, values := own.indices, own.values
	for row := own.lo; row < own.hi; row++ {
		products, n := p.productsOf(row), len(indices)
		if most := min(products, p.width) + bitset.Slack; n+most > min(cap(indices), cap(values)) {
			most = max(most, n, taskWork/4)
			if indices, err = call.Grow(c, indices, most); err != nil {
				return err
			}
			if values, err = call.Grow(c, values, most); err != nil {
				return err
			}
		}
		columns, sums := indices[n:cap(indices)], values[n:cap(values)]
		switch {
		case products == 0:
		case products <= shortProducts:
			n += sumShort(p, v, row, &columns[0], &sums[0])
		case p.isCrowded(products):
			n += w.sumCrowded(p, v, row, columns, sums)
		default:
			n += w.drain(&columns[0], &sums[0], w.sorted(w.scatter(p, v, row)))
		}
		indices, values, ends[row] = indices[:n], values[:n], I(n)
	}
	own.indices, own.values = indices, values
	return nil
}
