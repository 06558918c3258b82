//go:build !purego

package sddmm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// The assembly reads this many indices beyond an entry in order to prefetch.
const lookahead = 16 + 4

type routine[T element.Float] func(out *T, indices, starts, ends *int32, rows int, left, right *T,
	leftBytes, rightBytes, first int, mask *int32, prefetchEnd int, add bool)

// A table has, for AVX2 and for AVX-512, the routines for partial pieces of one
// to eight vectors, and then that for a whole piece.
type table[T element.Float] [2][pieceVectors + 1]routine[T]

var (
	routines32 = table[float32]{
		{dots1x32, dots2x32, dots3x32, dots4x32, dots5x32, dots6x32, dots7x32, dots8x32, dotsFull32},
		{
			dots1x32Wide, dots2x32Wide, dots3x32Wide, dots4x32Wide,
			dots5x32Wide, dots6x32Wide, dots7x32Wide, dots8x32Wide, dotsFull32Wide,
		},
	}
	routines64 = table[float64]{
		{dots1x64, dots2x64, dots3x64, dots4x64, dots5x64, dots6x64, dots7x64, dots8x64, dotsFull64},
		{
			dots1x64Wide, dots2x64Wide, dots3x64Wide, dots4x64Wide,
			dots5x64Wide, dots6x64Wide, dots7x64Wide, dots8x64Wide, dotsFull64Wide,
		},
	}
)

// The vector at masks[16-n] selects n words.
var masks = [32]int32{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}

// dotsVector runs the pass in assembly, and reports whether it could.
func dotsVector[T element.Float, I element.Index](p *Pass[T, I]) bool {
	if !kernel.Vectorized() {
		return false
	}
	switch p := any(p).(type) {
	case *Pass[float32, int32]:
		run(&routines32, p)
	case *Pass[float64, int32]:
		run(&routines64, p)
	default:
		return false
	}
	return true
}

func run[T element.Float](all *table[T], p *Pass[T, int32]) {
	routines, size, lanes := &all[kernel.Current()-kernel.AVX2], int(unsafe.Sizeof(T(0))), Lanes[T]()
	whole := (p.Depth - 1) / lanes
	dots, mask := routines[whole], &masks[len(masks)/2-(p.Depth-whole*lanes)*size/4]
	if p.Depth == Piece[T]() {
		dots = routines[pieceVectors]
	}
	prefetchEnd := 0
	if p.Prefetch {
		prefetchEnd = len(p.Indices) - lookahead
	}
	dots(unsafe.SliceData(p.Out), unsafe.SliceData(p.Indices), &p.Starts[0], &p.Ends[0], len(p.Starts),
		unsafe.SliceData(p.Left), unsafe.SliceData(p.Right), p.LeftStride*size, p.RightStride*size, p.First,
		mask, prefetchEnd, p.Add)
}

// For AVX2 and AVX-512, and for each size of float.
var denseRoutines = [2][2]func(sums, strip, right *byte, rightBytes, depth, groups int){
	{allDots32, allDots64}, {allDots32Wide, allDots64Wide},
}

func allDotsVector[T element.Float](sums, strip, right []T, rightStride, depth, groups int) bool {
	if !kernel.Vectorized() {
		return false
	}
	size, start := int(unsafe.Sizeof(T(0))), func(s []T) *byte { return (*byte)(unsafe.Pointer(&s[0])) }
	denseRoutines[kernel.Current()-kernel.AVX2][size/8](start(sums), start(strip), start(right), rightStride*size, depth, groups)
	return true
}
