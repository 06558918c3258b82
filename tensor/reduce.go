package tensor

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

var keepAxesKey = call.Key[bool]{Name: "tensor.KeepAxes", Takers: "tensor.Sum tensor.Mean tensor.Min tensor.Max tensor.Norm"}

// KeepAxes makes [Sum], [Mean], [Min], [Max] and [Norm] keep each reduced axis with a
// length of 1, so that the result broadcasts against the input.
func KeepAxes() lacuna.Option { return keepAxesKey.Set(true) }

// Sum adds up the elements along the given axes, or along all if there are none.
//
// Floats are added in float64 with compensation, so the error does not grow with
// the length of an axis. Integers wrap. An empty sum is 0.
func Sum[T Element](ctx context.Context, d *Dense[T], axes []int, opts ...lacuna.Option) (*Dense[T], error) {
	return reduce(call.New(ctx, "tensor.Sum", opts), d, axes, opts, func(r reduction) error { return r.sum(1) })
}

// Mean is [Sum] divided by the number of terms. An empty mean is NaN. For the
// mean of integers, [Cast] them first.
func Mean[T Float | complex64 | complex128](
	ctx context.Context, d *Dense[T], axes []int, opts ...lacuna.Option,
) (*Dense[T], error) {
	return reduce(call.New(ctx, "tensor.Mean", opts), d, axes, opts, func(r reduction) error { return r.sum(r.terms()) })
}

// Min returns the least elements along the given axes, or along all if there are
// none. A NaN among them gives NaN, and an axis of length 0 is an error.
func Min[T Real](ctx context.Context, d *Dense[T], axes []int, opts ...lacuna.Option) (*Dense[T], error) {
	return reduce(call.New(ctx, "tensor.Min", opts), d, axes, opts, least[T]().runOnSome)
}

// Max is [Min] for the greatest elements.
func Max[T Real](ctx context.Context, d *Dense[T], axes []int, opts ...lacuna.Option) (*Dense[T], error) {
	return reduce(call.New(ctx, "tensor.Max", opts), d, axes, opts, greatest[T]().runOnSome)
}

// A reduction folds the marked axes of src into dst, which is row-major.
type reduction struct {
	c        call.Call
	dst, src backend.Array
	marked   []bool
}

