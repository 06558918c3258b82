package sparse_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/backendtest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func mustHoldEntries[T tensor.Element](t *testing.T, m *sparse.COO[T], shape []int, rows [][]int, values []T) {
	t.Helper()
	if got := indexRows(m.Coords()); !slices.Equal(m.Shape(), shape) || !sameIndexRows(got, rows) ||
		!slices.Equal(m.Values().Data(), values) {
		t.Errorf("got %v, %v, %v; want %v, %v, %v", m.Shape(), got, m.Values().Data(), shape, rows, values)
	}
}

func TestCOOWithHugeShape(t *testing.T) {
	const n = 3_000_000_000
	ctx, tiny := t.Context(), lacuna.MemoryLimit(1<<10)
	coords := []int64{n - 1, n - 1, n - 1, 5, 6, 7, 5, 1, 7}
	m := sparsetest.Must(sparse.UnsafeCOO([]int{n, n, n}, coords, []int32{1, 2, 3}))(t)
	mustHoldEntries(t, sparsetest.Must(m.Coalesce(ctx, tiny))(t),
		[]int{n, n, n}, [][]int{{5, 1, 7}, {5, 6, 7}, {n - 1, n - 1, n - 1}}, []int32{3, 2, 1})
	mustHoldEntries(t, sparsetest.Must(sparse.SumCOO(ctx, m, []int{1}, tiny))(t),
		[]int{n, n}, [][]int{{5, 7}, {n - 1, n - 1}}, []int32{5, 1})
	mustHoldEntries(t, sparsetest.Must(m.Reshape(ctx, []int{n / 1000, 1000, -1}, tiny))(t), []int{n / 1000, 1000, n * n},
		[][]int{{n/1000 - 1, 999, n*n - 1}, {0, 5, 6*n + 7}, {0, 5, n + 7}}, []int32{1, 2, 3})
	mustHoldEntries(t, sparsetest.Must(m.Gather(ctx, 1, []int{n - 1, 6, n - 1}, tiny))(t),
		[]int{n, 3, n}, [][]int{{n - 1, 0, n - 1}, {n - 1, 2, n - 1}, {5, 1, 7}}, []int32{1, 1, 2})
	mustHoldEntries(t, sparsetest.Must(m.Select(ctx, 0, 5, tiny))(t), []int{n, n}, [][]int{{6, 7}, {1, 7}}, []int32{2, 3})
	mustRefuse(t, errorOnly(m.Reshape(ctx, []int{-1})), lacuna.ErrTooLarge, "27000000000000000000000000000")
	mustRefuse(t, errorOnly(m.ToDense(ctx)), lacuna.ErrTooLarge, "too large")
	mustRefuse(t, errorOnly(m.ToCompressed(ctx, sparse.CSR)), lacuna.ErrTooLarge, "too large")

	narrow := sparsetest.Must(sparse.UnsafeCOO([]int{n}, []int32{4}, []int32{1}))(t)
	mustHoldEntries(t, sparsetest.Must(sparse.ConcatCOO(ctx, []*sparse.COO[int32]{narrow, narrow}, 0))(t),
		[]int{2 * n}, [][]int{{4}, {n + 4}}, []int32{1, 1})
	longest := sparsetest.Must(sparse.UnsafeCOO([]int{math.MaxInt, 2}, []int32{4, 1, 0, 0}, []int32{1, 2}))(t)
	mustRefuse(t, errorOnly(sparse.ConcatCOO(ctx, []*sparse.COO[int32]{longest, longest}, 0)), lacuna.ErrTooLarge,
		"axis 0")
	mustRefuse(t, errorOnly(longest.ToCompressed(ctx, sparse.CSR)), lacuna.ErrTooLarge, "too large")
}

