package sparse_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/kerneltest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// headsOf returns random matrices, which for odd seeds are strided along their rows.
func headsOf(t *testing.T, seed uint64, batch []int, rows, columns int) *tensor.Dense[float64] {
	if seed%2 == 0 {
		return sparsetest.Must(tensor.Random[float64](slices.Concat(batch, []int{rows, columns}), seed))(t)
	}
	axes := []int{0, 1, 2, 3}[:len(batch)+2]
	slices.Reverse(axes[len(batch):])
	flipped := sparsetest.Must(tensor.Random[float64](slices.Concat(batch, []int{columns, rows}), seed))(t)
	return sparsetest.Must(flipped.Permute(axes))(t)
}

func checkNear(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Fatalf("%s is\n%v, not\n%v", what, got, want)
	}
}

// sampledReference is scale·left·rightᵀ at a pattern's entries, over a batch.
func sampledReference(s sparsetest.Sample[float64], batch []int, left, right *tensor.Dense[float64], scale float64,
) sparsetest.Reference[float64] {
	want := s.Remap(slices.Concat(batch, []int{s.Rows, s.Columns}), func(i []int) []int { return i[len(i)-len(s.Dims):] })
	l, r, depth := sparsetest.Elements(left), sparsetest.Elements(right), left.Shape()[left.Rank()-1]
	for at := range want.Dense {
		want.Dense[at] = 0
		for k := 0; k < depth && want.Stored[at]; k++ {
			row, column := at/s.Columns, at/s.Columns/s.Rows*s.Columns+at%s.Columns
			want.Dense[at] += scale * l[(row*depth+k)%len(l)] * r[(column*depth+k)%len(r)]
		}
	}
	return want
}

// softmaxReference normalises along an axis of the given length and stride.
func softmaxReference(r sparsetest.Reference[float64], length, stride int) []float64 {
	want := make([]float64, len(r.Dense))
	for at, x := range r.Dense {
		if !r.Stored[at] {
			continue
		}
		sum, first := 0.0, at-at/stride%length*stride
		for j := first; j < first+length*stride; j += stride {
			if r.Stored[j] {
				sum += math.Exp(r.Dense[j] - x)
			}
		}
		want[at] = 1 / sum
	}
	return want
}

// eachMask runs test on every kind of mask, with the batch axes of the queries and of the keys.
func eachMask(t *testing.T, test func(t *testing.T, mask sparsetest.Sample[float64], queryBatch, keyBatch []int)) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[float64]) {
		if len(s.DenseShape) > 0 {
			_, err := sparse.SDDMM(t.Context(), s.Tensor, headsOf(t, 0, nil, s.Rows, 2), headsOf(t, 0, nil, s.Columns, 2))
			checkRefusal(t, err, lacuna.ErrShape, fmt.Sprint(s.Dims))
			return
		}
		test(t, s, s.Batch, s.Batch)
		if len(s.Batch) > 0 {
			test(t, s, s.Batch, nil)
		} else {
			test(t, s, []int{2, 2}, nil)
		}
	})
}

func TestSDDMMOnEveryKindOfPattern(t *testing.T) {
	eachMask(t, func(t *testing.T, s sparsetest.Sample[float64], leftBatch, rightBatch []int) {
		for seed, depth := range []int{0, 1, 5, 37} {
			left := headsOf(t, uint64(seed), leftBatch, s.Rows, depth)
			right := headsOf(t, uint64(seed/2), rightBatch, s.Columns, depth)
			want := sampledReference(s, leftBatch, left, right, 1)
			product := sparsetest.Must(sparse.SDDMM(t.Context(), s.Tensor, left, right))(t)
			got := sparsetest.Expand(t, product)
			if !slices.Equal(got.Dims, want.Dims) || !slices.Equal(got.Stored, want.Stored) ||
				product.Layout() != s.Layout {
				t.Fatalf("the result is %v, with other entries than %v", product, s.Tensor)
			}
			checkNear(t, "the product", got.Dense, want.Dense, 1e-12)
			spoiled := product.Values().Fill(t.Context(), math.NaN())
			if err := errors.Join(spoiled, sparse.SDDMMTo(t.Context(), product, left, right)); err != nil {
				t.Fatal(err)
			}
			sparsetest.Check(t, product, got)
		}
	})
}

