package search

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/kernel/score"
)

// skipping is the scratch space of maxScore.
type skipping[T Float] struct {
	longLists  []longList[T] // the longest first
	essential  []score.Cursor[T]
	skipTo     []int            // by cursor: the end of its postings in the block, or 0 if it is essential
	sizes      []score.Entry[T] // of the query's entries in panels, with their positions among the maxima of tiles
	tileBounds [2][blockTiles]T
	hotTiles   [blockTiles]score.Entry[T]
	hotHits    []score.Entry[T]
}

// A longList is one of the query's lists that has block maxima.
type longList[T Float] struct {
	cursor, start int
	size          T // of the query's weight
	blocks        []score.Entry[T]
}

// maxScore searches for a short query, a block of rows at a time. Entries whose
// greatest parts together cannot lift a row into the selection are not essential:
// only the other lists yield candidates, and a block without one is skipped (Turtle
// and Flood's MaxScore, 1995, with the maxima of Ding and Suel, "Faster Top-k Document
// Retrieval Using Block-Max Indexes", 2011).
func (w *Worker[T]) maxScore(q *query[T], m *blockMaxima[T]) {
	t, size := w.table, blockTiles*score.Tile[T]()
	w.reserve(size)
	w.prime(q)
	w.loadMaxima(q, m)
	cursors := w.cursorsOf(q)
	for end := 0; w.nextWanted(end) < t.Rows() && !w.isSettled(q) && w.c.Context().Err() == nil; {
		first := w.nextWanted(end) / size * size
		if first > end {
			w.seek(q, first)
		}
		for _, list := range w.longLists {
			cursors[list.cursor].At = list.start + int(list.blocks[first/size].At)
		}
		end = min(first+size, t.Rows())
		w.maxScoreBlock(q, m, block[T]{first: first, sums: w.sums[:end-first]})
	}
}

// prime bounds a top k by the rows with the greatest weights in the query's shortest list,
// which holds its rarest column.
func (w *Worker[T]) prime(q *query[T]) {
	const postingsPerRow = 256 // to read, for each row that is scored
	shortest := w.table.postings[:0]
	for i := q.cursorsFrom; i < q.cursorsTo; i++ {
		list := w.table.postings[w.cursors[i].At:w.ends[i]]
		if len(list) > w.goal.K && (len(shortest) == 0 || len(list) < len(shortest)) {
			shortest = list
		}
	}
	if len(shortest) == 0 || q.isFull() {
		return
	}
	rows, count := w.someRows[:0], w.goal.K+1 // One may be the query's own row.
	for part := range slices.Chunk(shortest, min(postingsPerRow, len(shortest)/count)) {
		best := part[0]
		for _, e := range part {
			if e.Value > best.Value {
				best = e
			}
		}
		if rows = append(rows, w.offset+int(best.At)); len(rows) == count {
			break
		}
	}
	w.someRows = rows
	w.offerRows(q, rows)
	w.restart(q)
}

func (w *Worker[T]) loadMaxima(q *query[T], m *blockMaxima[T]) {
	w.longLists, w.sizes, w.skipTo = w.longLists[:0], w.sizes[:0], resize(w.skipTo, q.lists())
	for i, c := range w.cursorsOf(q) {
		if blocks, ok := m.lists[c.At]; ok {
			w.longLists = append(w.longLists, longList[T]{i, c.At, score.Abs(c.Weight), blocks})
		}
	}
	slices.SortFunc(w.longLists, func(a, b longList[T]) int { return int(b.blocks[m.blocks].At - a.blocks[m.blocks].At) })
	for span := q.position; span < len(w.spans)-2; span += len(w.group) {
		for _, e := range w.entries[w.spans[span]:w.spans[span+1]] {
			column := int(e.At) / w.table.columnStride
			w.sizes = append(w.sizes, score.Entry[T]{At: int32(column * m.blocks * blockTiles), Value: score.Abs(e.Value)})
		}
	}
}

