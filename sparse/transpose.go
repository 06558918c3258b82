package sparse

import (
	"cmp"
	"context"
	"sync/atomic"
	"weak"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/transpose"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Transpose returns a copy of m in the same layout, with the rows and columns
// of each matrix exchanged. It keeps stored zeros and the bits of every value,
// and does not conjugate. Time and memory are linear in entries + rows + columns.
//
// [Compressed.T] costs nothing, but changes the layout.
func Transpose[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Transpose", opts)
	release, err := m.raw.holdAnywhere(c)
	if err != nil {
		return nil, err
	}
	defer release()
	return restoreType[T](m.T().rawCopy().switchAxis(c))
}

// TransposeTo overwrites the values of dst, which must have the layout, shape
// and pattern of m's transpose. The first call keeps a permutation with m's
// pattern; from then on a call is one gather.
func TransposeTo[T tensor.Element](ctx context.Context, dst, m *Compressed[T], opts ...lacuna.Option) error {
	c := call.New(ctx, "sparse.TransposeTo", opts)
	release, err := m.raw.holdAnywhere(c, dst.raw.values.Buffer)
	if err != nil {
		return err
	}
	defer release()
	to, from := dst.rawCopy(), m.rawCopy()
	if err := checkTransposeOf(c, to, from); err != nil {
		return err
	}
	dst.touch()
	if !m.Device().IsCPU() {
		return from.gatherRemote(c, to)
	}
	return from.acrossValues(c, func(c call.Call, i int) error {
		t := from.pattern(i).cachedTransposition.Load()
		dst, src, cell := to.memberWords(i), from.memberWords(i), from.cellWords()
		if t.pattern.narrow() {
			return transpose.Gather(c, dst, src, transposedOrder[int32](t), from.block, cell)
		}
		return transpose.Gather(c, dst, src, transposedOrder[int64](t), from.block, cell)
	})
}

// checkTransposeOf returns an error unless dst can take the transpose of e. It
// leaves a transposition cached on each of e's patterns.
func checkTransposeOf(c call.Call, dst, e *rawCompressed) error {
	if want := e.transposed().switchedOutline(); !dst.sameOutline(&want) {
		return c.Errorf(fault.Shape, "dst is %s, but the transpose is %s", dst.outline(), want.outline())
	}
	if dst.values.Overlaps(&e.values) {
		return c.Errorf(fault.Invalid, "dst shares its values with the operand")
	}
	if err := cmp.Or(e.fetch(c), dst.fetch(c)); err != nil {
		return err
	}
	return e.acrossBatch(c, max(len(dst.patterns), len(e.patterns)), func(c call.Call, i int) error {
		t, err := e.pattern(i).transposition(c)
		if err == nil && !t.matches(dst.pattern(i)) {
			return c.Errorf(fault.Invalid,
				"the pattern of dst (%d entries) is not the transpose of the operand's (%d entries)",
				dst.pattern(i).nnz, t.pattern.nnz)
		}
		return err
	})
}

// UnsafeTransposeTo is [Transpose] into the caller's own slices, which must have
// exactly the lengths that [UnsafeCompressed] takes for the result: for a CSR
// matrix, columns+1 pointers and NNZ indices and values. A batch that shares a
// pattern writes it once. The slices must not overlap each other or m's arrays.
func UnsafeTransposeTo[T tensor.Element, I Index](
	ctx context.Context, pointers, indices []I, values []T, m *Compressed[T], opts ...lacuna.Option,
) error {
	c := call.New(ctx, "sparse.UnsafeTransposeTo", opts)
	release, err := m.raw.hold(c)
	if err != nil {
		return err
	}
	defer release()
	return transposeIntoSlices(c, m.rawCopy(), pointers, indices, flatArray(backend.WrapHost(values), element.Of[T]()))
}

func transposeIntoSlices[I Index](c call.Call, e *rawCompressed, pointers, indices []I, values backend.Array) error {
	_, width := e.grid()
	count, indexType := len(e.patterns), element.Of[I]()
	if len(pointers)%count != 0 || len(pointers)/count-1 != width ||
		len(indices) != e.start(count) || values.Len() != e.values.Len() {
		return c.Errorf(fault.Shape, "the transpose has %d pointers, %d indices and %d values, not %d, %d and %d",
			uint(count)*(uint(width)+1), e.start(count), e.values.Len(), len(pointers), len(indices), values.Len())
	}
	if _, err := chooseIndexType(c, 8*indexType.Size(), e.largestSize()); err != nil {
		return err
	}
	used := []backend.Array{
		flatArray(backend.WrapHost(pointers), indexType), flatArray(backend.WrapHost(indices), indexType), values,
		e.values,
	}
	for _, p := range e.patterns {
		used = append(used, flatArray(p.pointers, p.indexType), flatArray(p.indices, p.indexType))
	}
	for i, name := range []string{"pointers", "indices", "values"} {
		for j := i + 1; j < len(used); j++ {
			if used[i].Overlaps(&used[j]) {
				return c.Errorf(fault.Invalid, "the slice for the %s overlaps another slice or the operand", name)
			}
		}
	}
	s, err := e.withIndexType(c, indexType)
	if err != nil {
		return err
	}
	return writeSwitched(c, &rawCompressed{s, e.values}, pointers, indices, hostWords(&values))
}

// switchedOutline returns the outline of the same tensor with the other axis
// compressed.
func (s structure) switchedOutline() structure {
	s.layout, s.block = s.layout.transposed(), [2]int{s.block[1], s.block[0]}
	return s
}

// switchAxis returns a copy of the tensor with the other axis compressed.
func (e *rawCompressed) switchAxis(c call.Call) (*rawCompressed, error) {
	if !e.values.Buffer.Device().IsHost() {
		return e.switchAxisRemote(c)
	}
	if e.patterns[0].narrow() {
		return switchAxisAs[int32](c, e)
	}
	return switchAxisAs[int64](c, e)
}

func switchAxisAs[I Index](c call.Call, e *rawCompressed) (*rawCompressed, error) {
	lines, width := e.grid()
	pointers, indices, err := csr.Allocate[I](c, len(e.patterns), width, e.start(len(e.patterns)))
	if err != nil {
		return nil, err
	}
	patterns := make([]*Pattern, len(e.patterns))
	for i := range patterns {
		patterns[i] = adoptPattern(lines, pointers[i*(width+1):(i+1)*(width+1)], indices[e.start(i):e.start(i+1)])
	}
	return e.derive(c, e.switchedOutline().withPatterns(patterns...), func(out *rawCompressed) error {
		return writeSwitched(c, e, pointers, indices, hostWords(&out.values))
	})
}

// writeSwitched writes the arrays of e with the other axis compressed, one
// pattern after another. Values move along with their indices where they can,
// and else through a permutation.
func writeSwitched[I Index](c call.Call, e *rawCompressed, pointers, indices []I, values []uint32) error {
	_, width := e.grid()
	size := e.entryWords()
	direct := transpose.WordSized(size) && !transpose.FlipsBlocks(e.block) && len(e.patterns) == e.members()
	target := func(member int) []uint32 { return values[e.start(member)*size : e.start(member+1)*size] }
	return e.acrossBatch(c, len(e.patterns), func(c call.Call, i int) error {
		pointers, indices := pointers[i*(width+1):(i+1)*(width+1)], indices[e.start(i):e.start(i+1)]
		if direct {
			return transpose.Words(c, plainPattern[I](e.patterns[i]), e.memberWords(i), size, pointers, indices, target(i))
		}
		order, err := transpose.WithOrder(c, plainPattern[I](e.patterns[i]), pointers, indices)
		if err != nil {
			return err
		}
		gather := func(c call.Call, member int) error {
			return transpose.Gather(c, target(member), e.memberWords(member), order, e.block, e.cellWords())
		}
		if e.sharesPattern() {
			return e.acrossValues(c, gather)
		}
		return gather(c, i)
	})
}

// A transposition is the pattern of a transpose, of the same index type, and
// where its entries come from.
type transposition struct {
	pattern *Pattern
	order   *backend.Buffer // see transposedOrder
	// The last pattern that was found equal to pattern.
	twin atomic.Pointer[weak.Pointer[Pattern]]
}

// transposedOrder returns the permutation: entry k of the transpose is entry
// order[k] of the original.
func transposedOrder[I Index](t *transposition) []I { return backend.Slice[I](t.order) }

// transposition returns p's transposition, which is made on first use and kept
// with p. Its memory follows p's width, as that of any transpose does.
func (p *Pattern) transposition(c call.Call) (*transposition, error) {
	if t := p.cachedTransposition.Load(); t != nil {
		return t, nil
	}
	build := buildTransposition[int64]
	if p.narrow() {
		build = buildTransposition[int32]
	}
	t, err := build(c, p)
	if err != nil {
		return nil, err
	}
	p.cachedTransposition.CompareAndSwap(nil, t)
	return p.cachedTransposition.Load(), nil
}

// matches reports whether q is the transposed pattern. Asking again about the
// same q costs nothing.
func (t *transposition) matches(q *Pattern) bool {
	if twin := t.twin.Load(); twin != nil && twin.Value() == q {
		return true
	}
	if !t.pattern.Equal(q) {
		return false
	}
	twin := weak.Make(q)
	t.twin.Store(&twin)
	return true
}

func buildTransposition[I Index](c call.Call, p *Pattern) (*transposition, error) {
	pointers, indices, err := csr.Allocate[I](c, 1, p.width, p.nnz)
	if err != nil {
		return nil, err
	}
	order, err := transpose.WithOrder(c, plainPattern[I](p), pointers, indices)
	if err != nil {
		return nil, err
	}
	return &transposition{pattern: adoptPattern(p.lines, pointers, indices), order: backend.WrapHost(order)}, nil
}
