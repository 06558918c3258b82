//go:build (amd64 || arm64) && !purego

package krylov

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Each function here returns how many leading elements it has done.

const stride = 8

// vectored returns how many of n elements the assembly can do.
func vectored(n int) int {
	if !kernel.Vectorized() {
		return 0
	}
	return n - n%stride
}

func isSingle[T element.Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// f32 and f64 give a slice the type that it is known to have.
func f32[T element.Float](s []T) []float32 { return *(*[]float32)(unsafe.Pointer(&s)) }
func f64[T element.Float](s []T) []float64 { return *(*[]float64)(unsafe.Pointer(&s)) }

func dotsVector[T element.Float](x, y []T) (n int, xy, yy float64) {
	switch n = vectored(len(x)); {
	case n == 0:
	case isSingle[T]():
		xy, yy = dots32(f32(x[:n]), f32(y))
	default:
		xy, yy = dots64(f64(x[:n]), f64(y))
	}
	return n, xy, yy
}

func combineVector[T element.Float](dst, x, y []T, a, b float64) (n int, squares float64) {
	switch n = vectored(len(dst)); {
	case n == 0:
	case isSingle[T]():
		squares = combine32(f32(dst[:n]), f32(x), f32(y), a, b)
	default:
		squares = combine64(f64(dst[:n]), f64(x), f64(y), a, b)
	}
	return n, squares
}

func weighVector[T element.Float](dst, d, x []T) (n int) {
	switch n = vectored(len(dst)); {
	case n == 0:
	case isSingle[T]():
		weigh32(f32(dst[:n]), f32(d), f32(x))
	default:
		weigh64(f64(dst[:n]), f64(d), f64(x))
	}
	return n
}

func descendVector[T element.Float](r, q, d []T, alpha float64) (n int, rr, rz float64) {
	switch n = vectored(len(r)); {
	case n == 0:
	case isSingle[T]():
		rr, rz = descend32(f32(r[:n]), f32(q), f32(d), alpha)
	default:
		rr, rz = descend64(f64(r[:n]), f64(q), f64(d), alpha)
	}
	return n, rr, rz
}

func advanceVector[T element.Float](dst, x, p, r, d []T, alpha, beta float64) (n int) {
	switch n = vectored(len(dst)); {
	case n == 0:
	case isSingle[T]():
		advance32(f32(dst[:n]), f32(x), f32(p), f32(r), f32(d), alpha, beta)
	default:
		advance64(f64(dst[:n]), f64(x), f64(p), f64(r), f64(d), alpha, beta)
	}
	return n
}

// firstGroup returns what the assembly can do of w and of the first vectors of a basis.
func firstGroup[T element.Float](w []T, basis [][]T, from int) (n int, v [group][]T) {
	if len(basis) < group {
		return 0, v
	}
	n = vectored(len(w))
	for i := range v {
		v[i] = basis[i][from : from+n]
	}
	return n, v
}

func projectVector[T element.Float](h []float64, w []T, basis [][]T, from int) int {
	n, v := firstGroup(w, basis, from)
	switch {
	case n == 0:
	case isSingle[T]():
		h[0], h[1], h[2], h[3] = project32(f32(w[:n]), f32(v[0]), f32(v[1]), f32(v[2]), f32(v[3]))
	default:
		h[0], h[1], h[2], h[3] = project64(f64(w[:n]), f64(v[0]), f64(v[1]), f64(v[2]), f64(v[3]))
	}
	return n
}

func subtractVector[T element.Float](w []T, h []float64, basis [][]T, from int) int {
	n, v := firstGroup(w, basis, from)
	switch {
	case n == 0:
	case isSingle[T]():
		subtract32(f32(w[:n]), f32(v[0]), f32(v[1]), f32(v[2]), f32(v[3]), h[0], h[1], h[2], h[3])
	default:
		subtract64(f64(w[:n]), f64(v[0]), f64(v[1]), f64(v[2]), f64(v[3]), h[0], h[1], h[2], h[3])
	}
	return n
}
