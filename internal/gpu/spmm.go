package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

var _ backend.ProductKernels = (*Device)(nil)

const (
	bandRows  = 64        // kBandRows
	panelRows = warpLanes // kPanelRows
	// From this density on, a band uses each row of a panel often enough to repay loading it.
	panelDensity = 1.0 / 16
	// Bands are split until there are about this many blocks, of at least leastPanels
	// each. It does not follow the GPU's size, since it decides the order of sums.
	panelBlocks, leastPanels = 256, 4
	partBytes                = 16 // the most that a part of a long row takes for a column
)

// finish is Finish in operands.cuh.
type finish struct {
	y                     denseRows
	columnStride, columns int
	bias                  backend.Address
	biasStrides           [2]int
	alpha, beta           float64
	mean, relu            int32
	chunked               int
}

// product is Product in spmm.cu.
type product struct {
	a          sparseRows
	x          denseRows
	finish     finish
	winners    denseRows
	sign       float64
	first, end int
	parts      backend.Address
	slots      int
}

// A reduction names the kernels for the rows and for joining the parts of long ones.
type reduction struct{ rows, join string }

var (
	summed  = reduction{"multiply_sum", "join_sum"}
	extreme = reduction{"multiply_extreme", "join_extreme"}
	winner  = reduction{"multiply_winner", "join_winner"} // writes winners, and no result
	routed  = reduction{"multiply_routed", "join_sum"}    // reads winners, which lie as X does
)

// Multiply implements backend.ProductKernels.
func (d *Device) Multiply(c call.Call, p *backend.Product) error {
	how := summed
	if isExtreme(p.Reduce) {
		how = extreme
	}
	return d.run(c, func(q *queue) { q.multiply(p, how, nil) })
}

func isExtreme(r spmm.Reduction) bool { return r == spmm.Max || r == spmm.Min }

// multiply runs a product. A result without the batch axes of X gets the sum over them.
func (q *queue) multiply(p *backend.Product, how reduction, winners *backend.Array) {
	x, t := &p.X, p.X.Type
	_, _, columns := matrixShape(&p.Y)
	vector := columns == 1 && how == summed
	if !vector {
		x = q.chunked(x)
	}
	k := product{sign: 1, finish: finish{
		columnStride: p.Y.Strides[len(p.Y.Strides)-1], columns: columns, chunked: element.OneIf(isChunked(&p.Y)),
		bias: p.Bias, biasStrides: p.BiasStrides, alpha: p.Alpha, beta: p.Beta,
		mean: int32(element.OneIf(p.Reduce == spmm.Mean)), relu: int32(element.OneIf(p.ReLU)),
	}}
	if p.Reduce == spmm.Min {
		k.sign = -1
	}
	mostPieces := 1 + 2*p.A.Patterns[0].NNZ*p.A.Block[0]*p.A.Block[1]/longestTask
	sums, most := len(p.Y.Shape) < len(x.Shape), max(1, q.budget()/partBytes/mostPieces/columns)
	if sums {
		most = 1
	}
	q.eachRun(p.A, commonBatch(p.A, x, &p.Y), most, func(first, count int) {
		var pattern *backend.Pattern
		if k.a, pattern = q.view(p.A, first, rowsOf(p.A)); p.Arranged {
			k.a.order = indexArray{}
		}
		k.x, k.finish.y, k.winners = membersFrom(x, first), membersFrom(&p.Y, first), membersFrom(winners, first)
		if sums && first > 0 {
			k.finish.beta = 1
		}
		switch {
		case vector:
			q.multiplyVector(t, &k, pattern, count)
		case how == summed && k.a.density() >= panelDensity && k.a.rows >= bandRows/2 && columns >= warpLanes/2*chunk(t):
			q.multiplyPanels(t, k, count)
		default:
			q.multiplyTasks(t, how, k, pattern, count)
		}
	})
}

// eachSlice calls do for slices of the result's columns, so that neither the grid nor
// the parts grow with their number. Its grid lacks x, and has so many lanes across.
func (q *queue) eachSlice(t element.Type, k product, members, lanes int, do func(k product, g grid)) {
	tile := lanes * chunk(t)
	step := tile * min(mostBlocksYZ, max(1, q.budget()/partBytes/max(1, members*k.slots*tile)))
	k.parts = q.scratch(members*k.slots*min(step, ceilDiv(k.finish.columns, tile)*tile), partBytes)
	for ; k.first < k.finish.columns; k.first = k.end {
		k.end = min(k.first+step, k.finish.columns)
		do(k, grid{y: members, z: ceilDiv(k.end-k.first, tile)})
	}
}

func (q *queue) multiplyTasks(t element.Type, how reduction, k product, p *backend.Pattern, members int) {
	all, long := q.tasks(p, laneBits(ceilDiv(k.finish.columns, chunk(t))))
	k.slots = all.pieces
	if how == summed {
		how.rows = k.a.instance(how.rows)
	}
	q.eachSlice(t, k, members, 1<<all.laneBits, func(k product, g grid) {
		g.x = all.blocks()
		q.inSteps(g, all.blockEntries()*chunk(t)<<all.laneBits, func(g grid, firstBlock int) {
			all.firstBlock = firstBlock
			q.launch(kernelFor("spmm", how.rows, t), g, k, all)
		})
		g.x = long.blocks()
		q.launch(kernelFor("spmm", how.join, t), g, k, long)
	})
}

func (q *queue) multiplyPanels(t element.Type, k product, members int) {
	bands, panels := ceilDiv(k.a.rows, bandRows), ceilDiv(k.a.columns, panelRows)
	tiles := members * bands * ceilDiv(k.finish.columns, warpLanes*chunk(t))
	span := max(leastPanels, ceilDiv(panels, max(1, panelBlocks/tiles)))
	splits := ceilDiv(panels, span)
	rows := taskList{pieces: splits, laneBits: laneBits(warpLanes)}
	if splits > 1 {
		rows.count, k.slots = k.a.rows, k.a.rows*splits
	}
	q.eachSlice(t, k, members, warpLanes, func(k product, g grid) {
		g.x = bands * splits
		q.inSteps(g, bandRows*span*panelRows*warpLanes*chunk(t), func(g grid, firstBlock int) {
			q.launch(kernelFor("spmm", k.a.instance("multiply_panels"), t), g, k, splits, span*panelRows, uint32(firstBlock))
		})
		g.x = rows.blocks()
		q.launch(kernelFor("spmm", summed.join, t), g, k, rows)
	})
}
