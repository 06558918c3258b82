package conformance

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Whole numbers are summed exactly, but a mean is rounded.
const exact, meanRoundings = 0, 16

// products runs every form of product. free is x's free axis, or nil for a vector.
func (r *trial[T]) products(ctx context.Context, a *sparse.Compressed[T], how storage, batch, free []int) {
	rows, columns := a.Dims()
	name := fmt.Sprint(" in storage ", how)
	x := r.operand(how, slices.Concat(batch, []int{columns}, free)...)
	y := r.dense(sparse.MatMul(ctx, a, x))
	r.record("MatMul"+name, y)

	plan, err := sparse.NewPlan(ctx, a)
	r.check(err, plan)
	y = r.operand((how+1)%storages, y.Shape()...)
	r.check(sparse.MatMulAdd(ctx, y, 2, plan, x, -3))
	r.record("planned MatMulAdd"+name, y)

	x = r.operand(how, slices.Concat(batch, free, []int{rows})...)
	r.record("DenseMatMul"+name, r.dense(sparse.DenseMatMul(ctx, x, a)))
}

// layer runs a layer forwards and backwards. The bias is by columns, by rows or absent, in turn with kind.
func (r *trial[T]) layer(ctx context.Context, a *sparse.Compressed[T], x *tensor.Dense[T], kind int, opts ...lacuna.Option) {
	rows, _ := a.Dims()
	how := storage(kind/3) % storages
	var bias *tensor.Dense[T]
	switch {
	case kind%3 == 2:
	case x.Rank() == 1:
		bias = r.operand(how, rows)
	case kind%3 == 1:
		bias = r.operand(how, rows, 1)
	default:
		bias = r.operand(how, x.Shape()[x.Rank()-1])
	}
	y := r.dense(sparse.Layer(ctx, a, x, bias, opts...))
	da, dx, dbias, err := sparse.LayerGrad(ctx, a, x, bias, y, r.operand(how, y.Shape()...), opts...)
	r.check(err, da, dx)
	if bias != nil {
		r.record(fmt.Sprint("the bias of layer ", kind), r.dense(dbias, nil))
	}
	r.record(fmt.Sprint("layer ", kind), y, da.Values(), dx)
}

// layers runs every aggregation that a has.
func (r *trial[T]) layers(ctx context.Context, a *sparse.Compressed[T], x *tensor.Dense[T], kind int) {
	r.layer(ctx, a, x, kind, sparse.FusedReLU())
	if a.Layout() == sparse.CSR || a.Layout() == sparse.CSC {
		r.layer(ctx, a, x, kind+1, sparse.Aggregate(sparse.AggregateMean))
		r.layer(ctx, a, x, kind+2, sparse.Aggregate(sparse.AggregateMax))
		r.layer(ctx, a, x, kind+3, sparse.Aggregate(sparse.AggregateMin), sparse.FusedReLU())
	}
}

func TestProductsOfEveryKind(t *testing.T) {
	eachCase(t, false, checkProducts[float32], checkProducts[float64])
}

func checkProducts[T tensor.Float](t *testing.T, d device.Device, c sparsetest.Case) {
	host, batch := sparsetest.Random[T](t, c, 1).Tensor, c.Batch
	if batch == nil {
		batch = []int{2, 2}
	}
	checkLikeCPU(t, d, meanRoundings, func(r *trial[T]) {
		a, ctx := r.move(host), t.Context()
		r.products(ctx, a, misaligned, nil, nil)
		r.products(ctx, a, rowMajor, nil, []int{0})
		r.products(ctx, a, reversed, batch, []int{5})
		r.layer(ctx, a, r.operand(rowMajor, c.Columns), 0, sparse.FusedReLU())
		r.layer(ctx, a, r.operand(rowMajor, c.Columns, 0), 1)
		r.layers(ctx, a, r.operand(rowMajor, slices.Concat(batch, []int{c.Columns, 3})...), 3)
	})
}

