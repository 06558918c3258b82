package gpu

import (
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const tileItems = blockThreads*8 - 128 // kTileItems

// vectorTiles is VectorTiles in spmv.cu.
type vectorTiles struct {
	rows, entries backend.Address
	count         int
}

// A tiling shares out the entries and rows of a pattern for products with a vector.
type tiling struct {
	*backend.Buffer
	tiles    vectorTiles
	cutsRows bool
}

func (q *queue) tiling(p *backend.Pattern) tiling {
	count := ceilDiv(p.Lines+p.NNZ, tileItems)
	b, cut := q.buffer(element.Int64, 2*(count+1)), q.scratch(1, 8)
	tiles := vectorTiles{b.Address(), b.Address() + backend.Address(8*(count+1)), count}
	q.zero(element.Int64, cut, 1)
	q.launch(kernelFor("spmv", "cut_tiles"), q.over(count+1), tiles, cut, indicesIn(p.Pointers, p.IndexType), p.Lines, p.NNZ)
	return tiling{b, tiles, q.readInt(cut, 0) != 0}
}

func (q *queue) multiplyVector(t element.Type, k *product, p *backend.Pattern, members int) {
	type key struct{}
	kept := keep(q, p, key{}, func(q *queue) tiling { return q.tiling(p) })
	tiles := kept.tiles
	var carries backend.Address
	if kept.cutsRows {
		carries = q.scratch(members*tiles.count, 2*t.Size())
	}
	g := grid{x: tiles.count, y: members}
	q.launch(kernelFor("spmv", k.a.instance("multiply_vector"), t), g, k.a, k.x, k.finish, tiles, carries)
	if kept.cutsRows {
		g.x = ceilDiv(tiles.count*warpLanes, blockThreads)
		q.launch(kernelFor("spmv", "join_carries", t), g, k.a, k.finish, tiles, carries)
	}
}
