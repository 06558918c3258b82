package segment

import (
	"iter"
	"math/bits"
	"slices"
)

// Bits is a set of rows, with one bit for every row up to the last.
type Bits []uint64

// Has reports whether row is in the set.
func (b Bits) Has(row int) bool { return row>>6 < len(b) && b[row>>6]>>(row&63)&1 != 0 }

// With returns a copy of the set with more rows.
func (b Bits) With(rows []int) Bits {
	if len(rows) == 0 {
		return b
	}
	more := make(Bits, max(len(b), slices.Max(rows)>>6+1))
	copy(more, b)
	for _, row := range rows {
		more[row>>6] |= 1 << (row & 63)
	}
	return more
}

// Between yields the rows of the set from lo up to hi, in order.
func (b Bits) Between(lo, hi int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := lo >> 6; i < len(b) && i<<6 < hi; i++ {
			for word := b[i]; word != 0; word &= word - 1 {
				if row := i<<6 + bits.TrailingZeros64(word); lo <= row && row < hi && !yield(row) {
					return
				}
			}
		}
	}
}

// Append adds to the set, in place and from row first on, those of another set from lo up to hi.
func (b Bits) Append(first int, other Bits, lo, hi int) Bits {
	b = append(b, make(Bits, max(0, (first+hi-lo)>>6+2-len(b)))...)
	for row := lo; row < hi && row>>6 < len(other); row += 64 - row&63 {
		word, at := other[row>>6]>>(row&63), first+row-lo
		if hi-row < 64 {
			word &= 1<<(hi-row) - 1
		}
		b[at>>6] |= word << (at & 63)
		b[at>>6+1] |= word >> (64 - at&63)
	}
	return b
}
