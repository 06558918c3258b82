// Package sddmm holds the leaf loop of the sampled dense product: dot products
// of one piece of each left row with the right rows that its entries name.
package sddmm

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// pieceVectors is how much of a left row stays in registers.
const pieceVectors = 8

// Lanes returns the number of elements in a vector.
func Lanes[T element.Float]() int { return max(32, kernel.VectorBytes()) / int(unsafe.Sizeof(T(0))) }

// Piece returns the number of elements in a whole piece.
func Piece[T element.Float]() int { return pieceVectors * Lanes[T]() }

// A Pass is one piece of some rows' dot products. Row i has the entries from
// Starts[i] up to Ends[i], which number both Indices and Out. Assembly checks
// no bounds.
type Pass[T element.Float, I element.Index] struct {
	Out                     []T
	Indices, Starts, Ends   []I
	Left, Right             []T
	LeftStride, RightStride int
	First                   int  // the index of the row at which Right begins
	Depth                   int  // from 1 to Piece
	Add                     bool // to Out, which is otherwise overwritten
	Prefetch                bool // the right rows, for they are out of cache
}

// Dots runs the pass.
func (p *Pass[T, I]) Dots() {
	if len(p.Starts) > 0 && !dotsVector(p) {
		dotsGo(p)
	}
}

func dotsGo[T element.Float, I element.Index](p *Pass[T, I]) {
	for row, start := range p.Starts {
		left := p.Left[row*p.LeftStride:][:p.Depth]
		out := p.Out[start:p.Ends[row]]
		for e, index := range p.Indices[start:p.Ends[row]] {
			sum := dot(left, p.Right[(int(index)-p.First)*p.RightStride:])
			if p.Add {
				sum += out[e]
			}
			out[e] = sum
		}
	}
}

func dot[T element.Float](a, b []T) T {
	var s0, s1, s2, s3 T
	b = b[:len(a)]
	i := 0
	for ; i < len(a)-3; i += 4 {
		s0 += a[i] * b[i]
		s1 += a[i+1] * b[i+1]
		s2 += a[i+2] * b[i+2]
		s3 += a[i+3] * b[i+3]
	}
	for ; i < len(a); i++ {
		s0 += a[i] * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}
