package sparse

import (
	"context"
	"math/big"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Permute returns a copy whose axis i is axis axes[i] of m. The sparse axes must
// stay before the dense ones. The entries keep their order.
func (m *COO[T]) Permute(ctx context.Context, axes []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.permute(call.New(ctx, "sparse.COO.Permute", opts), axes))
}

func (e *erasedCOO) permute(c call.Call, axes []int) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	if err := strided.CheckPermutation(c, e.shape, axes); err != nil {
		return nil, err
	}
	rank := e.coords.rank
	if rank > 0 && slices.Max(axes[:rank]) >= rank {
		return nil, c.Errorf(fault.Invalid, "axes %v mix the %d sparse axes of shape %v with its dense ones",
			axes, rank, e.shape)
	}
	coords, err := e.coords.gather(c, nil, axes[:rank], e.coords.isWide())
	if err != nil {
		return nil, err
	}
	src, order := e.entries(), []int{0}
	for _, axis := range axes[rank:] {
		order = append(order, 1+axis-rank)
	}
	src.Shape, src.Strides = pickAxes(src.Shape, order), pickAxes(src.Strides, order)
	return e.withValues(c, cooStructure{pickAxes(e.shape, axes), coords}, &src)
}

// withValues returns the tensor on e's device that has structure s and a copy of src.
func (e *erasedCOO) withValues(c call.Call, s cooStructure, src *backend.Array) (*erasedCOO, error) {
	values, err := backend.Clone(c, e.device(), src.Type, src)
	if err != nil {
		return nil, err
	}
	return &erasedCOO{s, backend.RowMajor(values.Buffer, values.Type, 0, []int{values.Len()})}, nil
}

// Reshape returns a copy with the same elements in row-major order under another
// shape, one of whose sparse lengths may be -1. The shape must end in m's dense
// axes. The entries keep their order, so a coalesced tensor stays coalesced.
func (m *COO[T]) Reshape(ctx context.Context, shape []int, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.reshape(call.New(ctx, "sparse.COO.Reshape", opts), shape))
}

func (e *erasedCOO) reshape(c call.Call, shape []int) (*erasedCOO, error) {
	if err := e.hold(c); err != nil {
		return nil, err
	}
	defer e.release()
	s, err := e.reshaped(c, shape)
	if err != nil {
		return nil, err
	}
	return e.withValues(c, s, &e.values)
}

func (s *cooStructure) reshaped(c call.Call, asked []int) (cooStructure, error) {
	shape, err := s.completeShape(c, asked)
	if err != nil {
		return cooStructure{}, err
	}
	from, to := s.sparseShape(), shape[:len(shape)-len(s.denseShape())]
	coords, err := rawCoords(c, len(to), s.coords.count, needsWide(to))
	if err != nil {
		return cooStructure{}, err
	}
	words := max(1, len(exactProduct(from).Bits()))
	return cooStructure{shape, coords}, c.Ranges(coords.count, grainOf(len(from)+len(to)), func(_, lo, hi int) {
		place := make(longNumber, words, words+8) // The spare room keeps other threads off its cache line.
		for entry := lo; entry < hi; entry++ {
			for axis, length := range from {
				place.multiplyAdd(length, s.coords.at(entry, axis))
			}
			for axis, length := range slices.Backward(to) { // This leaves place at zero.
				coords.set(entry, axis, place.divide(length))
			}
		}
	})
}

// completeShape checks a shape for Reshape, and fills in its -1.
func (s *cooStructure) completeShape(c call.Call, asked []int) ([]int, error) {
	rank := len(asked) - len(s.denseShape())
	if rank < 0 || !slices.Equal(asked[rank:], s.denseShape()) {
		return nil, c.Errorf(fault.Shape, "shape %v does not end in the dense axes %v of shape %v",
			asked, s.denseShape(), s.shape)
	}
	shape := slices.Clone(asked)
	open := slices.Index(shape, -1)
	if open >= 0 {
		shape[open] = 1
	}
	if rank > 0 && slices.Min(shape) < 0 {
		return nil, c.Errorf(fault.Shape, "shape %v has a negative length other than a single -1", asked)
	}
	places := exactProduct(s.sparseShape())
	if open >= 0 {
		if slices.Contains(shape[:rank], 0) {
			return nil, c.Errorf(fault.Shape, "the -1 in shape %v is ambiguous beside a length of 0", asked)
		}
		length := new(big.Int).Quo(places, exactProduct(shape[:rank]))
		if !length.IsInt64() {
			return nil, c.Errorf(fault.TooLarge, "the -1 in shape %v would be %v, which is too large", asked, length)
		}
		shape[open] = int(length.Int64())
	}
	if exactProduct(shape[:rank]).Cmp(places) != 0 {
		return nil, c.Errorf(fault.Shape, "the %v places of shape %v cannot take shape %v", places, s.shape, asked)
	}
	return shape, nil
}

func exactProduct(shape []int) *big.Int {
	product := big.NewInt(1)
	for _, length := range shape {
		product.Mul(product, big.NewInt(int64(length)))
	}
	return product
}

// A longNumber is a row-major place that may pass 64 bits, least word first.
// Unlike a big.Int, it divides without allocating.
type longNumber []uint64

func (n longNumber) multiplyAdd(factor, term int) {
	carry := uint64(term)
	for i, word := range n {
		high, low := bits.Mul64(word, uint64(factor))
		n[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
}

// divide leaves the quotient in n and returns the remainder.
func (n longNumber) divide(divisor int) int {
	var rest uint64
	for i, word := range slices.Backward(n) {
		n[i], rest = bits.Div64(rest, word, uint64(divisor))
	}
	return int(rest)
}

// pickAxes returns the numbers that belong to the given axes.
func pickAxes(numbers, axes []int) []int {
	picked := make([]int, len(axes))
	for i, axis := range axes {
		picked[i] = numbers[axis]
	}
	return picked
}