func TestCOORefusesBadInput(t *testing.T) {
	ctx := t.Context()
	m := sparsetest.Must(sparse.UnsafeCOO([]int{2, 3, 2}, []int32{1, 2}, []float32{1, 2}, sparse.DenseAxes(1)))(t)
	vector := sparsetest.Must(sparse.UnsafeCOO([]int{4}, []int32{}, []float32{}))(t)
	matrix := sparsetest.Must(tensor.Zeros[float32]([]int{4, 0}))(t)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{errorOnly(sparse.UnsafeCOO([]int{2, 2}, []int32{0, 0, 1, 2}, []int32{1, 1})), lacuna.ErrInvalid,
			"[1 2] of entry 1"},
		{errorOnly(sparse.UnsafeCOO([]int{1 << 40}, []int32{-1}, []int32{1})), lacuna.ErrInvalid, "[-1] of entry 0"},
		{errorOnly(sparse.UnsafeCOO([]int{2, 2}, []int32{0}, []int32{1})), lacuna.ErrShape, "1 coordinates"},
		{errorOnly(sparse.UnsafeCOO([]int{2}, []int32{0}, []int32{1, 2})), lacuna.ErrShape, "2 values for 1 entries"},
		{errorOnly(sparse.UnsafeCOO([]int{-2}, []int32{}, []int32{})), lacuna.ErrShape, "negative"},
		{errorOnly(sparse.NewCOO([]int{2}, m.Coords(), []int32{1})), lacuna.ErrShape, "cannot have 2 sparse"},
		{errorOnly(sparse.UnsafeCoords[int64](m)), lacuna.ErrInvalid, "int32, not int64"},
		{errorOnly(m.Permute(ctx, []int{0, 1})), lacuna.ErrShape, "each axis"},
		{errorOnly(m.Permute(ctx, []int{0, 0, 2})), lacuna.ErrInvalid, "axis 0 twice"},
		{errorOnly(m.Permute(ctx, []int{2, 1, 0})), lacuna.ErrInvalid, "mix"},
		{errorOnly(m.Reshape(ctx, []int{5, 2})), lacuna.ErrShape, "6 places of shape [2 3 2] cannot take shape [5 2]"},
		{errorOnly(m.Reshape(ctx, []int{12})), lacuna.ErrShape, "dense axes [2]"},
		{errorOnly(m.Reshape(ctx, []int{-1, -1, 2})), lacuna.ErrShape, "single -1"},
		{errorOnly(m.Reshape(ctx, []int{-1, 0, 2})), lacuna.ErrShape, "ambiguous"},
		{errorOnly(m.Select(ctx, 1, 3)), lacuna.ErrInvalid, "index 3 is out of range for axis 1"},
		{errorOnly(m.Gather(ctx, 2, []int{0, -1})), lacuna.ErrInvalid, "index -1"},
		{errorOnly(m.Slice(ctx, 1, 2, math.MaxInt)), lacuna.ErrInvalid, "do not fit axis 1"},
		{errorOnly(sparse.SumCOO(ctx, m, []int{3})), lacuna.ErrInvalid, "no axis 3"},
		{errorOnly(sparse.ConcatCOO[int32](ctx, nil, 0)), lacuna.ErrInvalid, "no tensors"},
		{errorOnly(sparse.ConcatCOO(ctx, []*sparse.COO[float32]{m, vector}, 0)), lacuna.ErrShape, "shape [4]"},
		{errorOnly(sparse.TensorDotCOO(ctx, m, matrix, 1)), lacuna.ErrShape,
			"[2 3 2] needs a matrix of 3 rows, not shape [4 0]"},
		{errorOnly(vector.ToCompressed(ctx, sparse.CSR)), lacuna.ErrShape, "sparse.COO.ToCompressed: shape [4]"},
		{errorOnly(m.ToCompressed(ctx, sparse.BSR, sparse.BlockSize(2, 2))), lacuna.ErrShape, "does not divide"},
		{errorOnly(m.ToCompressed(ctx, sparse.CSR, sparse.IndexBits(8))), lacuna.ErrInvalid, "not 8"},
		{errorOnly(m.ToCompressed(cancelled, sparse.CSR)), context.Canceled, "sparse.COO.ToCompressed"},
		{errorOnly(sparse.COOFromDense(ctx, matrix, sparse.DenseAxes(3))), lacuna.ErrShape, "3 dense axes"},
	} {
		mustRefuse(t, c.err, c.kind, c.text)
	}
	mustHoldEntries(t, m, []int{2, 3, 2}, [][]int{{1, 2}}, []float32{1, 2})
	m.Free()
	mustRefuse(t, errorOnly(m.Coalesce(ctx)), lacuna.ErrFreed, "sparse.COO.Coalesce")
	mustRefuse(t, errorOnly(m.Clone()), lacuna.ErrFreed, "sparse.COO.Clone")
}

