package direct

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/engine/ordering"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
)

// A table is a dense matrix, by rows.
type table[S frontal.Scalar] [][]S

func draw[S frontal.Scalar](random *rand.Rand, n int) []S {
	x := make([]S, n)
	for i := range frontal.Parts(x) {
		frontal.Parts(x)[i] = random.NormFloat64()
	}
	return x
}

// sprinkled has about perRow entries in each row, and one in each line of a hidden diagonal.
func sprinkled[S frontal.Scalar](random *rand.Rand, rows, columns int, perRow float64) table[S] {
	a, down, across := make(table[S], rows), random.Perm(rows), random.Perm(columns)
	for i := range a {
		a[i] = draw[S](random, columns)
		for j := range columns {
			if down[i] == across[j] {
				a[i][j] += frontal.FromReal[S](math.Copysign(1, frontal.Real(a[i][j])))
			} else if random.Float64()*float64(columns) > perRow {
				a[i][j] = 0
			}
		}
	}
	return a
}

func definite[S frontal.Scalar](random *rand.Rand, n int, perRow float64) table[S] {
	a := sprinkled[S](random, n, n, perRow)
	for i := range a {
		for j := range i {
			a[j][i] = frontal.Conj(a[i][j])
		}
	}
	for i, row := range a {
		row[i] = 0
		row[i] = frontal.FromReal[S](0.1 + length(frontal.Parts(row))*math.Sqrt(float64(n)))
	}
	return a
}

func (a table[S]) sparse() (m Matrix[S]) {
	m.Pointers = []int32{0}
	for _, row := range a {
		for j, x := range row {
			if x != 0 {
				m.Indices, m.Values = append(m.Indices, int32(j)), append(m.Values, x)
			}
		}
		m.Pointers, m.Columns = append(m.Pointers, int32(len(m.Values))), len(row)
	}
	return m
}

// embedded returns the real matrix that acts on the parts of a vector as a, or its transpose, does on the vector.
func (a table[S]) embedded(transposed bool) *mat.Dense {
	unit := len(frontal.Parts(a[0][:1]))
	m := mat.NewDense(unit*len(a), unit*len(a[0]), nil)
	for i, row := range a {
		for j, x := range row {
			z := element.Widen(x)
			if transposed {
				z = cmplx.Conj(z)
			}
			for k, part := range []float64{real(z), -imag(z), imag(z), real(z)}[:unit*unit] {
				m.Set(unit*i+k/2, unit*j+k%2, part)
			}
		}
	}
	if transposed {
		return mat.DenseCopyOf(m.T())
	}
	return m
}

// logDeterminant eliminates with partial pivoting.
func (a table[S]) logDeterminant() (log float64, sign S) {
	a, sign = slices.Clone(a), 1
	for i := range a {
		a[i] = slices.Clone(a[i])
	}
	for k := range a {
		for i := k + 1; i < len(a); i++ {
			if modulus(a[i][k]) > modulus(a[k][k]) {
				a[i], a[k], sign = a[k], a[i], -sign
			}
		}
		log, sign = log+math.Log(modulus(a[k][k])), times(sign*a[k][k], 1/modulus(a[k][k]))
		for _, row := range a[k+1:] {
			for j, factor := k, row[k]/a[k][k]; j < len(a); j++ {
				row[j] -= factor * a[k][j]
			}
		}
	}
	return log, sign
}

func factorOf[S frontal.Scalar](c call.Call, a Matrix[S], r Request) (f *Factor[S], err error) {
	if r.Method == Cholesky {
		if r.Symmetry, err = a.Symmetry(c, 0); err != nil || !r.Symmetry.Hermitian {
			return nil, fmt.Errorf("%+v: %w", r.Symmetry, err)
		}
	}
	an, err := Analyze(c, a, r)
	if err != nil {
		return nil, err
	}
	return Factorize(c, an, a, nil)
}

func example[S frontal.Scalar](random *rand.Rand, method string, n int) table[S] {
	perRow := []float64{0.5, 2, 6}[random.IntN(3)]
	switch method {
	case Cholesky:
		return definite[S](random, n, perRow)
	case LU:
		return sprinkled[S](random, n, n, perRow)
	}
	return sprinkled[S](random, []int{n, 2 * n, (n + 1) / 2}[random.IntN(3)], n, perRow)
}

var methods = []string{Cholesky, LU, QR}

func TestFactorsAgreeWithDenseOnes(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) {
		t.Run("real", agreeWithDense[float64])
		t.Run("complex", agreeWithDense[complex128])
	})
}

