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
// each entry. A dense one does neither, so where enough cells are stored it is
// quicker to compute them all and pick those out.
const (
	denseRows  = 64       // rows in a task: whole strips at every level
	denseDepth = 256      // the longest piece of a strip
	sumsBytes  = 24 << 10 // the products from which entries are picked at a time
)

// denseShare is, by the bytes in a vector, the percentage of stored cells from which that holds.
// That of AVX2 is measured, and NEON borrows it. That of AVX-512 is an estimate between Intel's processors and AMD's.
var denseShare = [...]int{0: 101, 16: 65, 32: 65, 64: 40}

// isDense reports whether a band's entries, whose indices have the given span, are enough.
func isDense[T element.Float](rows, span, entries int) bool {
	strip := sddmm.StripRows[T]()
	cells := float64((rows+strip-1)/strip*strip) * float64(span)
	return span >= strip && 100*float64(entries) >= float64(denseShare[kernel.VectorBytes()])*cells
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
			for i, start := range p.Pointers[lo:][:height] {
				next[i] = start + I(countBelow(p.Indices[start:ends[i]], I(t.first)))
			}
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
