package sparse_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestLayerOfAKnownGraph(t *testing.T) {
	ctx := t.Context()
	wrap := func(values []float32, shape ...int) *tensor.Dense[float32] {
		return sparsetest.Must(tensor.Wrap(shape, values))(t)
	}
	rows := sparsetest.Must(sparse.NewCSR(3, 3, []int{0, 2, 2, 3}, []int{0, 2, 1}, []float32{1, 2, -1}))(t)
	x := wrap([]float32{1, -2, 3, 4, 5, -6}, 3, 2)
	stridedBias := sparsetest.Must(wrap([]float32{1, 0, 2, 0, 5, 0}, 3, 2).Slice(1, 0, 1))(t)
	for _, a := range []*sparse.Compressed[float32]{rows, sparsetest.Must(rows.ToLayout(ctx, sparse.CSC))(t)} {
		plan := sparsetest.Must(sparse.NewPlan(ctx, a))(t)
		for _, c := range []struct {
			bias   *tensor.Dense[float32]
			option lacuna.Option
			want   []float32
		}{
			{wrap([]float32{1, 2}, 2), sparse.Aggregate(sparse.AggregateSum), []float32{12, -12, 1, 2, -2, -2}},
			{wrap([]float32{1, 2}, 1, 2), sparse.FusedReLU(), []float32{12, 0, 1, 2, 0, 0}},
			{stridedBias, sparse.FusedReLU(), []float32{12, 0, 2, 2, 2, 1}},
			{nil, sparse.Aggregate(sparse.AggregateMean), []float32{5.5, -7, 0, 0, -3, -4}},
			{nil, sparse.Aggregate(sparse.AggregateMax), []float32{10, -2, 0, 0, -3, -4}},
			{nil, sparse.Aggregate(sparse.AggregateMin), []float32{1, -12, 0, 0, -3, -4}},
		} {
			y, err := sparse.Layer(ctx, a, x, c.bias, c.option)
			wantProduct(t, "Layer", y, err, []int{3, 2}, c.want)
			clear(y.Data())
			wantProduct(t, "planned LayerTo", y, sparse.LayerTo(ctx, y, plan, x, c.bias, c.option), []int{3, 2}, c.want)
		}
	}
}

func TestLayerAggregatesEveryCellOfABlock(t *testing.T) {
	ctx := t.Context()
	for _, layout := range []sparse.Layout{sparse.BSR, sparse.BSC} {
		c := sparsetest.Case{Layout: layout, Block: [2]int{2, 3}, Rows: 600, Columns: 12, Density: 0.4}
		blocks := sparsetest.Random[float64](t, c, 1).Tensor
		cells, plan := sparsetest.Must(blocks.ToLayout(ctx, sparse.CSR))(t),
			sparsetest.Must(sparse.NewPlan(ctx, blocks))(t)
		for how := sparse.AggregateMean; how <= sparse.AggregateMin; how++ {
			for _, n := range []int{1, 20} {
				x, opts := denseOperand[float64](t, false, 12, n), []lacuna.Option{sparse.Aggregate(how)}
				want := sparsetest.Must(sparse.Layer(ctx, cells, x, nil, opts...))(t)
				y, err := sparse.Layer(ctx, blocks, x, nil, opts...)
				wantProduct(t, "Layer", y, err, want.Shape(), want.Data())
				clear(y.Data())
				allocations := testing.AllocsPerRun(2, func() { err = sparse.LayerTo(ctx, y, plan, x, nil, opts...) })
				if wantProduct(t, "planned LayerTo", y, err, want.Shape(), want.Data()); allocations != 0 {
					t.Errorf("%v, width %d: %v allocations", layout, n, allocations)
				}
			}
		}
	}
}

func TestLayerGradientsAgreeWithFiniteDifferences(t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[float64]) {
		if len(s.DenseShape) > 0 {
			return
		}
		batch := s.Batch
		if batch == nil {
			batch = []int{2}
		}
		for _, c := range []struct{ x, bias []int }{
			{[]int{s.Columns}, []int{s.Rows}},
			{[]int{s.Columns, 3}, []int{s.Rows, 1}},
			{slices.Concat(batch, []int{s.Columns, 2}), []int{2}},
		} {
			checkLayerGradients(t, s.Tensor, c.x, nil)
			for how := sparse.AggregateSum; how <= sparse.AggregateMin; how++ {
				checkLayerGradients(t, s.Tensor, c.x, c.bias, sparse.Aggregate(how), sparse.FusedReLU())
			}
		}
	})
}

// checkLayerGradients checks LayerGrad, or MatMulGrad where there is no bias.
func checkLayerGradients(t *testing.T, a *sparse.Compressed[float64], xShape, biasShape []int, opts ...lacuna.Option) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	draw := func(values []float64) {
		for i := range values {
			values[i] = random.NormFloat64()
		}
	}
	operand := func(shape []int) *tensor.Dense[float64] {
		d := sparsetest.Must(tensor.Zeros[float64](shape))(t)
		draw(d.Data())
		return d
	}
	values, x := sparsetest.Must(a.UnsafeValues())(t), operand(xShape)
	draw(values)
	var bias *tensor.Dense[float64]
	if biasShape != nil {
		bias = operand(biasShape)
	}
	y := sparsetest.Must(sparse.Layer(ctx, a, x, bias, opts...))(t)
	dy := operand(y.Shape())
	loss := func() (sum float64) {
		for i, v := range sparsetest.Must(sparse.Layer(ctx, a, x, bias, opts...))(t).Data() {
			sum += v * dy.Data()[i]
		}
		return sum
	}
	check := func(name string, inputs, gradient []float64) {
		const step = 1e-6
		for i, old := range inputs {
			inputs[i] = old + step
			above := loss()
			inputs[i] = old - step
			slope := (above - loss()) / (2 * step)
			if inputs[i] = old; !(math.Abs(slope-gradient[i]) < 1e-6) {
				t.Fatalf("x of %v: the gradient for %s[%d] is %v, but the slope is %v",
					xShape, name, i, gradient[i], slope)
			}
		}
	}

	da, dx, err := sparse.MatMulGrad(ctx, a, x, dy)
	if bias != nil {
		var dbias *tensor.Dense[float64]
		if da, dx, dbias, err = sparse.LayerGrad(ctx, a, x, bias, y, dy, opts...); err == nil {
			check("bias", bias.Data(), dbias.Data())
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(da.Shape(), a.Shape()) || !slices.Equal(dx.Shape(), xShape) {
		t.Fatalf("the gradients have shapes %v and %v", da.Shape(), dx.Shape())
	}
	check("a", values, sparsetest.Must(da.UnsafeValues())(t))
	check("x", x.Data(), dx.Data())
}
