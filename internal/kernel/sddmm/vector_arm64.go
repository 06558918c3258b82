//go:build !purego

package sddmm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// The assembly reads this many indices beyond an entry in order to prefetch.
const lookahead = 16 + 4

func first[U, T any](s []T) *U { return (*U)(unsafe.Pointer(unsafe.SliceData(s))) }

// dotsVector runs the pass in assembly, and reports whether it could.
func dotsVector[T element.Float, I element.Index](p *Pass[T, I]) bool {
	if !kernel.Vectorized() || unsafe.Sizeof(I(0)) != 4 {
		return false
	}
	dots, size, prefetchEnd := dots32, int(unsafe.Sizeof(T(0))), 0
	if size == 8 {
		dots = dots64
	}
	if p.Prefetch {
		prefetchEnd = len(p.Indices) - lookahead
	}
	dots(first[byte](p.Out), first[byte](p.Left), first[byte](p.Right),
		first[int32](p.Indices), first[int32](p.Starts), first[int32](p.Ends),
		len(p.Starts), p.LeftStride*size, p.RightStride*size, p.First, p.Depth, prefetchEnd, element.OneIf(p.Add))
	return true
}

func allDotsVector[T element.Float](sums, strip, right []T, rightStride, depth, groups int) bool {
	if !kernel.Vectorized() {
		return false
	}
	dots, size := allDots32, int(unsafe.Sizeof(T(0)))
	if size == 8 {
		dots = allDots64
	}
	dots(first[byte](sums), first[byte](strip), first[byte](right), rightStride*size, depth, groups)
	return true
}
