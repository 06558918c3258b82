package solve_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A specimen is a matrix to decompose, with the number of components to ask for.
type specimen struct {
	name string
	a    *mat.Dense
	k    int
}

// scattered returns a seeded matrix that stores about a fifth of its elements,
// after change has had its say on each.
func scattered(rows, columns int, change func(i, j int, x float64) float64) *mat.Dense {
	random, a := rand.New(rand.NewPCG(uint64(rows), uint64(columns))), mat.NewDense(rows, columns, nil)
	a.Apply(func(i, j int, x float64) float64 {
		if random.IntN(5) == 0 {
			x = 1 + random.NormFloat64()
		}
		if change != nil {
			x = change(i, j, x)
		}
		return x
	}, a)
	return a
}

func diagonalOf(n int, value func(i int) float64) *mat.Dense {
	a := mat.NewDense(n, n, nil)
	for i := range n {
		a.Set(i, i, value(i))
	}
	return a
}

// copiesOf returns a block-diagonal matrix, which has each singular value n times.
func copiesOf(n int, block *mat.Dense) *mat.Dense {
	var a mat.Dense
	a.Kronecker(diagonalOf(n, func(int) float64 { return 1 }), block)
	return &a
}

func specimens() []specimen {
	few := scattered(5, 170, nil)
	return []specimen{
		{"tall", scattered(500, 150, nil), 12},
		{"wide", scattered(140, 300, nil), 20},
		{"square", scattered(130, 130, nil), 1},
		{"every component", scattered(40, 21, nil), 21},
		{"one column", scattered(30, 1, nil), 1},
		{"two rows", scattered(2, 30, nil), 1},
		{"zero", mat.NewDense(130, 140, nil), 10},
		{"rank 5", scattered(150, 170, func(i, j int, _ float64) float64 { return few.At(i%5, j) }), 12},
		{"rank 3 diagonal", diagonalOf(140, func(i int) float64 { return float64(max(3-i, 0)) }), 9},
		{"identity", diagonalOf(150, func(int) float64 { return 1 }), 20},
		{"3 copies", copiesOf(3, scattered(60, 50, nil)), 10},
		{"20 copies", copiesOf(20, scattered(10, 9, nil)), 25},
		{"20 copies over a slope",
			diagonalOf(160, func(i int) float64 { return min(2, 1+float64(i/140)+float64(i)/300) }), 23},
		{"graded columns", scattered(170, 160,
			func(_, j int, x float64) float64 { return x * math.Pow(0.7, float64(j)) }), 30},
		{"graded rows", scattered(160, 140,
			func(i, _ int, x float64) float64 { return x * math.Pow(0.2, float64(min(i, 30))) }), 20},
		{"one giant", scattered(160, 140, func(i, j int, x float64) float64 { return x + 1e4*float64(max(1-i-j, 0)) }),
			8},
		{"huge", scattered(30, 20, func(_, _ int, x float64) float64 { return x * 1e30 }), 5},
		{"tiny", scattered(30, 20, func(_, _ int, x float64) float64 { return x * 1e-30 }), 5},
		{"empty rows", scattered(300, 130, func(i, _ int, x float64) float64 { return x * float64(i%3) }), 6},
		{"constant columns", scattered(150, 200,
			func(_, j int, x float64) float64 { return []float64{x, x, 0, 0.1}[j%4] }), 6},
		{"far from zero", scattered(130, 150, func(_, j int, x float64) float64 { return x + 1e5*float64(j%2) }), 6},
	}
}

func eachSpecimen(t *testing.T, single, double func(*testing.T, specimen)) {
	for _, s := range specimens() {
		t.Run(s.name+"/float32", func(t *testing.T) { single(t, s) })
		t.Run(s.name+"/float64", func(t *testing.T) { double(t, s) })
	}
}

func expanded[T tensor.Float](t *testing.T, m *sparse.Compressed[T]) *mat.Dense {
	return gonumFrom(sparsetest.Must(m.ToDense(t.Context()))(t))
}

func singularValues(t *testing.T, a mat.Matrix) []float64 {
	var s mat.SVD
	if !s.Factorize(a, mat.SVDNone) {
		t.Fatal("gonum's SVD failed")
	}
	return s.Values(nil)
}

// accuracyOf returns the default tolerance, and the rounding that is allowed
// beside the largest value.
func accuracyOf[T tensor.Float]() (tolerance, rounding float64) {
	if tensor.DTypeOf[T]() == tensor.Float32 {
		return 1e-4, 2e-5
	}
	return 1e-8, 1e-12
}

