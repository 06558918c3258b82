package sparse_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// mapped returns the elements of r after f, which is given each one's index.
func mapped[T tensor.Element](r sparsetest.Reference[T], f func(at int, index []int) T) []T {
	out := make([]T, len(r.Dense))
	for at := range out {
		out[at] = f(at, sparsetest.Unravel(at, r.Dims))
	}
	return out
}

// holding returns a check that a result is valid and has the given elements.
func holding[T tensor.Element](t *testing.T, want []T) func(*sparse.Compressed[T], error) {
	return func(m *sparse.Compressed[T], err error) {
		t.Helper()
		isClose := func(x, y T) bool { return element.Close(x, y, 1e-6, 0) }
		if got := sparsetest.Expand(t, sparsetest.Must(m, err)(t)).Dense; !slices.EqualFunc(got, want, isClose) {
			t.Fatalf("%v:\n got %v\nwant %v", m, got, want)
		}
	}
}

// filledWith is holding for a dense result. NaN matches NaN.
func filledWith[T tensor.Element](t *testing.T, want ...T) func(*tensor.Dense[T], error) {
	return func(d *tensor.Dense[T], err error) {
		t.Helper()
		if got := sparsetest.Elements(sparsetest.Must(d, err)(t)); !slices.EqualFunc(got, want, func(a, b T) bool {
			return element.Close(a, b, 1e-6, 0) || math.IsNaN(element.Magnitude(a)) && math.IsNaN(element.Magnitude(b))
		}) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestElementwiseAgainstDense(t *testing.T) {
	sparsetest.Each(t, checkElementwise[float32])
	sparsetest.Each(t, checkElementwise[float64])
	sparsetest.Each(t, checkElementwise[int32])
	sparsetest.Each(t, checkElementwise[int64])
	sparsetest.Each(t, checkElementwise[complex64])
	sparsetest.Each(t, checkElementwise[complex128])
	large := sparsetest.Case{Rows: 300, Columns: 400, Density: 0.6}
	checkElementwise(t, sparsetest.Random[float32](t, large, 1))
}

func checkElementwise[T tensor.Element](t *testing.T, s sparsetest.Sample[T]) {
	ctx, a := t.Context(), s.Tensor
	want := func(f func(at int) T) func(*sparse.Compressed[T], error) {
		want := make([]T, len(s.Dense))
		for at := range want {
			want[at] = f(at)
		}
		return holding(t, want)
	}
	unlike := s.Case
	unlike.Layout, unlike.IndexBits, unlike.Shared, unlike.Density = (s.Layout+1)%4, 32, false, 0.5
	unlike.Block = [2]int{2, 1}
	for _, b := range []sparsetest.Sample[T]{s, sparsetest.Random[T](t, s.Case, 999),
		sparsetest.Random[T](t, unlike, 998)} {
		want(func(i int) T { return s.Dense[i] + b.Dense[i] })(sparse.Add(ctx, a, b.Tensor))
		want(func(i int) T { return s.Dense[i] - b.Dense[i] })(sparse.Sub(ctx, a, b.Tensor))
		want(func(i int) T { return s.Dense[i] * b.Dense[i] })(sparse.Mul(ctx, a, b.Tensor))
	}
	want(func(i int) T { return -s.Dense[i] })(sparse.Neg(ctx, a))
	want(func(i int) T { return 3 * s.Dense[i] })(sparse.Scale(ctx, a, 3))
	want(func(i int) T { return s.Dense[i] })(sparse.Prune(ctx, a, 0))
	want(func(i int) T { return s.Dense[i] })(sparse.Mul(ctx, sparsetest.Must(sparse.Sign(ctx, a))(t),
		sparsetest.Must(sparse.Abs(ctx, a))(t)))
	other := mapped(s.Reference, func(at int, _ []int) T { return sparsetest.Number[T](float64(at%7), 1) })
	d := sparsetest.Must(tensor.Wrap(s.Dims, other))(t)
	want(func(i int) T { return s.Dense[i] * other[i] })(sparse.MulDense(ctx, a, d))
	want(func(i int) T { return map[bool]T{true: other[i]}[s.Stored[i]] })(sparse.Mask(ctx, a, d))
	filledWith(t, mapped(s.Reference, func(i int, _ []int) T { return s.Dense[i] + other[i] })...)(sparse.AddDense(ctx,
		a, d))
	filledWith(t, mapped(s.Reference, func(i int, _ []int) T { return s.Dense[i] - other[i] })...)(sparse.SubDense(ctx,
		a, d))
}

func TestCutsAgainstDense(t *testing.T) {
	sparsetest.Each(t, checkCuts[float32])
	sparsetest.Each(t, checkCuts[int64])
	sparsetest.Each(t, checkCuts[complex128])
	sparsetest.Each(t, checkTopK[float32])
	sparsetest.Each(t, checkTopK[int64])
}

func checkCuts[T tensor.Element](t *testing.T, s sparsetest.Sample[T]) {
	ctx, m, row := t.Context(), s.Tensor, len(s.Batch)
	factors := []T{0, 1, 2, 3, 4, 5, 6, 7, 8}
	for axis, length := range []int{s.Rows, s.Columns} {
		slice, gather, stack, scale := m.SliceRows, m.GatherRows, sparse.ConcatRows[T], sparse.ScaleRows[T]
		if axis == 1 {
			slice, gather, stack, scale = m.SliceColumns, m.GatherColumns, sparse.ConcatColumns[T], sparse.ScaleColumns[T]
		}
		picked := func(n int, from func(int) int) func(*sparse.Compressed[T], error) {
			shape := s.Shape()
			shape[row+axis] = n
			return holding(t, s.Remap(shape, func(i []int) []int { i[row+axis] = from(i[row+axis]); return i }).Dense)
		}
		for start := range length + 1 {
			picked(length-start, func(i int) int { return start + i })(slice(ctx, start, length-start))
			picked(start, func(i int) int { return i })(slice(ctx, 0, start))
		}
		if wanted := []int{length - 1, 0, 1, 0}; length > 1 {
			picked(4, func(i int) int { return wanted[i] })(gather(ctx, wanted))
		}
		parts := []*sparse.Compressed[T]{m, sparsetest.Must(m.ToLayout(ctx, sparse.CSC))(t), m}
		picked(3*length, func(i int) int { return i % length })(stack(ctx, parts))
		holding(t, mapped(s.Reference, func(at int, i []int) T { return s.Dense[at] * factors[i[row+axis]] }))(
			scale(ctx, m, factors[:length]))
	}
	for _, offset := range []int{math.MinInt, -2, 0, 1, math.MaxInt} {
		var diagonal []T
		lower, upper := make([]T, len(s.Dense)), make([]T, len(s.Dense))
		for at, x := range s.Dense {
			switch i := sparsetest.Unravel(at, s.Dims); cmp.Compare(i[row+1]-i[row], offset) {
			case -1:
				lower[at] = x
			case 1:
				upper[at] = x
			default:
				lower[at], upper[at], diagonal = x, x, append(diagonal, x)
			}
		}
		holding(t, lower)(m.Lower(ctx, offset))
		holding(t, upper)(m.Upper(ctx, offset))
		filledWith(t, diagonal...)(m.Diagonal(ctx, offset))
	}
	visited := 0
	for index, x := range m.All() {
		if visited++; m.At(index...) != x {
			t.Fatalf("got %v at %v", x, index)
		}
	}
	if visited != m.Values().Len() {
		t.Fatalf("visited %d values", visited)
	}
}

func checkTopK[T tensor.Real](t *testing.T, s sparsetest.Sample[T]) {
	if len(s.DenseShape) > 0 {
		_, err := sparse.TopK(t.Context(), s.Tensor, 2)
		sparsetest.CheckError(t, err, lacuna.ErrShape, "no order")
		return
	}
	row := len(s.Batch)
	holding(t, mapped(s.Reference, func(at int, i []int) T {
		ahead := 0
		for j := at - i[row+1]; j < at-i[row+1]+s.Columns; j++ {
			if s.Stored[j] && (s.Dense[j] > s.Dense[at] || s.Dense[j] == s.Dense[at] && j < at) {
				ahead++
			}
		}
		return map[bool]T{true: s.Dense[at]}[ahead < 2]
	}))(sparse.TopK(t.Context(), s.Tensor, 2))
}

func fullRow[T tensor.Element](values ...T) *sparse.Compressed[T] {
	m, _ := sparse.NewCSR(1, len(values), []int{0, len(values)}, []int{0, 1, 2, 3}[:len(values)], values)
	return m
}

func TestOperationsOnHardValues(t *testing.T) {
	ctx, all, nan := t.Context(), sparse.Overall, math.NaN()
	filledWith(t, 1.0)(sparse.Variance(ctx, fullRow(1e15, 1e15+1, 1e15+2), all, 1))
	filledWith(t, nan)(sparse.Variance(ctx, fullRow(1, math.Inf(1)), all, 0))
	filledWith(t, 2.0)(sparse.Variance(ctx, fullRow(1+1i, 3+3i), all, 0))
	filledWith(t, 5e300)(sparse.Norm(ctx, fullRow(3e300, 4e300), all, 2))
	filledWith(t, 5e-300)(sparse.Norm(ctx, fullRow(3e-300+4e-300i), all, 3))
	filledWith(t, 1.5e308)(sparse.Mean(ctx, fullRow(1.5e308, 1.5e308), all))
	filledWith(t, 1.0)(sparse.Sum(ctx, fullRow(1e30, 1, -1e30), all))
	filledWith[complex64](t, 4+6i)(sparse.Sum(ctx, fullRow[complex64](1+2i, 3+4i), all))
	filledWith[int32](t, math.MinInt32)(sparse.Sum(ctx, fullRow[int32](math.MaxInt32, 1), all))
	filledWith(t, nan)(sparse.Max(ctx, fullRow(1, nan, 2), all))
	holding(t, []float64{0, -5})(sparse.TopK(ctx, fullRow(nan, -5), 1))
	holding(t, []float64{0, 2})(sparse.Prune(ctx, fullRow(-0.5, 2), 0.5))
	holding(t, []int32{0, 2})(sparse.ReLU(ctx, fullRow[int32](-1, 2)))
	holding(t, []float32{3})(sparse.Sqrt(ctx, fullRow[float32](9)))
	holding(t, []float64{math.Tanh(1)})(sparse.Tanh(ctx, fullRow(1.0)))
	holding(t, []complex128{1e-20 + 1e-20i})(sparse.Log1p(ctx, fullRow(1e-20+1e-20i)))
	holding(t, []complex128{1e-20 + 1e-20i})(sparse.Expm1(ctx, fullRow(1e-20+1e-20i)))
	holding(t, []complex128{1 - 2i})(sparse.Conj(ctx, fullRow(1+2i)))
	holding(t, []complex64{0.6 + 0.8i})(sparse.Normalize(ctx, fullRow[complex64](3+4i), all, 1))
	holding(t, []float32{1})(sparse.Real[float32](ctx, fullRow(1+2i)))
	holding(t, []float64{2})(sparse.Imag[float64](ctx, fullRow(1+2i)))
}

func TestMulLeavesOutWhatIsAbsent(t *testing.T) {
	ctx := t.Context()
	blocks := sparsetest.Must(fullRow(math.NaN(), 2, math.Inf(1), 1).ToLayout(ctx, sparse.BSR, sparse.BlockSize(1, 2)))(t)
	scalars := sparsetest.Must(sparse.NewCSR(1, 4, []int{0, 2}, []int{1, 3}, []float64{3, 4}))(t)
	holding(t, []float64{0, 6, 0, 4})(sparse.Mul(ctx, scalars, blocks))
	product, err := sparse.Mul(ctx, blocks, scalars)
	holding(t, []float64{0, 6, 0, 4})(product, err)
	if _, columns := product.BlockSize(); product.Layout() != sparse.BSR || columns != 2 {
		t.Errorf("the product is %v", product)
	}
}

func TestOperationsRefuseBadInput(t *testing.T) {
	ctx, m := t.Context(), fullRow(1.0, 2)
	refused := func(kind error, text string) func(any, error) {
		return func(_ any, err error) { t.Helper(); sparsetest.CheckError(t, err, kind, text) }
	}
	refused(lacuna.ErrShape, "[2 1]")(sparse.Add(ctx, m, m.T()))
	refused(lacuna.ErrShape, "[2 1]")(sparse.ConcatRows(ctx, []*sparse.Compressed[float64]{m, m.T()}))
	refused(lacuna.ErrInvalid, "2 columns from 1")(m.SliceColumns(ctx, 1, 2))
	refused(lacuna.ErrInvalid, "index 7")(m.GatherRows(ctx, []int{7}))
	refused(lacuna.ErrShape, "0 factors")(sparse.ScaleRows(ctx, m, nil))
	refused(lacuna.ErrShape, "[3]")(sparse.MulDense(ctx, m, fullRow(1.0, 2, 3).Values()))
	refused(lacuna.ErrShape, "no element")(sparse.Min(ctx, fullRow[float64](), sparse.PerRow))
	refused(lacuna.ErrInvalid, "-1")(sparse.TopK(ctx, m, -1))
	refused(lacuna.ErrInvalid, "-1")(sparse.Norm(ctx, m, sparse.PerRow, -1))
	refused(lacuna.ErrInvalid, "Per(9)")(sparse.Sum(ctx, m, 9))
	m.Free()
	refused(lacuna.ErrFreed, "Free")(sparse.Neg(ctx, m))
}