// boundOf returns the most that a weight of one size can score with one of at most
// another. The margin is for the roundings of the part and of sums of such bounds, of
// which a short query has far fewer than 2^10.
func (w *Worker[T]) boundOf(size, most T) T {
	if w.op == score.Product {
		return size * most * boundMargin
	}
	return min(size, most) * boundMargin
}

const boundMargin = 1 + 0x1p-12

// plus returns a filter for sums that lack a part of at most the given size.
func plus[T Float](f score.Filter[T], part T) score.Filter[T] {
	f.Limit += part
	return f
}

func (w *Worker[T]) maxScoreBlock(q *query[T], m *blockMaxima[T], b block[T]) {
	t, index := w.table, b.first/(blockTiles*score.Tile[T]())
	f := w.filter(q)
	relaxed := q.Relax(f)
	var inPanels T
	for _, e := range w.sizes {
		inPanels += w.boundOf(e.Value, m.ofBlocks[int(e.At)/blockTiles+index])
	}
	if t.passesUntouched(plus(relaxed, inPanels)) {
		w.offerByTiles(q, m, b, f)
		return
	}
	if hits, ok := w.byEssentials(q, b, index, plus(relaxed, inPanels)); ok {
		w.offerHits(q, f, b.first, w.completeHits(q, b, w.byLengths(q, f, b, hits)))
		return
	}
	b.postings = w.addPostings(q, b)
	w.work.postings += b.postings
	if b.postings*revisitShare >= len(b.sums) && t.passesFew(q.withoutPanels(f), b) {
		w.scanBlock(q, b) // It reads the lengths in one stream.
		return
	}
	hits := w.byLengths(q, f, b, w.touched(q, b, plus(relaxed, inPanels)))
	w.offerHits(q, f, b.first, w.completeHits(q, b, inOrder(hits)))
}

// touched is passing for a filter that no row passes without a posting, but in no order.
func (w *Worker[T]) touched(q *query[T], b block[T], f score.Filter[T]) []score.Entry[T] {
	norms, lengths := w.table.norms[b.first:], w.table.lengths[b.first:]
	if b.postings*revisitShare >= len(b.sums) {
		return score.Scan(b.sums, norms, lengths, f, w.hits)
	}
	return score.Revisit(b.sums, norms, lengths, f, w.hits, b.first, w.table.postings, w.cursorsOf(q))
}

// Skipping a list pays where it is so many times longer than the essential ones.
const lopsidedLists = 8

// byEssentials returns the rows of a block that may pass a filter, with their sums over
// the lists, and moves the cursors past it. It reads only the essential lists, and looks
// their rows up in the others. It fails where reading all would be quicker.
func (w *Worker[T]) byEssentials(q *query[T], b block[T], index int, f score.Filter[T]) ([]score.Entry[T], bool) {
	t, cursors, spared := w.table, w.cursorsOf(q), 0
	if w.signed { // Then a sum in another order may differ by more than its noise.
		return nil, false
	}
	clear(w.skipTo)
	for _, list := range w.longLists {
		if more := plus(f, w.boundOf(list.size, list.blocks[index].Value)); !t.passesUntouched(more) {
			f, w.skipTo[list.cursor] = more, list.start+int(list.blocks[index+1].At)
			spared += w.skipTo[list.cursor] - cursors[list.cursor].At
		}
	}
	essential, left := w.essential[:0], 0
	for i, c := range cursors {
		if w.skipTo[i] == 0 {
			essential, left = append(essential, c), left+w.ends[q.cursorsFrom+i]-c.At
		}
	}
	// The essential lists may have to be read twice.
	if w.essential = essential; spared*(t.Rows()-b.first) <= lopsidedLists*left*len(b.sums) {
		return nil, false
	}
	w.work.postings += score.Scatter(w.op, 0, b.sums, b.first, t.postings, essential)
	hits := score.Revisit(b.sums, t.norms[b.first:], t.lengths[b.first:], f, w.hits, b.first, t.postings, essential)
	if costPerLookUp*float64(len(hits)*len(cursors)) > 4*costPerPosting*float64(spared) { // Those are revisited too.
		return nil, false
	}
	for i := range cursors {
		if c := &cursors[i]; w.skipTo[i] > 0 {
			c.From, c.At = c.At, w.skipTo[i]
		} else {
			*c, essential = essential[0], essential[1:]
		}
	}
	for i, hit := range inOrder(hits) {
		hits[i].Value = w.sumAt(cursors, int32(b.first)+hit.At)
	}
	return hits, true
}

