package svd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var testCall = call.Plain("test", []call.Option{call.ThreadsKey.Set(3)})

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func draw(rows, columns int) *mat.Dense {
	data, random := make([]float64, rows*columns), rand.New(rand.NewPCG(uint64(rows), 1))
	for i := range data {
		data[i] = random.NormFloat64()
	}
	return mat.NewDense(rows, columns, data)
}

func operatorOf(a mat.Matrix) Operator[float64] {
	times := func(a mat.Matrix) func(dst, src []float64) error {
		return func(dst, src []float64) error {
			mat.NewDense(len(dst)/Block, Block, dst).Mul(a, mat.NewDense(len(src)/Block, Block, src))
			return nil
		}
	}
	rows, columns := a.Dims()
	return Operator[float64]{rows, columns, times(a), times(a.T())}
}

func TestAgainstADenseDecomposition(t *testing.T) {
	const k = Block + 2
	var deficient mat.Dense
	deficient.Mul(draw(60, 3), draw(3, 40))
	for name, a := range map[string]*mat.Dense{
		"tall": draw(260, 200), "wide": draw(50, 90), "whole": draw(30, k), "of rank 3": &deficient,
	} {
		t.Run(name, func(t *testing.T) {
			found, err := Largest(testCall, operatorOf(a), Goal{Count: k, Tolerance: 1e-10, MaxIterations: 1000})
			check(t, err)
			var dense mat.SVD
			if !found.Converged || !dense.Factorize(a, mat.SVDNone) {
				t.Fatal("a decomposition did not converge")
			}
			want := dense.Values(nil)[:k]
			if !slices.EqualFunc(found.Values, want, func(x, y float64) bool { return math.Abs(x-y) < 1e-9 }) {
				t.Errorf("the values are %v, not %v", found.Values, want)
			}
			rows, columns := a.Dims()
			scaled, right := mat.NewDense(rows, k, nil), mat.NewDense(k, columns, nil)
			check(t, found.Left.CopyColumns(scaled.RawMatrix().Data, found.Values))
			check(t, found.Right.CopyRows(right.RawMatrix().Data))
			var image, gram mat.Dense
			image.Mul(a, right.T())
			gram.Mul(right, right.T())
			if !mat.EqualApprox(&image, scaled, 1e-7) {
				t.Error("A·V is not U·diag(values)")
			}
			if !mat.EqualApprox(&gram, mat.NewDiagDense(k, slices.Repeat([]float64{1}, k)), 1e-10) {
				t.Error("the right vectors are not orthonormal")
			}
		})
	}
}

func TestTheLimitOfIterationsIsReported(t *testing.T) {
	found, err := Largest(testCall, operatorOf(draw(260, 200)), Goal{Count: 3, Tolerance: 1e-10, MaxIterations: 2})
	check(t, err)
	if found.Converged || found.Residual <= 1e-10 || len(found.Values) != 3 {
		t.Errorf("converged: %v, with the residual %v and the values %v", found.Converged, found.Residual, found.Values)
	}
}
