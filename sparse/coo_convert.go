package sparse

import (
	"context"
	"unsafe"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/coo"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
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

func (e *rawCOO) toCompressed(c call.Call, layout Layout, opts []lacuna.Option) (*rawCompressed, error) {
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
func (e *rawCOO) compress(c call.Call, s structure, bits int) (*rawCompressed, error) {
	layout, batchAxes := s.layout, s.batchAxes
	axes := coo.AxesUpTo(e.coords.Rank)
	axes[batchAxes], axes[batchAxes+1] = layout.orient(batchAxes, batchAxes+1)
	indexType, err := chooseIndexType(c, bits, e.shape[batchAxes], e.shape[batchAxes+1], e.coords.Count)
	if err != nil {
		return nil, err
	}
	sorted, err := e.coords.Ascends(c, axes, true)
	if err != nil {
		return nil, err
	}
	if !sorted && len(e.shape) == 2 {
		plan, err := coo.PlanBuckets(c, &e.coords, e.shape, axes[0])
		if err != nil {
			return nil, err
		}
		if plan != nil {
			return e.compressBuckets(c, plan, layout, indexType)
		}
	}

	var own *rawCOO
	if sorted {
		own, err = e.copyAs(c, e.device(), e.values.Type)
	} else {
		own, err = e.merge(c, e.device(), axes, &groupSums)
		axes = coo.AxesUpTo(e.coords.Rank)
	}
	if err != nil {
		return nil, err
	}
	patterns, err := own.patterns(c, indexType, axes[batchAxes], axes[batchAxes+1])
	if err != nil {
		own.values.Buffer.Free()
		return nil, err
	}
	return &rawCompressed{s.withPatterns(patterns...), own.values}, nil
}

// compressBuckets carries out a plan for a held matrix.
func (e *rawCOO) compressBuckets(c call.Call, p *coo.Buckets, layout Layout, index element.Type) (*rawCompressed, error) {
	var pattern *Pattern
	dealt, err := makeCOO(c, e.device(), e.values.Type, e.shape, e.coords, func(values *backend.Array) (err error) {
		pattern, err = bucketSorts[e.values.Type](c, p, values, &e.values, index)
		return err
	})
	if err != nil {
		return nil, err
	}
	kept := backend.RowMajor(dealt.values.Buffer, e.values.Type, 0, []int{pattern.nnz})
	out := &rawCompressed{matrixStructure(layout, pattern), kept}
	if !coo.WastesMemory(pattern.nnz, e.coords.Count) {
		return out, nil
	}
	defer dealt.values.Buffer.Free()
	return out.copyTo(c, e.device())
}

var bucketSorts = element.Table[func(
	c call.Call, p *coo.Buckets, dst, src *backend.Array, index element.Type,
) (*Pattern, error)]{
	element.Float32: sortBuckets[float32], element.Float64: sortBuckets[float64],
	element.Int32: sortBuckets[int32], element.Int64: sortBuckets[int64],
	element.Complex64: sortBuckets[complex64], element.Complex128: sortBuckets[complex128],
}

// sortBuckets sorts with the narrowest keys that will do.
func sortBuckets[T tensor.Element](
	c call.Call, p *coo.Buckets, dst, src *backend.Array, index element.Type,
) (*Pattern, error) {
	if index == element.Int32 && p.HasNarrowKeys() {
		pointers, indices, err := coo.SortBuckets[int32](c, p, backend.Host[T](dst), backend.Host[T](src))
		return adoptPattern(p.Columns, pointers, indices), err
	}
	pointers, indices, err := coo.SortBuckets[int64](c, p, backend.Host[T](dst), backend.Host[T](src))
	if err != nil || index == element.Int64 {
		return adoptPattern(p.Columns, pointers, indices), err
	}
	return convertPattern[int32](c, p.Columns, pointers, indices)
}

// patterns returns the pattern of each member of a batch whose entries
// rise strictly by member, line and index. A batch of none gets an empty pattern.
func (e *rawCOO) patterns(c call.Call, indexType element.Type, lineAxis, indexAxis int) ([]*Pattern, error) {
	if indexType == element.Int32 {
		return compressSorted[int32](c, &e.coords, e.shape, lineAxis, indexAxis)
	}
	return compressSorted[int64](c, &e.coords, e.shape, lineAxis, indexAxis)
}

func compressSorted[I Index](c call.Call, l *coo.List, shape []int, lineAxis, indexAxis int) ([]*Pattern, error) {
	lines, width := shape[lineAxis], shape[indexAxis]
	members, err := backend.Count(c, shape[:l.Rank-2])
	if err != nil {
		return nil, err
	}
	members = max(members, 1)
	if err := c.Afford(members, int(unsafe.Sizeof(Pattern{})+2*unsafe.Sizeof(backend.Buffer{}))); err != nil {
		return nil, err
	}
	total, ok := memory.Product(members, lines+1)
	if !ok {
		return nil, c.Errorf(fault.TooLarge, "the pointers of shape %v are too large to address", shape)
	}
	pointers, err := call.Raw[I](c, total)
	if err != nil {
		return nil, err
	}
	patterns := make([]*Pattern, members)
	return patterns, coo.Compress(c, l, shape, lineAxis, indexAxis, pointers, func(member int, own, indices []I) {
		patterns[member] = adoptPattern(width, own, indices)
	})
}

// ToCOO returns the tensor as a list of entries, in the order in which they are
// stored; for CSR that is coalesced. Batch axes become sparse axes, and every
// position in a block becomes an entry, zero or not.
func (m *Compressed[T]) ToCOO(ctx context.Context, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.toCOO(call.New(ctx, "sparse.Compressed.ToCOO", opts)))
}

func (e *rawCompressed) toCOO(c call.Call) (*rawCOO, error) {
	release, err := e.hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	count, err := backend.Count(c, []int{e.nnz(), e.block[0], e.block[1]})
	if err != nil {
		return nil, err
	}
	rank := e.batchAxes + 2
	l, err := coo.Raw(c, rank, count, coo.NeedsWide(e.shape[:rank]))
	if err == nil && count > 0 {
		parts := 1 + count/e.members()/coo.Grain
		err = c.For(e.members()*parts, func(_, task int) {
			if member := task / parts; e.pattern(member).narrow() {
				expandMember[int32](&e.structure, &l, member, task%parts, parts)
			} else {
				expandMember[int64](&e.structure, &l, member, task%parts, parts)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return cloneCOO(c, e.values.Buffer.Device(), e.values.Type, e.shape, l, &e.values)
}

func expandMember[I Index](s *structure, l *coo.List, member, part, parts int) {
	pointers, indices := arrays[I](s.pattern(member))
	m := coo.Member{Batch: s.batchShape(), Number: member, Start: s.start(member), Block: s.block}
	m.RowAxis, m.ColumnAxis = s.layout.orient(s.batchAxes, s.batchAxes+1)
	coo.Expand(l, &m, pointers, indices, part, parts)
}

// ToDense returns the tensor with every element stored, and repeats summed.
func (m *COO[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.COO.ToDense", opts)))
}

func (e *rawCOO) toDense(c call.Call) (backend.Array, error) {
	if err := e.hold(c); err != nil {
		return backend.Array{}, err
	}
	defer e.release()
	return filledArray(c, e.device(), e.values.Type, e.shape, func(out *backend.Array) error {
		dst := hostWords(out)
		if err := csr.Clear(c, dst); err != nil {
			return err
		}
		// With repeats gone, threads cannot meet and a lone value keeps its bits.
		e, err := e.coalesced(c)
		if err != nil {
			return err
		}
		src, size, strides := hostWords(&e.values), e.words(e.entrySize()), out.Strides[:e.coords.Rank]
		return c.Ranges(e.coords.Count, coo.GrainOf(size), func(_, lo, hi int) {
			for entry := lo; entry < hi; entry++ {
				csr.MoveCell(dst[e.words(e.coords.Offset(entry, strides)):], src[entry*size:], size)
			}
		})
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
	packed, err := backend.Contiguous(c, a)
	if err != nil {
		return nil, err
	}
	size, _ := memory.Product(a.Shape[rank:]...)
	coords, offsets, err := coo.Nonzero(c, backend.Host[T](packed), a.Shape[:rank], size)
	if err != nil {
		return nil, err
	}
	return restoreCOO[T](makeCOO(c, a.Buffer.Device(), a.Type, a.Shape, coords, func(dst *backend.Array) error {
		return coo.GatherValues(c, backend.Host[T](dst), backend.Host[T](packed), offsets, size)
	}))
}
