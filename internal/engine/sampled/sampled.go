// Package sampled computes the product L·Rᵀ of two dense matrices at the
// entries of a sparse pattern (SDDMM), on plain slices.
package sampled

import (
	"math/bits"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel/sddmm"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	bandRows       = 256      // rows in a task, which share each packed panel
	taskWork       = 1 << 24  // multiplications in a task
	entryWork      = 16       // the cost of an entry or a row beside its multiplications
	panelBytes     = 24 << 10 // pieces of right rows that stay in the first-level cache
	leastPanelRows = 32       // the fewest rows that repay packing a panel
	panelRun       = 8        // the fewest entries that a row has in a panel, on average
	cachedBytes    = 256 << 10
)

// A Product is one member of a batch: Out[e] is the dot product of Left's row
// for the row of entry e and Right's row for its index. With blocks, rows and
// indices count blocks, and an entry is a row-major block.
type Product[T element.Float, I element.Index] struct {
	Pointers, Indices []I
	Width             int
	Out               []T
	Left, Right       spmm.Panel[T]
}

// A tile is a task: the entries of some rows whose indices are in [first, end).
type tile struct {
	member, lo, hi int
	first, end     int
	whole          bool // no entry of the rows is left out
	packed, dense  bool
}

// scratch is one worker's space.
type scratch[T element.Float, I element.Index] struct {
	starts, ends, limits [bandRows]I
	panel, strip, sums   []T
}

type job[T element.Float, I element.Index] struct {
	depth, pieceStride, panelRows int
	block                         [2]int
	blockPointers, blockIndices   []int32 // a dense block as a pattern
}

func newJob[T element.Float, I element.Index](depth int, block [2]int) job[T, I] {
	size, lanes := int(unsafe.Sizeof(T(0))), sddmm.Lanes[T]()
	stride := min(sddmm.Piece[T](), (depth+lanes-1)/lanes*lanes)
	return job[T, I]{depth: depth, block: block, pieceStride: stride, panelRows: panelBytes / size / stride}
}

// Run computes a batch of products whose rows are depth long.
func Run[T element.Float, I element.Index](c call.Call, products []Product[T, I], depth int, block [2]int) error {
	if depth == 0 {
		return c.For(len(products), func(_, i int) { clear(products[i].Out) })
	}
	j := newJob[T, I](depth, block)
	tiles, work, err := j.cut(c, products)
	if err != nil {
		return err
	}
	if len(tiles) == 0 {
		return c.Err()
	}
	if err := j.describeBlock(c); err != nil {
		return err
	}
	spaces := make([]*scratch[T, I], c.Threads())
	meter := c.Meter(len(tiles))
	grain := max(1, len(tiles)/(1+work/(taskWork/64)))
	return c.Ranges(len(tiles), grain, func(worker, lo, hi int) {
		if spaces[worker] == nil {
			spaces[worker] = new(scratch[T, I])
		}
		for _, t := range tiles[lo:hi] {
			j.do(&products[t.member], t, spaces[worker])
		}
		meter.Add(hi - lo)
	})
}

func (j *job[T, I]) blocked() bool { return j.block != [2]int{1, 1} }

func (j *job[T, I]) describeBlock(c call.Call) (err error) {
	if !j.blocked() {
		return nil
	}
	j.blockPointers = []int32{0}
	rows := max(1, min(j.block[0], taskWork/j.block[1])) // so that the pointers fit
	if j.blockIndices, err = call.Grow(c, j.blockIndices, rows*j.block[1]); err != nil {
		return err
	}
	for range rows {
		for column := range j.block[1] {
			j.blockIndices = append(j.blockIndices, int32(column))
		}
		j.blockPointers = append(j.blockPointers, int32(len(j.blockIndices)))
	}
	return nil
}

// cut splits the products into bands of rows, and heavy bands by their indices.
func (j *job[T, I]) cut(c call.Call, products []Product[T, I]) (tiles []tile, total int, err error) {
	for member := range products {
		p := &products[member]
		for lo, rows := 0, len(p.Pointers)-1; lo < rows; lo += bandRows {
			t := tile{member: member, lo: lo, hi: min(rows, lo+bandRows)}
			entries := int(p.Pointers[t.hi] - p.Pointers[lo])
			if entries == 0 {
				continue
			}
			work := entries*j.block[0]*j.block[1]*(j.depth+entryWork) + (t.hi-lo)*entryWork
			total += work
			parts := 1 + work/taskWork
			if tiles, err = call.Grow(c, tiles, parts); err != nil {
				return nil, 0, err
			}
			tiles = j.split(tiles, p, t, entries, parts)
		}
	}
	return tiles, total, nil
}

func (j *job[T, I]) split(tiles []tile, p *Product[T, I], t tile, entries, parts int) []tile {
	rows := t.hi - t.lo
	mayPack := !j.blocked() && rows >= leastPanelRows && entries >= panelRun*rows
	if t.whole = parts == 1; t.whole && !mayPack {
		return append(tiles, t)
	}
	first, end := p.Width, 0
	for row := t.lo; row < t.hi; row++ {
		if indices := p.Indices[p.Pointers[row]:p.Pointers[row+1]]; len(indices) > 0 {
			first, end = min(first, int(indices[0])), max(end, int(indices[len(indices)-1])+1)
		}
	}
	span := end - first
	if mayPack && j.isDense(rows, span, entries) {
		t.first, t.end = first, end
		return j.splitDense(tiles, t)
	}
	step := (span-1)/parts + 1
	if t.packed = mayPack && span > j.panelRows && span <= entries*j.panelRows/(panelRun*rows); t.packed {
		step = (step + j.panelRows - 1) / j.panelRows * j.panelRows
	}
	for t.first = first; t.first < end; t.first = t.end {
		t.end = t.first + min(step, end-t.first)
		tiles = append(tiles, t)
	}
	return tiles
}

