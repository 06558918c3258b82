package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ConcatRows returns the rows of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatRows[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatRows", opts), 0, parts)
}

// ConcatColumns returns the columns of all the parts, one part after another, in the
// layout and blocks of the first. The parts agree in every other axis.
func ConcatColumns[T tensor.Element](
	ctx context.Context, parts []*Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return concatAxis(call.New(ctx, "sparse.ConcatColumns", opts), 1, parts)
}

func concatAxis[T tensor.Element](c call.Call, axis int, parts []*Compressed[T]) (*Compressed[T], error) {
	if len(parts) == 0 {
		return nil, c.Errorf(fault.Invalid, "there is nothing to join")
	}
	first, total := parts[0], 0
	buffers, sources := make([]*backend.Buffer, len(parts)), make([]*erased, len(parts))
	for i, part := range parts {
		if part.raw.batchAxes != first.raw.batchAxes ||
			!slices.Equal(part.raw.withLength(axis, 0).shape, first.raw.withLength(axis, 0).shape) {
			return nil, c.Errorf(fault.Shape, "part %d has shape %v and part 0 has %v: only their %s may differ",
				i, part.Shape(), first.Shape(), axisNames[axis])
		}
		if total += part.raw.shape[part.raw.batchAxes+axis]; total < 0 {
			return nil, c.Errorf(fault.TooLarge, "the number of %s is too large to address", axisNames[axis])
		}
		buffers[i], sources[i] = part.raw.values.Buffer, part.erase()
	}
	join := func(*erased) (*erased, error) { return concatErased(c, axis, total, sources) }
	return restoreType[T](first.raw.produce(c, join, buffers...))
}

func concatErased(c call.Call, axis, total int, parts []*erased) (*erased, error) {
	first, starts := parts[0], make([]int, len(parts)+1)
	block := first.blockDims()
	for i, part := range parts {
		if part.layout.byColumn() != first.layout.byColumn() || part.block != first.block {
			want, err := outlineStructure(c, first.layout, part.shape, len(part.denseShape()), block)
			if err != nil {
				return nil, err
			}
			if parts[i], err = part.convertTo(c, want, 0, false); err != nil {
				return nil, err
			}
			defer parts[i].values.Buffer.Free()
		}
		starts[i+1] = starts[i] + part.shape[part.batchAxes+axis]/block[axis]
	}
	pick := extract.ConcatColumns(starts)
	if first.compresses(axis) {
		pick = extract.ConcatRows(starts)
	}
	return (&splice{outline: first.withLength(axis, total), sources: parts, pick: pick}).build(c)
}
