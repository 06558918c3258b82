package sparse

import (
	"context"
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/spgemm"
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
	return (&sparseProduct[T]{c: call.New(ctx, "sparse.SpGEMM", opts), opts: opts, a: *a, b: *b}).run()
}

// SpGEMMMasked is [SpGEMM] with only those entries that mask also stores,
// whatever their values. The rest are never stored. The mask has the rows,
// columns and blocks of the product, and gives the result its layout.
func SpGEMMMasked[T, M tensor.Element](
	ctx context.Context, mask *Compressed[M], a, b *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	p := sparseProduct[T]{c: call.New(ctx, "sparse.SpGEMMMasked", opts), opts: opts, a: *a, b: *b}
	p.target, p.held = new(mask.structure), mask.sampledBuffers()
	return p.run()
}

// SpGEMMTo overwrites the values of dst with those of a·b at dst's entries. An
// entry that the product lacks becomes zero, and the product's other entries
// are left out. The values of dst must not overlap those of a or b.
//
// It does no symbolic work, so a result of [SpGEMM] or [SpGEMMMasked] is a
// reusable symbolic phase: pass it as dst when only the operands' values change.
func SpGEMMTo[T tensor.Element](ctx context.Context, dst, a, b *Compressed[T], opts ...lacuna.Option) error {
	p := sparseProduct[T]{c: call.New(ctx, "sparse.SpGEMMTo", opts), opts: opts, a: *a, b: *b, dst: dst}
	p.target, p.held = new(dst.structure), dst.sampledBuffers()
	_, err := p.run()
	return err
}

// sparseProduct is one call of a sparse × sparse product. It rewrites its own
// copies of the operands until the lines of a select lines of b.
type sparseProduct[T tensor.Element] struct {
	c    call.Call
	opts []lacuna.Option
	a, b Compressed[T]

	target *structure     // of the mask or dst, if there is one
	dst    *Compressed[T] // nil unless the caller gave it
	held   []*backend.Buffer

	result structure // but for its patterns
	device backend.Device
	copies []*Compressed[T]
	places []int64 // the result's index for each of b's, if they were renumbered
}

func (p *sparseProduct[T]) run() (*Compressed[T], error) {
	var err error
	if p.result, err = productStructure(p.c, &p.a.structure, &p.b.structure, p.target, p.dst != nil); err != nil {
		return nil, err
	}
	held := slices.Concat(p.a.sampledBuffers(), p.b.sampledBuffers(), p.held)
	if err := backend.HoldOnHost(p.c, held...); err != nil {
		return nil, err
	}
	defer backend.Release(held...)
	if p.dst != nil && (p.dst.values.Overlaps(&p.a.values) || p.dst.values.Overlaps(&p.b.values)) {
		return nil, p.c.Errorf(fault.Invalid, "the result overlaps an operand")
	}
	p.device = p.a.values.Buffer.Device()
	defer func() {
		for _, m := range p.copies {
			m.Free()
		}
	}()
	if err := p.align(); err != nil {
		return nil, err
	}
	return p.runOnHost()
}

// productStructure checks the shapes of a product, and describes its result.
func productStructure(c call.Call, a, b, target *structure, isResult bool) (structure, error) {
	rows, inner := a.dims()
	bRows, columns := b.dims()
	batch, ok := agreedBatch(a.batchShape(), b.batchShape())
	if !ok || inner != bRows || len(a.denseShape())+len(b.denseShape()) > 0 {
		return structure{}, c.Errorf(fault.Shape,
			"cannot multiply shapes %v and %v: they must be (batch..., m, k) and (batch..., k, n)", a.shape, b.shape)
	}
	s := structure{layout: a.layout.unblocked(), shape: []int{rows, columns}}
	height, aInner := a.layout.orient(a.block[0], a.block[1])
	bInner, width := b.layout.orient(b.block[0], b.block[1])
	if aInner != bInner {
		height, width = 1, 1
	} else if height*width > 1 || (a.layout >= BSR && b.layout >= BSR) {
		s.layout += BSR
	}
	if target != nil {
		shape := slices.Concat(batch, s.shape)
		batch, ok = agreedBatch(batch, target.batchShape())
		if !ok || !slices.Equal(target.shape[target.batchAxes:], s.shape) || (isResult && len(batch) != target.batchAxes) {
			return s, c.Errorf(fault.Shape, "shape %v does not fit the product of %v and %v, which has shape %v",
				target.shape, a.shape, b.shape, shape)
		}
		s.layout = target.layout
		if h, w := s.layout.orient(target.block[0], target.block[1]); h != height || w != width {
			return s, c.Errorf(fault.Shape, "blocks of %d × %d do not fit the product's blocks of %d × %d", h, w, height, width)
		}
	}
	s.block[0], s.block[1] = s.layout.orient(height, width)
	return s.overBatch(batch), nil
}

// unblocked returns the layout without blocks that compresses the same axis.
func (l Layout) unblocked() Layout { return l & CSC }

// align turns the product into one of matrices by rows whose blocks fit, with
// no plain axis that is too long for an array.
func (p *sparseProduct[T]) align() error {
	a, b := &p.a, &p.b
	if p.result.layout.byColumn() {
		*a, *b = *b.T(), *a.T()
	}
	_, aInner := a.layout.orient(a.block[0], a.block[1])
	if bInner, _ := b.layout.orient(b.block[0], b.block[1]); aInner != bInner {
		if err := p.convert(Layout.unblocked); err != nil {
			return err
		}
	}
	if !a.layout.byColumn() && b.layout.byColumn() { // The inner axis is about to be compressed.
		if _, err := dropUnusedPlaces(p.c, &a.structure, &b.structure); err != nil {
			return err
		}
	}
	err := p.convert(func(l Layout) Layout { return l &^ CSC })
	if err != nil {
		return err
	}
	if p.target != nil {
		p.places, err = dropUnusedPlaces(p.c, &b.structure, p.target)
	} else {
		p.places, err = dropUnusedPlaces(p.c, &b.structure)
	}
	return err
}

func (p *sparseProduct[T]) convert(to func(Layout) Layout) error {
	for _, m := range []*Compressed[T]{&p.a, &p.b} {
		if layout := to(m.layout); layout != m.layout {
			// The caller's options describe the result, not this copy.
			converted, err := m.ToLayout(p.c.Context(), layout, innerOptions(p.opts, p.c.Threads())...)
			if err != nil {
				return p.c.Wrap(err)
			}
			*m, p.copies = *converted, append(p.copies, converted)
		}
	}
	return nil
}

// runOnHost chooses the type of the indices.
func (p *sparseProduct[T]) runOnHost() (*Compressed[T], error) {
	rows, columns := p.result.dims()
	sizes := []int{rows, columns, p.b.patterns[0].lines}
	for _, s := range []*structure{&p.a.structure, &p.b.structure, p.target} {
		for i := 0; s != nil && i < len(s.patterns); i++ {
			sizes = append(sizes, s.patterns[i].nnz)
		}
	}
	bits := indexBitsKey.Get(p.opts, 0)
	if p.dst != nil { // Its pattern stays as it is, so follow it where the operands allow.
		bits = 0
		if !p.target.patterns[0].narrow() {
			bits = 64
		}
	}
	indexType, err := chooseIndexType(p.c, bits, sizes...)
	if err != nil {
		return nil, err
	}
	if indexType == element.Int32 {
		if m, err := multiplyLines[T, int32](p); bits == 32 || !errors.Is(err, spgemm.ErrIndexOverflow) {
			return m, err
		}
	}
	return multiplyLines[T, int64](p)
}
