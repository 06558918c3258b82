package search

import (
	"sort"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// The rows in a block, in tiles. One query's sums stay in the first-level cache;
// in a crowded table the whole group has sums at once. Long blocks cut posting
// lists into fewer pieces, so a table with hardly any takes short ones, whose sums
// stay in the second-level cache.
const (
	blockTiles        = 128
	crowdedBlockTiles = 48
	denseBlockTiles   = 4
	bandTiles         = 4 // see addPanelsAcross
)

const leastSeek = 1024 // rows; fewer are quicker to sum than to seek past

// block is one query's sums for some rows. Its capacity ends on a whole tile.
type block[T Float] struct {
	first    int
	sums     []T
	postings int  // how many were added
	complete bool // whether the panels were added too
}

func (b block[T]) slice(lo, hi int) block[T] {
	b.first, b.sums = b.first+lo, b.sums[lo:hi]
	return b
}

// holding puts the sums of hits back into a block that was cleared.
func (b block[T]) holding(hits []score.Entry[T]) block[T] {
	for _, hit := range hits {
		b.sums[hit.At] = hit.Value
	}
	return b
}

// sweep takes the loaded group through the table. It gives visit each block of
// each query that is not done, in order of rows; visit must clear the sums. It
// leaves out most rows before next(row), the first row from there on that is wanted.
func (w *Worker[T]) sweep(next func(row int) int, visit func(q *query[T], b block[T])) {
	t, tile := w.table, score.Tile[T]()
	busy := 0
	for i := range w.group {
		if !w.group[i].done {
			busy++
		}
	}
	size, stride := blockTiles*tile, 0
	// Going across the panels costs as much for the queries that are done.
	crowded := t.isCrowded() && busy > max(1, len(w.group)/4)
	if crowded {
		if size = crowdedBlockTiles * tile; len(t.Values)-t.inPanels < t.Rows() {
			size = denseBlockTiles * tile
		}
		stride = size + tile/4 // The odd cache line spreads the queries over the cache's sets.
	}
	w.reserve(blockTiles*tile + stride*len(w.group))
	for first := 0; busy > 0; first += size {
		wanted := next(first)
		if wanted >= t.Rows() {
			return
		}
		if wanted-first >= min(size, leastSeek) {
			first = wanted &^ (tile - 1)
			for i := range w.group {
				if q := &w.group[i]; !q.done {
					w.seek(q, first)
				}
			}
		}
		rows := min(size, t.Rows()-first)
		if crowded {
			for i := range w.group {
				if q := &w.group[i]; !q.done {
					w.addPostings(q, block[T]{first: first, sums: w.sums[i*stride:][:rows]})
				}
			}
			w.addPanelsAcross(first, rows, stride)
		}
		busy = 0
		for i := range w.group {
			q, b := &w.group[i], block[T]{first: first, sums: w.sums[i*stride:][:rows], complete: crowded}
			if q.done || w.c.Context().Err() != nil {
				if crowded {
					clear(b.sums)
				}
				continue
			}
			if !crowded {
				b.postings = w.addPostings(q, b)
			}
			visit(q, b)
			busy++
		}
	}
}

// reserve makes room for so many sums, and for all else that a block needs.
func (w *Worker[T]) reserve(sums int) {
	rows := blockTiles * score.Tile[T]()
	if len(w.sums) < sums {
		w.sums = memory.Aligned[T](sums)
	}
	if w.hits == nil {
		w.hits, w.spares = make([]score.Entry[T], rows), [2][]T{memory.Aligned[T](rows), memory.Aligned[T](rows)}
	}
}

// seek moves a query's cursors on to the rows from first on.
func (w *Worker[T]) seek(q *query[T], first int) {
	postings := w.table.postings
	for i := q.cursorsFrom; i < q.cursorsTo; i++ {
		c := &w.cursors[i]
		c.At += postingsBefore(postings[c.At:w.ends[i]], first)
	}
}

func postingsBefore[T Float](list []score.Entry[T], row int) int {
	return sort.Search(len(list), func(j int) bool { return int(list[j].At) >= row })
}

// addPostings adds the query's posting lists to a block, and returns how many
// postings that took.
func (w *Worker[T]) addPostings(q *query[T], b block[T]) int {
	return w.addRuns(b, w.cursorsOf(q), q.run, q.run*q.run, w.spares[:])
}

// addRuns sums each span of cursors apart, and those in spans a run times shorter.
// [Worker.rescore] follows the same order.
func (w *Worker[T]) addRuns(b block[T], cursors []score.Cursor[T], run, span int, spares [][]T) int {
	if len(cursors) <= run {
		return score.Scatter(w.op, w.table.metric.P, b.sums, b.first, w.table.postings, cursors)
	}
	added := w.addRuns(b, cursors[:min(span, len(cursors))], run, span/run, spares[1:])
	spare := block[T]{first: b.first, sums: spares[0][:len(b.sums)]}
	for lo := span; lo < len(cursors); lo += span {
		if n := w.addRuns(spare, cursors[lo:min(lo+span, len(cursors))], run, span/run, spares[1:]); n > 0 {
			moveSums(b.sums, spare.sums)
			added += n
		}
	}
	return added
}

// moveSums adds a spare to some sums, and clears it.
func moveSums[T Float](sums, spare []T) {
	// Each tile of the spare is a panel of one column.
	one, span := [1]score.Entry[T]{{Value: 1}}, [2]int32{0, 1}
	score.AddPanels(score.Product, sums, spare[:cap(spare)], one[:], span[:], along[T](len(sums), score.Tile[T]()))
	clear(spare)
}

// rewind moves cursors back to the start of the block that they last covered.
func rewind[T Float](cursors []score.Cursor[T]) {
	for i := range cursors {
		cursors[i].At = cursors[i].From
	}
}

// along is the walk of one query over the tiles of some rows.
func along[T Float](rows, tileStride int) score.Walk {
	tile := score.Tile[T]()
	return score.Walk{Steps: (rows + tile - 1) / tile, Sums: tile, Panel: tileStride}
}

// addPanels adds one query's entries in panels to a block.
func (w *Worker[T]) addPanels(op score.Op, q *query[T], b block[T]) {
	t := w.table
	for span := q.position; span < len(w.spans)-2; span += len(w.group) {
		switch {
		case w.spans[span] == w.spans[span+1]:
		case t.stored != nil:
			w.addStoredStrip(op, b, w.entries[w.spans[span]:w.spans[span+1]])
		default:
			walk := along[T](len(b.sums), t.tileStride)
			walk.Order = t.metric.P
			score.AddPanels(op, b.sums, t.panelsFrom(b.first), w.entries, w.spans[span:], walk)
		}
	}
}

// addLanes is addPanels for some rows of a block.
func (w *Worker[T]) addLanes(q *query[T], first int, hits []score.Entry[T]) {
	t := w.table
	for span := q.position; span < len(w.spans)-2 && q.inPanels > 0; span += len(w.group) {
		score.AddLanes(w.op, t.metric.P, hits, t.panelsFrom(first), t.tileStride, w.entries[w.spans[span]:w.spans[span+1]])
	}
}

// addPanelsAcross takes the whole group across each strip of each panel while
// that is in the first-level cache, and meanwhile fetches the next. It goes by
// bands of tiles, so that the sums and a strip's entries stay in the second.
func (w *Worker[T]) addPanelsAcross(first, rows, stride int) {
	t, tile := w.table, score.Tile[T]()
	for lo := 0; lo < rows && w.c.Context().Err() == nil; lo += bandTiles * tile {
		hi := min(rows, lo+bandTiles*tile)
		for strip := range t.strips() {
			for row := lo; row < hi; row += tile {
				next := t.tileStride + strip*t.strip*tile
				if row+tile >= hi && strip+1 < t.strips() {
					next = (lo-row)/tile*t.tileStride + (strip+1)*t.strip*tile
				}
				w.addStrip(w.sums[row:], stride, t.panelsFrom(first+row), strip, next)
			}
		}
	}
}

// addStrip adds one strip of one panel for the whole group, and fetches the
// strip at the offset next.
func (w *Worker[T]) addStrip(sums []T, stride int, panel []T, strip, next int) {
	t, size := w.table, len(w.group)
	spans, columns, done := w.spans[strip*size:], min(t.strip, t.dense-strip*t.strip), 0
	if entries := w.entries[spans[0]:spans[size]]; w.op == score.Product && len(entries) == size*columns {
		done = score.AddFull(sums, stride, panel, entries, size)
	}
	walk := score.Walk{Steps: size - done, Sums: stride, Spans: 1, Prefetch: next, PrefetchGap: score.Tile[T]() / 2, Order: t.metric.P}
	score.AddPanels(w.op, sums[done*stride:], panel, w.entries, spans[done:], walk)
}
