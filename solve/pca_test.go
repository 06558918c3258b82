package solve_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// standardized returns rows, centred and perhaps scaled as the columns of fitted are.
func standardized(rows, fitted *mat.Dense, scale bool) *mat.Dense {
	result := mat.DenseCopyOf(rows)
	height, width := rows.Dims()
	for j := range width {
		column := mat.Col(nil, j, fitted)
		mean, deviation := stat.MeanStdDev(column, nil)
		if slices.Min(column) == slices.Max(column) {
			mean, deviation = column[0], 1
		} else if !scale {
			deviation = 1
		}
		for i := range height {
			result.Set(i, j, (rows.At(i, j)-mean)/deviation)
		}
	}
	return result
}

func checkPCA[T tensor.Float](opts ...lacuna.Option) func(*testing.T, specimen) {
	return func(t *testing.T, s specimen) {
		m := csrFrom[T](t, s.a)
		p := sparsetest.Must(solve.FitPCA(t.Context(), m, s.k, opts...))(t)
		a, components := expanded(t, m), gonumFrom(p.Components)
		rows, _ := a.Dims()
		centred := standardized(a, a, len(opts) > 0)
		norm := mat.Norm(centred, 2)
		values := make([]float64, s.k)
		for i, variance := range p.Variances {
			values[i] = math.Sqrt(variance * float64(rows-1))
			if !(math.Abs(math.Sqrt(p.Shares[i])*norm-values[i]) <= 1e-6*values[i]) {
				t.Errorf("share %d is %v, of the variance %v", i, p.Shares[i], variance)
			}
		}
		checkRightVectors[T](t, centred, values, components)

		_, rounding := accuracyOf[T]()
		for _, count := range []int{1, rows} {
			some := sparsetest.Must(m.SliceRows(t.Context(), rows-count, count))(t)
			var miss mat.Dense
			miss.Mul(standardized(expanded(t, some), a, len(opts) > 0), components.T())
			miss.Sub(&miss, gonumFrom(sparsetest.Must(p.Transform(t.Context(), some))(t)))
			if got := mat.Norm(&miss, 2); !(got <= 10*rounding*norm) {
				t.Errorf("the scores of %d rows are off by %g, beside %g", count, got, norm)
			}
		}
	}
}

func TestPCAAgreesWithGonum(t *testing.T) { eachSpecimen(t, checkPCA[float32](), checkPCA[float64]()) }

func TestScaledPCAAgreesWithGonum(t *testing.T) {
	eachSpecimen(t, checkPCA[float32](solve.UnitVariance()), checkPCA[float64](solve.UnitVariance()))
}

func TestScalingRemovesEvenExtremeUnits(t *testing.T) {
	fit := func(units ...float64) []float64 {
		a := scattered(40, 3, func(_, j int, x float64) float64 { return x * units[j] })
		return sparsetest.Must(solve.FitPCA(t.Context(), csrFrom[float64](t, a), 3, solve.UnitVariance()))(t).Variances
	}
	got, want := fit(1e300, 1, 1e-300), fit(1, 1, 1)
	if !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) < 1e-12 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEmptyColumnsCostOnlyTheResult(t *testing.T) {
	const width = 1 << 16
	wide := sparsetest.Must(sparse.NewCSR(4, width, []int{0, 1, 2, 3, 3}, []int{9, width - 1, 9}, []float64{3, 1, -3}))(t)
	// The limit admits the result, but no block of 16 vectors.
	p := sparsetest.Must(solve.FitPCA(t.Context(), wide, 3, lacuna.MemoryLimit(4*8*width)))(t)
	got := []float64{p.Components.At(0, 9), p.Components.At(1, width-1), p.Components.At(2, 0), p.Mean[width-1], p.Scale[5]}
	got = append(got, p.Variances...)
	if want := []float64{1, 1, 1, 0.25, 1, 6, 0.25, 0}; !floats.EqualApprox(got, want, 1e-9) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestProjectRefusesBadInput(t *testing.T) {
	a := csrFrom[float64](t, scattered(9, 4, nil))
	p := sparsetest.Must(solve.FitPCA(t.Context(), a, 2))(t)
	_, err := p.Transform(t.Context(), a.T())
	sparsetest.CheckError(t, err, lacuna.ErrShape, "[4 9]", "4 columns")
	_, err = p.Transform(t.Context(), csrFrom[float64](t, mat.NewDense(1, 4, []float64{0, 0, math.NaN(), 0})))
	sparsetest.CheckError(t, err, lacuna.ErrInvalid, "row 0, column 2")
	_, err = new(solve.PCA[float64]).Transform(t.Context(), a)
	sparsetest.CheckError(t, err, lacuna.ErrShape, "Components")

	none := sparsetest.Must(a.SliceRows(t.Context(), 0, 0))(t)
	if shape := sparsetest.Must(p.Transform(t.Context(), none))(t).Shape(); !slices.Equal(shape, []int{0, 2}) {
		t.Errorf("no rows give the shape %v", shape)
	}
}