// checkRightVectors checks that the rows of vt are orthonormal, have the fixed sign,
// and with values are the leading singular pairs of a.
func checkRightVectors[T tensor.Float](t *testing.T, a *mat.Dense, values []float64, vt *mat.Dense) {
	t.Helper()
	tolerance, rounding := accuracyOf[T]()
	want := singularValues(t, a)
	checkOrthonormal(t, vt.T(), rounding)
	for i, value := range values {
		if !(math.Abs(value-want[i]) <= tolerance*want[i]+rounding/10*want[0]) {
			t.Errorf("value %d is %g, want %g", i, value, want[i])
		}
		if row := vt.RawRowView(i); slices.Max(row) < -slices.Min(row) {
			t.Errorf("the largest element of vector %d is negative", i)
		}
		var image, back mat.VecDense
		image.MulVec(a, vt.RowView(i))
		back.MulVec(a.T(), &image)
		back.AddScaledVec(&back, -value*value, vt.RowView(i))
		if miss := back.Norm(2); !(miss <= 2*tolerance*value*value+rounding*want[0]*want[0]) {
			t.Errorf("vector %d has the residual %g, beside %g", i, miss, value*value)
		}
	}
}

func checkOrthonormal(t *testing.T, columns mat.Matrix, within float64) {
	t.Helper()
	var gram mat.Dense
	gram.Mul(columns.T(), columns)
	if n, _ := gram.Dims(); !mat.EqualApprox(&gram, diagonalOf(n, func(int) float64 { return 1 }), within) {
		t.Error("the vectors are not orthonormal")
	}
}

func checkSVD[T tensor.Float](t *testing.T, s specimen) {
	m := csrFrom[T](t, s.a)
	got := sparsetest.Must(solve.TruncatedSVD(t.Context(), m, s.k))(t)
	a, u, vt := expanded(t, m), gonumFrom(got.U), gonumFrom(got.VT)
	tolerance, rounding := accuracyOf[T]()
	if len(got.Values) != s.k {
		t.Fatalf("there are %d values", len(got.Values))
	}
	checkRightVectors[T](t, a, got.Values, vt)
	checkOrthonormal(t, u, rounding)
	for i, value := range got.Values {
		var right, left mat.VecDense
		right.MulVec(a, vt.RowView(i))
		right.AddScaledVec(&right, -value, u.ColView(i))
		left.MulVec(a.T(), u.ColView(i))
		left.AddScaledVec(&left, -value, vt.RowView(i))
		if miss := max(right.Norm(2), left.Norm(2)); !(miss <= 2*tolerance*value+rounding*got.Values[0]) {
			t.Errorf("triplet %d has the residual %g, beside %g and %g", i, miss, value, got.Values[0])
		}
	}
}

func TestSVDAgreesWithGonum(t *testing.T) { eachSpecimen(t, checkSVD[float32], checkSVD[float64]) }

func TestSVDAtEveryLevel(t *testing.T) {
	kerneltest.EachLevel(t, func(t *testing.T) { checkSVD[float32](t, specimen{a: scattered(250, 120, nil), k: 3}) })
}

func TestSVDOfValuesWhoseSquaresOverflow(t *testing.T) {
	for _, scale := range []float64{1e300, 1e-300} {
		a := csrFrom[float64](t, diagonalOf(3, func(i int) float64 { return scale * float64(-i) }))
		got := sparsetest.Must(solve.TruncatedSVD(t.Context(), a, 2))(t).Values
		if !(math.Abs(got[0]/scale-2)+math.Abs(got[1]/scale-1) < 1e-12) {
			t.Errorf("the values are %v", got)
		}
	}
}

func TestDecompositionsRepeatBitForBit(t *testing.T) {
	a := sparsetest.Must(sparse.Random[float32](9000, 700, 90_000, 1))(t)
	blocked := sparsetest.Must(a.ToLayout(t.Context(), sparse.CSC))(t)
	before := slices.Clone(a.Values().Data())
	run := func(m *sparse.Compressed[float32], threads int) []any {
		opts := []lacuna.Option{lacuna.Threads(threads), solve.Tolerance(0.01)}
		s := sparsetest.Must(solve.TruncatedSVD(t.Context(), m.T(), 3, opts...))(t)
		p := sparsetest.Must(solve.FitPCA(t.Context(), m, 3, opts...))(t)
		scores := sparsetest.Must(p.Transform(t.Context(), m, opts...))(t)
		return []any{s.Values, s.U.Data(), s.VT.Data(), p.Variances, p.Shares, p.Components.Data(), scores.Data()}
	}
	if want := run(a, 1); !reflect.DeepEqual(run(a, 2), want) || !reflect.DeepEqual(run(blocked, 7), want) {
		t.Error("the results differ")
	}
	if !slices.Equal(a.Values().Data(), before) {
		t.Error("the matrix was changed")
	}
}