func reduce[T Element](
	c call.Call, d *Dense[T], axes []int, opts []lacuna.Option, run func(reduction) error,
) (*Dense[T], error) {
	src := d.array()
	if err := strided.CheckAxes(c, src.Shape, axes...); err != nil {
		return nil, err
	}
	var shape []int
	marked := make([]bool, len(src.Shape))
	for axis, length := range src.Shape {
		marked[axis] = len(axes) == 0 || slices.Contains(axes, axis)
		if !marked[axis] {
			shape = append(shape, length)
		} else if keepAxesKey.Get(opts, false) {
			shape = append(shape, 1)
		}
	}
	if err := backend.HoldOnHost(c, src.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(src.Buffer)
	return build[T](c, src.Buffer.Device(), shape, func(dst *backend.Array) error {
		return run(reduction{c, *dst, *src, marked})
	})
}

// axes returns the lengths and strides of the axes that are marked, or are not.
func (r reduction) axes(marked bool) (shape, strides []int) {
	for axis, length := range r.src.Shape {
		if r.marked[axis] == marked {
			shape, strides = append(shape, length), append(strides, r.src.Strides[axis])
		}
	}
	return shape, strides
}

// terms returns how many elements go into each result.
func (r reduction) terms() int { return r.src.Len() / max(1, r.dst.Len()) }

func (r reduction) sum(divisor int) error {
	switch r.src.Type {
	case element.Float32:
		return floatSum[float32](divisor).run(r)
	case element.Float64:
		return floatSum[float64](divisor).run(r)
	case element.Int32:
		return integerSum[int32]().run(r)
	case element.Int64:
		return integerSum[int64]().run(r)
	}
	return reduction{r.c, asParts(r.dst), asParts(r.src), append(slices.Clip(r.marked), false)}.sum(divisor)
}

// asParts views a complex array as floats, with a last axis for the two parts.
func asParts(a backend.Array) backend.Array {
	parts := backend.Array{Buffer: a.Buffer, Type: element.Float64, Offset: 2 * a.Offset}
	if a.Type == element.Complex64 {
		parts.Type = element.Float32
	}
	for _, stride := range a.Strides {
		parts.Strides = append(parts.Strides, 2*stride)
	}
	parts.Shape, parts.Strides = append(slices.Clip(a.Shape), 2), append(parts.Strides, 1)
	return parts
}

const (
	// The most results that one task keeps running at once.
	mostLanes = 512
	// With fewer results side by side, each is folded on its own.
	leastLanes = 4
	// A task takes at least this many terms of each result, which keeps the
	// partial results small beside the input.
	leastTerms = 256
)

// A reductionPlan cuts a reduction into tasks by its shape and strides alone.
type reductionPlan struct {
	results, terms strided.Walk // View B of results is dst.
	sideBySide     bool         // whether the inner loop runs over results, not terms
	lanes, chunk   int          // the results and the terms in one task
	groups, chunks int          // how many of those there are
}

func (r reduction) plan() (p reductionPlan) {
	shape, strides := r.axes(false)
	p.results = strided.NewWalk(shape, strides, strided.RowMajor(shape)).InMemoryOrder()
	shape, strides = r.axes(true)
	p.terms = strided.NewWalk(shape, strides).InMemoryOrder()
	across, along := p.results.Longest(), p.terms.Longest()
	p.sideBySide = across.Len >= leastLanes && (across.Step.A < along.Step.A || along.Len < leastLanes)
	p.lanes = min(mostLanes, p.results.Len())
	if !p.sideBySide {
		p.lanes = min(p.lanes, max(1, strided.Grain/p.terms.Len()))
	}
	p.chunk = max(leastTerms, strided.Grain/p.lanes)
	p.groups, p.chunks = (p.results.Len()-1)/p.lanes+1, (p.terms.Len()-1)/p.chunk+1
	return p
}

// A fold reduces elements of type T through running results of type A.
type fold[T Real, A any] struct {
	start A
	// along folds n elements that lie step apart into one result.
	along func(result A, src []T, step, n int) A
	// across folds one element into each result.
	across func(results []A, src []T, step int)
	merge  func(a, b A) A
	finish func(A) T
}

// runOnSome is run for a fold that has no value without terms.
func (f fold[T, A]) runOnSome(r reduction) error {
	for axis, length := range r.src.Shape {
		if r.marked[axis] && length == 0 {
			return r.c.Errorf(fault.Shape, "axis %d of shape %v has no elements to choose from", axis, r.src.Shape)
		}
	}
	return f.run(r)
}

func (f fold[T, A]) run(r reduction) error {
	if r.src.Len() == 0 {
		return backend.Fill(r.c, &r.dst, f.finish(f.start))
	}
	p, dst, src := r.plan(), backend.Host[T](&r.dst), backend.Host[T](&r.src)
	count := p.results.Len()
	// Each worker has its running results. Where the terms are cut into chunks,
	// these are kept and then merged in order.
	const padding = 32 // Keeps workers off each other's cache lines.
	room := p.lanes + padding
	scratch := make([]A, min(r.c.Threads(), p.groups*p.chunks)*room)
	var partials []A
	if p.chunks > 1 {
		var err error
		if partials, err = call.Make[A](r.c, p.chunks*count); err != nil {
			return err
		}
	}
	err := r.c.For(p.groups*p.chunks, func(worker, task int) {
		chunk, first := task/p.groups, task%p.groups*p.lanes
		running := scratch[worker*room:][:min(p.lanes, count-first)]
		f.accumulate(&p, running, src, first, chunk)
		if partials == nil {
			f.store(&p, dst, running, first)
		} else {
			copy(partials[chunk*count+first:], running)
		}
	})
	if err != nil || partials == nil {
		return err
	}
	return r.c.Ranges(count, strided.Grain/p.chunks+1, func(_, lo, hi int) {
		for chunk := 1; chunk < p.chunks; chunk++ {
			for i := lo; i < hi; i++ {
				partials[i] = f.merge(partials[i], partials[chunk*count+i])
			}
		}
		f.store(&p, dst, partials[lo:hi], lo)
	})
}

// accumulate folds one chunk of terms into the results from number first on.
func (f fold[T, A]) accumulate(p *reductionPlan, running []A, src []T, first, chunk int) {
	for i := range running {
		running[i] = f.start
	}
	p.results.Runs(first, first+len(running), func(results strided.Run) {
		lanes := running[:results.Len]
		running = running[results.Len:]
		p.terms.Runs(chunk*p.chunk, min(p.terms.Len(), (chunk+1)*p.chunk), func(terms strided.Run) {
			corner := src[results.At.A+terms.At.A:]
			if p.sideBySide {
				for i := range terms.Len {
					f.across(lanes, corner[i*terms.Step.A:], results.Step.A)
				}
				return
			}
			for i := range lanes {
				lanes[i] = f.along(lanes[i], corner[i*results.Step.A:], terms.Step.A, terms.Len)
			}
		})
	})
}

func (f fold[T, A]) store(p *reductionPlan, dst []T, done []A, first int) {
	p.results.Runs(first, first+len(done), func(results strided.Run) {
		for i, result := range done[:results.Len] {
			dst[results.At.B+i*results.Step.B] = f.finish(result)
		}
		done = done[results.Len:]
	})
}
