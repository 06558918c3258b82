package sparse

import (
	"iter"

	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// All iterates over the stored values in the order of storage, each with its
// index (batch..., row, column, dense...). The index is reused from one step to
// the next. Like [Compressed.At], it panics after Free or away from the CPU.
func (m *Compressed[T]) All() iter.Seq2[[]int, T] {
	return func(yield func([]int, T) bool) {
		values, err := m.UnsafeValues()
		if err != nil {
			panic(fault.In("sparse.Compressed.All", err))
		}
		m.raw.eachIndex(len(values), func(index []int, at int) bool { return yield(index, values[at]) })
	}
}

// eachIndex yields the index and the number of each of the count stored values.
func (s *structure) eachIndex(count int, yield func(index []int, at int) bool) {
	index, size := make([]int, len(s.shape)), s.entrySize()
	batch, matrix, dense := index[:s.batchAxes], index[s.batchAxes:], index[s.batchAxes+2:]
	cell := size / (s.block[0] * s.block[1])
	for member, at := 0, 0; at < count; member++ {
		r := s.pattern(member).reader()
		for line := range s.pattern(member).lines {
			for k, end := r.Span(line); k < end; k++ {
				for i := range size {
					along, across := line, r.Column(k)
					if size > 1 {
						along, across = along*s.block[0]+i/cell/s.block[1], across*s.block[1]+i/cell%s.block[1]
						strided.Unravel(dense, i%cell, s.denseShape())
					}
					strided.Unravel(batch, member, s.batchShape())
					matrix[0], matrix[1] = s.layout.orient(along, across)
					if !yield(index, at) {
						return
					}
					at++
				}
			}
		}
	}
}
