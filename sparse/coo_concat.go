package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ConcatCOO joins tensors along an axis. They must agree in their other lengths
// and their number of sparse axes. Along a sparse axis the entries follow one
// another, part after part; along a dense axis the result is coalesced.
func ConcatCOO[T tensor.Element](
	ctx context.Context, parts []*COO[T], axis int, opts ...lacuna.Option,
) (*COO[T], error) {
	raw := make([]*erasedCOO, len(parts))
	for i, part := range parts {
		raw[i] = &part.raw
	}
	return restoreCOO[T](concatCOO(call.New(ctx, "sparse.ConcatCOO", opts), raw, axis))
}

func concatCOO(c call.Call, parts []*erasedCOO, axis int) (*erasedCOO, error) {
	if len(parts) == 0 {
		return nil, c.Errorf(fault.Invalid, "there are no tensors to join")
	}
	buffers, structures := make([]*backend.Buffer, len(parts)), make([]*cooStructure, len(parts))
	for i, part := range parts {
		buffers[i], structures[i] = part.values.Buffer, &part.cooStructure
	}
	if err := backend.HoldOnHost(c, buffers...); err != nil {
		return nil, err
	}
	defer backend.Release(buffers...)
	s, err := concatStructures(c, axis, structures)
	if err != nil {
		return nil, err
	}
	d, rank := parts[0].device(), s.coords.rank
	joined, err := makeCOO(c, d, parts[0].values.Type, s, func(values *backend.Array) error {
		dst, alongDense := (&erasedCOO{s, *values}).entries(), axis >= rank
		if alongDense {
			clear(hostWords(values))
		}
		for _, part := range parts {
			src := part.entries()
			dst.Shape = src.Shape
			if err := backend.Copy(c, &dst, &src); err != nil {
				return err
			}
			if dst.Offset += part.coords.count * dst.Strides[0]; alongDense {
				dst.Offset += part.shape[axis] * dst.Strides[1+axis-rank]
			}
		}
		return nil
	})
	if err != nil || axis < rank {
		return joined, err
	}
	defer joined.values.Buffer.Free()
	return joined.merge(c, d, axesUpTo(rank))
}

// concatStructures lists the entries of all parts, moved along axis if it is sparse.
func concatStructures(c call.Call, axis int, parts []*cooStructure) (s cooStructure, err error) {
	first := parts[0]
	if err := strided.CheckAxes(c, first.shape, axis); err != nil {
		return s, err
	}
	s.shape = slices.Clone(first.shape)
	s.shape[axis] = 0
	rank, count := first.coords.rank, 0
	for i, part := range parts {
		if len(part.shape) != len(first.shape) || part.coords.rank != rank ||
			!slices.Equal(strided.WithoutAxis(part.shape, axis), strided.WithoutAxis(first.shape, axis)) {
			return s, c.Errorf(fault.Shape,
				"tensor %d, of shape %v with %d sparse axes, cannot join shape %v with %d along axis %d",
				i, part.shape, part.coords.rank, first.shape, rank, axis)
		}
		s.shape[axis] += part.shape[axis]
		if count += part.coords.count; s.shape[axis] < 0 || count < 0 {
			return s, c.Errorf(fault.TooLarge, "tensor %d, of shape %v, makes axis %d too large", i, part.shape, axis)
		}
	}
	if err := checkCOOShape(c, s.shape, rank); err != nil {
		return s, err
	}
	if s.coords, err = rawCoords(c, rank, count, needsWide(s.shape[:rank])); err != nil {
		return s, err
	}
	start, shift := 0, make([]int, len(s.shape))
	for _, part := range parts {
		err := c.Ranges(part.coords.count, grainOf(rank), func(_, lo, hi int) {
			for entry := lo; entry < hi; entry++ {
				for a := range rank {
					s.coords.set(start+entry, a, part.coords.at(entry, a)+shift[a])
				}
			}
		})
		if err != nil {
			return s, err
		}
		start, shift[axis] = start+part.coords.count, shift[axis]+part.shape[axis]
	}
	return s, nil
}
