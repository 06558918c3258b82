package solve

import (
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// columnsToFit returns the occupied columns of a wide matrix, with empty ones up to k,
// in order. It returns nil where leaving out the others would save little.
func columnsToFit[T tensor.Float](c call.Call, a *sparse.Compressed[T], k int) ([]int, error) {
	_, width := a.Dims()
	if width <= a.NNZ()/svd.Block { // A block of vectors is smaller than the matrix.
		return nil, nil
	}
	if err := checkEntries(c, a); err != nil {
		return nil, err
	}
	isKept, err := call.Make[bool](c, width)
	if err != nil {
		return nil, err
	}
	count := 0
	keep := func(column int) {
		if !isKept[column] {
			isKept[column], count = true, count+1
		}
	}
	for at := range a.All() {
		keep(at[1])
	}
	for column := 0; count < k; column++ {
		keep(column)
	}
	if count > width/2 {
		return nil, nil
	}
	kept, err := call.Grow(c, []int(nil), count)
	for column := 0; err == nil && column < width; column++ {
		if isKept[column] {
			kept = append(kept, column)
		}
	}
	return kept, err
}

// widen makes a model of some columns one of all, where the others are empty.
func (p *PCA[T]) widen(c call.Call, kept []int, width int) error {
	k := len(p.Variances)
	components, err := tensor.Zeros[T]([]int{k, width}, c.Resources()...)
	if err != nil {
		return c.Wrap(err)
	}
	moments, err := call.Make[float64](c, 2*width)
	if err != nil {
		return err
	}
	mean, scale := slices.Clip(moments[:width]), moments[width:]
	for column := range scale {
		scale[column] = 1
	}
	place(mean, p.Mean, kept)
	place(scale, p.Scale, kept)
	for i := range k {
		place(components.Row(i), p.Components.Row(i), kept)
	}
	p.Components, p.Mean, p.Scale = components, mean, scale
	return nil
}

func place[E any](dst, src []E, positions []int) {
	for i, position := range positions {
		dst[position] = src[i]
	}
}
