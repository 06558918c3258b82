package distance

import (
	"context"
	"fmt"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Pairwise returns the matrix whose element (i, j) is the distance from row i of
// a to row j of b. It takes time in proportion to the result, plus the pairs of
// entries that share a column.
func Pairwise[T tensor.Float](
	ctx context.Context, a, b *sparse.Compressed[T], metric Metric, opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return typedFor[T]().Pairwise(call.New(ctx, "distance.Pairwise", opts), a, b, metric)
}

func (typed[T]) Pairwise(c call.Call, a, b *sparse.Compressed[T], metric Metric) (*tensor.Dense[T], error) {
	p, err := newPairs(c, a, b, metric)
	if err != nil {
		return nil, err
	}
	defer p.close()
	out, err := p.allocate(p.rows)
	if err != nil {
		return nil, err
	}
	if err := p.write(0, &out); err != nil {
		out.Buffer.Free()
		return nil, err
	}
	return (*tensor.Dense[T])(backend.As[T](out)), nil
}

// PairwiseTo is [Pairwise] into dst, which may be any view of the right shape
// that shares no memory with a or b.
func PairwiseTo[T tensor.Float](
	ctx context.Context, dst *tensor.Dense[T], a, b *sparse.Compressed[T], metric Metric, opts ...lacuna.Option,
) error {
	return typedFor[T]().PairwiseTo(call.New(ctx, "distance.PairwiseTo", opts), dst, a, b, metric)
}

func (typed[T]) PairwiseTo(c call.Call, dst *tensor.Dense[T], a, b *sparse.Compressed[T], metric Metric) error {
	out := arrayOf(dst)
	p, err := newPairs(c, a, b, metric, out.Buffer)
	if err != nil {
		return err
	}
	defer p.close()
	if len(out.Shape) != 2 || out.Shape[0] != p.rows || out.Shape[1] != p.columns {
		return c.Errorf(fault.Shape, "dst has shape %v, but the distances have shape %v", out.Shape, []int{p.rows, p.columns})
	}
	if out.Overlaps(arrayOf(a.Values())) || out.Overlaps(arrayOf(b.Values())) {
		return c.Errorf(fault.Invalid, "dst overlaps the values of an operand")
	}
	if p.anyStrides || p.columns <= 1 || out.Strides[1] == 1 {
		return p.write(0, out)
	}
	return p.eachBlock(func(first int, block *tensor.Dense[T]) error {
		part := *out
		part.Offset, part.Shape = out.Offset+first*out.Strides[0], block.Shape()
		return c.Wrap(tensor.CopyTo(c.Context(), (*tensor.Dense[T])(backend.As[T](part)), block, lacuna.Threads(c.Threads())))
	})
}

// PairwiseBlocks is [Pairwise] for results that need not fit in memory. It calls
// visit, in order and on the calling goroutine, with the distances for some rows
// of a from the row first on. A block is contiguous, on the device of a and b,
// and valid until visit returns. It takes at most 32 MiB, or the memory limit if
// that is less, unless one row alone takes more. An error from visit ends the
// call and is returned.
func PairwiseBlocks[T tensor.Float](
	ctx context.Context, a, b *sparse.Compressed[T], metric Metric,
	visit func(first int, block *tensor.Dense[T]) error, opts ...lacuna.Option,
) error {
	return typedFor[T]().PairwiseBlocks(call.New(ctx, "distance.PairwiseBlocks", opts), a, b, metric, visit)
}

func (typed[T]) PairwiseBlocks(
	c call.Call, a, b *sparse.Compressed[T], metric Metric, visit func(int, *tensor.Dense[T]) error,
) error {
	p, err := newPairs(c, a, b, metric)
	if err != nil {
		return err
	}
	defer p.close()
	return p.eachBlock(visit)
}

// pairs is the rows of a, ready to meet those of b.
type pairs[T tensor.Float] struct {
	c             call.Call
	meter         *call.Meter
	rows, columns int // of the result
	held          []*backend.Buffer
	done          []func()

	fill       func(first int, out *backend.Array) error // the device's part of write
	anyStrides bool                                      // Otherwise fill needs contiguous rows.
}

// newPairs holds its operands, and the others, until close.
func newPairs[T tensor.Float](
	c call.Call, a, b *sparse.Compressed[T], metric Metric, others ...*backend.Buffer,
) (*pairs[T], error) {
	p := &pairs[T]{c: c, held: append([]*backend.Buffer{bufferOf(a), bufferOf(b)}, others...)}
	if err := backend.Hold(c, p.held...); err != nil {
		return nil, err
	}
	if err := p.prepare(a, b, metric); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pairs[T]) prepare(a, b *sparse.Compressed[T], metric Metric) error {
	width, err := widthOf(p.c, a, "the first matrix")
	if err != nil {
		return err
	}
	mt, err := metric.on(p.c, width)
	if err != nil {
		return err
	}
	if !a.Device().IsCPU() {
		return p.prepareOnBackend(mt, a, b)
	}
	return p.prepareOnHost(mt, a, b)
}

func (p *pairs[T]) prepareOnHost(mt metric.Metric, a, b *sparse.Compressed[T]) error {
	queries, data, err := openBoth(p, rowsOf, mt, a, b)
	if err != nil {
		return err
	}
	table, err := search.NewTable(p.c, mt, data)
	workers := make([]search.Worker[T], p.c.Threads())
	p.fill = func(first int, out *backend.Array) error {
		values, stride := backend.Host[T](out), out.Strides[0]
		return p.c.Ranges(out.Shape[0], table.GroupSize(&queries, out.Shape[0], p.c.Threads()), func(worker, lo, hi int) {
			group := search.Group[T]{Queries: &queries, Lo: first + lo, Hi: first + hi}
			workers[worker].Pairwise(p.c, table, group, values[lo*stride:], stride)
			p.meter.Add(hi - lo)
		})
	}
	return err
}

// openBoth returns the rows of a and of b in a device's form, which last until close.
func openBoth[T tensor.Float, Rows any](
	p *pairs[T], open func(call.Call, metric.Metric, *sparse.Compressed[T], string) (Rows, func(), error),
	mt metric.Metric, a, b *sparse.Compressed[T],
) (queries, data Rows, err error) {
	queries, done, err := open(p.c, mt, a, "the first matrix")
	if err != nil {
		return queries, data, err
	}
	data, p.done = queries, append(p.done, done)
	if b != a {
		if data, done, err = open(p.c, mt, b, "the second matrix"); err != nil {
			return queries, data, err
		}
		p.done = append(p.done, done)
	}
	p.rows, p.columns = a.Shape()[0], b.Shape()[0]
	p.meter = p.c.Meter(p.rows)
	return queries, data, nil
}

func (p *pairs[T]) close() {
	for _, done := range p.done {
		done()
	}
	backend.Release(p.held...)
}

// allocate returns an array for some rows of the result.
func (p *pairs[T]) allocate(rows int) (backend.Array, error) {
	out, err := backend.NewArray(p.c, p.held[0].Device(), element.Of[T](), []int{rows, p.columns})
	if err != nil {
		err = p.c.Wrap(fmt.Errorf("%d × %d distances: %w", rows, p.columns, fault.Cause(err)))
	}
	return out, err
}

// write fills out with the result from row first on.
func (p *pairs[T]) write(first int, out *backend.Array) error {
	if out.Len() == 0 {
		return p.c.Err()
	}
	return p.fill(first, out)
}

func (p *pairs[T]) eachBlock(visit func(first int, block *tensor.Dense[T]) error) error {
	const blockBytes = 32 << 20
	rows := min(p.rows, max(1, min(blockBytes, p.c.Limit())/max(1, p.columns*element.Of[T]().Size())))
	whole, err := p.allocate(rows)
	if err != nil {
		return err
	}
	defer whole.Buffer.Free()
	for first := 0; first < p.rows; first += rows {
		block := backend.RowMajor(whole.Buffer, whole.Type, 0, []int{min(rows, p.rows-first), p.columns})
		if err := backend.Hold(p.c, whole.Buffer); err != nil { // The last visit may have freed it.
			return err
		}
		err := p.write(first, &block)
		backend.Release(whole.Buffer)
		if err != nil {
			return err
		}
		if err := visit(first, (*tensor.Dense[T])(backend.As[T](block))); err != nil {
			return err
		}
	}
	return p.c.Err()
}