// sumAt returns the sum of a row over the postings that the cursors last covered.
func (w *Worker[T]) sumAt(cursors []score.Cursor[T], row int32) T {
	own, theirs := w.a[:0], w.b[:0]
	for _, c := range cursors {
		list := w.table.postings[c.From:c.At]
		if len(list) == 0 {
			continue
		}
		for len(list) > 1 { // A binary search without branches.
			half := len(list) / 2
			list = list[half&int((list[half].At-row-1)>>31):][:len(list)-half]
		}
		if list[0].At == row {
			own, theirs = append(own, c.Weight), append(theirs, list[0].Value)
		}
	}
	w.a, w.b = own, theirs
	return score.Sum(w.op, 0, own, theirs)
}

// offerByTiles offers a block in which the panels alone may lift a row into the
// selection. They are added only to the hot tiles, where their maxima allow that,
// and to the rows of the lists.
func (w *Worker[T]) offerByTiles(q *query[T], m *blockMaxima[T], b block[T], f score.Filter[T]) {
	t, tile, relaxed := w.table, score.Tile[T](), q.Relax(f)
	tiles := (len(b.sums) + tile - 1) / tile
	bounds, spare := &w.tileBounds[0], w.tileBounds[1][:tiles]
	clear(bounds[:])
	if len(w.sizes) > 0 {
		span := [2]int32{0, int32(len(w.sizes))}
		score.AddPanels(min(w.op, score.Min), bounds[:], m.ofTiles[b.first/tile:], w.sizes, span[:], along[T](tiles, tile))
	}
	// A tile is hot if its bound passes with the norm that is best for it.
	bestNorm := T(t.leastNorm)
	if relaxed.X < 0 {
		bestNorm = T(t.mostNorm)
	}
	isHot := score.Filter[T]{Limit: (relaxed.Limit - (relaxed.Base + relaxed.X*bestNorm)) / boundMargin, Floor: T(math.Inf(-1))}
	copy(spare, bounds[:])
	hot := score.Scan(spare, spare, spare, isHot, w.hotTiles[:])
	b.postings = w.addPostings(q, b)
	w.work.postings += b.postings
	if 2*len(hot) > tiles || isHot.Limit > 0 {
		w.scanBlock(q, b)
		return
	}
	hits := w.hotHits[:0]
	for _, h := range hot {
		lo := int(h.At) * tile
		piece := b.slice(lo, min(lo+tile, len(b.sums)))
		w.addPanels(w.op, q, piece)
		for _, hit := range score.Scan(piece.sums, t.norms[piece.first:], t.lengths[piece.first:], f, w.hits) {
			hits = append(hits, score.Entry[T]{At: int32(lo) + hit.At, Value: hit.Value})
		}
		w.work.scanned += len(piece.sums)
	}
	inHotTiles := len(hits)
	for _, hit := range w.touched(q, b, score.Filter[T]{Floor: 0}) {
		if more := plus(relaxed, bounds[int(hit.At)/tile]*boundMargin); more.Passes(hit.Value, bestNorm, 0) {
			hits = append(hits, hit)
		}
	}
	hits = hits[:inHotTiles+len(w.byLengths(q, f, b, hits[inHotTiles:]))]
	w.addLanes(q, b.first, hits[inHotTiles:])
	w.hotHits = hits
	w.offerHits(q, f, b.first, inOrder(hits))
}
