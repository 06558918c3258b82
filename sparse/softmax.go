package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/rowwise"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Softmax returns the softmax of each row's stored values, on m's pattern. An
// absent entry counts as -Inf, not as zero. Each position along dense axes has
// a softmax of its own.
//
// Large values do not overflow. A stored -Inf gives 0, also in a row that has
// nothing else, and a row with NaN or +Inf gives NaN throughout.
//
// The cost is linear in the stored values. CSC and BSC reach their rows through
// the transposed pattern, which is built once and then kept.
func Softmax[T tensor.Float](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Softmax", opts)
	return filledValues(c, m.raw.values.Buffer.Device(), m.raw.structure, func(dst *Compressed[T]) error {
		return softmaxRows(c, 1, dst, m)
	})
}

// SoftmaxTo is [Softmax] into the values of dst, which has the shape, layout and
// pattern of m. It may be m itself, but must not otherwise overlap it.
func SoftmaxTo[T tensor.Float](ctx context.Context, dst, m *Compressed[T], opts ...lacuna.Option) error {
	return softmaxRows(call.New(ctx, "sparse.SoftmaxTo", opts), 1, dst, m)
}

// SoftmaxGrad returns the gradient of a loss for the operand of y = [Softmax](m),
// given its gradient dy for y. The two have the same shape, layout and
// pattern. The cost is linear in the stored values.
func SoftmaxGrad[T tensor.Float](
	ctx context.Context, y, dy *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.SoftmaxGrad", opts)
	return filledValues(c, y.raw.values.Buffer.Device(), y.raw.structure, func(dst *Compressed[T]) error {
		return softmaxRows(c, 1, dst, y, dy)
	})
}

// softmaxRows holds and checks its operands. Given one input it writes the
// softmax of scale times that; given a softmax and its dy, the gradient.
func softmaxRows[T tensor.Float](c call.Call, scale T, dst *Compressed[T], inputs ...*Compressed[T]) error {
	release, err := dst.raw.holdAnywhere(c, inputs[0].raw.values.Buffer, inputs[len(inputs)-1].raw.values.Buffer)
	if err != nil {
		return err
	}
	defer release()
	for _, m := range inputs {
		if err := checkAlike(c, &dst.raw.structure, &m.raw.structure); err != nil {
			return err
		}
		if dst.raw.values.Overlaps(&m.raw.values) && !dst.raw.values.SameElements(&m.raw.values) {
			return c.Errorf(fault.Invalid, "the result partly overlaps the operand")
		}
	}
	dst.touch()
	if dst.raw.values.Len() == 0 {
		return c.Err()
	}
	if dst.raw.isRemote() {
		return softmaxOnBackend(c, scale, dst, inputs)
	}
	if dst.raw.patterns[0].narrow() {
		return softmaxOnHost[T, int32](c, scale, dst, inputs)
	}
	return softmaxOnHost[T, int64](c, scale, dst, inputs)
}

// checkAlike returns an error unless the values of two tensors correspond one to one.
func checkAlike(c call.Call, a, b *structure) error {
	if !a.sameOutline(b) {
		return c.Errorf(fault.Shape, "the operands differ: one is %s, and the other %s", a.outline(), b.outline())
	}
	for i := range min(a.members(), max(len(a.patterns), len(b.patterns))) {
		if p, q := a.pattern(i), b.pattern(i); !p.Equal(q) {
			return c.Errorf(fault.Invalid, "the patterns differ: they have %d and %d entries", p.nnz, q.nnz)
		}
	}
	return nil
}

func softmaxOnHost[T tensor.Float, I Index](c call.Call, scale T, dst *Compressed[T], inputs []*Compressed[T]) error {
	s := dst.raw.structure
	entry := rowwise.Entry{Rows: s.block[0], Columns: s.block[1], Channels: s.entrySize() / (s.block[0] * s.block[1])}
	entry.RowStride, entry.ColumnStride = s.layout.orient(entry.Columns*entry.Channels, entry.Channels)
	entry.Rows, entry.Columns = s.layout.orient(entry.Rows, entry.Columns)
	if s.layout.byColumn() {
		if _, err := dropUnusedIndices(c, &s); err != nil {
			return err
		}
	}
	batch, err := call.Make[rowwise.Matrix[T, I]](c, s.members())
	if err != nil {
		return err
	}
	for i := range batch {
		m, p := &batch[i], s.pattern(i)
		if s.layout.byColumn() {
			t, err := p.transposition(c)
			if err != nil {
				return err
			}
			p, m.Order = t.pattern, transposedOrder[I](t)
		}
		m.Pointers, _ = arrays[I](p)
		_, m.Out = dst.member(i)
		_, m.In = inputs[0].member(i)
		if len(inputs) > 1 {
			_, m.Upstream = inputs[1].member(i)
		}
	}
	return rowwise.Softmax(c, batch, entry, scale)
}

func softmaxOnBackend[T tensor.Float](c call.Call, scale T, dst *Compressed[T], inputs []*Compressed[T]) error {
	kernels, described, err := dst.rawCopy().productKernels(c)
	if err != nil {
		return err
	}
	var dy backend.Address
	if len(inputs) > 1 {
		dy = inputs[1].raw.values.Address()
	}
	err = kernels.Softmax(c, described, inputs[0].raw.values.Address(), dy, float64(scale))
	return reportDone(c, dst.raw.members(), err)
}