func agreeWithDense[S frontal.Scalar](t *testing.T) {
	c, random := call.Plain("test", nil), rand.New(rand.NewPCG(1, 1))
	for trial := range 63 {
		method, n := methods[trial%3], []int{1, 2, 3, 7, 20, 45, 1 + random.IntN(90)}[trial%7]
		a, order := example[S](random, method, n), []string{"", Dissection, Band, Natural, ColumnMinimumDegree}[trial%5]
		name := fmt.Sprintf("%s of %d × %d by %q", method, len(a), n, order)
		f, err := factorOf(c, a.sparse(), Request{Method: method, Ordering: order})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, transposed := range []bool{false, true} {
			rows, columns := f.Dims(transposed)
			bs, xs, plain := [][]S{draw[S](random, rows), draw[S](random, rows)}, vectors[S](2, columns), vectors[S](2, columns)
			q, err := f.Solve(c, xs, bs, Task{Transposed: transposed})
			f.factors.Solve(plain, bs, transposed) // Refinement would hide small faults.
			var want mat.VecDense
			vector := func(x []S) *mat.VecDense { return mat.NewVecDense(len(frontal.Parts(x)), frontal.Parts(x)) }
			if m := a.embedded(transposed); err != nil || rows == columns && want.SolveVec(m, vector(bs[1])) != nil {
				t.Fatalf("%s: %v", name, err)
			} else if svd := new(mat.SVD); rows != columns && svd.Factorize(m, mat.SVDThin) {
				svd.SolveVecTo(&want, vector(bs[1]), svd.Rank(0))
			}
			for _, x := range [][]S{xs[1], plain[1]} {
				if !mat.EqualApprox(vector(x), &want, 1e-9*want.Norm(2)) || q.BackwardError > 1e-14 {
					t.Fatalf("%s, transposed %v: %+v\ngot  %v\nwant %v", name, transposed, q, x, want.RawVector().Data)
				}
			}
		}
		if len(a) != n {
			continue
		}
		log, sign := f.LogDeterminant()
		if wantLog, wantSign := a.logDeterminant(); math.Abs(log-wantLog) > 1e-8 || modulus(sign-wantSign) > 1e-8 {
			t.Errorf("%s: determinant %v·exp(%v), want %v·exp(%v)", name, sign, log, wantSign, wantLog)
		}
		if got, _ := f.Condition(c); !frontal.IsComplex[S]() {
			var inverse mat.Dense
			_ = inverse.Inverse(a.embedded(false))
			if want := mat.Norm(&inverse, 1) * mat.Norm(a.embedded(false), 1); got > want*1.001 || got < want/10 {
				t.Errorf("%s: condition %g, want %g", name, got, want)
			}
		}
	}
}

func TestScalingDoesNotMatter(t *testing.T) {
	c, random := call.Plain("test", nil), rand.New(rand.NewPCG(2, 2))
	for trial := range 90 {
		method, n := methods[trial%3], 1+random.IntN(60)
		a, want := example[float64](random, method, n), draw[float64](random, n)
		if len(a) < n {
			continue
		}
		scales, b, x := make([]float64, n), make([]float64, len(a)), make([]float64, n)
		bits := 100
		if method == QR && len(a) == n { // Reflections mix rows, so they are stable only in norm.
			bits = 12
		}
		for j := range scales {
			scales[j] = math.Ldexp(1, random.IntN(2*bits)-bits)
		}
		for i, row := range a {
			scale := 1.0
			if method == Cholesky {
				scale = scales[i]
			} else if len(a) == n {
				scale = math.Ldexp(1, random.IntN(2*bits)-bits)
			}
			for j := range row {
				b[i] += scale * row[j] * want[j]
				row[j] *= scale * scales[j]
			}
		}
		f, err := factorOf(c, a.sparse(), Request{Method: method})
		if err != nil {
			t.Fatalf("%s of %d: %v", method, n, err)
		}
		q, _ := f.Solve(c, [][]float64{x}, [][]float64{b}, Task{})
		for j := range x {
			if !(math.Abs(x[j]*scales[j]-want[j]) < 1e-9) {
				t.Fatalf("%s of %d: x[%d] is %v, want %v; %+v", method, n, j, x[j]*scales[j], want[j], q)
			}
		}
	}
}

func TestSingularMatricesFailOnADependentLine(t *testing.T) {
	c, random := call.Plain("test", nil), rand.New(rand.NewPCG(3, 3))
	misnamed := 0 // Rounding may leave a pivot for the dependent row, and take another's.
	for trial := range 300 {
		method, n := methods[trial%3], 3+random.IntN(50)
		a, lines := sprinkled[float64](random, n, n, 4), random.Perm(n)[:3]
		for j := range n {
			a[lines[0]][j] = 0.3*a[lines[1]][j] - 1.7*a[lines[2]][j]
		}
		if method == Cholesky { // A Laplacian.
			a = definite[float64](random, n, 4)
			for i, row := range a {
				row[i] = 0
				for j := range row {
					if j != i {
						row[i], row[j] = row[i]+math.Abs(row[j]), -math.Abs(row[j])
					}
				}
			}
		}
		_, err := factorOf(c, a.sparse(), Request{Method: method})
		if failure, ok := errors.AsType[*Failure](err); !ok {
			t.Errorf("%s of %d with the dependent rows %v: %v", method, n, lines, err)
		} else if method == LU && !slices.Contains(lines, failure.Line) {
			misnamed++
		}
	}
	if misnamed > 5 {
		t.Errorf("LU blamed an independent row %d times", misnamed)
	}
	_, err := factorOf(c, table[float64]{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}.sparse(), Request{Method: Cholesky})
	if failure, ok := errors.AsType[*Failure](err); !ok || *failure != (Failure{Line: 1, Indefinite: true}) {
		t.Errorf("an indefinite matrix: %v", err)
	}
}

