package solve_test

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func ExampleLinear() {
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{4, 1, 1, 3})
	b, _ := tensor.Wrap([]int{2}, []float64{6, 7})
	result, err := solve.Linear(context.Background(), a, b)
	fmt.Printf("%.3f by %s, error %v\n", result.X.Data(), result.Method, err)
	// Output: [1.000 2.000] by cholesky, error <nil>
}

func ExampleCG() {
	ctx := context.Background()
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{4, 1, 1, 3})
	b, _ := tensor.Wrap([]int{2}, []float64{6, 7})
	jacobi, _ := solve.Jacobi(ctx, a)
	result, _ := solve.CG(ctx, a, b, solve.Precondition(jacobi), solve.Tolerance(1e-10))
	fmt.Printf("%.3f in %d iterations\n", result.X.Data(), result.Iterations)
	// Output: [1.000 2.000] in 2 iterations
}

// An operator needs no matrix.
func ExampleBiCGStab() {
	upwind := solve.Func[float32]{Rows: 3, Columns: 3, Multiply: func(_ context.Context, y, x []float32) error {
		y[0] = 2 * x[0]
		for i := 1; i < len(x); i++ {
			y[i] = 2*x[i] - x[i-1]
		}
		return nil
	}}
	b, _ := tensor.Wrap([]int{3}, []float32{2, 3, 4})
	result, _ := solve.BiCGStab(context.Background(), upwind, b)
	fmt.Printf("%.3f\n", result.X.Data())
	// Output: [1.000 2.000 3.000]
}

func ExampleGMRES() {
	ctx := context.Background()
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{1, 2, 3, 4})
	b, _ := tensor.Wrap([]int{2}, []float64{5, 11})
	ilu, _ := solve.ILU0(ctx, a)
	result, _ := solve.GMRES(ctx, a, b, solve.Precondition(ilu))
	fmt.Printf("%.3f\n", result.X.Data())
	// Output: [1.000 2.000]
}

// The best line through (0, 1), (1, 2) and (2, 6).
func ExampleLSQR() {
	a, _ := sparse.NewCSR(3, 2, []int{0, 1, 3, 5}, []int{0, 0, 1, 0, 1}, []float64{1, 1, 1, 1, 2})
	b, _ := tensor.Wrap([]int{3}, []float64{1, 2, 6})
	result, _ := solve.LSQR(context.Background(), a, b)
	fmt.Printf("y = %.1f + %.1f·x, residual %.2f\n", result.X.At(0), result.X.At(1), result.Residual)
	// Output: y = 0.5 + 2.5·x, residual 0.19
}

func ExampleTriangular() {
	lower, _ := sparse.NewCSR(2, 2, []int{0, 1, 3}, []int{0, 0, 1}, []float64{2, 1, 3})
	b, _ := tensor.Wrap([]int{2}, []float64{2, 7})
	x, _ := solve.Triangular(context.Background(), lower, b)
	fmt.Println(x.Data())
	// Output: [1 2]
}

func ExampleConvergenceError() {
	a, _ := sparse.FromDiagonal([]float64{1, 3})
	b, _ := tensor.Wrap([]int{2}, []float64{1, 1})
	result, err := solve.CG(context.Background(), a, b, solve.MaxIterations(1))
	if errors.Is(err, solve.ErrNotConverged) {
		fmt.Println(err)
		fmt.Println("best so far:", result.X.Data())
	}
	// Output:
	// solve.CG: the iteration limit was reached: after 1 iteration the relative residual is 0.5, and the tolerance 1e-08
	// best so far: [0.5 0.5]
}

func ExampleFactorize() {
	ctx := context.Background()
	a, _ := sparse.NewCSR(2, 2, []int{0, 1, 3}, []int{1, 0, 1}, []float64{2, 4, 1})
	b, _ := tensor.Wrap([]int{2}, []float64{4, 6})
	factor, _ := solve.Factorize(ctx, a)
	plain, _ := factor.Solve(ctx, b)
	transposed, _ := factor.Solve(ctx, b, solve.Transposed())
	log, sign, _ := factor.LogDeterminant()
	fmt.Printf("%s: %v and %v, determinant %.0f\n", plain.Method, plain.X.Data(), transposed.X.Data(), sign*math.Exp(log))
	// Output: lu: [1 2] and [2.5 1], determinant -8
}

func ExampleAnalyze() {
	ctx := context.Background()
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{2, -1, -1, 2})
	b, _ := tensor.Wrap([]int{2}, []float64{4, 4})
	analysis, _ := solve.Analyze(ctx, a)
	for _, diagonal := range []float64{3, 5} {
		stiffer, _ := sparse.WithDiagonal(ctx, a, []float64{diagonal, diagonal})
		factor, _ := analysis.Factorize(ctx, stiffer)
		solution, _ := factor.Solve(ctx, b)
		fmt.Printf("%.3f\n", solution.X.Data())
	}
	// Output:
	// [2.000 2.000]
	// [1.000 1.000]
}

func ExampleLinearComplex() {
	a, _ := sparse.FromDiagonal([]complex128{2i, 1 - 1i})
	b, _ := tensor.Wrap([]int{2}, []complex128{2 + 4i, 2})
	solution, _ := solve.LinearComplex(context.Background(), a, b)
	fmt.Println(solution.X.Data())
	// Output: [(2-1i) (1+1i)]
}

func ExampleEigen() {
	a, _ := sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{5, 2, 2, 2})
	pairs, _ := solve.Eigen(context.Background(), a, 1, solve.Smallest)
	fmt.Printf("%.3f %.3f\n", pairs.Values, pairs.Vectors.Data())
	// Output: [1.000] [-0.447 0.894]
}
