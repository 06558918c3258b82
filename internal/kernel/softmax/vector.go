//go:build (amd64 || arm64) && !purego

package softmax

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/kernel/elementary"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// rowsVector is Rows in assembly, and reports whether it ran. The exponentials
// are one sweep over all rows, so that short rows waste no lanes on them.
func rowsVector[T element.Float](dst, src, work []T, ends []int, scale T) bool {
	if !kernel.Vectorized() {
		return false
	}
	if element.Of[T]() == element.Float32 {
		work := memory.As[float32](work)
		shift32(work, memory.As[float32](src), ends)
		elementary.Exp(work[:len(src)], float32(scale))
		normalize32(memory.As[float32](dst), work, ends)
	} else {
		work := memory.As[float64](work)
		shift64(work, memory.As[float64](src), ends)
		elementary.Exp(work[:len(src)], float64(scale))
		normalize64(memory.As[float64](dst), work, ends)
	}
	return true
}
