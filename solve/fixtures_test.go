package solve_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

type linearMethod[T tensor.Float] func(
	context.Context, *sparse.Compressed[T], *tensor.Dense[T], ...lacuna.Option,
) (solve.Result[T], error)

func linearMethods[T tensor.Float]() map[string]linearMethod[T] {
	return map[string]linearMethod[T]{
		"cg": solve.CG[T, *sparse.Compressed[T]], "bicgstab": solve.BiCGStab[T, *sparse.Compressed[T]],
		"gmres": solve.GMRES[T, *sparse.Compressed[T]], "lsqr": solve.LSQR[T, *sparse.Compressed[T]],
	}
}

func iterativeNames() []string { return solve.MethodNames()[:4] }

// sprinkled returns a matrix with about a fifth of its elements normally distributed.
func sprinkled(rows, columns int, seed uint64) *mat.Dense {
	random, m := rand.New(rand.NewPCG(seed, 0)), mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 {
		if random.IntN(5) > 0 {
			return 0
		}
		return random.NormFloat64()
	}, m)
	return m
}

// dominant returns a square matrix whose positive diagonal outweighs the rest of its row.
func dominant(n int, symmetric bool, seed uint64) *mat.Dense {
	m := sprinkled(n, n, seed)
	if symmetric {
		m.Add(m, mat.DenseCopyOf(m.T()))
	}
	for i := range n {
		m.Set(i, i, mat.Norm(m.RowView(i), 1)+1)
	}
	return m
}

// rescaled multiplies the rows and the columns by powers of ten up to so many digits.
func rescaled(m *mat.Dense, rowDigits, columnDigits float64) *mat.Dense {
	var scaled mat.Dense
	scaled.Apply(func(i, j int, v float64) float64 {
		return v * math.Pow(10, rowDigits*float64(i%5)/4) * math.Pow(10, columnDigits*float64(j%5)/4)
	}, m)
	return &scaled
}

func waves(n int) *mat.VecDense {
	v := mat.NewVecDense(n, nil)
	for i := range n {
		v.SetVec(i, math.Sin(float64(i*i+1)))
	}
	return v
}

func denseFrom[T tensor.Float](t *testing.T, m mat.Matrix) *tensor.Dense[T] {
	rows, columns := m.Dims()
	shape, values := []int{rows, columns}, make([]T, rows*columns)
	for i := range values {
		values[i] = T(m.At(i/columns, i%columns))
	}
	if _, ok := m.(*mat.VecDense); ok {
		shape = shape[:1]
	}
	return sparsetest.Must(tensor.Wrap(shape, values))(t)
}

func csrFrom[T tensor.Float](t *testing.T, m mat.Matrix) *sparse.Compressed[T] {
	return sparsetest.Must(sparse.FromDense(t.Context(), denseFrom[T](t, m), sparse.CSR))(t)
}

func gonumFrom[T tensor.Float](d *tensor.Dense[T]) *mat.Dense {
	rows := d.Shape()[0]
	m := mat.NewDense(rows, d.Len()/rows, nil)
	for i, v := range d.Data() {
		m.RawMatrix().Data[i] = float64(v)
	}
	return m
}

// square returns the CSR matrix with these elements, row after row.
func square(t *testing.T, values ...float64) *sparse.Compressed[float64] {
	n := int(math.Sqrt(float64(len(values))))
	return csrFrom[float64](t, mat.NewDense(n, n, values))
}

func vectorWith(t *testing.T, values ...float64) *tensor.Dense[float64] {
	return sparsetest.Must(tensor.Wrap([]int{len(values)}, values))(t)
}

// relativeGap returns ‖got − want‖ / ‖want‖.
func relativeGap(got, want mat.Matrix) float64 {
	var gap mat.Dense
	gap.Sub(got, want)
	return mat.Norm(&gap, 2) / mat.Norm(want, 2)
}

func residualFor[T tensor.Float](a mat.Matrix, x *tensor.Dense[T], b mat.Matrix) float64 {
	var product mat.Dense
	product.Mul(a, gonumFrom(x))
	return relativeGap(&product, b)
}

// chain returns the n × n matrix with these three diagonals, and a right-hand side.
func chain[T tensor.Float](t *testing.T, n int, below, on, above T) (*sparse.Compressed[T], *tensor.Dense[T]) {
	pointers, indices, values := []int{0}, []int(nil), []T(nil)
	for row := range n {
		for k, value := range []T{below, on, above} {
			if column := row + k - 1; column >= 0 && column < n {
				indices, values = append(indices, column), append(values, value)
			}
		}
		pointers = append(pointers, len(indices))
	}
	return sparsetest.Must(sparse.NewCSR(n, n, pointers, indices, values))(t), denseFrom[T](t, waves(n))
}
