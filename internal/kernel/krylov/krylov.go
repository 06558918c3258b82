// Package krylov holds the vector updates of the iterative solvers.
//
// Both element types are computed in float64, so the squares of float32 values
// neither overflow nor vanish. The first slice gives the length, and a slice
// that is written may also be one that is read. Assembly does the elements up to
// a multiple of its stride, and the loops here do the rest.
package krylov

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// Dots returns x·y and y·y.
func Dots[T element.Float](x, y []T) (xy, yy float64) {
	y = y[:len(x)]
	done, xy, yy := dotsVector(x, y)
	for i := done; i < len(x); i++ {
		xy += float64(x[i]) * float64(y[i])
		yy += float64(y[i]) * float64(y[i])
	}
	return xy, yy
}

// Combine sets dst to a·x + b·y, and returns the sum of its squares.
func Combine[T element.Float](dst []T, a float64, x []T, b float64, y []T) float64 {
	x, y = x[:len(dst)], y[:len(dst)]
	done, squares := combineVector(dst, x, y, a, b)
	for i := done; i < len(dst); i++ {
		sum := a*float64(x[i]) + b*float64(y[i])
		dst[i] = T(sum)
		squares += sum * sum
	}
	return squares
}

// Scale sets dst to a·x, for a finite x.
func Scale[T element.Float](dst []T, a float64, x []T) { Combine(dst, a, x, 0, x) }

// Weigh sets dst to d·x, element by element.
func Weigh[T element.Float](dst, d, x []T) {
	d, x = d[:len(dst)], x[:len(dst)]
	for i := weighVector(dst, d, x); i < len(dst); i++ {
		dst[i] = d[i] * x[i]
	}
}

// Descend takes alpha·q from r, and returns r·r and r·(d·r).
func Descend[T element.Float](r, q, d []T, alpha float64) (rr, rz float64) {
	q, d = q[:len(r)], d[:len(r)]
	done, rr, rz := descendVector(r, q, d, alpha)
	for i := done; i < len(r); i++ {
		rest := float64(r[i]) - alpha*float64(q[i])
		r[i] = T(rest)
		rr += rest * rest
		rz += rest * (float64(d[i]) * rest)
	}
	return rr, rz
}

// Advance sets dst to x + alpha·p, and then p to d·r + beta·p.
func Advance[T element.Float](dst, x, p, r, d []T, alpha, beta float64) {
	x, p, r, d = x[:len(dst)], p[:len(dst)], r[:len(dst)], d[:len(dst)]
	for i := advanceVector(dst, x, p, r, d, alpha, beta); i < len(dst); i++ {
		dst[i] = T(float64(x[i]) + alpha*float64(p[i]))
		p[i] = T(float64(d[i])*float64(r[i]) + beta*float64(p[i]))
	}
}

// group is how many vectors of a basis the assembly takes in one pass over w.
const group = 4

// Project sets each h[i] to w·basis[i][from:].
func Project[T element.Float](h []float64, w []T, basis [][]T, from int) {
	clear(h[:len(basis)])
	done := 0
	for i, v := range basis {
		if i%group == 0 {
			done = projectVector(h[i:], w, basis[i:], from)
		}
		if done < len(w) {
			rest, _ := Dots(w[done:], v[from+done:])
			h[i] += rest
		}
	}
}

// Subtract takes each h[i]·basis[i][from:] from w.
func Subtract[T element.Float](w []T, h []float64, basis [][]T, from int) {
	done := 0
	for i, v := range basis {
		if i%group == 0 {
			done = subtractVector(w, h[i:], basis[i:], from)
		}
		if done < len(w) {
			Combine(w[done:], 1, w[done:], -h[i], v[from+done:])
		}
	}
}