func TestProductsOfEveryWidth(t *testing.T) {
	host := withRowLengths[float32](t, 140, []int{3, 0, 130, 1, 6})
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		checkLikeCPU(t, d, exact, func(r *trial[float32]) {
			a, scores := r.move(host), r.move(host)
			// Each remainder of a chunk, and both sides of each number of lanes.
			for i, width := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 32, 33, 36, 64, 65, 127, 128, 129, 132} {
				how := storage(i) % storages
				y := r.operand(how, 5, width)
				r.check(sparse.MatMulTo(t.Context(), y, a, r.operand(how, 140, width)))
				r.check(sparse.SDDMMTo(t.Context(), scores, y, r.operand(how, 140, width)))
				r.record(fmt.Sprint("width ", width), y, scores.Values())
			}
		})
	})
}

func TestProductsOfUnevenRows(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		checkUnevenRows[float32](t, d, 64)
		checkUnevenRows[float64](t, d, 32)
	})
}

func checkUnevenRows[T tensor.Float](t *testing.T, d device.Device, bits int) {
	ctx := t.Context()
	host := withRowLengths[T](t, 5000, unevenLengths, sparse.IndexBits(bits))
	// One row has long pieces and spans many tiles, and tiles of empty rows surround it.
	giant := withRowLengths[T](t, 70000, slices.Concat(make([]int, 4000), []int{70000}, make([]int, 2000)))
	checkLikeCPU(t, d, meanRoundings, func(r *trial[T]) {
		a := r.move(host)
		r.products(ctx, a, rowMajor, nil, nil)
		r.products(ctx, a, rowMajor, []int{2}, []int{1})
		r.layers(ctx, a, r.operand(rowMajor, 2, 5000, 4), 0)
		r.layers(ctx, a.T(), r.operand(rowMajor, len(unevenLengths), 2), 0)
		a = r.move(giant)
		r.record("a vector", r.dense(sparse.MatMul(ctx, a, r.operand(rowMajor, 70000))))
		r.record("a matrix", r.dense(sparse.MatMul(ctx, a, r.operand(rowMajor, 70000, 2))))
	})
}

// These matrices go through shared memory: with and without split bands, and with ragged edges.
func TestProductsOfDenseMatrices(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		checkDenseMatrix[float32](t, d, sparsetest.Case{Rows: 70, Columns: 300, Density: 0.3}, 132)
		checkDenseMatrix[float64](t, d, sparsetest.Case{Layout: sparse.CSC, Rows: 33, Columns: 65, Density: 1, IndexBits: 64}, 67)
		checkDenseMatrix[float64](t, d, sparsetest.Case{
			Layout: sparse.BSR, Block: [2]int{2, 3}, Batch: []int{2}, Shared: true, Rows: 34, Columns: 135, Density: 0.2,
		}, 32)
	})
}

func checkDenseMatrix[T tensor.Float](t *testing.T, d device.Device, c sparsetest.Case, width int) {
	host := sparsetest.Random[T](t, c, 1).Tensor
	checkLikeCPU(t, d, meanRoundings, func(r *trial[T]) {
		a := r.move(host)
		r.products(t.Context(), a, rowMajor, nil, []int{width})
		r.layers(t.Context(), a, r.operand(rowMajor, 2, c.Columns, width), 0)
	})
}

// A low memory limit cuts a product up as a huge one is: into runs of members, and slices of columns.
func TestProductsInSmallSteps(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		checkSmallSteps(t, d, []int{300, 2, 129}, 300, []int{5, 300, 4}, 1<<11)
		checkSmallSteps(t, d, []int{300, 2, 129}, 300, []int{2, 300, 260}, 1<<14)
		checkSmallSteps(t, d, slices.Repeat([]int{40}, 32), 160, []int{160, 260}, 1<<18) // in panels
	})
}

