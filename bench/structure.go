package main

import (
	"maps"
	"math/rand/v2"

	"github.com/lacuna-sparse/lacuna/sparse"
)

func (in *input[T]) add() (*trial, error) {
	a, columns := in.plain, in.plain.sampledColumns()
	b, err := sparse.Transpose(in.ctx, in.a)
	return newTrial(
		func() (*sparse.Compressed[T], error) { return sparse.Add(in.ctx, in.a, b) },
		sparseCheck[T](a.rows, a.columns, func(i int) expectedRow {
			return a.addRow(maps.Clone(columns[i]), i, 1)
		}),
	), err
}

// transpose relies on sparse.Transpose neither using nor leaving a cached
// permutation, as TransposeTo does.
func (in *input[T]) transpose() (*trial, error) {
	columns := in.plain.sampledColumns()
	return tensorTrial(in.device,
		func() (*sparse.Compressed[T], error) { return sparse.Transpose(in.ctx, in.resident) },
		sparseCheck[T](in.plain.columns, in.plain.rows, func(j int) expectedRow { return columns[j] }),
	), nil
}

func (in *input[T]) compress() (*trial, error) {
	nnz := in.a.NNZ()
	places := rand.New(rand.NewPCG(seed, seed)).Perm(nnz)
	flat, values := make([]int, 2*nnz), make([]T, nnz)
	for i := range in.plain.rows {
		for j, v := range in.plain.row(i) {
			at := places[0]
			flat[2*at], flat[2*at+1], values[at], places = i, j, T(v), places[1:]
		}
	}
	coords, err := sparse.NewCoords(2, flat)
	if err != nil {
		return nil, err
	}
	coo, err := sparse.NewCOO(in.a.Shape(), coords, values)
	return newTrial(func() (*sparse.Compressed[T], error) { return coo.ToCompressed(in.ctx, sparse.CSR) }, in.checkSame), err
}
