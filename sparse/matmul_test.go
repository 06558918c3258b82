package sparse_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/product"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// denseOperand returns a tensor of small whole numbers, whose axes lie in reverse
// order in memory if it is strided.
func denseOperand[T tensor.Element](t testing.TB, strided bool, shape ...int) *tensor.Dense[T] {
	stored, axes := slices.Clone(shape), make([]int, len(shape))
	for i := range axes {
		axes[i] = i
	}
	if strided {
		slices.Reverse(stored)
		slices.Reverse(axes)
	}
	d := sparsetest.Must(tensor.Zeros[T](stored))(t)
	for i := range d.Data() {
		d.Data()[i] = sparsetest.Number[T](float64(i*i%11-5), float64(i%3))
	}
	return sparsetest.Must(d.Permute(axes))(t)
}

// rowMajorProduct multiplies members of m × k by members of k × n. An operand
// with a single member serves all.
func rowMajorProduct[T tensor.Element](a, b []T, members, m, k, n int) []T {
	out := make([]T, members*m*n)
	for at := range out {
		member, i, j := at/(m*n), at/n%m, at%n
		for p := range k {
			out[at] += a[((member*m+i)*k+p)%len(a)] * b[((member*k+p)*n+j)%len(b)]
		}
	}
	return out
}

func wantProduct[T tensor.Element](t *testing.T, what string, got *tensor.Dense[T], err error, shape []int, want []T) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if !slices.Equal(got.Shape(), shape) || !slices.Equal(sparsetest.Elements(got), want) {
		t.Fatalf("%s: got %v %v, want %v %v", what, got.Shape(), sparsetest.Elements(got), shape, want)
	}
}

func TestMatMulAgreesWithDense(t *testing.T) {
	t.Run("float32", testMatMul[float32])
	t.Run("float64", testMatMul[float64])
	t.Run("int32", testMatMul[int32])
	t.Run("int64", testMatMul[int64])
	t.Run("complex64", testMatMul[complex64])
	t.Run("complex128", testMatMul[complex128])
}

func testMatMul[T tensor.Element](t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[T]) {
		if len(s.DenseShape) > 0 {
			_, err := sparse.MatMul(t.Context(), s.Tensor, denseOperand[T](t, false, s.Columns))
			_, planErr := sparse.NewPlan(t.Context(), s.Tensor)
			if !errors.Is(err, lacuna.ErrShape) || !errors.Is(planErr, lacuna.ErrShape) {
				t.Fatalf("dense axes gave %v and %v", err, planErr)
			}
			return
		}
		batch := s.Batch
		if batch == nil {
			batch = []int{2}
		}
		for _, strided := range []bool{false, true} {
			checkMatMul(t, s, nil, nil, strided)
			checkMatMul(t, s, nil, []int{0}, strided)
			checkMatMul(t, s, nil, []int{1}, strided)
			checkMatMul(t, s, batch, []int{9}, strided)
		}
	})
}

// checkMatMul runs every form of product. free is x's free axis, or nil for a vector.
func checkMatMul[T tensor.Element](t *testing.T, s sparsetest.Sample[T], xBatch, free []int, strided bool) {
	ctx, batch, members, n := t.Context(), s.Batch, 1, 1
	if xBatch != nil {
		batch = xBatch
	}
	for _, length := range batch {
		members *= length
	}
	if free != nil {
		n = free[0]
	}
	x := denseOperand[T](t, strided, slices.Concat(xBatch, []int{s.Columns}, free)...)
	shape := slices.Concat(batch, []int{s.Rows}, free)
	want := rowMajorProduct(s.Dense, sparsetest.Elements(x), members, s.Rows, s.Columns, n)
	plan := sparsetest.Must(sparse.NewPlan(ctx, s.Tensor))(t)

	y, err := sparse.MatMul(ctx, s.Tensor, x)
	wantProduct(t, "MatMul", y, err, shape, want)
	y, err = sparse.MatMul(ctx, plan, x)
	wantProduct(t, "planned MatMul", y, err, shape, want)
	y = denseOperand[T](t, strided, shape...)
	wantProduct(t, "MatMulTo", y, sparse.MatMulTo(ctx, y, s.Tensor, x), shape, want)

	conjugate := slices.Clone(s.Dense)
	element.Conjugate(conjugate, conjugate)
	want = rowMajorProduct(conjugate, sparsetest.Elements(x), members, s.Rows, s.Columns, n)
	y, planned := denseOperand[T](t, strided, shape...), denseOperand[T](t, !strided, shape...)
	old, plannedWant := sparsetest.Elements(y), sparsetest.Elements(planned)
	for i := range want {
		want[i], plannedWant[i] = 2*want[i]-3*old[i], 2*want[i]-3*plannedWant[i]
	}
	wantProduct(t, "MatMulAdd", y, sparse.MatMulAdd(ctx, y, 2, s.Tensor, x, -3, sparse.Conjugated()), shape, want)
	err = sparse.MatMulAdd(ctx, planned, 2, plan, x, -3, sparse.Conjugated())
	wantProduct(t, "planned MatMulAdd", planned, err, shape, plannedWant)

	x = denseOperand[T](t, strided, slices.Concat(xBatch, free, []int{s.Rows})...)
	shape = slices.Concat(batch, free, []int{s.Columns})
	want = rowMajorProduct(sparsetest.Elements(x), s.Dense, members, n, s.Rows, s.Columns)
	y, err = sparse.DenseMatMul(ctx, x, s.Tensor)
	wantProduct(t, "DenseMatMul", y, err, shape, want)
	y = denseOperand[T](t, strided, shape...)
	wantProduct(t, "DenseMatMulTo", y, sparse.DenseMatMulTo(ctx, y, x, s.Tensor), shape, want)
}