func checkSmallSteps(t *testing.T, d device.Device, lengths []int, columns int, shape []int, limit int) {
	ctx, host := t.Context(), withRowLengths[float32](t, columns, lengths)
	checkLikeCPU(t, d, exact, func(r *trial[float32]) {
		var opts []lacuna.Option
		if !r.device.IsCPU() {
			opts = append(opts, lacuna.MemoryLimit(limit))
		}
		a, x := r.move(host), r.operand(rowMajor, shape...)
		r.record("no limit", r.dense(sparse.MatMul(ctx, a, x))) // The pattern now has its tasks.
		bias := r.operand(rowMajor, shape[len(shape)-1])
		r.record("a sum", r.dense(sparse.Layer(ctx, a, x, bias, opts...)))
		r.record("a maximum", r.dense(sparse.Layer(ctx, a, x, bias, append(opts, sparse.Aggregate(sparse.AggregateMax))...)))
	})
}

func TestProductsOfNaNAndInfinity(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		for _, width := range []int{1, 3, 32} { // for each kernel
			host := withRowLengths[float64](t, 200, slices.Repeat([]int{0, 1, 7, 130}, 8))
			checkLikeCPU(t, d, meanRoundings, func(r *trial[float64]) {
				values := make([]float64, 200*width)
				for i := range values {
					if values[i] = float64(i%5 - 2); i%61 == 0 {
						values[i] = sparsetest.Oddities()[i%4]
					}
				}
				a, x := r.move(host), r.wrap(values, 200, width)
				r.layers(t.Context(), a, x, 0)
				y := r.wrap(slices.Repeat([]float64{math.NaN()}, 32*width), 32, width)
				r.check(sparse.MatMulAdd(t.Context(), y, 2, a, x, 0))
				r.record("MatMulAdd with no beta", y)
			})
		}
	})
}

func TestPlanOnADeviceKeepsItsOwnValues(t *testing.T) {
	c := sparsetest.Case{Layout: sparse.CSC, Rows: 9, Columns: 7, Density: 0.5}
	host := sparsetest.Random[float32](t, c, 1).Tensor
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		checkLikeCPU(t, d, exact, func(r *trial[float32]) {
			a, x, ctx := r.move(host), r.operand(rowMajor, 7, 2), t.Context()
			plan, err := sparse.NewPlan(ctx, a)
			r.check(err, plan)
			r.check(sparse.SDDMMTo(ctx, a, r.operand(rowMajor, 9, 2), x))
			r.record("the old values", r.dense(sparse.MatMul(ctx, plan, x)))
			r.check(plan.SetValues(ctx, a))
			a.Free()
			y := r.operand(rowMajor, 9, 2)
			r.check(sparse.LayerTo(ctx, y, plan, x, r.operand(rowMajor, 2), sparse.FusedReLU()))
			r.record("the new values", y)
		})
	})
}

