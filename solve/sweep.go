package solve

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/kernel/krylov"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	// A pass takes so many elements at a time, and its later steps find them in the first cache.
	chunkLength = 1024
	// Shorter vectors, and plans of fewer parts, are not worth a second thread.
	leastThreadedLength, leastThreadedParts = 1 << 14, 5
	// So many tasks keep threads of uneven speed busy.
	tasksPerThread = 8
)

// A pass works on the elements from lo up to hi of some vectors, and sets its
// share of some sums. Passes are made before the iterations, which then allocate nothing.
type pass func(lo, hi int, sums []float64)

// A sweeper runs passes on the call's threads. The input alone decides their
// chunks, whose sums are added in order, so the bits do not depend on the threads.
//
// The first error is kept. From then on nothing runs, and all sums are NaN.
type sweeper[T tensor.Float] struct {
	call           call.Call
	err            error
	shares, totals []float64

	// The running sweep.
	pass                         pass
	length, chunks, tasks, width int
	a                            linearMap[T] // Its plan, if any, makes each chunk of y first.
	y, x                         []T
}

// reserve makes room for passes of up to width sums over a system's vectors.
func (s *sweeper[T]) reserve(a *system[T], width int) {
	chunks := max(a.rows, a.columns)/chunkLength + 1
	for _, m := range []linearMap[T]{a.forward, a.reverse} {
		if m.plan != nil {
			chunks = max(chunks, m.plan.Parts())
		}
	}
	s.totals = make([]float64, width)
	if s.err == nil {
		s.shares, s.err = call.Make[float64](s.call, chunks*width)
	}
}

// vector returns n zeros, or nil after an error.
func (s *sweeper[T]) vector(n int) []T {
	if s.err == nil {
		s.err = s.call.Afford(n, tensor.DTypeOf[T]().Size())
	}
	if s.err != nil {
		return nil
	}
	return memory.Aligned[T](n)
}

// sweep runs a pass over n elements. Its sums last until the next sweep.
func (s *sweeper[T]) sweep(n, sums int, p pass) []float64 {
	s.a, s.length = linearMap[T]{}, n
	return s.run((n+chunkLength-1)/chunkLength, n >= leastThreadedLength, sums, p)
}

// multiply sets y to a·x and sweeps over y. With a plan, each part of y is
// still in the cache when the pass reads it.
func (s *sweeper[T]) multiply(a linearMap[T], y, x []T, sums int, p pass) []float64 {
	if a.plan != nil {
		s.a, s.y, s.x = a, y, x
		return s.run(a.plan.Parts(), a.threaded, sums, p)
	}
	if s.err == nil {
		s.err = s.call.Wrap(a.apply(s.call.Context(), y, x))
	}
	return s.sweep(len(y), sums, p)
}

func (s *sweeper[T]) run(chunks int, threaded bool, width int, p pass) []float64 {
	threads := 1
	if threaded {
		threads = s.call.Threads()
	}
	s.pass, s.chunks, s.tasks, s.width = p, chunks, min(chunks, threads*tasksPerThread), width
	if s.err == nil {
		s.err = s.call.Wrap(parallel.Run(s.call.Context(), threads, s.tasks, s))
	}
	totals := s.totals[:width]
	for i := range totals {
		total := math.NaN()
		if s.err == nil {
			total = 0
			for chunk := range chunks {
				total += s.shares[chunk*width+i]
			}
		}
		totals[i] = total
	}
	return totals
}

// Do does one task of the running sweep.
func (s *sweeper[T]) Do(_, task int) {
	for chunk := task * s.chunks / s.tasks; chunk < (task+1)*s.chunks/s.tasks; chunk++ {
		lo, hi := chunk*chunkLength, min(s.length, (chunk+1)*chunkLength)
		if plan := s.a.plan; plan != nil {
			lo, hi = plan.PartRows(chunk)
			plan.MultiplyPart(s.y[lo:hi], s.x, chunk)
		}
		s.pass(lo, hi, s.shares[chunk*s.width:][:s.width])
	}
}

// lengthOf returns the 2-norm of v.
func lengthOf[T tensor.Float](v []T) float64 {
	_, squares := krylov.Dots(v, v)
	return rootOf(squares, v)
}

// rootOf returns the 2-norm of v from the sum of its squares. It reads v only
// where those may have overflowed or vanished.
func rootOf[T tensor.Float](squares float64, v []T) float64 {
	if squares > 0x1p-900 && squares <= math.MaxFloat64 || math.IsNaN(squares) {
		return math.Sqrt(squares)
	}
	largest := 0.0
	for _, x := range v {
		largest = max(largest, math.Abs(float64(x)))
	}
	if largest == 0 || !isNumber(largest) {
		return largest
	}
	squares = 0
	for _, x := range v {
		squares += (float64(x) / largest) * (float64(x) / largest)
	}
	return largest * math.Sqrt(squares)
}
