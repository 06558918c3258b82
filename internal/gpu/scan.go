package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const scanTile = blockThreads * 8 // kScanTile

// prefixSum replaces each of n integers of type t by the sum of those before it.
func (q *queue) prefixSum(t element.Type, values backend.Address, n int) {
	q.scope(func() {
		tiles := ceilDiv(n, scanTile)
		var sums backend.Address
		if tiles > 1 {
			sums = q.scratch(tiles, t.Size())
			q.launch(kernelFor("scan", "sum_tiles", t), grid{x: tiles}, sums, values, n)
			q.prefixSum(t, sums, tiles)
		}
		q.launch(kernelFor("scan", "scan_tiles", t), grid{x: tiles}, values, sums, n)
	})
}