func TestSoftmaxOnEveryKindOfTensor(t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[float64]) {
		channels := 1
		for _, length := range s.DenseShape {
			channels *= length
		}
		got := sparsetest.Expand(t, sparsetest.Must(sparse.Softmax(t.Context(), s.Tensor))(t))
		checkNear(t, "the softmax", got.Dense, softmaxReference(s.Reference, s.Columns, channels), 1e-14)
		sparsetest.Check(t, s.Tensor, s.Reference)
		if err := sparse.SoftmaxTo(t.Context(), s.Tensor, s.Tensor); err != nil {
			t.Fatal(err)
		}
		sparsetest.Check(t, s.Tensor, got)
	})
}

func TestSoftmaxOfManyRowsAndLongOnes(t *testing.T) {
	m, rows := rowsOfPlaces(t, 3000, 1<<40, func(row int) (places []int) {
		length := row % 23 * (row % 3)
		if row == 1700 {
			length = 9000
		}
		for i := range length {
			places = append(places, i<<20+row%5)
		}
		return places
	})
	var want []float64
	values := m.Values().Data()
	for _, row := range rows {
		entries := values[len(want):][:len(row)]
		sum := 0.0
		for _, x := range entries {
			sum += math.Exp(x)
		}
		for _, x := range entries {
			want = append(want, math.Exp(x)/sum)
		}
	}
	kerneltest.EachLevel(t, func(t *testing.T) {
		got := sparsetest.Must(sparse.Softmax(t.Context(), m))(t).Values().Data()
		checkNear(t, "the softmax", got, want, 1e-14)
		alone := sparsetest.Must(sparse.Softmax(t.Context(), m, lacuna.Threads(1)))(t)
		if !slices.Equal(alone.Values().Data(), got) {
			t.Error("one thread gives other bits")
		}
	})
}

func TestSoftmaxByColumnsOfHashedRows(t *testing.T) {
	const far = 1<<40 - 1
	m := sparsetest.Must(sparse.NewCSC(far+1, 2, []int{0, 2, 3}, []int{7, far, far}, []float64{5, 1e9, 1e9}))(t)
	got := sparsetest.Must(sparse.Softmax(t.Context(), m, lacuna.MemoryLimit(1<<16)))(t)
	checkNear(t, "the softmax", got.Values().Data(), []float64{1, 0.5, 0.5}, 0)
}

func TestAttentionOnEveryKindOfMask(t *testing.T) {
	eachMask(t, func(t *testing.T, s sparsetest.Sample[float64], heads, keyHeads []int) {
		q, k, v := headsOf(t, 1, heads, s.Rows, 4), headsOf(t, 2, keyHeads, s.Columns, 4),
			headsOf(t, 3, keyHeads, s.Columns, 3)
		got := sparsetest.Must(sparse.Attention(t.Context(), s.Tensor, q, k, v))(t)
		if shape := slices.Concat(heads, []int{s.Rows, 3}); !slices.Equal(got.Shape(), shape) {
			t.Fatalf("the shape is %v, not %v", got.Shape(), shape)
		}
		want, values := make([]float64, got.Len()), sparsetest.Elements(v)
		for at, weight := range softmaxReference(sampledReference(s, heads, q, k, 0.5), s.Columns, 1) {
			row, key := at/s.Columns, at/s.Columns/s.Rows*s.Columns+at%s.Columns
			for e := range 3 {
				want[row*3+e] += weight * values[(key*3+e)%len(values)]
			}
		}
		checkNear(t, "the attention", got.Data(), want, 1e-13)
		strided := headsOf(t, 5, heads, s.Rows, 3)
		if err := sparse.AttentionTo(t.Context(), strided, s.Tensor, q, k, v); err != nil {
			t.Fatal(err)
		}
		checkNear(t, "the attention in place", sparsetest.Elements(strided), want, 1e-13)
	})
}