func TestCOOCopiesAndEquality(t *testing.T) {
	ctx := t.Context()
	m := sparsetest.Must(sparse.UnsafeCOO([]int{4}, []int64{3, 1, 3}, []float64{1, 2, 4}))(t)
	equal := func(other *sparse.COO[float64]) bool { return sparsetest.Must(sparse.EqualCOO(ctx, m, other))(t) }
	of := func(length int, coords []int32, values ...float64) *sparse.COO[float64] {
		return sparsetest.Must(sparse.UnsafeCOO([]int{length}, coords, values))(t)
	}
	if !equal(of(4, []int32{1, 3}, 2, 5)) || equal(of(5, []int32{1, 3}, 2, 5)) ||
		equal(of(4, []int32{1, 2}, 2, 5)) || !equal(of(4, []int32{0, 1, 3, 2, 2}, 0, 2, 5, 1, -1)) ||
		equal(of(4, []int32{1}, 2)) || equal(of(4, []int32{0, 1, 3}, 1, 2, 5)) {
		t.Error("EqualCOO does not compare shapes and elements")
	}
	clone := sparsetest.Must(m.Clone())(t)
	if clone.Values().Data()[0] = 9; equal(clone) {
		t.Error("a clone shares its values")
	}
	mustHoldEntries(t, sparsetest.Must(sparse.CastCOO[complex64](ctx, m))(t),
		[]int{4}, [][]int{{3}, {1}, {3}}, []complex64{1, 2, 4})
	if got := sparsetest.Must(sparse.NewCOO(m.Shape(), m.Coords(), []int32{1, 2, 3}))(t).IndexBits(); got != 32 {
		t.Errorf("small coordinates are stored in %d bits", got)
	}
}

func TestCOOOnADevice(t *testing.T) {
	ctx, fake := t.Context(), backendtest.New("fake:0")
	m := sparsetest.Must(sparse.UnsafeCOO([]int{4}, []int32{3, 1}, []float32{1, 2}))(t)
	remote := sparsetest.Must(m.ToDevice(fake.Device()))(t)
	if got := remote.String(); got != "COO float32 [4], 2 entries, on fake:0" || remote.Coords().Coord(0, 0) != 3 {
		t.Errorf("got %s at %v", got, indexRows(remote.Coords()))
	}
	mustRefuse(t, errorOnly(remote.Coalesce(ctx)), lacuna.ErrUnsupported, "fake:0")
	mustRefuse(t, errorOnly(sparse.EqualCOO(ctx, m, remote)), lacuna.ErrDevice, "fake:0")
	mustHoldEntries(t, sparsetest.Must(remote.ToDevice(device.CPU()))(t), []int{4}, [][]int{{3}, {1}}, []float32{1, 2})
	if remote.Free(); fake.Live() != 0 {
		t.Errorf("%d allocations are left", fake.Live())
	}
}

func TestCOOGivesEveryBufferBack(t *testing.T) {
	ctx, allocator := t.Context(), backendtest.NewAllocator(t)
	source := sparsetest.Must(sparse.UnsafeCOO([]int{2, 2}, []int32{1, 1, 0, 1, 1, 1, 1, 1}, []float64{1, 2, 3, 4}))(t)
	m := sparsetest.Must(source.ToDevice(device.CPUWith(allocator)))(t)
	rows := sparsetest.Must(sparse.TensorDotCOO(ctx, m, sparsetest.Must(source.ToDense(ctx))(t), 1))(t)
	results := []interface{ Free() }{
		m, rows,
		sparsetest.Must(m.ToCompressed(ctx, sparse.CSR))(t),
		sparsetest.Must(m.ToCompressed(ctx, sparse.BSC, sparse.BlockSize(2, 2)))(t),
		sparsetest.Must(m.ToDense(ctx))(t),
		sparsetest.Must(m.Select(ctx, 0, 1))(t),
		sparsetest.Must(sparse.SumCOO(ctx, rows, []int{0, 1}))(t),
		sparsetest.Must(sparse.ConcatCOO(ctx, []*sparse.COO[float64]{rows, rows}, 1))(t),
	}
	if allocator.Live() != len(results) {
		t.Errorf("%d results hold %d buffers", len(results), allocator.Live())
	}
	for _, result := range results {
		result.Free()
	}
}
