package search

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna/internal/engine/segment"
)

// A Subset is a set of any numbers, in memory that follows how many they are.
type Subset struct {
	sorted []int
	bits   segment.Bits // nil where they would be mostly empty

	translated atomic.Pointer[translation] // the latest
}

// NewSubset returns the set of those rows that are not negative.
func NewSubset(rows []int) *Subset {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return row < 0 })
	if len(rows) > 0 && slices.Max(rows)>>6 > 1<<14+4*len(rows) {
		slices.Sort(rows)
		return &Subset{sorted: slices.Compact(rows)}
	}
	s := &Subset{sorted: rows[:0], bits: segment.Bits(nil).With(rows)}
	s.sorted = slices.AppendSeq(s.sorted, s.bits.Between(0, math.MaxInt))
	return s
}

// Has reports whether row is in the set.
func (s *Subset) Has(row int) bool {
	if s.bits != nil {
		return s.bits.Has(row)
	}
	_, found := slices.BinarySearch(s.sorted, row)
	return found
}

// Between returns the rows from lo up to hi, in order. They must not be changed.
func (s *Subset) Between(lo, hi int) []int { return between(s.sorted, lo, hi) }

func between(sorted []int, lo, hi int) []int {
	from, _ := slices.BinarySearch(sorted, lo)
	count, _ := slices.BinarySearch(sorted[from:], hi)
	return sorted[from : from+count]
}

// marks is a set of a table's rows that is emptied in the time it took to fill.
type marks struct {
	bits segment.Bits
	rows []int32
}

// reset empties the set, and makes room for so many rows.
func (m *marks) reset(rows int) {
	for _, row := range m.rows {
		m.bits[row>>6] = 0
	}
	if m.rows = m.rows[:0]; len(m.bits) <= rows>>6 {
		m.bits = make(segment.Bits, rows>>6+1)
	}
}

// add reports whether the row is new.
func (m *marks) add(row int32) bool {
	word, bit := &m.bits[row>>6], uint64(1)<<(row&63)
	if *word&bit != 0 {
		return false
	}
	*word, m.rows = *word|bit, append(m.rows, row)
	return true
}
