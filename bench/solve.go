package main

import (
	"fmt"
	"math"
	"os"

	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const cgTolerance = 1e-8

// cg solves A·x = A·1. Planning and the preconditioner are timed too.
func (in *input[T]) cg() (*trial, error) {
	a := in.plain
	b, err := tensor.Zeros[T]([]int{a.rows})
	if err != nil {
		return nil, err
	}
	sums := b.Data()
	for i := range sums {
		for _, v := range a.row(i) {
			sums[i] += T(v)
		}
	}
	work := func() (solve.Result[T], error) {
		jacobi, err := solve.Jacobi(in.ctx, in.a)
		if err != nil {
			return solve.Result[T]{}, err
		}
		return solve.CG(in.ctx, in.a, b, solve.Precondition(jacobi), solve.Tolerance(cgTolerance))
	}
	return newTrial(work, func(result solve.Result[T]) error {
		fmt.Fprintf(os.Stderr, "cg: lacuna took %d iterations\n", result.Iterations)
		x, residual, length := result.X.Data(), 0.0, 0.0
		for i, sum := range sums {
			rest := float64(sum)
			for j, v := range a.row(i) {
				rest -= v * float64(x[j])
			}
			residual, length = math.Hypot(residual, rest), math.Hypot(length, float64(sum))
		}
		if !(residual <= 1.01*cgTolerance*length) { // This sum rounds in its own way.
			return fmt.Errorf("the relative residual is %g", residual/length)
		}
		return nil
	}), nil
}
