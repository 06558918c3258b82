package sparse

import (
	"context"
	"slices"
	"sort"
	"unsafe"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// ToCompressed sorts the entries into a layout, and sums each set of repeats in
// the order given. The last two sparse axes become the rows and columns, and any
// before them batch axes. It takes the options [IndexBits] and, for BSR and BSC,
// [BlockSize].
//
// Time and memory are linear in the entries and the compressed axis. Entries
// that are in the layout's order already are not sorted again.
func (m *COO[T]) ToCompressed(ctx context.Context, layout Layout, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.raw.toCompressed(call.New(ctx, "sparse.COO.ToCompressed", opts), layout, opts))
}

func (e *erasedCOO) toCompressed(c call.Call, layout Layout, opts []lacuna.Option) (*erased, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	want, err := outlineStructure(c, layout, e.shape, len(e.denseShape()), blockSizeKey.Get(opts, [2]int{1, 1}))
	if err != nil {
		return nil, err
	}
	bits := indexBitsKey.Get(opts, 0)
	if !layout.blocked() {
		return e.compress(c, want, bits)
	}
	unblocked := want
	unblocked.layout, unblocked.block = CSR, [2]int{1, 1}
	if layout.byColumn() {
		unblocked.layout = CSC
	}
	scalars, err := e.compress(c, unblocked, 0)
	if err != nil {
		return nil, err
	}
	defer scalars.values.Buffer.Free()
	if bits == 0 { // The blocks may fit in fewer bits than the scalars did.
		lines, width := want.grid()
		indexType, _ := chooseIndexType(c, 0, lines, width, scalars.nnz())
		bits = 8 * indexType.Size()
	}
	return scalars.convertTo(c, want, bits, false)
}

// compress fills the outline of a CSR or CSC tensor with the entries of e, which is held.
func (e *erasedCOO) compress(c call.Call, s structure, bits int) (*erased, error) {
	layout, batchAxes := s.layout, s.batchAxes
	axes := axesUpTo(e.coords.rank)
	axes[batchAxes], axes[batchAxes+1] = layout.orient(batchAxes, batchAxes+1)
	indexType, err := chooseIndexType(c, bits, e.shape[batchAxes], e.shape[batchAxes+1], e.coords.count)
	if err != nil {
		return nil, err
	}
	sorted, err := e.coords.ascends(c, axes, true)
	if err != nil {
		return nil, err
	}
	if !sorted && len(e.shape) == 2 {
		plan, err := planBuckets(c, &e.cooStructure, layout)
		if err != nil {
			return nil, err
		}
		if plan != nil {
			return e.compressBuckets(c, plan, layout, indexType)
		}
	}

	var own *erasedCOO
	if sorted {
		own, err = e.copyAs(c, e.device(), e.values.Type)
	} else {
		own, err = e.merge(c, e.device(), axes)
		axes = axesUpTo(e.coords.rank)
	}
	if err != nil {
		return nil, err
	}
	patterns, err := own.patterns(c, indexType, axes[batchAxes], axes[batchAxes+1])
	if err != nil {
		own.values.Buffer.Free()
		return nil, err
	}
	return &erased{s.withPatterns(patterns...), own.values}, nil
}

// patterns returns the pattern of each member of a batch whose entries
// rise strictly by member, line and index. A batch of none gets an empty pattern.
func (s *cooStructure) patterns(c call.Call, indexType element.Type, lineAxis, indexAxis int) ([]*Pattern, error) {
	if indexType == element.Int32 {
		return compressSorted[int32](c, s, lineAxis, indexAxis)
	}
	return compressSorted[int64](c, s, lineAxis, indexAxis)
}

func compressSorted[I Index](c call.Call, s *cooStructure, lineAxis, indexAxis int) ([]*Pattern, error) {
	l, batch := &s.coords, s.shape[:s.coords.rank-2]
	lines, width := s.shape[lineAxis], s.shape[indexAxis]
	members, err := backend.Count(c, batch)
	if err != nil {
		return nil, err
	}
	members = max(members, 1)
	if err := c.Afford(members, int(unsafe.Sizeof(Pattern{})+2*unsafe.Sizeof(backend.Buffer{}))); err != nil {
		return nil, err
	}
	total, ok := memory.Product(members, lines+1)
	if !ok {
		return nil, c.Errorf(fault.TooLarge, "the pointers of shape %v are too large to address", s.shape)
	}
	pointers, err := call.Raw[I](c, total)
	if err != nil {
		return nil, err
	}
	indices, err := call.Raw[I](c, l.count)
	if err != nil {
		return nil, err
	}
	err = c.Ranges(l.count, coordGrain, func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			indices[entry] = I(l.at(entry, indexAxis))
		}
	})
	if err != nil {
		return nil, err
	}

	strides := backend.RowMajor(nil, 0, 0, batch).Strides
	patterns := make([]*Pattern, members)
	return patterns, c.Try(members, func(_, member int) error {
		start := sort.Search(l.count, func(entry int) bool { return l.offset(entry, strides) >= member })
		end := sort.Search(l.count, func(entry int) bool { return l.offset(entry, strides) > member })
		own := slices.Clip(pointers[member*(lines+1):][:lines+1])
		patterns[member] = adoptPattern(width, own, indices[start:end:end])
		return fillPointers(c, own, l, lineAxis, start, end)
	})
}

// fillPointers writes the pointers of the entries from start up to end, whose
// lines never fall.
func fillPointers[I Index](c call.Call, pointers []I, l *coordList, lineAxis, start, end int) error {
	pointers[0] = 0
	ends := pointers[1:]
	return c.Ranges(len(ends), coordGrain/4, func(_, lo, hi int) {
		before := func(line int) int {
			return sort.Search(end-start, func(i int) bool { return l.at(start+i, lineAxis) >= line })
		}
		// Marks and a running maximum, unlike a scan for each line, have no
		// branch to mispredict.
		clear(ends[lo:hi])
		first := before(lo)
		for i, last := first, before(hi); i < last; i++ {
			ends[l.at(start+i, lineAxis)] = I(i + 1)
		}
		running := I(first)
		for line := lo; line < hi; line++ {
			running = max(running, ends[line])
			ends[line] = running
		}
	})
}
