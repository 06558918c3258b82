package search

import "slices"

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

// A Subset is a set of any numbers, in memory that follows how many they are.
type Subset struct {
	bits   Bits
	sorted []int // in place of bits, where those would be mostly empty
}

// NewSubset returns the set of those rows that are not negative.
func NewSubset(rows []int) *Subset {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return row < 0 })
	if len(rows) > 0 && slices.Max(rows)>>6 > 1<<14+4*len(rows) {
		slices.Sort(rows)
		return &Subset{sorted: rows}
	}
	return &Subset{bits: Bits(nil).With(rows)}
}

// Has reports whether row is in the set.
func (s *Subset) Has(row int) bool {
	if s.sorted == nil {
		return s.bits.Has(row)
	}
	_, found := slices.BinarySearch(s.sorted, row)
	return found
}
