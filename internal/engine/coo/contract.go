package coo

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Contract multiplies a tensor by a row-major matrix of width columns along a sparse axis.
// This is the n-mode product (Kolda and Bader, Tensor Decompositions and Applications, 2009).
// The entries of l have size values each, and g groups them by the other sparse axes.
func Contract[T element.Any](c call.Call, dst, src, matrix []T, l *List, g *Groups, axis, size, width int) error {
	return c.Ranges(g.Distinct.Count, g.grain(size*width), func(_, first, end int) {
		for group := first; group < end; group++ {
			sums := dst[group*size*width:][:size*width]
			clear(sums)
			for i, hi := g.span(group); i < hi; i++ {
				entry := EntryAt(g.order, i)
				addOuter(sums, src[entry*size:][:size], matrix[l.At(entry, axis)*width:][:width])
			}
		}
	})
}

// ContractDense is Contract along a dense axis: src has the shape (outer, length, inner),
// and dst (outer, inner, width).
func ContractDense[T element.Any](c call.Call, dst, src, matrix []T, length, inner, width int) error {
	if len(dst) == 0 {
		return nil
	}
	run := inner * width
	return c.Ranges(len(dst)/run, GrainOf(length*run), func(_, lo, hi int) {
		clear(dst[lo*run : hi*run])
		for outer := lo; outer < hi; outer++ {
			for index := range length {
				addOuter(dst[outer*run:][:run], src[(outer*length+index)*inner:][:inner], matrix[index*width:][:width])
			}
		}
	})
}

// addOuter adds the outer product of x and y to a row-major matrix.
func addOuter[T element.Any](sums, x, y []T) {
	for i, factor := range x {
		row := sums[i*len(y):][:len(y)]
		for j, v := range y {
			row[j] += factor * v
		}
	}
}
