package distance_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestPairwiseFormsAgree(t *testing.T) {
	ctx, m := t.Context(), distance.Manhattan
	a, b := zipf[float64](50, 40, 1), zipf[float64](30, 40, 2)
	want := must(distance.Pairwise(ctx, a, b, m))

	var blocks []float64
	var reported int64
	err := distance.PairwiseBlocks(ctx, a, b, m, func(first int, block *tensor.Dense[float64]) error {
		if first*30 != len(blocks) || block.Len() > 1000 {
			t.Errorf("a block of shape %v begins at row %d", block.Shape(), first)
		}
		blocks = append(blocks, block.Data()...)
		return nil
	}, lacuna.MemoryLimit(8000), lacuna.Progress(func(done, _ int64) { reported = done }))
	if err != nil || !slices.Equal(blocks, want.Data()) || reported != 50 {
		t.Errorf("blocks differ, with error %v and progress %d", err, reported)
	}

	transposed := must(tensor.Zeros[float64]([]int{30, 50})).T()
	window := must(must(tensor.Zeros[float64]([]int{50, 45})).Slice(1, 5, 30))
	columns, blocked := must(a.ToLayout(ctx, sparse.CSC)), must(b.ToLayout(ctx, sparse.BSR, sparse.BlockSize(2, 4)))
	for _, dst := range []*tensor.Dense[float64]{transposed, window} {
		if err := distance.PairwiseTo(ctx, dst, columns, blocked, m); err != nil || !must(tensor.AllClose(ctx, dst, want, 1e-12, 0)) {
			t.Errorf("a view with strides %v differs, with error %v", dst.Strides(), err)
		}
	}
}

func TestNoRows(t *testing.T) {
	ctx, none, some := t.Context(), must(sparse.Zeros[float32](sparse.CSR, []int{0, 9})), zipf[float32](4, 9, 1)
	if shape := must(distance.Pairwise(ctx, none, some, distance.Cosine)).Shape(); !slices.Equal(shape, []int{0, 4}) {
		t.Errorf("the shape is %v", shape)
	}
	if shape := must(distance.Pairwise(ctx, some, none, distance.Cosine)).Shape(); !slices.Equal(shape, []int{4, 0}) {
		t.Errorf("the shape is %v", shape)
	}
	if lists := must(must(distance.NewIndex(ctx, none, distance.Cosine)).Nearest(ctx, some, 2)); len(lists) != 4 || len(lists[3]) > 0 {
		t.Errorf("an empty index finds %v", lists)
	}
	if lists := must(must(distance.NewIndex(ctx, some, distance.Cosine)).Nearest(ctx, none, 2)); len(lists) > 0 {
		t.Errorf("no queries find %v", lists)
	}
}

func errorOf[V any](_ V, err error) error { return err }

