package main

import (
	"fmt"
	"math"

	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// countTotal is the sum to which each row is scaled, before its logarithms are taken.
const countTotal = 10_000

func (in *input[T]) pca() (*trial, error) {
	data, err := sparse.Normalize(in.ctx, in.a, sparse.PerRow, 1)
	if err == nil {
		data, err = sparse.Map(in.ctx, data, func(x T) T { return T(math.Log1p(countTotal * math.Abs(float64(x)))) })
	}
	type fit struct {
		model  *solve.PCA[T]
		scores *tensor.Dense[T]
	}
	return newTrial(
		func() (f fit, err error) {
			if f.model, err = solve.FitPCA(in.ctx, data, in.width); err == nil {
				f.scores, err = f.model.Transform(in.ctx, data)
			}
			return f, err
		},
		func(f fit) error {
			logs := in.plain.logCounts()
			for _, i := range sample(in.width, 5) {
				if err := checkComponent(logs, f.model, f.scores, i); err != nil {
					return err
				}
			}
			return nil
		},
	), err
}

// logCounts returns the matrix whose components are found.
func (m *plainMatrix) logCounts() *plainMatrix {
	var values []float64
	for i := range m.rows {
		var sum float64
		for _, v := range m.row(i) {
			sum += math.Abs(v)
		}
		for _, v := range m.row(i) {
			values = append(values, math.Log1p(countTotal*(math.Abs(v)/max(sum, math.SmallestNonzeroFloat64))))
		}
	}
	return &plainMatrix{m.rows, m.columns, m.pointers, m.indices, func(entry int64) float64 { return values[entry] }}
}

// checkComponent checks one component's scores, and that with its variance it is
// an eigenpair of the covariance.
func checkComponent[T tensor.Float](a *plainMatrix, model *solve.PCA[T], scores *tensor.Dense[T], which int) error {
	const tolerance = 1e-3
	component, variance := model.Components.Row(which), model.Variances[which]
	along, mean := make([]float64, a.rows), 0.0
	for i := range along {
		for j, v := range a.row(i) {
			along[i] += v * float64(component[j])
		}
		mean += along[i] / float64(a.rows)
	}
	image := make([]float64, a.columns)
	for i := range along {
		got, want := float64(scores.At(i, which)), along[i]-mean
		if !(math.Abs(got-want) <= tolerance*math.Sqrt(variance)) {
			return fmt.Errorf("row %d scores %v along component %d, want %v", i, got, which, want)
		}
		for j, v := range a.row(i) {
			image[j] += v * want / float64(a.rows-1)
		}
	}
	var residual float64
	for j, x := range image {
		residual = math.Hypot(residual, x-variance*float64(component[j]))
	}
	if !(residual < tolerance*variance) {
		return fmt.Errorf("component %d has the variance %v, and the residual %v", which, variance, residual)
	}
	return nil
}
