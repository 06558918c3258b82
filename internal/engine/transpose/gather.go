package transpose

import (
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Gather sets entry k of dst to entry order[k] of src, with the axes of its
// block exchanged. A block of src has the given shape, in cells of cell words.
func Gather[I element.Index](c call.Call, dst, src []uint32, order []I, block [2]int, cell int) error {
	size := block[0] * block[1] * cell
	if size == 0 {
		return nil
	}
	return c.Ranges(len(order), max(1, csr.Grain/size), func(_, lo, hi int) {
		dst, order := dst[lo*size:hi*size], order[lo:hi]
		switch {
		case FlipsBlocks(block):
			for k, from := range order {
				csr.FlipBlock(dst[k*size:], src[int(from)*size:], block, cell)
			}
		case size == 1:
			gatherWords(dst, src, order)
		case size == 2:
			gatherWords(memory.As[uint64](dst), memory.As[uint64](src), order)
		case size == 4:
			gatherWords(memory.As[complex128](dst), memory.As[complex128](src), order)
		default:
			for k, from := range order {
				copy(dst[k*size:(k+1)*size], src[int(from)*size:])
			}
		}
	})
}

// FlipsBlocks reports whether a transpose changes the order inside a block.
func FlipsBlocks(block [2]int) bool { return block[0] > 1 && block[1] > 1 }