func TestSVDTakesEveryLayout(t *testing.T) {
	a := csrFrom[float64](t, scattered(12, 9, nil))
	want := singularValues(t, expanded(t, a))[0]
	for _, layout := range sparsetest.Layouts {
		m := sparsetest.Must(a.ToLayout(t.Context(), layout, sparse.BlockSize(2, 3), sparse.IndexBits(64)))(t)
		if got := sparsetest.Must(solve.TruncatedSVD(t.Context(), m, 1))(t).Values[0]; !(math.Abs(got-want) < 1e-12) {
			t.Errorf("%v: got %v, want %v", layout, got, want)
		}
	}
}

func TestSVDGivesItsBestAtTheLimit(t *testing.T) {
	a := scattered(300, 200, nil)
	got, err := solve.TruncatedSVD(t.Context(), csrFrom[float64](t, a), 10, solve.MaxIterations(5))
	sparsetest.CheckError(t, err, solve.ErrIterationLimit, "solve.TruncatedSVD", "5 iterations")
	if short, ok := errors.AsType[*solve.ConvergenceError](err); !ok || !(short.Residual > short.Tolerance) {
		t.Errorf("the error is %v", err)
	}
	if want := singularValues(t, a)[0]; !(math.Abs(got.Values[0]-want) < 1e-3*want) {
		t.Errorf("the first value is %v, want %v", got.Values[0], want)
	}
	checkOrthonormal(t, gonumFrom(got.U), 1e-12)
}

func TestSVDReportsProgressAndStops(t *testing.T) {
	a := csrFrom[float32](t, scattered(300, 200, nil))
	var last string
	sparsetest.Must(solve.TruncatedSVD(t.Context(), a, 10,
		lacuna.Progress(func(done, total int64) { last = fmt.Sprint(done, "/", total) })))(t)
	if last != "10/10" {
		t.Errorf("the last report is %q", last)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got, err := solve.TruncatedSVD(ctx, a, 10, lacuna.Progress(func(_, _ int64) { cancel() }))
	if got != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestDecompositionsRefuseBadInput(t *testing.T) {
	a, freed := csrFrom[float64](t, scattered(4, 6, nil)), csrFrom[float64](t, scattered(4, 6, nil))
	freed.Free()
	holding := func(x float64) *sparse.Compressed[float64] {
		return sparsetest.Must(sparse.NewCSR(3, 4, []int{0, 1, 1, 2}, []int{0, 3}, []float64{1, x}))(t)
	}
	empty := func(shape ...int) *sparse.Compressed[float64] {
		return sparsetest.Must(sparse.Zeros[float64](sparse.CSR, shape))(t)
	}
	for _, bad := range []struct {
		a    *sparse.Compressed[float64]
		k    int
		opt  lacuna.Option
		kind error
		text string
	}{
		{a: a, k: 0, kind: lacuna.ErrInvalid, text: "at least 1"},
		{a: a, k: 5, kind: lacuna.ErrShape, text: "4 × 6 matrix has at most"},
		{a: empty(0, 3), k: 1, kind: lacuna.ErrShape, text: "at most 0 components"},
		{a: empty(2, 3, 3), k: 1, kind: lacuna.ErrShape, text: "[2 3 3]"},
		{a: empty(3, 1<<50), k: 1, kind: lacuna.ErrTooLarge, text: "too large"},
		{a: holding(math.NaN()), k: 1, kind: lacuna.ErrInvalid, text: "NaN at row 2, column 3"},
		{a: holding(math.Inf(-1)), k: 1, kind: lacuna.ErrInvalid, text: "-Inf at row 2, column 3"},
		{a: a, k: 1, opt: solve.Tolerance(0), kind: lacuna.ErrInvalid, text: "tolerance"},
		{a: a, k: 1, opt: lacuna.MemoryLimit(500), kind: lacuna.ErrTooLarge, text: "too large"},
		{a: freed, k: 1, kind: lacuna.ErrFreed},
	} {
		_, err := solve.TruncatedSVD(t.Context(), bad.a, bad.k, bad.opt)
		sparsetest.CheckError(t, err, bad.kind, "solve.TruncatedSVD", bad.text)
		_, err = solve.FitPCA(t.Context(), bad.a, bad.k, bad.opt)
		sparsetest.CheckError(t, err, bad.kind, "solve.FitPCA", bad.text)
	}
	_, err := solve.FitPCA(t.Context(), a, 4)
	sparsetest.CheckError(t, err, lacuna.ErrShape, "at most 3 components once it is centred")
}
