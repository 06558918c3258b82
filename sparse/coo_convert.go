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
	"github.com/lacuna-sparse/lacuna/internal/run/parallel"
	"github.com/lacuna-sparse/lacuna/tensor"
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

// ToDense returns the tensor with every element stored, and repeats summed.
func (m *COO[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.COO.ToDense", opts)))
}

func (e *erasedCOO) toDense(c call.Call) (backend.Array, error) {
	if err := e.hold(c); err != nil {
		return backend.Array{}, err
	}
	defer e.release()
	return filledArray(c, e.device(), e.values.Type, e.shape, func(out *backend.Array) error { return e.scatter(c, out) })
}

func (e *erasedCOO) scatter(c call.Call, out *backend.Array) error {
	dst := hostWords(out)
	if err := clearWords(c, dst); err != nil {
		return err
	}
	// With repeats gone, threads cannot meet and a lone value keeps its bits.
	e, err := e.coalesced(c)
	if err != nil {
		return err
	}
	src, size, strides := hostWords(&e.values), e.words(e.entrySize()), out.Strides[:e.coords.rank]
	return c.Ranges(e.coords.count, grainOf(size), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			moveCell(dst[e.words(e.coords.offset(entry, strides)):], src[entry*size:], size)
		}
	})
}

// COOFromDense returns the coalesced tensor of d's elements that are not zero.
// With the option [DenseAxes] it keeps each entry that has such an element.
func COOFromDense[T tensor.Element](ctx context.Context, d *tensor.Dense[T], opts ...lacuna.Option) (*COO[T], error) {
	c := call.New(ctx, "sparse.COOFromDense", opts)
	a := denseArray(d)
	if err := backend.HoldOnHost(c, a.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(a.Buffer)
	rank := len(a.Shape) - denseAxesKey.Get(opts, 0)
	if err := checkCOOShape(c, a.Shape, rank); err != nil {
		return nil, err
	}
	src, err := rowMajorValues[T](c, a)
	if err != nil {
		return nil, err
	}
	size, _ := memory.Product(a.Shape[rank:]...)
	places, err := listEntries(c, len(src)/max(size, 1), func(dst []int, lo, hi int) []int {
		for place := lo; place < hi; place++ {
			if slices.ContainsFunc(src[place*size:][:size], func(v T) bool { return v != 0 }) {
				dst = append(dst, place)
			}
		}
		return dst
	})
	if err != nil {
		return nil, err
	}
	coords, err := unravel(c, places, a.Shape[:rank])
	if err != nil {
		return nil, err
	}
	s := cooStructure{a.Shape, coords}
	return restoreCOO[T](makeCOO(c, a.Buffer.Device(), a.Type, s, func(dst *backend.Array) error {
		return gatherEntries(c, backend.Host[T](dst), src, places, size)
	}))
}

// rowMajorValues returns the elements of an array that is held on the CPU, as a
// copy only if they are not contiguous.
func rowMajorValues[T tensor.Element](c call.Call, a *backend.Array) ([]T, error) {
	if a.IsContiguous() {
		return backend.Host[T](a), nil
	}
	packed, err := backend.Clone(c, backend.Device{}, a.Type, a)
	if err != nil {
		return nil, err
	}
	return backend.Host[T](&packed), nil
}

// unravel returns the indices of row-major places in a shape.
func unravel(c call.Call, places, shape []int) (coordList, error) {
	l, err := rawCoords(c, len(shape), len(places), needsWide(shape))
	if err != nil {
		return l, err
	}
	return l, c.Ranges(l.count, grainOf(l.rank), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			rest := places[entry]
			for axis, length := range slices.Backward(shape) {
				l.set(entry, axis, rest%length)
				rest /= length
			}
		}
	})
}
