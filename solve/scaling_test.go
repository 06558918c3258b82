package solve_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/solve"
)

// thinlyFilled returns a matrix with about so many normally distributed entries in each row.
func thinlyFilled(random *rand.Rand, rows, columns int, perRow float64) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 {
		if random.Float64()*float64(columns) > perRow {
			return 0
		}
		return random.NormFloat64()
	}, m)
	return m
}

func TestNoScalingHidesAWrongUnknown(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 7))
		n := 2 + random.IntN(40)
		a, rows, columns := thinlyFilled(random, n, n, 1+3*random.Float64()), make([]float64, n), make([]float64, n)
		want, b := mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
		for i := range n {
			a.Set(i, i, mat.Norm(a.RowView(i), 1)+1)
			rows[i], columns[i] = math.Ldexp(1, random.IntN(201)-100), math.Ldexp(1, random.IntN(201)-100)
			if i == 0 || seed%2 == 0 {
				b.SetVec(i, 1+random.Float64())
			}
		}
		if err := want.SolveVec(a, b); err != nil {
			t.Fatal(err)
		}
		a.Apply(func(i, j int, v float64) float64 { return v * rows[i] * columns[j] }, a)
		b.MulElemVec(b, mat.NewVecDense(n, rows))
		for _, method := range []string{"lu", "qr", "gmres", "bicgstab", "lsqr"} {
			got, err := solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, b), solve.MethodName(method))
			tolerance := 1e-3
			switch {
			case method == "lu" || method == "qr":
				if tolerance = 1e-10; err != nil {
					t.Fatalf("seed %d, %s: %v", seed, method, err)
				}
			case err != nil || got.Notes != nil:
				continue
			}
			x := mat.NewVecDense(n, got.X.Data())
			if x.MulElemVec(x, mat.NewVecDense(n, columns)); relativeGap(x, want) > tolerance {
				t.Errorf("seed %d, %s: x is off by %g: %+v", seed, method, relativeGap(x, want), got)
			}
		}
	}
}

func TestSingularSystemsSolveWhateverTheirRowsScale(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 8))
		n := 3 + random.IntN(30)
		a := thinlyFilled(random, n, n, 1+4*random.Float64())
		if rank := 1 + random.IntN(n-1); seed%2 == 0 {
			a.Mul(thinlyFilled(random, n, rank, 2), thinlyFilled(random, rank, n, 4))
		}
		a = rescaled(a, 6, 0)
		a.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, a)
		var b mat.VecDense
		b.MulVec(a, waves(n))
		got, err := solve.Linear(t.Context(), csrFrom[float32](t, a), denseFrom[float32](t, &b))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		x := gonumFrom(got.X).ColView(0)
		for i := range n {
			if row := a.RowView(i); math.Abs(mat.Dot(row, x)-b.AtVec(i)) > 1e-5*mat.Norm(row, 2)*mat.Norm(x, 2) {
				t.Errorf("seed %d: row %d is not solved: %+v", seed, i, got)
			}
		}
	}
}

func TestHeavyRowsHideNoErrorOfLeastSquares(t *testing.T) {
	for _, weight := range []float64{1e6, 1e10, 1e13, 1e20} {
		a, want := sprinkled(80, 20, 3), waves(20)
		a.Apply(func(i, _ int, v float64) float64 { return v * math.Pow(weight, float64(i/75)) }, a)
		var b mat.VecDense
		b.MulVec(a, want)
		for _, method := range []string{"", "lsqr"} {
			got, err := solve.Linear(t.Context(), csrFrom[float64](t, a), denseFrom[float64](t, &b), solve.MethodName(method))
			if err != nil {
				t.Fatalf("weight %g, %q: %v", weight, method, err)
			}
			gap, mustSolve := relativeGap(gonumFrom(got.X), want), method == "" && weight < 1e14
			if mustSolve && gap > 1e-12 || gap > 1e-4 && got.Notes == nil {
				t.Errorf("weight %g, %q: x is off by %g: %+v", weight, method, gap, got)
			}
			if mustSolve && weight > 1e12 && got.Condition < weight/100 {
				t.Errorf("weight %g: condition %g", weight, got.Condition)
			}
		}
	}
}
