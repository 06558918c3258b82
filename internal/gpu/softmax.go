package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const (
	summaryBytes = 16 // sizeof(Summary)
	// A row gets a lane for so many values of an average one, and at least leastRowLanes.
	laneValues, leastRowLanes = 4, 4
)

// softmax is Softmax in softmax.cu.
type softmax struct {
	out            sparseRows
	in, upstream   backend.Address
	sets, channels int
	scale          float64
	summaries      backend.Address
	second         int
}

// Softmax implements backend.ProductKernels.
func (d *Device) Softmax(c call.Call, dst *backend.Compressed, in, upstream backend.Address, scale float64) error {
	k := kernelFor("softmax", "softmax", dst.Values.Type)
	if upstream != 0 {
		k = kernelFor("softmax", "softmax_gradient", dst.Values.Type)
	}
	return d.run(c, func(q *queue) {
		q.eachRun(dst, []int{dst.Members}, mostBlocksYZ, func(first, count int) {
			p, values := dst.Member(first)
			if p.NNZ == 0 {
				return
			}
			way := rowsOf(dst)
			if way == transposed && p.Width > p.NNZ {
				way = transposedCompact
			}
			out, pattern := q.view(dst, first, way)
			tasks, _ := q.tasks(pattern, laneBits(max(leastRowLanes, out.nnz/max(1, out.rows)/laneValues)))
			offset, sets := values-dst.Values.Address(), count*dst.Cell
			s := softmax{out, in + offset, upstream + offset, sets, dst.Cell, scale, q.scratch(sets*tasks.pieces, summaryBytes), 0}
			q.launch(k, grid{x: tasks.blocks(), y: min(sets, mostBlocksYZ)}, s, tasks)
			s.second, tasks.count = 1, tasks.pieces
			q.launch(k, grid{x: tasks.blocks(), y: min(sets, mostBlocksYZ)}, s, tasks)
		})
	})
}
