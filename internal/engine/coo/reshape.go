package coo

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Reshape returns the indices in shape to that have the row-major offsets of l in shape from.
func (l *List) Reshape(c call.Call, from, to []int) (List, error) {
	out, err := Raw(c, len(to), l.Count, NeedsWide(to))
	if err != nil {
		return out, err
	}
	words := max(1, len(ExactProduct(from).Bits()))
	return out, c.Ranges(out.Count, GrainOf(len(from)+len(to)), func(_, lo, hi int) {
		offset := make(longNumber, words, words+8) // The spare room keeps other threads off its cache line.
		for entry := lo; entry < hi; entry++ {
			for axis, length := range from {
				offset.multiplyAdd(length, l.At(entry, axis))
			}
			for axis, length := range slices.Backward(to) { // This leaves offset at zero.
				out.Set(entry, axis, offset.divide(length))
			}
		}
	})
}

// ExactProduct returns the number of indices in a shape, which may pass 64 bits.
func ExactProduct(shape []int) *big.Int {
	product := big.NewInt(1)
	for _, length := range shape {
		product.Mul(product, big.NewInt(int64(length)))
	}
	return product
}

// A longNumber is a row-major offset that may pass 64 bits, least word first.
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
