package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/extract"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

var keepFirstKey = call.Key[int]{Name: "sparse.KeepFirst", Takers: "sparse.Compressed.Resize"}

// KeepFirst makes [Compressed.Resize] keep, of the entries that each matrix has
// inside the new shape, only the first n in the order in which they are stored.
func KeepFirst(n int) lacuna.Option { return keepFirstKey.Set(n) }

// Resize changes the shape, in place, to another of the same rank. Each element
// keeps its index: the axes are cropped, or padded with zeros, at their ends. New
// rows, columns and members store nothing. On an error nothing changes.
func (m *Compressed[T]) Resize(ctx context.Context, shape []int, opts ...lacuna.Option) error {
	c := call.New(ctx, "sparse.Compressed.Resize", opts)
	return m.raw.resize(c, &m.identity, shape, keepFirstKey.Get(opts, math.MaxInt))
}

func (e *rawCompressed) resize(c call.Call, id *identity, shape []int, keep int) error {
	switch {
	case len(shape) != len(e.shape):
		return c.Errorf(fault.Shape, "shapes %v and %v differ in rank: Reset can change that",
			e.shape, slices.Clone(shape))
	case keep < 0:
		return c.Errorf(fault.Invalid, "cannot keep the first %d entries", keep)
	}
	release, err := e.hold(c)
	if err != nil {
		return err
	}
	defer release()
	return e.rebuild(c, id, shape, len(e.denseShape()), func(s structure) (*rawCompressed, error) {
		return e.resized(c, s, keep)
	})
}

// resized resizes the batch and sparse axes, and then the dense ones.
func (e *rawCompressed) resized(c call.Call, want structure, keep int) (*rawCompressed, error) {
	lines, width := want.grid()
	old, err := e.withIndexBits(c, 0, lines, width)
	if err != nil {
		return nil, err
	}
	crop := cropAs[int64]
	if old.patterns[0].narrow() {
		crop = cropAs[int32]
	}
	s := want
	s.shape = slices.Concat(want.shape[:want.batchAxes+2], e.denseShape())
	cropped, err := crop(c, &rawCompressed{old, e.values}, s, keep)
	if err != nil || slices.Equal(s.shape, want.shape) {
		return cropped, err
	}
	defer cropped.values.Buffer.Free()
	return cropped.derive(c, want.withPatterns(cropped.patterns...), func(out *rawCompressed) error {
		if err := csr.Clear(c, hostWords(&out.values)); err != nil {
			return err
		}
		dst, src := out.cells(), cropped.cells()
		for axis := range dst.Shape {
			dst.Shape[axis] = min(dst.Shape[axis], src.Shape[axis])
		}
		src.Shape = dst.Shape
		return backend.Copy(c, &dst, &src)
	})
}

// cells returns the values with the shape (entries, cells of a block, dense...).
func (e *rawCompressed) cells() backend.Array {
	shape := append([]int{e.nnz(), e.block[0] * e.block[1]}, e.denseShape()...)
	return backend.RowMajor(e.values.Buffer, e.values.Type, e.values.Offset, shape)
}

// cropAs completes an outline that has e's dense axes with the entries of e that
// lie inside it.
func cropAs[I Index](c call.Call, e *rawCompressed, s structure, keep int) (*rawCompressed, error) {
	lines, width := s.grid()
	cropped, err := e.derivePatterns(c, func(c call.Call, p *Pattern) (*Pattern, error) {
		if lines == p.lines && width == p.width && keep >= p.nnz {
			return p, nil
		}
		return adoptPlain(extract.CropPattern(c, plainPattern[I](p), lines, width, keep))
	})
	if err != nil {
		return nil, err
	}
	if s, err = s.withPatternsOf(c, &cropped); err != nil {
		return nil, err
	}
	size := e.entryWords()
	return e.derive(c, s, func(out *rawCompressed) error {
		return out.acrossValues(c, func(c call.Call, member int) error {
			source, ok := s.sameMemberIn(&e.structure, member)
			if !ok {
				return nil
			}
			pointers, _ := arrays[I](out.pattern(member))
			starts, _ := arrays[I](e.pattern(source))
			pointers = pointers[:min(len(pointers), len(starts))]
			return csr.CopyRows(c, out.memberWords(member), e.memberWords(source), pointers, starts, size)
		})
	})
}

// withPatternsOf completes an outline with the patterns that old, whose batch has
// another shape, has at the same indices. The other members are empty.
func (s structure) withPatternsOf(c call.Call, old *structure) (structure, error) {
	padded := false
	for axis, length := range s.batchShape() {
		padded = padded || length > old.shape[axis]
	}
	if old.sharesPattern() && !padded {
		return s.withPatterns(old.patterns[0]), nil
	}
	empty, err := s.withNoEntries(c, old.patterns[0].IndexBits())
	if err != nil || s.members() == 0 {
		return empty, err
	}
	patterns, err := call.Make[*Pattern](c, s.members())
	if err != nil {
		return structure{}, err
	}
	for member := range patterns {
		patterns[member] = empty.patterns[0]
		if source, ok := s.sameMemberIn(old, member); ok {
			patterns[member] = old.pattern(source)
		}
	}
	return s.withPatterns(patterns...), nil
}

// sameMemberIn returns the member of other that has the same index as one of s.
func (s *structure) sameMemberIn(other *structure, member int) (source int, ok bool) {
	step := 1
	for axis, length := range slices.Backward(s.batchShape()) {
		if member%length >= other.shape[axis] {
			return 0, false
		}
		source += member % length * step
		member, step = member/length, step*other.shape[axis]
	}
	return source, true
}