func (j *job[T, I]) do(p *Product[T, I], t tile, s *scratch[T, I]) {
	if t.dense {
		j.byStrips(p, t, s)
		return
	}
	starts, ends := p.Pointers[t.lo:t.hi], p.Pointers[t.lo+1:t.hi+1]
	if !t.whole {
		height := copy(s.limits[:], ends)
		advance(s.starts[:height], starts, ends, p.Indices, t.first, t.first)
		if !t.packed { // Each panel finds its own ends.
			advance(s.limits[:height], s.starts[:height], ends, p.Indices, t.end, t.end-t.first)
		}
		starts, ends = s.starts[:height], s.limits[:height]
	}
	pass := sddmm.Pass[T, I]{
		Out: p.Out, Indices: p.Indices, Starts: starts, Ends: ends,
		LeftStride: p.Left.Stride, RightStride: p.Right.Stride,
	}
	left := p.Left.Data[t.lo*j.block[0]*p.Left.Stride:]
	switch {
	case j.blocked():
		j.byBlocks(&pass, left, p.Right.Data)
	case t.packed:
		j.byPanels(&pass, left, p.Right, t, s)
	default:
		pass.Prefetch = len(p.Right.Data) > cachedBytes/int(unsafe.Sizeof(T(0)))
		byPieces(&pass, left, p.Right.Data, j.depth)
	}
}

func byPieces[T element.Float, I element.Index](pass *sddmm.Pass[T, I], left, right []T, depth int) {
	for at := 0; at < depth; at += pass.Depth {
		pass.Left, pass.Right, pass.Depth, pass.Add = left[at:], right[at:], min(sddmm.Piece[T](), depth-at), at > 0
		pass.Dots()
	}
}

// byPanels serves crowded tiles. It packs one piece of a few right rows, which
// at a power-of-two stride would crowd into a fraction of the cache's sets, and
// sweeps all the left rows over them.
func (j *job[T, I]) byPanels(pass *sddmm.Pass[T, I], left []T, right spmm.Panel[T], t tile, s *scratch[T, I]) {
	if s.panel == nil {
		s.panel = memory.Aligned[T](j.panelRows * j.pieceStride)
	}
	limits := pass.Ends
	height := copy(s.starts[:], pass.Starts)
	pass.Starts, pass.Ends, pass.Right, pass.RightStride = s.starts[:height], s.ends[:height], s.panel, j.pieceStride
	for pass.First = t.first; pass.First < t.end; pass.First += j.panelRows {
		rows := min(j.panelRows, t.end-pass.First)
		advance(pass.Ends, pass.Starts, limits, pass.Indices, pass.First+rows, rows)
		for at := 0; at < j.depth; at += pass.Depth {
			pass.Left, pass.Depth, pass.Add = left[at:], min(sddmm.Piece[T](), j.depth-at), at > 0
			for row := range rows {
				copy(s.panel[row*j.pieceStride:][:pass.Depth], right.Data[(pass.First+row)*right.Stride+at:])
			}
			pass.Dots()
		}
		copy(pass.Starts, pass.Ends)
	}
}

// advance moves each row's start past its indices below a bound, and writes that to found. As indices
// rise strictly, the caller knows the most that there can be. The binary searches of all rows
// go in step and take no branch, so that their cache misses overlap.
func advance[I element.Index](found, starts, ends, indices []I, bound, most int) {
	starts, ends = starts[:len(found)], ends[:len(found)]
	longest := 0
	for i, start := range starts {
		found[i], longest = start, max(longest, int(ends[i]-start))
	}
	for step := 1 << bits.Len(uint(min(longest, most))) / 2; step > 0; step /= 2 {
		for i, e := range found {
			probe := int(e) + step - 1
			inRow := (probe - int(ends[i])) >> 63
			below := (int(indices[probe&inRow]) - bound) >> 63
			found[i] = e + I(step&inRow&below)
		}
	}
}

// byBlocks treats each block as a small matrix with a full pattern.
func (j *job[T, I]) byBlocks(entries *sddmm.Pass[T, I], left, right []T) {
	height, width, most := j.block[0], j.block[1], len(j.blockPointers)-1
	pass := sddmm.Pass[T, int32]{Indices: j.blockIndices, LeftStride: entries.LeftStride, RightStride: entries.RightStride}
	for blockRow, start := range entries.Starts {
		for e := int(start); e < int(entries.Ends[blockRow]); e++ {
			columns := right[int(entries.Indices[e])*width*pass.RightStride:]
			for row := 0; row < height; row += most {
				rows := min(most, height-row)
				pass.Starts, pass.Ends = j.blockPointers[:rows], j.blockPointers[1:rows+1]
				pass.Out = entries.Out[(e*height+row)*width:]
				byPieces(&pass, left[(blockRow*height+row)*pass.LeftStride:], columns, j.depth)
			}
		}
	}
}
