package sampled

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/kernel/sddmm"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// A sampled product loads a vector for each multiplication, and sums across it for
// each entry. A dense one does neither, so where rows are long and most cells are
// stored it is quicker to compute them all and pick those out.
const (
	denseRows  = 64       // rows in a task: whole strips at every level
	denseDepth = 256      // the longest piece of a strip
	sumsBytes  = 24 << 10 // the products from which entries are picked at a time
)

// Costs count the time that a sampled product takes for one vector. They are measured with AVX2.
const (
	costPerPiece = 4   // of an entry: the sum across a vector
	costPerVisit = 150 // of a row to a panel, for each piece
	// Wider vectors strain the loads, and on Intel's processors leave no port for the sums. This is an estimate.
	wideFactor = 1.5

	costPerDenseVector = 0.9
	costPerCell        = 1 // to store its sum
	costPerPick        = 8 // of an entry, for each piece of a strip
	costPerTransposed  = 8 // element of a left row
)

// isDense reports whether computing all of a band is quicker, given the span of its indices.
func (j *job[T, I]) isDense(rows, span, entries int) bool {
	strip, lanes := sddmm.StripRows[T](), sddmm.Lanes[T]()
	if !kernel.Vectorized() || span < strip {
		return false
	}
	parts := func(n, size int) float64 { return float64((n + size - 1) / size) }
	pieces, densePieces := parts(j.depth, j.pieceStride), parts(j.depth, denseDepth)
	perEntry := parts(j.depth, lanes) + costPerPiece*pieces
	if kernel.VectorBytes() > 32 {
		perEntry *= wideFactor
	}
	sampled := perEntry*float64(entries) + costPerVisit*pieces*float64(rows)*parts(span, j.panelRows)

	perCell := costPerDenseVector*float64(j.depth)/float64(lanes) + costPerCell*densePieces
	perRow := perCell*float64(span) + costPerTransposed*float64(j.depth)*parts(span, j.denseStep())
	return perRow*parts(rows, strip)*float64(strip)+costPerPick*densePieces*float64(entries) < sampled
}

func (j *job[T, I]) denseStep() int { return max(denseRows*8, taskWork/denseRows/j.depth) }

func (j *job[T, I]) splitDense(tiles []tile, band tile) []tile {
	span := band.end - band.first
	step := (span-1)/(1+(span-1)/j.denseStep()) + 1
	for first := band.first; first < band.end; first += step {
		for lo := band.lo; lo < band.hi; lo += denseRows {
			tiles = append(tiles, tile{
				member: band.member, lo: lo, hi: min(band.hi, lo+denseRows),
				first: first, end: min(band.end, first+step), dense: true,
			})
		}
	}
	return tiles
}

// byStrips computes all the products of a tile, a strip of rows at a time.
func (j *job[T, I]) byStrips(p *Product[T, I], t tile, s *scratch[T, I]) {
	n, size := sddmm.StripRows[T](), int(unsafe.Sizeof(T(0)))
	if s.strip == nil {
		s.strip, s.sums = memory.Aligned[T](n*min(j.depth, denseDepth)), memory.Aligned[T](sumsBytes/size)
	}
	chunk := min(len(s.sums)/n, p.Width) / sddmm.RowGroup * sddmm.RowGroup
	for lo := t.lo; lo < t.hi; lo += n {
		height := min(n, t.hi-lo)
		for at := 0; at < j.depth; at += denseDepth {
			strip := s.strip[:n*min(denseDepth, j.depth-at)]
			transposeInto(strip, n, p.Left.From(lo, at), height)
			next, ends := s.starts[:height], p.Pointers[lo+1:][:height]
			advance(next, p.Pointers[lo:], ends, p.Indices, t.first, t.first)
			for from := t.first; from < t.end; from += chunk {
				to := min(t.end, from+chunk)
				rows := (to - from + sddmm.RowGroup - 1) / sddmm.RowGroup * sddmm.RowGroup
				first := min(from, p.Width-rows) // The last group may reach back, but not past the end.
				sddmm.AllDots(s.sums[:rows*n], strip, p.Right.Data[first*p.Right.Stride+at:], p.Right.Stride)
				for i, e := range next {
					next[i] += I(pick(p.Out[e:ends[i]], p.Indices[e:ends[i]], s.sums[i:], n, first, to, at > 0))
				}
			}
		}
	}
}

// transposeInto makes some rows of m the first columns of a strip that is n wide.
func transposeInto[T element.Float](strip []T, n int, m spmm.Panel[T], rows int) {
	if rows < n {
		clear(strip)
	}
	// A cache line of each row at a time: the strip is larger than the first cache.
	const run = 16
	for depth, at := len(strip)/n, 0; at < depth; at += run {
		for i := range rows {
			for k, v := range m.Data[i*m.Stride+at:][:min(run, depth-at)] {
				strip[(at+k)*n+i] = v
			}
		}
	}
}

// pick stores, or adds, the sums of a row's entries whose indices are below end,
// and returns their number. The sums lie stride apart, from the index first on.
func pick[T element.Float, I element.Index](out []T, indices []I, sums []T, stride, first, end int, add bool) int {
	for e, index := range indices {
		if int(index) >= end {
			return e
		}
		sum := sums[(int(index)-first)*stride]
		if add {
			sum += out[e]
		}
		out[e] = sum
	}
	return len(indices)
}
