package main

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An operand is a tensor in the arrays that NumPy or SciPy has for it. Entries may be
// unsorted and repeated, and nothing about them has been checked.
type operand struct {
	Layout string `json:"layout"` // dense, csr, csc or coo
	Shape  []int  `json:"shape"`
	Values ref    `json:"values"`
	// Indices has the pointers and the indices of csr and csc, or the coordinates along
	// each axis of coo. All are of one type.
	Indices []ref `json:"indices"`
}

// A lifetime says for how long a matrix is needed.
type lifetime bool

const (
	forTheJob lifetime = false // It may lie in the caller's memory.
	kept      lifetime = true  // Its pattern is copied, which an index would otherwise share with the caller.
)

// matrixOf returns an operand in CSR, without a copy where it can.
func matrixOf[T tensor.Element](j *job, o operand, life lifetime) (*sparse.Compressed[T], error) {
	t, err := tensorOf[T](j, o, life)
	if err != nil {
		return nil, err
	}
	return format.ToMatrix[T](j.ctx, &format.File{Tensor: t}, threadCap(j.threads))
}

func tensorOf[T tensor.Element](j *job, o operand, life lifetime) (format.Tensor, error) {
	values := borrow[T](j, o.Values)
	switch {
	case o.Layout == "dense":
		return tensor.Wrap(o.Shape, values)
	case j.typeAt(o.Indices[0]) == int32Type:
		return sparseOf[int32](j, o, values, life)
	}
	return sparseOf[int64](j, o, values, life)
}

func sparseOf[I sparse.Index, T tensor.Element](j *job, o operand, values []T, life lifetime) (_ format.Tensor, err error) {
	c, arrays := j.call(), make([][]I, len(o.Indices))
	for i, r := range o.Indices {
		if arrays[i] = borrow[I](j, r); life == kept && o.Layout == "csr" { // Any other is converted.
			if arrays[i], err = copyOf(c, arrays[i]); err != nil {
				return nil, err
			}
		}
	}
	if o.Layout == "coo" {
		return cooOf(c, o.Shape, arrays, values)
	}
	layout := sparse.CSR
	if o.Layout == "csc" {
		layout = sparse.CSC
	}
	return compressedOf(c, layout, o.Shape, arrays[0], arrays[1], values)
}

func cooOf[I sparse.Index, T tensor.Element](c call.Call, shape []int, axes [][]I, values []T) (*sparse.COO[T], error) {
	coords, err := call.Raw[I](c, len(axes)*len(values))
	if err != nil {
		return nil, err
	}
	for axis, along := range axes {
		if len(along) != len(values) {
			return nil, c.Errorf(fault.Shape, "there are %d values, but %d indices along axis %d", len(values), len(along), axis)
		}
		for entry, at := range along {
			coords[entry*len(axes)+axis] = at
		}
	}
	return sparse.UnsafeCOO(shape, coords, values, c.Resources()...)
}

func compressedOf[I sparse.Index, T tensor.Element](
	c call.Call, layout sparse.Layout, shape []int, pointers, indices []I, values []T,
) (*sparse.Compressed[T], error) {
	// SciPy lets the arrays be longer than the pointers say.
	if last := len(pointers) - 1; last >= 0 && 0 <= pointers[last] && int(pointers[last]) <= min(len(indices), len(values)) {
		indices, values = indices[:pointers[last]], values[:pointers[last]]
	}
	m, err := sparse.UnsafeCompressed(layout, shape, pointers, indices, values, c.Resources()...)
	major := 0
	if layout == sparse.CSC {
		major = 1
	}
	if !errors.Is(err, lacuna.ErrInvalid) || !spans(pointers, shape[major], len(indices)) {
		return m, err
	}
	// Only the indices are at fault. COO sorts and sums them, or refuses one that is out of range.
	lines, err := call.Raw[I](c, len(indices))
	if err != nil {
		return nil, err
	}
	for line := range shape[major] {
		for entry := pointers[line]; entry < pointers[line+1]; entry++ {
			lines[entry] = I(line)
		}
	}
	axes := make([][]I, 2)
	axes[major], axes[1-major] = lines, indices
	coo, err := cooOf(c, shape, axes, values)
	if err != nil {
		return nil, err
	}
	return coo.ToCompressed(c.Context(), layout, c.Resources()...)
}

// spans reports whether pointers share out so many entries among so many lines.
func spans[I sparse.Index](pointers []I, lines, entries int) bool {
	return len(pointers) == lines+1 && pointers[0] == 0 && int(pointers[lines]) == entries && slices.IsSorted(pointers)
}

// lendTensor gives away a dense tensor, a CSR matrix, or a COO without dense axes.
func lendTensor[T tensor.Element](j *job, t format.Tensor) (*operand, error) {
	if dense, ok := t.(*tensor.Dense[T]); ok {
		dense, err := dense.Contiguous()
		if err != nil {
			return nil, err
		}
		return &operand{Layout: "dense", Shape: t.Shape(), Values: lend(j, dense.Data())}, nil
	}
	if t.(interface{ IndexBits() int }).IndexBits() == 32 {
		return lendSparse[int32, T](j, t)
	}
	return lendSparse[int64, T](j, t)
}

func lendSparse[I sparse.Index, T tensor.Element](j *job, t format.Tensor) (*operand, error) {
	if m, ok := t.(*sparse.COO[T]); ok { // Its one array of indices has the coordinates entry by entry.
		coords, err := sparse.UnsafeCoords[I](m)
		return &operand{"coo", m.Shape(), lend(j, m.Values().Data()), []ref{lend(j, coords)}}, err
	}
	m := t.(*sparse.Compressed[T])
	pointers, indices, err := sparse.UnsafeIndices[I](m.Pattern())
	values, valuesErr := m.UnsafeValues()
	return &operand{"csr", m.Shape(), lend(j, values), []ref{lend(j, pointers), lend(j, indices)}}, cmp.Or(err, valuesErr)
}
