package conformance

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Exponentials differ between devices in their last bits, and their sums by their order.
const softRoundings = 64

// softmax runs it forwards, backwards and in place.
func (r *trial[T]) softmax(ctx context.Context, host *sparse.Compressed[T]) {
	m := r.move(host)
	weights := r.sparse(sparse.Softmax(ctx, m))
	r.record("Softmax", weights.Values())
	r.record("SoftmaxGrad", r.sparse(sparse.SoftmaxGrad(ctx, weights, m)).Values())
	r.check(sparse.SoftmaxTo(ctx, m, m))
	r.record("SoftmaxTo", m.Values())
}

func (r *trial[T]) sampled(ctx context.Context, pattern *sparse.Compressed[T], left, right *tensor.Dense[T]) {
	scores := r.sparse(sparse.SDDMM(ctx, pattern, left, right))
	dLeft, dRight, err := sparse.SDDMMGrad(ctx, left, right, scores)
	r.check(err, dLeft, dRight)
	r.record("SDDMM", scores.Values(), dLeft, dRight)
}

func (r *trial[T]) attention(ctx context.Context, mask *sparse.Compressed[T], queries, keys, values *tensor.Dense[T]) {
	scale := sparse.AttentionScale(0.125)
	out := r.dense(sparse.Attention(ctx, mask, queries, keys, values, scale))
	dQueries, dKeys, dValues, err := sparse.AttentionGrad(ctx, mask, queries, keys, values, r.operand(rowMajor, out.Shape()...), scale)
	r.check(err, dQueries, dKeys, dValues)
	r.record("Attention", out, dQueries, dKeys, dValues)
}

func TestAttentionOfEveryKind(t *testing.T) {
	eachCase(t, true, checkAttention[float32], checkAttention[float64])
}

func checkAttention[T tensor.Float](t *testing.T, d device.Device, c sparsetest.Case) {
	ctx, host, heads := t.Context(), sparsetest.Random[T](t, c, 1).Tensor, c.Batch
	if heads == nil {
		heads = []int{2}
	}
	checkLikeCPU(t, d, softRoundings, func(r *trial[T]) {
		if r.softmax(ctx, host); len(c.DenseShape) > 0 {
			return
		}
		mask := r.move(host)
		queries, keys := r.operand(reversed, slices.Concat(heads, []int{c.Rows, 5})...), r.operand(misaligned, c.Columns, 5)
		r.sampled(ctx, mask, queries, keys)
		r.record("no depth", r.sparse(sparse.SDDMM(ctx, mask, r.operand(rowMajor, c.Rows, 0), r.operand(rowMajor, c.Columns, 0))).Values())
		r.attention(ctx, mask, queries, keys, r.operand(rowMajor, slices.Concat(heads, []int{c.Columns, 4})...))
	})
}

func TestAttentionOfUnevenRows(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		ctx, host := t.Context(), withRowLengths[float64](t, 5000, unevenLengths)
		byColumns := sparsetest.Must(host.ToLayout(ctx, sparse.CSC))(t)
		checkLikeCPU(t, d, 4*softRoundings, func(r *trial[float64]) {
			r.softmax(ctx, host)
			r.softmax(ctx, byColumns)
			queries, keys := r.operand(rowMajor, 2, len(unevenLengths), 4), r.operand(rowMajor, 5000, 4)
			r.softmax(ctx, r.sparse(r.sparse(sparse.SDDMM(ctx, r.move(host), queries, keys)).ToDevice(device.CPU())))
			r.attention(ctx, r.move(host), queries, keys, keys)
		})
	})
}

func TestSoftmaxOfExtremeValues(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		inf, nan := float32(math.Inf(1)), float32(math.NaN())
		for _, length := range []int{2, 300} { // whole, and in pieces
			var values, want []float32
			for _, row := range [][4]float32{ // all but the last value, the last, and their results
				{-inf, 3e38, 0, 1}, {-3e38, -2e38, 0, 1}, {-inf, -inf, 0, 0}, {1, inf, nan, nan}, {1, nan, nan, nan},
				{-inf, nan, nan, nan}, {3e38, 3e38, 1 / float32(length), 1 / float32(length)},
			} {
				values = append(append(values, slices.Repeat(row[:1], length-1)...), row[1])
				want = append(append(want, slices.Repeat(row[2:3], length-1)...), row[3])
			}
			host := withRowLengths[float32](t, length, slices.Repeat([]int{length}, len(values)/length))
			copy(host.Values().Data(), values)
			got := gputest.Host(t, gputest.Own(sparse.Softmax(t.Context(), gputest.To(t, d, host)))(t)).Values().Data()
			if err := differ([]outcome[float32]{{values: got, shape: []int{len(got)}}},
				[]outcome[float32]{{"Softmax", []int{len(want)}, want}}, 1); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestSoftmaxNeedsNoMemoryForEmptyRows(t *testing.T) {
	host := sparsetest.Must(sparse.NewCSC(1<<44, 2, []int{0, 2, 3}, []int{5, 1 << 43, 1 << 43}, []float64{1, 2, 2}))(t)
	gputest.Each(t, func(t *testing.T, d device.Device) {
		got := gputest.Host(t, gputest.Own(sparse.Softmax(t.Context(), gputest.To(t, d, host)))(t)).Values().Data()
		if want := []float64{1, 0.5, 0.5}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
