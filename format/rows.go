package format

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/npy"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// WriteRows writes a dense .npy file that may be larger than memory. It calls
// produce once, which hands the rows to emit in order, in blocks of any number
// of rows. A block may be reused as soon as emit returns.
//
// The file is replaced as by [Write], and only if exactly shape[0] rows came.
// An error from produce is returned as it is.
func WriteRows[T tensor.Element](
	ctx context.Context, path string, shape []int,
	produce func(emit func(block *tensor.Dense[T]) error) error, opts ...lacuna.Option,
) error {
	return writeRows(call.New(ctx, "format.WriteRows", opts), output{name: path}, shape, produce, opts)
}

// EncodeRows is [WriteRows] for a stream, named as for [Encode].
func EncodeRows[T tensor.Element](
	ctx context.Context, w io.Writer, name string, shape []int,
	produce func(emit func(block *tensor.Dense[T]) error) error, opts ...lacuna.Option,
) error {
	return writeRows(call.New(ctx, "format.EncodeRows", opts), output{name, w}, shape, produce, opts)
}

func writeRows[T tensor.Element](
	c call.Call, out output, shape []int, produce func(func(*tensor.Dense[T]) error) error, opts []lacuna.Option,
) error {
	fail := func(err error) error { return c.Wrap(codec.InFile(out.name, err)) }
	kind, compression, err := formatOfOutput(out.name, codec.NewSettings(opts))
	switch {
	case err != nil:
		return fail(err)
	case kind != &npy.Format:
		return fail(fault.Errorf(fault.Unsupported, "only npy is written block by block, not %s", kind.Name))
	case len(shape) == 0 || len(shape) > codec.MaxRank || slices.Min(shape) < 0:
		return fail(fault.Errorf(fault.Shape, "%v is not a shape with rows", shape))
	}
	var ofProducer error
	err = out.fill(c, compression, func(w io.Writer) error {
		rows := &rowWriter{c: c, w: w, shape: shape}
		rows.err = npy.HeaderOf(tensor.DTypeOf[T](), shape...).Write(w)
		ofProducer = produce(func(block *tensor.Dense[T]) error { return fail(rows.write(block)) })
		return cmp.Or(ofProducer, rows.end())
	})
	return cmp.Or(ofProducer, fail(err))
}

// A rowWriter keeps its first error, so that a producer cannot overlook one.
type rowWriter struct {
	c       call.Call
	w       io.Writer
	shape   []int
	written int
	err     error
}

func (r *rowWriter) write(block Tensor) error {
	if r.err != nil {
		return r.err
	}
	shape := block.Shape()
	if len(shape) == 0 || !slices.Equal(shape[1:], r.shape[1:]) || shape[0] > r.shape[0]-r.written {
		r.err = fault.Errorf(fault.Shape, "a block of shape %v does not fit the shape %v after %d rows",
			shape, r.shape, r.written)
		return r.err
	}
	r.written += shape[0]
	r.err = codec.WithValues(r.c, block, func(v codec.Values) error { return packed.Write(r.w, v, nil) })
	return r.err
}

func (r *rowWriter) end() error {
	if r.err == nil && r.written != r.shape[0] {
		return fault.Errorf(fault.Shape, "only %d of the %d rows were given", r.written, r.shape[0])
	}
	return r.err
}
