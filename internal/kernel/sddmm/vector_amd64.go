//go:build !purego

package sddmm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

const (
	vectorBytes = 32
	// The assembly reads this many indices beyond an entry in order to prefetch.
	lookahead = 16 + 4
)

type routine[T element.Float] func(out *T, indices, starts, ends *int32, lines int, left, right *T,
	leftBytes, rightBytes, first int, mask *int32, prefetchEnd int, add bool)

// The routines for partial pieces of one to eight vectors, then for a whole piece.
var (
	routines32 = [...]routine[float32]{
		dots1x32, dots2x32, dots3x32, dots4x32, dots5x32, dots6x32, dots7x32, dots8x32, dotsFull32,
	}
	routines64 = [...]routine[float64]{
		dots1x64, dots2x64, dots3x64, dots4x64, dots5x64, dots6x64, dots7x64, dots8x64, dotsFull64,
	}
)

// The vector at masks[8-n] selects n words.
var masks = [16]int32{-1, -1, -1, -1, -1, -1, -1, -1}

// dotsVector runs the pass in assembly, and reports whether it could.
func dotsVector[T element.Float, I element.Index](p *Pass[T, I]) bool {
	if kernel.Current() < kernel.AVX2 {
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

func run[T element.Float](routines *[9]routine[T], p *Pass[T, int32]) {
	size := int(unsafe.Sizeof(T(0)))
	bytes := p.Depth * size
	whole := (bytes - 1) / vectorBytes
	dots, mask := routines[whole], &masks[8-(bytes-whole*vectorBytes)/4]
	if bytes == PieceBytes {
		dots = routines[len(routines)-1]
	}
	prefetchEnd := 0
	if p.Prefetch {
		prefetchEnd = len(p.Indices) - lookahead
	}
	dots(unsafe.SliceData(p.Out), unsafe.SliceData(p.Indices), &p.Starts[0], &p.Ends[0], len(p.Starts),
		unsafe.SliceData(p.Left), unsafe.SliceData(p.Right), p.LeftStride*size, p.RightStride*size, p.First,
		mask, prefetchEnd, p.Add)
}
