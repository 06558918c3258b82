package sparse

import (
	"iter"

	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/strided"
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
		index, size := make([]int, len(m.shape)), m.entrySize()
		batch, matrix, dense := index[:m.batchAxes], index[m.batchAxes:], index[m.batchAxes+2:]
		cell := size / (m.block[0] * m.block[1])
		for member := 0; len(values) > 0; member++ {
			r := m.pattern(member).reader()
			for line := range m.pattern(member).lines {
				for k, end := r.span(line); k < end; k++ {
					for i, x := range values[:size] {
						along, across := line, r.place(k)
						if size > 1 {
							along, across = along*m.block[0]+i/cell/m.block[1], across*m.block[1]+i/cell%m.block[1]
							strided.Unravel(dense, i%cell, m.denseShape())
						}
						strided.Unravel(batch, member, m.batchShape())
						matrix[0], matrix[1] = m.layout.orient(along, across)
						if !yield(index, x) {
							return
						}
					}
					values = values[size:]
				}
			}
		}
	}
}
