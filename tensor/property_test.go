package tensor_test

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// indices yields each index of a shape in row-major order, in one reused slice.
func indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for more := !slices.Contains(shape, 0); more && yield(index); {
			more = false
			for axis := len(shape) - 1; axis >= 0 && !more; axis-- {
				index[axis] = (index[axis] + 1) % shape[axis]
				more = index[axis] != 0
			}
		}
	}
}

func flat[T tensor.Element](d *tensor.Dense[T]) (values []T) {
	for index := range indices(d.Shape()) {
		values = append(values, d.At(index...))
	}
	return values
}

// atBroadcast reads d at an index of a shape to which it broadcasts.
func atBroadcast[T tensor.Element](d *tensor.Dense[T], index []int) T {
	index = slices.Clone(index[len(index)-d.Rank():])
	for axis, length := range d.Shape() {
		index[axis] %= length
	}
	return d.At(index...)
}

func randomShape(r *rand.Rand) []int {
	shape := make([]int, r.IntN(5))
	for axis := range shape {
		shape[axis] = []int{0, 1, 1, 2, 2, 3, 3, 4, 5, 9}[r.IntN(10)]
	}
	return shape
}

// randomView returns small positive integers, whose sums and products are exact,
// in a permuted and sliced view.
func randomView[T tensor.Element](r *rand.Rand, shape []int) *tensor.Dense[T] {
	order, stored := r.Perm(len(shape)), make([]int, len(shape))
	for axis, from := range order {
		stored[from] = shape[axis] + r.IntN(3)/2
	}
	d := must(tensor.Empty[T](stored))
	for i, values := 0, d.Data(); i < len(values); i++ {
		values[i] = element.FromFloat[T](float64(1 + r.IntN(9)))
		if z, ok := any(&values[i]).(*complex64); ok {
			*z += complex(0, float32(r.IntN(5)))
		}
	}
	d = must(d.Permute(order))
	for axis, length := range shape {
		d = must(d.Slice(axis, d.Shape()[axis]-length, length))
	}
	return d
}

// thinned returns a shape that broadcasts to the given one.
func thinned(r *rand.Rand, shape []int) []int {
	shape = slices.Clone(shape[r.IntN(len(shape)+1)/2:])
	for axis := range shape {
		if r.IntN(3) == 0 {
			shape[axis] = 1
		}
	}
	return shape
}

func expect[T tensor.Element](t *testing.T, op string, got *tensor.Dense[T], shape []int, want func([]int) T) {
	t.Helper()
	if !slices.Equal(got.Shape(), shape) {
		t.Fatalf("%s has shape %v, want %v", op, got.Shape(), shape)
	}
	for index := range indices(shape) {
		if x, y := got.At(index...), want(index); x != y {
			t.Fatalf("%s of shape %v has %v at %v, want %v", op, shape, x, index, y)
		}
	}
}

func TestAgainstElementAccess(t *testing.T) {
	t.Run("float32", checkType[float32])
	t.Run("float64", checkType[float64])
	t.Run("int32", checkType[int32])
	t.Run("int64", checkType[int64])
	t.Run("complex64", checkType[complex64])
	t.Run("complex128", checkType[complex128])
}

func checkType[T tensor.Element](t *testing.T) {
	r := rand.New(rand.NewPCG(1, uint64(tensor.DTypeOf[T]())))
	for range 120 {
		d := randomView[T](r, randomShape(r))
		checkCopies(t, r, d)
		checkArithmetic(t, r, d)
		checkSum(t, r, d)
		batch := randomShape(r)
		checkProduct[T](t, r, batch[:len(batch)/2], r.IntN(5), r.IntN(5), r.IntN(5))
	}
	checkProduct[T](t, r, nil, 131, 3, 67)
	checkProduct[T](t, r, nil, 2, 1100, 3)
}

func checkCopies[T tensor.Element](t *testing.T, r *rand.Rand, d *tensor.Dense[T]) {
	ctx, shape := t.Context(), d.Shape()
	if clone := must(d.Clone()); !slices.Equal(clone.Data(), flat(d)) || !must(tensor.Equal(ctx, clone, d)) {
		t.Fatalf("the clone of %v is %v", d, clone)
	}
	expect(t, "Cast", must(tensor.Cast[complex128](ctx, d)), shape,
		func(i []int) complex128 { return element.Widen(d.At(i...)) })

	dst, src := randomView[T](r, shape), randomView[int32](r, thinned(r, shape))
	succeed(t, tensor.CopyTo(ctx, dst, src))
	expect(t, "CopyTo", dst, shape, func(i []int) T { return element.FromFloat[T](float64(atBroadcast(src, i))) })

	other := d.Shape()
	for axis := range other {
		other[axis] = r.IntN(5)
	}
	expect(t, "Resize", must(d.Resized(other)), other, func(index []int) T {
		for axis, i := range index {
			if i >= shape[axis] {
				return 0
			}
		}
		return d.At(index...)
	})
}

