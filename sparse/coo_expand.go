package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
)

// ToCOO returns the tensor as a list of entries, in the order in which they are
// stored; for CSR that is coalesced. Batch axes become sparse axes, and every
// place in a block becomes an entry, zero or not.
func (m *Compressed[T]) ToCOO(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.toCOO(call.New(ctx, "sparse.Compressed.ToCOO", opts)))
}

func (e *erased) toCOO(c call.Call) (*erasedCOO, error) {
	release, err := e.hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	coords, err := e.coordinates(c)
	if err != nil {
		return nil, err
	}
	values, err := backend.Clone(c, e.values.Buffer.Device(), e.values.Type, &e.values)
	if err != nil {
		return nil, err
	}
	return &erasedCOO{cooStructure{e.shape, coords}, values}, nil
}

// coordinates returns the index of each place of each entry, as they are stored.
func (s *structure) coordinates(c call.Call) (coordList, error) {
	count, err := backend.Count(c, []int{s.nnz(), s.block[0], s.block[1]})
	if err != nil {
		return coordList{}, err
	}
	rank := s.batchAxes + 2
	l, err := rawCoords(c, rank, count, needsWide(s.shape[:rank]))
	if err != nil || count == 0 {
		return l, err
	}
	parts := 1 + count/s.members()/coordGrain
	return l, c.For(s.members()*parts, func(_, task int) {
		if member := task / parts; s.pattern(member).narrow() {
			expandLines[int32](s, &l, member, task%parts, parts)
		} else {
			expandLines[int64](s, &l, member, task%parts, parts)
		}
	})
}

// expandLines writes the coordinates of one part of a member's lines.
func expandLines[I Index](s *structure, l *coordList, member, part, parts int) {
	pointers, indices := arrays[I](s.pattern(member))
	first, end := parallel.Cut(pointers, part, parts), parallel.Cut(pointers, part+1, parts)
	lineAxis, indexAxis := s.layout.orient(s.batchAxes, s.batchAxes+1)
	start := (s.start(member) + int(pointers[first])) * s.block[0] * s.block[1]
	at := start
	for line := first; line < end; line++ {
		for _, index := range indices[pointers[line]:pointers[line+1]] {
			for i := range s.block[0] {
				for j := range s.block[1] {
					l.set(at, lineAxis, line*s.block[0]+i)
					l.set(at, indexAxis, int(index)*s.block[1]+j)
					at++
				}
			}
		}
	}
	for axis, length := range slices.Backward(s.batchShape()) {
		coordinate := member % length
		for entry := start; entry < at; entry++ {
			l.set(entry, axis, coordinate)
		}
		member /= length
	}
}
