package main

import (
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/tensor"
)

type pairwiseArguments struct {
	A      operand
	B      *operand // A, if left out
	Metric string
	Out    ref // is written
}

func pairwise(j *job, a pairwiseArguments) (any, error) {
	if j.typeAt(a.Out) == float32Type {
		return nil, pairwiseIn[float32](j, a)
	}
	return nil, pairwiseIn[float64](j, a)
}

func pairwiseIn[T tensor.Float](j *job, a pairwiseArguments) error {
	metric, err := distance.ParseMetric(a.Metric)
	if err != nil {
		return err
	}
	first, err := matrixOf[T](j, a.A, forTheJob)
	second := first
	if err == nil && a.B != nil {
		second, err = matrixOf[T](j, *a.B, forTheJob)
	}
	if err != nil {
		return err
	}
	out, err := tensor.Wrap([]int{first.Shape()[0], second.Shape()[0]}, borrow[T](j, a.Out))
	if err != nil {
		return err
	}
	return distance.PairwiseTo(j.ctx, out, first, second, metric, j.options()...)
}
