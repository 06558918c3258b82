package main

import (
	"fmt"
	"math"
	"os"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const cgTolerance = 1e-8

// cg solves A·x = A·1. Planning and the preconditioner are timed too.
func (in *input[T]) cg() (*trial, error) {
	return in.solving(1.01*cgTolerance, func(b *tensor.Dense[T]) (solve.Result[T], error) { // The check rounds in its own way.
		jacobi, err := solve.Jacobi(in.ctx, in.a)
		if err != nil {
			return solve.Result[T]{}, err
		}
		return solve.CG(in.ctx, in.a, b, solve.Precondition(jacobi), solve.Tolerance(cgTolerance))
	})
}

// direct orders, factors and solves A·x = A·1, with refinement and the condition estimate.
func (in *input[T]) direct(method string) (*trial, error) {
	pruned, err := sparse.Prune(in.ctx, in.a, 0) // As Linear does.
	if err != nil {
		return nil, err
	}
	analysis, err := solve.Analyze(in.ctx, pruned, solve.MethodName(method))
	if err != nil {
		return nil, err
	}
	cost := analysis.Cost()
	fmt.Fprintf(os.Stderr, "%s: %d entries and %.3g operations by %s\n", method, cost.Entries, cost.Flops, cost.Ordering)
	return in.solving(1e4*element.Epsilon[T](), func(b *tensor.Dense[T]) (solve.Result[T], error) {
		return solve.Linear(in.ctx, in.a, b, solve.MethodName(method))
	})
}

func (in *input[T]) solving(tolerance float64, method func(b *tensor.Dense[T]) (solve.Result[T], error)) (*trial, error) {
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
	work := func() (solve.Result[T], error) { return method(b) }
	return newTrial(work, func(result solve.Result[T]) error {
		fmt.Fprintf(os.Stderr, "%s: lacuna took %d iterations\n", result.Method, result.Iterations)
		x, residual, length := result.X.Data(), 0.0, 0.0
		for i, sum := range sums {
			rest := float64(sum)
			for j, v := range a.row(i) {
				rest -= v * float64(x[j])
			}
			residual, length = math.Hypot(residual, rest), math.Hypot(length, float64(sum))
		}
		if !(residual <= tolerance*length) {
			return fmt.Errorf("the relative residual is %g", residual/length)
		}
		return nil
	}), nil
}
