package csr

import "github.com/lacuna-sparse/lacuna/internal/run/call"

// WordGrain is the number of words that one task clears or copies.
const WordGrain = 1 << 18

// Clear zeroes words on the call's threads.
func Clear(c call.Call, words []uint32) error {
	return c.Ranges(len(words), WordGrain, func(_, lo, hi int) { clear(words[lo:hi]) })
}

// Copy copies words on the call's threads.
func Copy(c call.Call, dst, src []uint32) error {
	return c.Ranges(len(src), WordGrain, func(_, lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
}

// MoveCell is copy for the few words of one cell, where a call would dominate.
func MoveCell(dst, src []uint32, words int) {
	switch words {
	case 1:
		dst[0] = src[0]
	case 2:
		*(*[2]uint32)(dst) = [2]uint32(src)
	default:
		copy(dst[:words], src[:words])
	}
}

// FlipBlock copies a block of cells, exchanging its two axes.
func FlipBlock(dst, src []uint32, block [2]int, cell int) {
	for i := range block[0] {
		for j := range block[1] {
			MoveCell(dst[(j*block[0]+i)*cell:], src[(i*block[1]+j)*cell:], cell)
		}
	}
}