func TestMatMulOfLargeOperands(t *testing.T) {
	for _, c := range []struct {
		sparsetest.Case
		width int
	}{
		{sparsetest.Case{Layout: sparse.CSC, Rows: 700, Columns: 200, Density: 0.2}, 33},
		{sparsetest.Case{Layout: sparse.BSC, Block: [2]int{2, 3}, Rows: 600, Columns: 90, Density: 0.6}, 33},
		{sparsetest.Case{Batch: []int{70}, Rows: 32, Columns: 4, Density: 0.5}, 64},
	} {
		checkMatMul(t, sparsetest.Random[float32](t, c.Case, 1), c.Batch, []int{c.width}, false)
	}
}

func TestMatMulRefusesBadInput(t *testing.T) {
	ctx := t.Context()
	matrix := func(c sparsetest.Case) *sparse.Compressed[float64] { return sparsetest.Random[float64](t, c, 1).Tensor }
	zeros := func(shape ...int) *tensor.Dense[float64] { return sparsetest.Must(tensor.Zeros[float64](shape))(t) }
	failure := func(_ *tensor.Dense[float64], err error) error { return err }
	a, x := matrix(sparsetest.Case{Rows: 4, Columns: 4, Density: 1}), zeros(4, 4)
	blocks := matrix(sparsetest.Case{Layout: sparse.BSR, Block: [2]int{2, 2}, Rows: 4, Columns: 4})
	batch := matrix(sparsetest.Case{Batch: []int{3}, Rows: 4, Columns: 4})
	plan, freed := sparsetest.Must(sparse.NewPlan(ctx, a))(t), zeros(4)
	freed.Free()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	ownValues := sparsetest.Must(a.Values().Reshape([]int{4, 4}))(t)
	_, _, _, noResult := sparse.LayerGrad(ctx, a, x, nil, nil, x, sparse.FusedReLU())
	_, _, wrongGradient := sparse.MatMulGrad(ctx, a, x, zeros(4, 5))
	for i, c := range []struct {
		err, kind error
		text      string
	}{
		{failure(sparse.MatMul(ctx, a, zeros(5, 2))), lacuna.ErrShape, "sparse.MatMul: shapes [4 4] and [5 2]"},
		{failure(sparse.MatMul(ctx, matrix(sparsetest.Case{Rows: 2}), zeros(3, 0))), lacuna.ErrShape, "[2 0] and [3 0]"},
		{failure(sparse.DenseMatMul(ctx, zeros(4, 5), a)), lacuna.ErrShape, "[4 5] and [4 4]"},
		{failure(sparse.MatMul(ctx, a, zeros())), lacuna.ErrShape, "no axes"},
		{failure(sparse.MatMul(ctx, batch, zeros(2, 4, 1))), lacuna.ErrShape, "batch axes"},
		{sparse.MatMulTo(ctx, zeros(4, 3), a, x), lacuna.ErrShape, "has shape [4 4], not [4 3]"},
		{sparse.MatMulTo(ctx, x.T(), a, x), lacuna.ErrInvalid, "overlaps"},
		{sparse.MatMulTo(ctx, ownValues, a, x), lacuna.ErrInvalid, "overlaps"},
		{sparse.MatMulTo(ctx, x, plan, x), lacuna.ErrInvalid, "overlaps"},
		{sparse.LayerTo(ctx, x, a, zeros(4, 4), sparsetest.Must(x.Select(0, 1))(t)), lacuna.ErrInvalid, "overlaps"},
		{failure(sparse.MatMul(ctx, a, x, lacuna.MemoryLimit(100))), lacuna.ErrTooLarge, "too large"},
		{failure(sparse.MatMul(ctx, a, freed)), lacuna.ErrFreed, "Free"},
		{failure(sparse.MatMul(cancelled, plan, x)), context.Canceled, "sparse.MatMul"},
		{plan.SetValues(ctx, blocks), lacuna.ErrShape, "BSR"},
		{plan.SetValues(ctx, matrix(sparsetest.Case{Rows: 4, Columns: 4})), lacuna.ErrInvalid, "pattern"},
		{failure(sparse.Layer(ctx, a, x, zeros(3))), lacuna.ErrShape, "bias of shape [3]"},
		{failure(sparse.Layer(ctx, a, x, nil, sparse.Aggregate(9))), lacuna.ErrInvalid, "9"},
		{noResult, lacuna.ErrInvalid, "y is nil"},
		{wrongGradient, lacuna.ErrShape, "not [4 5]"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("case %d: got %v, want %v with %q", i, c.err, c.kind, c.text)
		}
	}
}

