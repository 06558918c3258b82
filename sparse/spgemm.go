package sparse

import (
	"context"
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/spgemm"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// SpGEMM returns the product of two sparse tensors of shapes (batch..., m, k)
// and (batch..., k, n). An operand without batch axes serves every member.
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
	p.target = mask.erase()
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
	p.target, p.overwrite = dst.erase(), dst.touch
	_, err := p.run(0)
	return err
}

// sparseProduct is one call of a sparse × sparse product. It rewrites its own
// descriptions of the operands until the lines of a select lines of b.
type sparseProduct struct {
	c         call.Call
	a, b      *erased
	target    *erased // the mask or dst, if there is one
	overwrite func()  // set if the target is dst, and called before that is written

	result structure // but for its patterns
	device backend.Device
	copies []*backend.Buffer

	originalIndices []int64 // the result's index for each of b's, if they were renumbered
}

func newSparseProduct[T tensor.Element](c call.Call, a, b *Compressed[T]) *sparseProduct {
	return &sparseProduct{c: c, a: a.erase(), b: b.erase(), device: a.raw.values.Buffer.Device()}
}

// run checks and holds the operands, and gives the result indices of the given bits, or for 0 the default.
func (p *sparseProduct) run(bits int) (*erased, error) {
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

func (p *sparseProduct) operands() []*erased {
	if p.target == nil {
		return []*erased{p.a, p.b}
	}
	return []*erased{p.a, p.b, p.target}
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
		if err := p.rewrite(func(e *erased) bool { return e.entrySize() > 1 }, (*erased).splitBlocks); err != nil {
			return err
		}
	}
	if !p.a.layout.byColumn() && p.b.layout.byColumn() { // The inner axis is about to be compressed.
		if _, err := dropUnusedPlaces(p.c, &p.a.structure, &p.b.structure); err != nil {
			return err
		}
	}
	if err := p.rewrite(func(e *erased) bool { return e.layout.byColumn() }, (*erased).switchAxis); err != nil {
		return err
	}
	sharingWidth := []*structure{&p.b.structure}
	if p.target != nil {
		sharingWidth = append(sharingWidth, &p.target.structure)
	}
	p.originalIndices, err = dropUnusedPlaces(p.c, sharingWidth...)
	return err
}

// rewrite replaces those of a and b that need it by a changed copy.
func (p *sparseProduct) rewrite(needs func(*erased) bool, change func(*erased, call.Call) (*erased, error)) error {
	for _, e := range []*erased{p.a, p.b} {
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
func (p *sparseProduct) runOnHost(bits int) (*erased, error) {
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