func TestProductsRefuseBadInput(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, c := t.Context(), sparsetest.Case{Rows: 4, Columns: 4, Density: 1}
		host := sparsetest.Random[float32](t, c, 1).Tensor
		zeros := func(shape ...int) *tensor.Dense[float32] {
			return gputest.To(t, d, sparsetest.Must(tensor.Zeros[float32](shape))(t))
		}
		failure := func(_ any, err error) error { return err }
		a, x, freed := gputest.To(t, d, host), zeros(4, 4), zeros(4)
		plan, freedPlan := gputest.Own(sparse.NewPlan(ctx, a))(t), gputest.Own(sparse.NewPlan(ctx, a))(t)
		freed.Free()
		freedPlan.Free()
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_, _, _, wrongBias := sparse.LayerGrad(ctx, a, x, zeros(3), nil, x)
		sparsetest.CheckError(t, wrongBias, lacuna.ErrShape, "bias of shape [3]")
		sparsetest.CheckError(t, failure(sparse.Layer(ctx, a, x, zeros(3))), lacuna.ErrShape, "bias of shape [3]")
		sparsetest.CheckError(t, failure(sparse.MatMul(ctx, a, zeros(5, 2))), lacuna.ErrShape, "[4 4] and [5 2]")
		sparsetest.CheckError(t, sparse.MatMulTo(ctx, x.T(), a, x), lacuna.ErrInvalid, "overlaps")
		own := sparsetest.Must(a.Values().Reshape([]int{4, 4}))(t)
		sparsetest.CheckError(t, sparse.SDDMMTo(ctx, a, own, x), lacuna.ErrInvalid, "overlaps")
		sparsetest.CheckError(t, failure(sparse.MatMul(ctx, a, freed)), lacuna.ErrFreed)
		sparsetest.CheckError(t, failure(sparse.MatMul(ctx, freedPlan, x)), lacuna.ErrFreed)
		sparsetest.CheckError(t, freedPlan.SetValues(ctx, a), lacuna.ErrFreed)
		sparsetest.CheckError(t, failure(sparse.MatMul(cancelled, plan, x)), context.Canceled, "sparse.MatMul")
		sparsetest.CheckError(t, failure(sparse.Softmax(cancelled, a)), context.Canceled, "sparse.Softmax")
		if d.IsCPU() {
			return
		}
		sparsetest.CheckError(t, failure(sparse.MatMul(ctx, host, x)), lacuna.ErrDevice, "cpu", "cuda:0")
		sparsetest.CheckError(t, failure(sparse.SDDMM(ctx, host, x, x)), lacuna.ErrDevice, "cpu", "cuda:0")
		sparsetest.CheckError(t, plan.SetValues(ctx, host), lacuna.ErrDevice, "cpu", "cuda:0")
		integers := gputest.To(t, d, sparsetest.Random[int32](t, c, 1).Tensor)
		vector := gputest.To(t, d, sparsetest.Must(tensor.Zeros[int32]([]int{4}))(t))
		sparsetest.CheckError(t, failure(sparse.MatMul(ctx, integers, vector)), lacuna.ErrUnsupported, "int32", "cuda:0")
		sparsetest.CheckError(t, failure(sparse.NewPlan(ctx, integers)), lacuna.ErrUnsupported, "int32")
		sparsetest.CheckError(t, failure(sparse.SpGEMM(ctx, a, a)), lacuna.ErrUnsupported, "cuda:0")
	})
}

func TestProductsSurviveFailures(t *testing.T) {
	ctx, host := t.Context(), withRowLengths[float32](t, 4, []int{2, 1})
	blocks := sparsetest.Must(host.ToLayout(ctx, sparse.BSR, sparse.BlockSize(1, 2)))(t)
	for name, calls := range map[string]func(r *trial[float32]){
		"plan": func(r *trial[float32]) {
			a := r.move(blocks)
			plan, err := sparse.NewPlan(ctx, a)
			r.check(err, plan)
			r.check(plan.SetValues(ctx, a))
			r.record("MatMul", r.dense(sparse.MatMul(ctx, plan, r.operand(rowMajor, 4))))
		},
		"layer": func(r *trial[float32]) {
			r.layer(ctx, r.move(host), r.operand(rowMajor, 4, 4), 0, sparse.Aggregate(sparse.AggregateMax))
		},
		"softmax": func(r *trial[float32]) { r.record("Softmax", r.sparse(sparse.Softmax(ctx, r.move(host).T())).Values()) },
	} {
		t.Run(name, func(t *testing.T) { gputest.Failures(t, likeCPU(t, softRoundings, calls)) })
	}
}

// The goroutines race to derive what the pattern keeps, and all must get the same bits.
func TestProductsFromManyGoroutines(t *testing.T) {
	ctx, host := t.Context(), withRowLengths[float32](t, 300, []int{3, 0, 300, 40})
	gputest.Each(t, func(t *testing.T, d device.Device) {
		a := gputest.Own(sparse.Softmax(ctx, gputest.To(t, d, host)))(t) // Its sums are not exact.
		plan := gputest.Own(sparse.NewPlan(ctx, a))(t)
		var results [64][]outcome[float32]
		gputest.Together(t, d, func(g int) (err error) {
			results[g], err = runTrial(d, func(r *trial[float32]) {
				x := r.operand(rowMajor, 300, 4)
				r.layer(ctx, a, x, 0, sparse.FusedReLU())
				r.check(plan.SetValues(ctx, a))
				r.record("planned MatMul", r.dense(sparse.MatMul(ctx, plan, x)))
			})
			return err
		})
		for _, got := range results {
			if err := differ(results[0], got, exact); err != nil {
				t.Error(err)
			}
		}
	})
}