func TestMatMulTooLargeForMemory(t *testing.T) {
	tall := sparsetest.Must(sparse.NewCSC(1<<44, 1, []int{0, 1}, []int{5}, []float64{1}))(t)
	_, err := sparse.MatMul(t.Context(), tall, denseOperand[float64](t, false, 1, 3))
	if !errors.Is(err, lacuna.ErrTooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestMatMulAddWithZeroBetaDropsNaN(t *testing.T) {
	for _, layout := range sparsetest.Layouts {
		c := sparsetest.Case{Layout: layout, Block: [2]int{2, 2}, Rows: 8, Columns: 4, Density: 0.3}
		s := sparsetest.Random[float64](t, c, 1)
		for _, n := range []int{1, 5} {
			x, y := denseOperand[float64](t, false, 4, n), sparsetest.Must(tensor.Full([]int{8, n}, math.NaN()))(t)
			err := sparse.MatMulAdd(t.Context(), y, 1, s.Tensor, x, 0)
			wantProduct(t, layout.String(), y, err, []int{8, n}, rowMajorProduct(s.Dense, x.Data(), 1, 8, 4, n))
		}
	}
}

func TestPlanKeepsItsOwnValues(t *testing.T) {
	for _, layout := range []sparse.Layout{sparse.CSR, sparse.CSC} {
		s := sparsetest.Random[float32](t, sparsetest.Case{Layout: layout, Rows: 40, Columns: 200, Density: 0.3}, 1)
		plan := sparsetest.Must(sparse.NewPlan(t.Context(), s.Tensor))(t)
		check := func(what string, a []float32) {
			for _, n := range []int{1, 3, 40} {
				x := denseOperand[float32](t, false, 200, n)
				y, err := sparse.MatMul(t.Context(), plan, x)
				wantProduct(t, what, y, err, []int{40, n}, rowMajorProduct(a, x.Data(), 1, 40, 200, n))
			}
		}
		values := s.Tensor.Values().Data()
		slices.Reverse(values)
		changed := sparsetest.Expand(t, s.Tensor).Dense
		check("before SetValues", s.Dense)
		if err := plan.SetValues(t.Context(), s.Tensor); err != nil {
			t.Fatal(err)
		}
		s.Tensor.Free()
		check("after SetValues and Free", changed)
	}
}

func TestPlanOpensForSolvers(t *testing.T) {
	s := sparsetest.Random[complex64](t, sparsetest.Case{Layout: sparse.CSC, Rows: 9, Columns: 7, Density: 0.5}, 1)
	plan := sparsetest.Must(sparse.NewPlan(t.Context(), s.Tensor))(t)
	engine := (*backend.TypedPlan[complex64])(plan).Raw().HostPlans().([]product.Plan[complex64])[0]
	x, y := denseOperand[complex64](t, false, 7).Data(), denseOperand[complex64](t, false, 9)
	for part := range engine.Parts() {
		lo, hi := engine.PartRows(part)
		engine.MultiplyPart(y.Data()[lo:hi], x, part)
	}
	wantProduct(t, "part by part", y, nil, []int{9}, rowMajorProduct(s.Dense, x, 1, 9, 7, 1))
}

func TestMatMulCountsTheMembersOfABatch(t *testing.T) {
	a := sparsetest.Random[int32](t, sparsetest.Case{Batch: []int{3}, Rows: 2, Columns: 2, Density: 0.5}, 1).Tensor
	var reports [][2]int64
	progress := lacuna.Progress(func(done, total int64) { reports = append(reports, [2]int64{done, total}) })
	sparsetest.Must(sparse.MatMul(t.Context(), a, denseOperand[int32](t, false, 2), progress))(t)
	if !slices.Equal(reports, [][2]int64{{1, 3}, {2, 3}, {3, 3}}) {
		t.Fatalf("the reports were %v", reports)
	}
}

func TestPlanRunsConcurrentlyAndAllocatesNothing(t *testing.T) {
	ctx := t.Context()
	s := sparsetest.Random[float32](t, sparsetest.Case{Rows: 200, Columns: 200, Density: 0.3}, 1)
	plan := sparsetest.Must(sparse.NewPlan(ctx, s.Tensor))(t)
	for _, n := range []int{1, 7, 100} {
		x, bias := denseOperand[float32](t, n == 7, 200, n), denseOperand[float32](t, false, n)
		want, y := rowMajorProduct(s.Dense, sparsetest.Elements(x), 1, 200, 200, n),
			denseOperand[float32](t, n == 7, 200, n)
		var running sync.WaitGroup
		for range 4 {
			running.Go(func() {
				if y, err := sparse.MatMul(ctx, plan, x); err != nil || !slices.Equal(y.Data(), want) {
					t.Errorf("width %d: a wrong result, or %v", n, err)
				}
			})
		}
		running.Go(func() {
			if err := plan.SetValues(ctx, s.Tensor); err != nil {
				t.Error(err)
			}
		})
		running.Wait()
		allocations := testing.AllocsPerRun(3, func() {
			err := errors.Join(sparse.MatMulTo(ctx, y, plan, x),
				sparse.LayerTo(ctx, y, plan, x, bias, sparse.FusedReLU()))
			if err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("width %d: %v allocations", n, allocations)
		}
	}
}

// The pool starts the workers that it lacks whenever a call turns to it.
func TestSmallProductsDoNotWakeThePool(t *testing.T) {
	ctx := t.Context()
	a := sparsetest.Random[float64](t, sparsetest.Case{Rows: 100, Columns: 100, Density: 0.9}, 1).Tensor
	plan := sparsetest.Must(sparse.NewPlan(ctx, a))(t)
	vector, matrix, wide := denseOperand[float64](t, false, 100), denseOperand[float64](t, false, 100, 100),
		denseOperand[float64](t, false, 100, 2000)
	before := runtime.NumGoroutine()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(before + 4))
	for _, x := range []*tensor.Dense[float64]{vector, matrix, matrix.T()} {
		sparsetest.Must(sparse.MatMul(ctx, a, x))(t)
		sparsetest.Must(sparse.MatMul(ctx, plan, x))(t)
	}
	if started := runtime.NumGoroutine() - before; started > 0 {
		t.Errorf("small products started %d workers", started)
	}
	if sparsetest.Must(sparse.MatMul(ctx, plan, wide))(t); runtime.NumGoroutine() <= before {
		t.Error("a large product started no workers either")
	}
}

func TestProductsRaiseTheVersionOfASparseResultAlone(t *testing.T) {
	ctx, c := t.Context(), sparsetest.Case{Rows: 4, Columns: 4, Density: 0.5}
	a, x := sparsetest.Random[float64](t, c, 1).Tensor, denseOperand[float64](t, false, 4, 4)
	dst := sparsetest.Must(sparse.SDDMM(ctx, a, x, x))(t)
	sparsetest.Must(sparse.Attention(ctx, a, x, x, x))(t)
	err := errors.Join(sparse.SDDMMTo(ctx, dst, x, x), sparse.SoftmaxTo(ctx, dst, a), sparse.SpGEMMTo(ctx, dst, a, a))
	if err != nil || dst.Version() != 3 || a.Version() != 0 {
		t.Fatalf("the result has version %d and the operand %d, with the error %v", dst.Version(), a.Version(), err)
	}
	da, _, err := sparse.MatMulGrad(ctx, a, x, x)
	if err != nil || da.Version() != 0 {
		t.Fatalf("a new gradient has version %d, with the error %v", da.Version(), err)
	}
}