func TestIllConditionedMatricesAreFactored(t *testing.T) {
	c, hilbert := call.Plain("test", nil), make(table[float64], 10)
	for i := range 100 {
		hilbert[i/10] = append(hilbert[i/10], 1/float64(1+i/10+i%10))
	}
	for _, method := range methods {
		f, err := factorOf(c, hilbert.sparse(), Request{Method: method})
		if err != nil {
			t.Fatalf("%s: %v", method, err)
		}
		q, _ := f.Solve(c, vectors[float64](1, 10), [][]float64{hilbert[0]}, Task{Condition: true})
		if q.Condition < 1e11 || q.Condition > 1e14 || f.Drift < 1e-7 {
			t.Errorf("%s: %+v, and a drift of %g", method, q, f.Drift)
		}
	}
}

// mesh returns the seven-point stencil on a cube, with the given diagonal.
func mesh[S frontal.Scalar](side int, diagonal S) (a Matrix[S]) {
	a.Columns, a.Pointers = side*side*side, []int32{0}
	for v := range a.Columns {
		for _, step := range []int{-side * side, -side, -1, 0, 1, side, side * side} {
			if step == 0 {
				a.Indices, a.Values = append(a.Indices, int32(v)), append(a.Values, diagonal)
			} else if size := max(step, -step); uint(v/size%side+step/size) < uint(side) {
				a.Indices, a.Values = append(a.Indices, int32(v+step)), append(a.Values, -1)
			}
		}
		a.Pointers = append(a.Pointers, int32(len(a.Values)))
	}
	return a
}

func TestLargeFrontsHaveTheSameBitsOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	t.Run("real", func(t *testing.T) { compareThreads[float64](t, 14) })
	t.Run("complex", func(t *testing.T) { compareThreads[complex128](t, 9) })
}

func compareThreads[S frontal.Scalar](t *testing.T, side int) {
	for method, diagonal := range map[string]S{Cholesky: 6, LU: 0.03, QR: 6} { // The small one forces delays.
		a := mesh(side, diagonal)
		b, xs := draw[S](rand.New(rand.NewPCG(4, 4)), a.Columns), vectors[S](2, a.Columns)
		for i, threads := range []int{1, 3} {
			c := call.Plain("test", []call.Option{call.ThreadsKey.Set(threads)})
			f, err := factorOf(c, a, Request{Method: method, Ordering: Dissection})
			if err != nil {
				t.Fatalf("%s: %v", method, err)
			}
			if q, _ := f.Solve(c, xs[i:i+1], [][]S{b}, Task{}); q.BackwardError > 1e-14 || f.Drift > 1e-8 {
				t.Errorf("%s: %+v, and a drift of %g", method, q, f.Drift)
			}
		}
		if !slices.Equal(xs[0], xs[1]) {
			t.Errorf("%s: the solutions differ", method)
		}
	}
}

func TestTheAnalysisCountsTheFillExactly(t *testing.T) {
	c, random := call.Plain("test", nil), rand.New(rand.NewPCG(5, 5))
	for n := range 60 {
		a := definite[float64](random, n, 2)
		f, err := factorOf(c, a.sparse(), Request{Method: Cholesky})
		if err != nil {
			t.Fatal(err)
		}
		want := 0
		for k, pivot := range f.order {
			for _, i := range f.order[k:] {
				want += element.OneIf(a[i][pivot] != 0)
				for _, j := range f.order[k+1:] {
					if a[i][pivot] != 0 && a[j][pivot] != 0 {
						a[i][j] = 1
					}
				}
			}
		}
		if f.Entries != want {
			t.Errorf("%d entries for n = %d, want %d", f.Entries, n, want)
		}
	}
}

func TestATriangularMatrixHasNoFill(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	a := definite[float64](random, 80, 8)
	for i, row := range a {
		clear(row[:i])
	}
	random.Shuffle(len(a), func(i, j int) { a[i], a[j] = a[j], a[i] })
	if an, err := Analyze(call.Plain("test", nil), a.sparse(), Request{Method: LU}); err != nil || an.Entries != len(a.sparse().Values) {
		t.Errorf("%+v, %v", an, err)
	}
}

func TestCostAndMemoryAreKnownBeforeTheWork(t *testing.T) {
	c, a := call.Plain("test", nil), mesh(12, 6.0)
	for _, method := range methods {
		if _, err := factorOf(c, a, Request{Method: method, Budget: 1e6}); !errors.Is(err, ordering.ErrCostly) {
			t.Errorf("%s within a budget: %v", method, err)
		}
		limited := call.Plain("test", []call.Option{call.LimitKey.Set(500_000)})
		if _, err := factorOf(limited, a, Request{Method: method}); !errors.Is(err, fault.TooLarge) {
			t.Errorf("%s within a memory limit: %v", method, err)
		}
	}
}