func checkArithmetic[T tensor.Element](t *testing.T, r *rand.Rand, a *tensor.Dense[T]) {
	ctx, shape := t.Context(), a.Shape()
	b := randomView[T](r, thinned(r, shape))
	wants := []func([]int) T{
		func(i []int) T { return a.At(i...) + atBroadcast(b, i) },
		func(i []int) T { return atBroadcast(b, i) - a.At(i...) },
		func(i []int) T { return a.At(i...) * atBroadcast(b, i) },
		func(i []int) T { return a.At(i...) / atBroadcast(b, i) },
	}
	expect(t, "Add", must(tensor.Add(ctx, a, b)), shape, wants[0])
	expect(t, "Sub", must(tensor.Sub(ctx, b, a)), shape, wants[1])
	expect(t, "Mul", must(tensor.Mul(ctx, a, b)), shape, wants[2])
	expect(t, "Div", must(tensor.Div(ctx, a, b)), shape, wants[3])
	dst := randomView[T](r, shape)
	succeed(t, tensor.AddTo(ctx, dst, a, b))
	expect(t, "AddTo", dst, shape, wants[0])
	succeed(t, tensor.SubTo(ctx, dst, dst, b))
	succeed(t, tensor.MulTo(ctx, dst, b, dst))
	expect(t, "SubTo and MulTo in place", dst, shape, wants[2])
	succeed(t, tensor.DivTo(ctx, dst, a, b))
	expect(t, "DivTo", dst, shape, wants[3])
}

func checkSum[T tensor.Element](t *testing.T, r *rand.Rand, d *tensor.Dense[T]) {
	checkFold(t, r, d, func(axes []int) (*tensor.Dense[T], error) {
		return tensor.Sum(t.Context(), d, axes, tensor.KeepAxes())
	}, 0, func(x, y T) T { return x + y })
}

func checkFold[T tensor.Element](
	t *testing.T, r *rand.Rand, d *tensor.Dense[T], run func([]int) (*tensor.Dense[T], error), start T, f func(x, y T) T,
) {
	axes, shape := r.Perm(d.Rank())[:r.IntN(d.Rank()+1)], d.Shape()
	for axis := range shape {
		if len(axes) == 0 || slices.Contains(axes, axis) {
			shape[axis] = 1
		}
	}
	want, at := must(tensor.Full(shape, start)), make([]int, len(shape))
	for index := range indices(d.Shape()) {
		for axis, i := range index {
			at[axis] = i % shape[axis]
		}
		want.Set(f(want.At(at...), d.At(index...)), at...)
	}
	expect(t, "a reduction", must(run(axes)), shape, func(i []int) T { return want.At(i...) })
}

func checkProduct[T tensor.Element](t *testing.T, r *rand.Rand, batch []int, m, k, n int) {
	a := randomView[T](r, append(slices.Clone(batch), m, k))
	b := randomView[T](r, append(thinned(r, batch), k, n))
	shape := append(slices.Clone(batch), m, n)
	want := func(index []int) (sum T) {
		member, i, j := slices.Clip(index[:len(batch)]), index[len(batch)], index[len(batch)+1]
		for l := range k {
			sum += a.At(append(member, i, l)...) * atBroadcast(b, append(member, l, j))
		}
		return sum
	}
	product, dst := must(tensor.MatMul(t.Context(), a, b)), randomView[T](r, shape)
	expect(t, "MatMul", product, shape, want)
	succeed(t, tensor.MatMulTo(t.Context(), dst, a, b))
	expect(t, "MatMulTo", dst, shape, func(i []int) T { return product.At(i...) })
}

func TestReductionsOverManyTasks(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for _, shape := range [][]int{{70000}, {300, 530}, {2, 35000}, {30, 7, 300}, {5, 6}} {
		for range 3 {
			d := randomView[float64](r, shape)
			d.Set(-1, make([]int, len(shape))...)
			checkSum(t, r, d)
			checkFold(t, r, d, func(axes []int) (*tensor.Dense[float64], error) {
				return tensor.Min(t.Context(), d, axes, tensor.KeepAxes())
			}, 99, func(x, y float64) float64 { return min(x, y) })
			checkFold(t, r, d, func(axes []int) (*tensor.Dense[float64], error) {
				return tensor.Max(t.Context(), d, axes, tensor.KeepAxes())
			}, -99, func(x, y float64) float64 { return max(x, y) })
		}
	}
}

func TestResultsIgnoreThreadCount(t *testing.T) {
	run := func(threads lacuna.Option) []float64 {
		d := must(tensor.Random[float64]([]int{600, 140}, 3, threads))
		return slices.Concat(d.Data(),
			must(tensor.Sum(t.Context(), d, nil, threads)).Data(),
			must(tensor.Mean(t.Context(), d, []int{0}, threads)).Data(),
			must(tensor.MatMul(t.Context(), d.T(), d, threads)).Data())
	}
	if !slices.Equal(run(lacuna.Threads(1)), run(lacuna.Threads(0))) {
		t.Error("the results depend on the thread count")
	}
}

func TestReshapeKeepsOrder(t *testing.T) {
	r, views := rand.New(rand.NewPCG(4, 0)), 0
	for range 1000 {
		d := randomView[int32](r, randomShape(r))
		var shape []int
		for left := d.Len(); left != 1 && len(shape) < 4; {
			if n := 1 + r.IntN(9); left%n == 0 {
				shape, left = append(shape, n), left/n
			}
		}
		view, err := d.Reshape(append(shape, -1))
		if err != nil && d.IsContiguous() || err == nil && !slices.Equal(flat(view), flat(d)) {
			t.Fatalf("shape %v with strides %v as %v: %v, %v", d.Shape(), d.Strides(), shape, view, err)
		}
		if err == nil && !d.IsContiguous() {
			views++
		}
	}
	if views < 50 {
		t.Errorf("only %d strided tensors could be reshaped", views)
	}
}