func TestManyHeadsRunSideBySide(t *testing.T) {
	mask, _ := rowsOfPlaces(t, 200, 200, func(row int) []int { return []int{0, row / 3, row / 2, row, 199 - row} })
	q, k, v := headsOf(t, 0, []int{70}, 200, 3), headsOf(t, 2, []int{70}, 200, 3), headsOf(t, 4, nil, 200, 2)
	var reports [][2]int64
	progress := lacuna.Progress(func(done, total int64) { reports = append(reports, [2]int64{done, total}) })
	all := sparsetest.Must(sparse.Attention(t.Context(), mask, q, k, v, progress))(t)
	if len(reports) != 70 || reports[69] != [2]int64{70, 70} {
		t.Errorf("progress was %v, not one report for each head", reports)
	}
	for head := range 70 {
		one := func(d *tensor.Dense[float64]) *tensor.Dense[float64] { return sparsetest.Must(d.Select(0, head))(t) }
		alone := sparsetest.Must(sparse.Attention(t.Context(), mask, one(q), one(k), v))(t)
		checkNear(t, "a head", one(all).Data(), alone.Data(), 0)
	}
}

// checkSlopes compares a gradient with central differences of the loss Σ upstream·forward().
func checkSlopes(
	t *testing.T, what string, x, gradient, upstream *tensor.Dense[float64], forward func() *tensor.Dense[float64],
) {
	t.Helper()
	if !slices.Equal(gradient.Shape(), x.Shape()) {
		t.Fatalf("the gradient of %s has shape %v, not %v", what, gradient.Shape(), x.Shape())
	}
	const step = 1e-5
	weights, slopes := sparsetest.Elements(upstream), sparsetest.Elements(gradient)
	for at := 0; at < len(slopes); at += len(slopes)/12 + 1 {
		index, slope := sparsetest.Unravel(at, x.Shape()), 0.0
		old := x.At(index...)
		for _, change := range []float64{step, -step} {
			x.Set(old+change, index...)
			for i, y := range sparsetest.Elements(forward()) {
				slope += weights[i] * y / (2 * change)
			}
		}
		x.Set(old, index...)
		if !(math.Abs(slope-slopes[at]) < 1e-7) {
			t.Fatalf("the gradient of %s at %v is %v, but differences give %v", what, index, slopes[at], slope)
		}
	}
}

// randomLike returns a tensor on m's pattern with other values.
func randomLike(t *testing.T, m *sparse.Compressed[float64]) *sparse.Compressed[float64] {
	values := sparsetest.Must(tensor.Random[float64]([]int{m.Values().Len()}, 9))(t)
	return sparsetest.Must(sparse.WithValues(m, values.Data()))(t)
}

func TestSoftmaxGradientAgreesWithDifferences(t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[float64]) {
		forward := func() *sparse.Compressed[float64] { return sparsetest.Must(sparse.Softmax(t.Context(), s.Tensor))(t) }
		upstream := randomLike(t, s.Tensor)
		gradient := sparsetest.Must(sparse.SoftmaxGrad(t.Context(), forward(), upstream))(t)
		checkSlopes(t, "the input", s.Tensor.Values(), gradient.Values(), upstream.Values(),
			func() *tensor.Dense[float64] { return forward().Values() })
	})
}

func TestSDDMMAndAttentionGradientsAgreeWithDifferences(t *testing.T) {
	eachMask(t, func(t *testing.T, s sparsetest.Sample[float64], heads, keyHeads []int) {
		q, k, v := headsOf(t, 2, heads, s.Rows, 3), headsOf(t, 1, keyHeads, s.Columns, 3),
			headsOf(t, 4, keyHeads, s.Columns, 2)
		sampled := func() *sparse.Compressed[float64] {
			return sparsetest.Must(sparse.SDDMM(t.Context(), s.Tensor, q, k))(t)
		}
		scores := func() *tensor.Dense[float64] { return sampled().Values() }
		dScores := randomLike(t, sampled())
		dLeft, dRight, err := sparse.SDDMMGrad(t.Context(), q, k, dScores)
		if err != nil {
			t.Fatal(err)
		}
		checkSlopes(t, "left", q, dLeft, dScores.Values(), scores)
		checkSlopes(t, "right", k, dRight, dScores.Values(), scores)

		scale, upstream := sparse.AttentionScale(1.7), headsOf(t, 7, heads, s.Rows, 2)
		attend := func() *tensor.Dense[float64] {
			return sparsetest.Must(sparse.Attention(t.Context(), s.Tensor, q, k, v, scale))(t)
		}
		dq, dk, dv, err := sparse.AttentionGrad(t.Context(), s.Tensor, q, k, v, upstream, scale)
		if err != nil {
			t.Fatal(err)
		}
		checkSlopes(t, "the queries", q, dq, upstream, attend)
		checkSlopes(t, "the keys", k, dk, upstream, attend)
		checkSlopes(t, "the values", v, dv, upstream, attend)
	})
}

