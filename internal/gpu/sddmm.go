package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	sampleLanes = 8  // kSampleLanes
	sampleTile  = 64 // kSampleTile
	// From this density and depth on, whole tiles from shared memory beat single entries from the cache.
	tileDensity, tileDepth = 1.0 / 8, 16
)

// sampling is Sampling in sddmm.cu.
type sampling struct {
	out                  sparseRows
	left, right, winners denseRows
	depth, adds          int
}

// Sample implements backend.ProductKernels.
func (d *Device) Sample(c call.Call, dst *backend.Compressed, left, right *backend.Array) error {
	return d.run(c, func(q *queue) { q.sample(dst, asStored, left, right, nil) })
}

// sample takes a row of left for each row of a view of dst. One matrix for a batch
// of operands gets the sum over them. The winners lie as left does, and may be nil.
func (q *queue) sample(dst *backend.Compressed, way direction, left, right, winners *backend.Array) {
	left, right = q.chunked(left), q.chunked(right)
	t, batch, most := left.Type, commonBatch(dst, left, right), mostBlocksYZ
	members, _ := memory.Product(batch...)
	sums := dst.Members < members
	if sums {
		most = 1
	}
	_, _, depth := matrixShape(left)
	q.eachRun(dst, batch, most, func(first, count int) {
		out, pattern := q.view(dst, first, way)
		s := sampling{
			out, membersFrom(left, first), membersFrom(right, first), membersFrom(winners, first),
			depth, element.OneIf(sums && first > 0),
		}
		switch {
		case out.nnz == 0:
		case winners == nil && out.density() >= tileDensity && depth >= tileDepth && min(out.rows, out.columns) >= sampleTile/2:
			across := ceilDiv(out.columns, sampleTile)
			g := grid{x: across * ceilDiv(out.rows, sampleTile), y: count}
			q.inSteps(g, sampleTile*sampleTile*depth, func(g grid, firstBlock int) {
				q.launch(kernelFor("sddmm", "sample_tiles", t), g, s, across, uint32(firstBlock))
			})
		default:
			name := "sample_tasks"
			if winners != nil {
				name = "sample_routed"
			}
			tasks, _ := q.tasks(pattern, laneBits(sampleLanes))
			q.inSteps(grid{x: tasks.blocks(), y: count}, tasks.blockEntries()*depth, func(g grid, firstBlock int) {
				tasks.firstBlock = firstBlock
				q.launch(kernelFor("sddmm", name, t), g, s, tasks)
			})
		}
	})
}
