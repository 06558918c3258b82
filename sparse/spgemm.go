package sparse

import (
	"context"
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/spgemm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// SpGEMM returns the product of two sparse tensors of shapes (batch..., m, k)
// and (batch..., k, n). An operand without batch axes serves every member. If each
// operand has one pattern for its whole batch, so has the result.
//
// The result has an entry wherever two stored entries meet, even if their
// products sum to zero. It is compressed along the same axis as a. If the blocks
// of a are as wide as those of b are high it has blocks, as high as a's and as
// wide as b's; otherwise it has none.
//
// The cost is one multiplication for each pair of entries that meet, and a copy
// of b if it is compressed along the other axis. A result that will not fit in
// memory gives [lacuna.ErrTooLarge] before it is allocated.
func SpGEMM[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	p := newSparseProduct(call.New(ctx, "sparse.SpGEMM", opts), a, b)
	return restoreType[T](p.run(indexBitsKey.Get(opts, 0)))
}

// SpGEMMMasked is [SpGEMM] with only those entries that mask also stores,
// whatever their values. The rest are never stored. The mask has the rows,
// columns and blocks of the product, and gives the result its layout.
func SpGEMMMasked[T, M tensor.Element](
	ctx context.Context, mask *Compressed[M], a, b *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	p := newSparseProduct(call.New(ctx, "sparse.SpGEMMMasked", opts), a, b)
	p.target = mask.rawCopy()
	return restoreType[T](p.run(indexBitsKey.Get(opts, 0)))
}

// SpGEMMTo overwrites the values of dst with those of a·b at dst's entries. An
// entry that the product lacks becomes zero, and the product's other entries
// are left out. The values of dst must not overlap those of a or b.
//
// It does no symbolic work, so a result of [SpGEMM] or [SpGEMMMasked] is a
// reusable symbolic phase: pass it as dst when only the operands' values change.
func SpGEMMTo[T tensor.Element](ctx context.Context, dst, a, b *Compressed[T], opts ...lacuna.Option) error {
	p := newSparseProduct(call.New(ctx, "sparse.SpGEMMTo", opts), a, b)
	p.target, p.overwrite = dst.rawCopy(), dst.touch
	_, err := p.run(0)
	return err
}

// sparseProduct is one call of a sparse × sparse product. It rewrites its own
// descriptions of the operands until the lines of a select lines of b.
type sparseProduct struct {
	c         call.Call
	a, b      *rawCompressed
	target    *rawCompressed // the mask or dst, if there is one
	overwrite func()         // set if the target is dst, and called before that is written

	result structure // but for its patterns
	device backend.Device
	copies []*backend.Buffer

	originalIndices []int64 // the result's index for each of b's, if they were renumbered
}

func newSparseProduct[T tensor.Element](c call.Call, a, b *Compressed[T]) *sparseProduct {
	return &sparseProduct{c: c, a: a.rawCopy(), b: b.rawCopy(), device: a.raw.values.Buffer.Device()}
}

// run checks and holds the operands, and gives the result indices of the given bits, or for 0 the default.
func (p *sparseProduct) run(bits int) (*rawCompressed, error) {
	if err := p.describeResult(); err != nil {
		return nil, err
	}
	var held []*backend.Buffer
	for _, e := range p.operands() {
		held = append(held, e.values.Buffer)
	}
	if err := backend.HoldOnHost(p.c, held...); err != nil {
		return nil, err
	}
	defer backend.Release(held...)
	if p.overwrite != nil {
		if p.target.values.Overlaps(&p.a.values) || p.target.values.Overlaps(&p.b.values) {
			return nil, p.c.Errorf(fault.Invalid, "the result overlaps an operand")
		}
		p.overwrite()
	}
	defer func() {
		for _, buffer := range p.copies {
			buffer.Free()
		}
	}()
	if err := p.align(); err != nil {
		return nil, err
	}
	return p.runOnHost(bits)
}

func (p *sparseProduct) operands() []*rawCompressed {
	if p.target == nil {
		return []*rawCompressed{p.a, p.b}
	}
	return []*rawCompressed{p.a, p.b, p.target}
}

// blocksFit reports whether the blocks of a are as wide as those of b are high.
func (p *sparseProduct) blocksFit() bool { return p.a.blockDims()[1] == p.b.blockDims()[0] }

// describeResult checks the shapes, and sets the result's outline.
func (p *sparseProduct) describeResult() error {
	a, b, target := p.a, p.b, p.target
	rows, inner := a.dims()
	bRows, columns := b.dims()
	batch, ok := agreedBatch(a.batchShape(), b.batchShape())
	if !ok || inner != bRows || len(a.denseShape())+len(b.denseShape()) > 0 {
		return p.c.Errorf(fault.Shape,
			"cannot multiply shapes %v and %v: they must be (batch..., m, k) and (batch..., k, n)", a.shape, b.shape)
	}
	s, block := structure{layout: a.layout &^ BSR, shape: []int{rows, columns}}, [2]int{1, 1}
	if p.blocksFit() {
		if block = [2]int{a.blockDims()[0], b.blockDims()[1]}; block != [2]int{1, 1} || (a.layout & b.layout).blocked() {
			s.layout |= BSR
		}
	}
	if target != nil {
		shape := slices.Concat(batch, s.shape)
		batch, ok = agreedBatch(batch, target.batchShape())
		if !ok || !slices.Equal(target.shape[target.batchAxes:], s.shape) ||
			(p.overwrite != nil && len(batch) != target.batchAxes) {
			return p.c.Errorf(fault.Shape, "shape %v does not fit the product of %v and %v, which has shape %v",
				target.shape, a.shape, b.shape, shape)
		}
		if target.blockDims() != block {
			return p.c.Errorf(fault.Shape, "%s does not fit the product, whose blocks are %d × %d",
				target.outline(), block[0], block[1])
		}
		s.layout = target.layout
	}
	s.block[0], s.block[1] = s.layout.orient(block[0], block[1])
	p.result = s.overBatch(batch)
	return nil
}

// align turns the product into one of matrices by rows whose blocks fit, with
// no plain axis that is too long for an array.
func (p *sparseProduct) align() (err error) {
	if p.result.layout.byColumn() {
		p.a, p.b = p.b, p.a
		p.a.structure, p.b.structure = p.a.transposed(), p.b.transposed()
	}
	if !p.blocksFit() {
		if err := p.rewrite(func(e *rawCompressed) bool { return e.entrySize() > 1 }, (*rawCompressed).splitBlocks); err != nil {
			return err
		}
	}
	if !p.a.layout.byColumn() && p.b.layout.byColumn() { // The inner axis is about to be compressed.
		if _, err := dropUnusedIndices(p.c, &p.a.structure, &p.b.structure); err != nil {
			return err
		}
	}
	if err := p.rewrite(func(e *rawCompressed) bool { return e.layout.byColumn() }, (*rawCompressed).switchAxis); err != nil {
		return err
	}
	sharingWidth := []*structure{&p.b.structure}
	if p.target != nil {
		sharingWidth = append(sharingWidth, &p.target.structure)
	}
	p.originalIndices, err = dropUnusedIndices(p.c, sharingWidth...)
	return err
}

// rewrite replaces those of a and b that need it by a changed copy.
func (p *sparseProduct) rewrite(needs func(*rawCompressed) bool, change func(*rawCompressed, call.Call) (*rawCompressed, error)) error {
	for _, e := range []*rawCompressed{p.a, p.b} {
		if needs(e) {
			changed, err := change(e, p.c)
			if err != nil {
				return err
			}
			*e, p.copies = *changed, append(p.copies, changed.values.Buffer)
		}
	}
	return nil
}

// runOnHost chooses the type of the indices: by default, none narrower than an operand's.
func (p *sparseProduct) runOnHost(bits int) (*rawCompressed, error) {
	lines, width := p.result.grid()
	largest, wide := max(lines, width), false
	for _, e := range p.operands() {
		largest, wide = max(largest, e.largestSize()), wide || !e.patterns[0].narrow()
	}
	if bits == 0 && wide {
		bits = 64
	}
	indexType, err := chooseIndexType(p.c, bits, largest)
	if err != nil {
		return nil, err
	}
	if indexType == element.Int32 {
		if e, err := multiplyLines[int32](p); bits == 32 || !errors.Is(err, spgemm.ErrIndexOverflow) {
			return e, err
		}
	}
	return multiplyLines[int64](p)
}

// A numericPhase writes the values of one member of out and, if asked, the indices of its pattern.
type numericPhase[I Index] func(
	c call.Call, product *spgemm.Product[I], out, a, b *rawCompressed, member int, withIndices bool, meter *call.Meter,
) error

// numericPhaseOf returns the one part of a product that depends on the element type.
func numericPhaseOf[I Index](t element.Type) numericPhase[I] {
	return element.Table[numericPhase[I]]{
		element.Float32: numericMember[float32, I], element.Float64: numericMember[float64, I],
		element.Int32: numericMember[int32, I], element.Int64: numericMember[int64, I],
		element.Complex64: numericMember[complex64, I], element.Complex128: numericMember[complex128, I],
	}[t]
}

func numericMember[T tensor.Element, I Index](
	c call.Call, product *spgemm.Product[I], out, a, b *rawCompressed, member int, withIndices bool, meter *call.Meter,
) error {
	values := func(e *rawCompressed) []T { return memory.As[T](e.memberWords(member % e.members())) }
	v := spgemm.Values[T]{
		A: values(a), B: values(b), C: values(out), Height: a.block[0], Inner: a.block[1], Width: b.block[1],
	}
	if withIndices {
		return spgemm.Fill(c, product, v, meter)
	}
	return spgemm.Refill(c, product, v, meter)
}

// multiplyLines runs an aligned product with indices of type I.
func multiplyLines[I Index](p *sparseProduct) (*rawCompressed, error) {
	numeric, batch := numericPhaseOf[I](p.a.values.Type), p.a.overBatch(p.result.batchShape())
	members, err := backend.Count(p.c, p.result.batchShape())
	if err != nil {
		return nil, err
	}
	if members == 1 && p.target == nil && p.a.entrySize()*p.b.entrySize() == 1 && p.device == (backend.Device{}) {
		return multiplyMatrices[I](p)
	}
	products, s, err := analyzeProducts[I](p, &batch, members)
	if err != nil {
		return nil, err
	}
	out := p.target
	if p.overwrite == nil {
		if out, err = allocateRaw(p.c, p.device, p.a.values.Type, s); err != nil {
			return nil, err
		}
	}
	meter := p.c.Meter(members * s.patterns[0].lines)
	fill := func(lo, hi int, withIndices bool) error {
		return batch.acrossBatch(p.c, hi-lo, func(c call.Call, i int) error {
			return numeric(c, products[(lo+i)%len(products)], out, p.a, p.b, lo+i, withIndices, meter)
		})
	}
	if p.overwrite != nil {
		return out, fill(0, members, false)
	}
	first := 0 // The members before this one write the patterns.
	if p.target == nil {
		first = len(products)
	}
	if err = fill(0, first, true); err == nil {
		err = fill(first, members, false)
	}
	if err != nil {
		out.values.Buffer.Free()
		return nil, err
	}
	if p.originalIndices != nil {
		for _, product := range products {
			product.Renumber(p.originalIndices)
		}
	}
	return out, nil
}

// multiplyMatrices is multiplyLines for two plain matrices on the Go heap, whose product may need no count.
func multiplyMatrices[I Index](p *sparseProduct) (*rawCompressed, error) {
	product, _, err := newMemberProduct[I](p.c, p, 0)
	if err != nil {
		return nil, err
	}
	values, err := element.Table[func(*sparseProduct, *spgemm.Product[I]) (*backend.Buffer, error)]{
		element.Float32: multiplyValues[float32, I], element.Float64: multiplyValues[float64, I],
		element.Int32: multiplyValues[int32, I], element.Int64: multiplyValues[int64, I],
		element.Complex64: multiplyValues[complex64, I], element.Complex128: multiplyValues[complex128, I],
	}[p.a.values.Type](p, product)
	if err != nil {
		return nil, err
	}
	if p.originalIndices != nil {
		product.Renumber(p.originalIndices)
	}
	_, width := p.result.grid()
	pattern := adoptPattern(width, product.C.Pointers, product.C.Indices)
	return settle(p.c, p.result.withPatterns(pattern), backend.RowMajor(values, p.a.values.Type, 0, []int{pattern.nnz}))
}

func multiplyValues[T tensor.Element, I Index](p *sparseProduct, product *spgemm.Product[I]) (*backend.Buffer, error) {
	lines, _ := p.result.grid()
	values, err := spgemm.Multiply(p.c, product, memory.As[T](p.a.memberWords(0)), memory.As[T](p.b.memberWords(0)), p.c.Meter(lines))
	return backend.WrapHost(values), err
}

// analyzeProducts does the symbolic phase, once if all patterns are shared and
// otherwise for each member. It returns the result's structure too, whose
// indices are yet to be written unless there is a target.
func analyzeProducts[I Index](p *sparseProduct, batch *structure, members int) ([]*spgemm.Product[I], structure, error) {
	lines, width := p.result.grid()
	if members == 0 {
		nothing, err := patternOfNothing(p.c, element.Of[I](), lines, width)
		return nil, p.result.withPatterns(nothing), err
	}
	count := 1
	for _, e := range p.operands() {
		count = max(count, len(e.patterns))
	}
	entryBytes, err := backend.Count(p.c, []int{p.a.values.Type.Size(), p.result.entrySize(), members / count})
	if err != nil {
		return nil, structure{}, err
	}
	products, patterns := make([]*spgemm.Product[I], count), make([]*Pattern, count)
	err = batch.acrossBatch(p.c, count, func(c call.Call, i int) (err error) {
		if products[i], err = analyzeMember[I](c, p, i, entryBytes); err == nil {
			patterns[i] = adoptPattern(width, products[i].C.Pointers, products[i].C.Indices)
		}
		return err
	})
	if err != nil {
		return nil, structure{}, err
	}
	return products, p.result.withPatterns(patterns...), nil
}

// newMemberProduct returns the product of one member, and its pattern in the target if there is one.
func newMemberProduct[I Index](c call.Call, p *sparseProduct, member int) (*spgemm.Product[I], spgemm.Pattern[I], error) {
	var patterns [3]spgemm.Pattern[I]
	for i, e := range p.operands() {
		pattern, err := e.pattern(member).asIndexType(c, element.Of[I]())
		if err != nil {
			return nil, patterns[2], err
		}
		patterns[i].Pointers, patterns[i].Indices = arrays[I](pattern)
	}
	product, err := spgemm.New(c, patterns[0], patterns[1], p.b.pattern(member).width)
	return product, patterns[2], err
}

func analyzeMember[I Index](c call.Call, p *sparseProduct, member, entryBytes int) (*spgemm.Product[I], error) {
	product, target, err := newMemberProduct[I](c, p, member)
	switch {
	case err != nil:
	case p.overwrite != nil:
		product.C = target
	case p.target != nil:
		err = product.Within(c, target)
	default:
		err = product.Count(c, entryBytes)
	}
	return product, err
}