func TestBadInput(t *testing.T) {
	ctx := t.Context()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	good, negative := matrix[float64](t, []float64{1, 2}, []float64{0, 3}), matrix[float64](t, []float64{1, -2})
	nan, inf := matrix[float64](t, []float64{1, 0}, []float64{0, math.NaN()}), matrix[float64](t, []float64{math.Inf(1), 0})
	wide, narrow := matrix[float64](t, make([]float64, 17)), must(sparse.Zeros[float64](sparse.CSR, []int{2, 0}))
	batch, freed := must(sparse.NewBatch([]*sparse.Compressed[float64]{good, good})), must(good.Clone())
	freed.Free()
	full := matrix[float64](t, []float64{1, 2}, []float64{3, 4})
	tall := must(sparse.Zeros[float64](sparse.CSR, []int{1 << 22, 2}))
	index, many := must(distance.NewIndex(ctx, good, distance.Cosine)), must(distance.NewIndex(ctx, tall, distance.Dot))
	stop := errors.New("enough")
	for _, c := range []struct {
		err, kind error
		saying    string
	}{
		{errorOf(distance.Pairwise(ctx, good, nan, distance.Dot)), lacuna.ErrInvalid, "row 1, column 1 of the second matrix is NaN"},
		{errorOf(distance.NewIndex(ctx, inf, distance.Dot)), lacuna.ErrInvalid, "row 0, column 0 of the data is +Inf"},
		{errorOf(distance.Pairwise(ctx, negative, good, distance.KL)), lacuna.ErrInvalid, "-2: kl takes no negative"},
		{errorOf(index.Nearest(ctx, wide, 1)), lacuna.ErrShape, "17 columns, but those they are compared with have 2"},
		{errorOf(distance.Pairwise(ctx, narrow, narrow, distance.Dot)), lacuna.ErrShape, "no columns"},
		{errorOf(distance.NewIndex(ctx, batch, distance.Dot)), lacuna.ErrShape, "[2 2 2]"},
		{errorOf(index.Nearest(ctx, good, 0)), lacuna.ErrInvalid, "distance.Index.Nearest: k must be at least 1, not 0"},
		{errorOf(index.WithinSelf(ctx, -1)), lacuna.ErrInvalid, "negative"},
		{errorOf(index.Within(ctx, good, math.NaN())), lacuna.ErrInvalid, "NaN"},
		{errorOf(index.NearestOne(ctx, []int{2}, []float64{1}, 1)), lacuna.ErrInvalid, "column 2"},
		{errorOf(index.NearestOne(ctx, []int{1, 0, 1}, []float64{1, 1, 1}, 1)), lacuna.ErrInvalid, "column 1 twice"},
		{errorOf(index.NearestOne(ctx, []int{1}, nil, 1)), lacuna.ErrShape, "1 columns but 0 values"},
		{errorOf(index.Add(ctx, nan)), lacuna.ErrInvalid, "the new rows is NaN"},
		{index.Delete(ctx, []int{0, 2}), lacuna.ErrInvalid, "row 2 is out of range"},
		{errorOf(index.Graph(ctx, [][]distance.Neighbor[float64]{{{Row: 2}}})), lacuna.ErrInvalid, "row 2"},
		{errorOf(distance.ParseMetric("cosin")), lacuna.ErrInvalid, "cosine, correlation"},
		{errorOf(distance.NewIndex(ctx, good, distance.Metric{})), lacuna.ErrInvalid, "no metric"},
		{errorOf(distance.NewIndex(ctx, good, distance.Minkowski(0))), lacuna.ErrInvalid, "above 0"},
		{errorOf(distance.Pairwise(ctx, tall, tall, distance.Dot)), lacuna.ErrTooLarge, "4194304 × 4194304"},
		{errorOf(many.NearestSelf(ctx, 1<<22)), lacuna.ErrTooLarge, "too large"},
		{errorOf(many.WithinSelf(ctx, 0, lacuna.MemoryLimit(1<<20))), lacuna.ErrTooLarge, "too large"},
		{errorOf(many.Within(ctx, good, 0, lacuna.MemoryLimit(1<<20))), lacuna.ErrTooLarge, "too large"},
		{errorOf(index.Nearest(ctx, freed, 1)), lacuna.ErrFreed, "Free"},
		{errorOf(index.NearestSelf(cancelled, 1)), context.Canceled, "NearestSelf"},
		{errorOf(distance.Pairwise(cancelled, good, good, distance.Dot)), context.Canceled, "Pairwise"},
		{distance.PairwiseTo(ctx, must(tensor.Zeros[float64]([]int{2, 3})), good, good, distance.Dot), lacuna.ErrShape, "[2 3]"},
		{distance.PairwiseTo(ctx, must(full.Values().Reshape([]int{2, 2})), good, full, distance.Dot), lacuna.ErrInvalid, "overlaps"},
		{distance.PairwiseBlocks(ctx, good, good, distance.Dot, func(int, *tensor.Dense[float64]) error { return stop }), stop, "enough"},
	} {
		if !errors.Is(c.err, c.kind) || !strings.Contains(c.err.Error(), c.saying) {
			t.Errorf("got %v, want %q saying %q", c.err, c.kind, c.saying)
		}
	}
	if rows, _ := index.Dims(); rows != 2 || len(index.Deleted()) > 0 {
		t.Error("a refused change reached the index")
	}
}
