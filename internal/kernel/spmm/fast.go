//go:build (amd64 || arm64) && !purego

package spmm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// On NEON, two registers make a vector.
const vectorBytes, cacheLine = 32, 64

// routines is the assembly for one type of float and one size of vector.
type routines struct {
	size, vector int // in bytes
	wide         *routines
	tiles        [TileBytes/vectorBytes + 1]func( // by the number of vectors; 0 is for less than one
		pointers, indices, mask *int32, values, x, start, y, rowBias, columnBias *byte, alpha, beta float64,
		rows, xStride, startStride, yStride, last, ahead, lastEntry, reduce, finish, keep, relu, stream int)
	blocks [4]func( // by the number of rows, less one
		indices *int32, values, x, y *byte, blocks, blockColumns, blockBytes, xStride, yStride, last int)
	dots      func(pointers, indices *int32, values, x, y *byte, rows int)
	near, far func(words *uint32, order *uint16, values, x, y *byte, slices, stream int)
}

var (
	single = routines{size: 4, vector: vectorBytes, dots: dots32, near: nearSlices32, far: farSlices32}
	double = routines{size: 8, vector: vectorBytes, dots: dots64, near: nearSlices64, far: farSlices64}

	// A mask of n words starts n words before the middle.
	masks = [16]int32{-1, -1, -1, -1, -1, -1, -1, -1}
)

func init() {
	fill(single.tiles[:], tile32x0, tile32x1, tile32x2, tile32x3, tile32x4, tile32x5, tile32x6, tile32x7, tile32x8)
	fill(double.tiles[:], tile64x0, tile64x1, tile64x2, tile64x3, tile64x4, tile64x5, tile64x6, tile64x7, tile64x8)
	fill(single.blocks[:], block32x1, block32x2, block32x3, block32x4)
	fill(double.blocks[:], block64x1, block64x2, block64x3, block64x4)
}

// forRows returns the widest routines that rows of so many bytes can fill.
func (r *routines) forRows(bytes int) *routines {
	if kernel.VectorBytes() > r.vector && bytes >= r.wide.vector {
		return r.wide
	}
	return r
}

func fill[F any](table []F, functions ...F) { copy(table, functions) }

// assembly returns the routines for T and I, or nil if there are none to use.
func assembly[T element.Any, I element.Index]() *routines {
	if !kernel.Vectorized() || unsafe.Sizeof(I(0)) != 4 {
		return nil
	}
	switch element.Of[T]() {
	case element.Float32:
		return &single
	case element.Float64:
		return &double
	default:
		return nil
	}
}

func first[U, T any](s []T) *U { return (*U)(unsafe.Pointer(unsafe.SliceData(s))) }

// wholeCacheLines reports whether the start of y and a size are multiples of a cache
// line. Streaming parts of lines is slow, and streaming parts of vectors faults.
func wholeCacheLines[T any](y []T, bytes int) bool {
	return (uintptr(unsafe.Pointer(unsafe.SliceData(y)))|uintptr(bytes))%cacheLine == 0
}

func widen[T element.Any](v T) float64 {
	if unsafe.Sizeof(v) == 4 {
		return float64(*(*float32)(unsafe.Pointer(&v)))
	}
	return *(*float64)(unsafe.Pointer(&v))
}

func rowsFast[T element.Any, I element.Index](a CSR[T, I], p *Product[T]) bool {
	asm := assembly[T, I]()
	if asm == nil {
		return false
	}
	f, size := &p.Finish, asm.size
	alpha := 1.0
	if f.Scaled {
		alpha = widen(f.Alpha)
	}
	for column := 0; column < p.Width; {
		left := (p.Width - column) * size
		bytes := min(left, TileBytes)
		if left > TileBytes && left < TileBytes+vectorBytes {
			bytes = TileBytes / 2 // The rest would be less than a vector.
		}
		asm := asm.forRows(bytes)
		vectors, mask := (bytes+asm.vector-1)/asm.vector, &masks[0]
		if bytes < vectorBytes {
			vectors, mask = 0, &masks[len(masks)/2-bytes/4]
		}
		y := p.Y.From(0, column).Data
		stream := p.Stream && wholeCacheLines(y, p.Y.Stride*size|bytes)
		asm.tiles[vectors](first[int32](a.Pointers), first[int32](a.Indices), mask, first[byte](a.Values),
			first[byte](p.X.From(0, column).Data), first[byte](p.Start.From(0, column).Data), first[byte](y),
			first[byte](f.RowBias), first[byte](f.From(0, column).ColumnBias), alpha, widen(f.Beta),
			a.Len(), p.X.Stride*size, p.Start.Stride*size, p.Y.Stride*size, bytes-asm.vector,
			p.Ahead, len(a.Indices)-1,
			int(f.Reduce), element.OneIf(!f.Plain()), element.OneIf(f.Keeps()), element.OneIf(f.ReLU), element.OneIf(stream))
		column += bytes / size
	}
	return true
}

func dotsFast[T element.Any, I element.Index](y []T, a CSR[T, I], x []T) bool {
	asm := assembly[T, I]()
	if asm == nil {
		return false
	}
	asm.dots(first[int32](a.Pointers), first[int32](a.Indices), first[byte](a.Values),
		first[byte](x), first[byte](y), len(y))
	return true
}

func blocksFast[T element.Any, I element.Index](
	y Panel[T], indices []I, values []T, block [2]int, x Panel[T], width int,
) bool {
	asm := assembly[T, I]()
	if asm == nil || width*asm.size < vectorBytes || len(indices) == 0 {
		return false
	}
	asm = asm.forRows(width * asm.size / 2) // A routine takes two vectors.
	size, lanes := asm.size, asm.vector/asm.size
	for column := 0; column < width; column += 2 * lanes {
		// Vectors that would pass the end move back, and compute some sums twice.
		low, high := min(column, width-lanes), min(column+lanes, width-lanes)
		for r := 0; r < block[0]; r += len(asm.blocks) {
			asm.blocks[min(block[0]-r, len(asm.blocks))-1](first[int32](indices), first[byte](values[r*block[1]:]),
				first[byte](x.Data[low:]), first[byte](y.From(r, low).Data),
				len(indices), block[1], block[0]*block[1]*size, x.Stride*size, y.Stride*size, (high-low)*size)
		}
	}
	return true
}

func windowFast[T element.Any](y []T, w *Window, values, x []T, stream bool) bool {
	asm := assembly[T, int32]()
	if asm == nil {
		return false
	}
	slices := asm.far
	if w.Near {
		slices = asm.near
	}
	slices(first[uint32](w.Words), first[uint16](w.Order), first[byte](values), first[byte](x), first[byte](y),
		w.Slices, element.OneIf(stream && wholeCacheLines(y, 0)))
	return true
}