func TestAttentionAndItsStepsRefuseBadOperands(t *testing.T) {
	ctx, x := t.Context(), headsOf(t, 0, nil, 2, 2)
	full, _ := rowsOfPlaces(t, 2, 2, func(int) []int { return []int{0, 1} })
	diagonal, _ := rowsOfPlaces(t, 2, 2, func(row int) []int { return []int{row} })
	other, _ := rowsOfPlaces(t, 2, 2, func(row int) []int { return []int{1 - row} })
	shared := make([]float64, 5)
	first := sparsetest.Must(sparse.Wrap(sparse.CSR, full.Pattern(), shared[:4]))(t)
	second := sparsetest.Must(sparse.Wrap(sparse.CSR, full.Pattern(), shared[1:]))(t)

	_, err := sparse.SDDMM(ctx, full, x, headsOf(t, 0, nil, 0, 2))
	checkRefusal(t, err, lacuna.ErrShape, "sparse.SDDMM:", "[2 2]", "[0 2]")
	_, err = sparse.SDDMM(ctx, full, headsOf(t, 0, []int{3}, 2, 2), headsOf(t, 0, []int{4}, 2, 2))
	checkRefusal(t, err, lacuna.ErrShape, "[3 2 2]", "[4 2 2]")
	checkRefusal(t, sparse.SDDMMTo(ctx, full, headsOf(t, 0, []int{3}, 2, 2), x), lacuna.ErrShape, "[2 2]", "[3 2 2]")
	aliased := sparsetest.Must(tensor.Wrap([]int{2, 2}, shared[1:]))(t)
	checkRefusal(t, sparse.SDDMMTo(ctx, first, x, aliased), lacuna.ErrInvalid, "overlaps")

	checkRefusal(t, sparse.SoftmaxTo(ctx, first, second), lacuna.ErrInvalid, "sparse.SoftmaxTo:", "overlaps")
	checkRefusal(t, sparse.SoftmaxTo(ctx, other, diagonal), lacuna.ErrInvalid, "patterns differ")
	_, err = sparse.SoftmaxGrad(ctx, full, full.T())
	checkRefusal(t, err, lacuna.ErrShape, "CSR", "CSC")

	_, err = sparse.Attention(ctx, full, x, x, headsOf(t, 0, nil, 3, 0))
	checkRefusal(t, err, lacuna.ErrShape, "sparse.Attention:", "[3 0]", "[2 2]")
	for _, scale := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		_, err = sparse.Attention(ctx, full, x, x, x, sparse.AttentionScale(scale))
		checkRefusal(t, err, lacuna.ErrInvalid, fmt.Sprint(scale))
	}
	checkRefusal(t, sparse.AttentionTo(ctx, x, full, x, x, x), lacuna.ErrInvalid, "overlaps")
	_, _, _, err = sparse.AttentionGrad(ctx, full, x, x, x, headsOf(t, 0, nil, 2, 5))
	checkRefusal(t, err, lacuna.ErrShape, "[2 5]", "[2 2]")
	_, _, _, err = sparse.AttentionGrad(ctx, full, x, x, x, x, lacuna.MemoryLimit(40))
	checkRefusal(t, err, lacuna.ErrTooLarge, "sparse.AttentionGrad:")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = sparse.Attention(cancelled, full, x, x, x)
	checkRefusal(t, err, context.Canceled, "sparse.Attention:")
	x.Free()
	_, err = sparse.SDDMM(ctx, full, x, x)
	checkRefusal(t, err, lacuna.ErrFreed)
}
