package search

import (
	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// blockMaxima holds the largest size of a weight in each block of rows, for the
// columns in panels and the long lists. For panels it has that of each tile too.
type blockMaxima[T Float] struct {
	blocks int
	// By where a list begins: for each block, its maximum and how many postings come
	// before it, and then how many there are in all.
	lists map[int][]score.Entry[T]
	// Column after column. Those of tiles are laid out as panels whose rows are tiles.
	ofBlocks, ofTiles []T
}

// A list with fewer postings than this for each block is quicker to read than to skip.
const leastPostingsPerBlock = 8

func newBlockMaxima[T Float](c call.Call, t *Table[T]) (m *blockMaxima[T], err error) {
	tile := score.Tile[T]()
	size := blockTiles * tile
	m = &blockMaxima[T]{blocks: (t.Rows() + size - 1) / size, lists: map[int][]score.Entry[T]{}}
	var long []int
	for _, info := range t.infos {
		if info.at > 0 && int(info.count) >= leastPostingsPerBlock*m.blocks {
			long = append(long, info.at)
		}
	}
	room, err := call.Make[score.Entry[T]](c, len(long)*(m.blocks+1))
	if err != nil {
		return nil, err
	}
	for i, start := range long {
		m.lists[start] = room[i*(m.blocks+1):][:m.blocks+1]
	}
	if m.ofBlocks, err = call.Make[T](c, t.dense*m.blocks); err != nil {
		return nil, err
	}
	if m.ofTiles, err = call.Make[T](c, t.dense*m.blocks*blockTiles); err != nil {
		return nil, err
	}
	err = c.For(len(long)+t.dense, func(_, task int) {
		if task < len(long) {
			m.measureList(m.lists[long[task]], t.postings[long[task]:])
			return
		}
		column := task - len(long)
		for first := 0; first < t.Rows(); first += tile {
			most := score.Largest(t.panelsFrom(first)[column*t.columnStride:][:tile])
			m.ofTiles[column*m.blocks*blockTiles+first/tile] = most
			m.ofBlocks[column*m.blocks+first/size] = max(m.ofBlocks[column*m.blocks+first/size], most)
		}
	})
	return m, err
}

func (m *blockMaxima[T]) measureList(blocks, list []score.Entry[T]) {
	at := 0
	for i := range blocks {
		blocks[i].At = int32(at)
		end := min((i+1)*blockTiles*score.Tile[T](), score.End)
		for ; int(list[at].At) < end; at++ {
			if size := score.Abs(list[at].Value); size > blocks[i].Value {
				blocks[i].Value = size
			}
		}
	}
}
