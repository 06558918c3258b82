package sparse_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A cooModel is a tensor as a plain list of elements, which add up.
type cooModel[T tensor.Element] struct {
	shape    []int
	elements []cooElement[T]
}

type cooElement[T tensor.Element] struct {
	index []int
	value T
}

func placesIn(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

func placeOf(index, shape []int) (place int) {
	for axis, i := range index {
		place = place*shape[axis] + i
	}
	return place
}

// moved returns the model of the given shape to which move sends the elements.
func (m cooModel[T]) moved(shape []int, move func(index []int, value T, put func([]int, T))) cooModel[T] {
	out := cooModel[T]{shape: shape}
	for _, e := range m.elements {
		move(slices.Clone(e.index), e.value, func(index []int, value T) {
			out.elements = append(out.elements, cooElement[T]{slices.Clone(index), value})
		})
	}
	return out
}

func (m cooModel[T]) check(t *testing.T, op string, got *sparse.COO[T], coalesced bool) {
	t.Helper()
	want := make([]T, placesIn(m.shape))
	for _, e := range m.elements {
		want[placeOf(e.index, m.shape)] += e.value
	}
	// NewCOO checks the coordinates and the number of values.
	sparsetest.Must(sparse.NewCOO(got.Shape(), got.Coords(), got.Values().Data()))(t)
	dense := sparsetest.Must(got.ToDense(t.Context()))(t)
	if !slices.Equal(dense.Shape(), m.shape) || !slices.Equal(dense.Data(), want) || coalesced && !got.IsCoalesced() {
		t.Fatalf("%s: got %v, %v at %v; want %v, %v",
			op, dense.Shape(), dense.Data(), indexRows(got.Coords()), m.shape, want)
	}
}

// drawCOO returns a shuffled tensor with repeats, whose values are small whole numbers.
func drawCOO[T tensor.Element](t *testing.T, random *rand.Rand, shape []int, rank int) (*sparse.COO[T], cooModel[T]) {
	model := cooModel[T]{shape: shape}
	var rows [][]int
	var values []T
	for range random.IntN(1 + 2*placesIn(shape[:rank])) {
		row := sparsetest.Unravel(random.IntN(placesIn(shape[:rank])), shape[:rank])
		rows = append(rows, row)
		for at := range placesIn(shape[rank:]) {
			v := sparsetest.Number[T](float64(random.IntN(7)-3), float64(random.IntN(3)))
			values = append(values, v)
			model.elements = append(model.elements,
				cooElement[T]{slices.Concat(row, sparsetest.Unravel(at, shape[rank:])), v})
		}
	}
	m := sparsetest.Must(sparse.NewCOO(shape, sparsetest.Must(sparse.CoordsFromRows(rank, rows))(t), values))(t)
	if rank == 0 || random.IntN(2) == 0 {
		return m, model
	}
	var wide []int64
	for _, x := range slices.Concat(rows...) {
		wide = append(wide, int64(x))
	}
	return sparsetest.Must(sparse.UnsafeCOO(shape, wide, values, sparse.DenseAxes(len(shape)-rank)))(t), model
}

func TestCOOOperationsFollowAModel(t *testing.T) {
	t.Run("float32", testCOOOperations[float32])
	t.Run("int64", testCOOOperations[int64])
	t.Run("complex128", testCOOOperations[complex128])
}

func testCOOOperations[T tensor.Element](t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(3, 4))
	for range 300 {
		shape := make([]int, random.IntN(5))
		for axis := range shape {
			shape[axis] = (3 + random.IntN(13)) / 4
		}
		rank := random.IntN(len(shape) + 1)
		m, model := drawCOO[T](t, random, shape, rank)
		model.check(t, "Coalesce", sparsetest.Must(m.Coalesce(ctx))(t), true)
		dense := sparsetest.Must(m.ToDense(ctx))(t)
		back := sparsetest.Must(sparse.COOFromDense(ctx, dense, sparse.DenseAxes(m.DenseAxes())))(t)
		model.check(t, "COOFromDense", back, true)

		axes := random.Perm(rank)
		for _, axis := range random.Perm(m.DenseAxes()) {
			axes = append(axes, rank+axis)
		}
		pick := func(numbers, axes []int) []int {
			picked := []int{}
			for _, axis := range axes {
				picked = append(picked, numbers[axis])
			}
			return picked
		}
		keeping := func(axes []int) cooModel[T] {
			return model.moved(pick(shape, axes), func(index []int, v T, put func([]int, T)) {
				put(pick(index, axes), v)
			})
		}
		keeping(axes).check(t, "Permute", sparsetest.Must(m.Permute(ctx, axes))(t), false)
		strided := sparsetest.Must(dense.Permute(axes))(t)
		keeping(axes).check(t, "COOFromDense of a view", sparsetest.Must(sparse.COOFromDense(ctx, strided))(t), true)

		all, cut := random.Perm(len(shape)), min(len(shape), 1+random.IntN(len(shape)+1))
		keeping(slices.Sorted(slices.Values(all[cut:]))).check(t, "Sum",
			sparsetest.Must(sparse.SumCOO(ctx, m, all[:cut]))(t), true)
		keeping(nil).check(t, "Sum of all", sparsetest.Must(sparse.SumCOO(ctx, m, nil))(t), true)

		other := slices.Concat([]int{1}, pick(shape, axes[:rank]), shape[rank:])
		model.moved(other, func(index []int, v T, put func([]int, T)) {
			put(sparsetest.Unravel(placeOf(index, shape), other), v)
		}).check(t, "Reshape", sparsetest.Must(m.Reshape(ctx, other))(t), false)

		for axis := range shape {
			testCOOAlongAxis(t, random, m, model, axis)
		}
	}
}

func testCOOAlongAxis[T tensor.Element](t *testing.T, random *rand.Rand, m *sparse.COO[T], model cooModel[T], axis int) {
	ctx, length := t.Context(), model.shape[axis]
	with := func(numbers []int, x ...int) []int { return slices.Concat(numbers[:axis], x, numbers[axis+1:]) }
	taking := func(indices []int) cooModel[T] {
		return model.moved(with(model.shape, len(indices)), func(index []int, v T, put func([]int, T)) {
			for i, from := range indices {
				if index[axis] == from {
					put(with(index, i), v)
				}
			}
		})
	}
	var indices []int
	for range random.IntN(1 + 2*length) {
		indices = append(indices, random.IntN(length))
	}
	taking(indices).check(t, "Gather", sparsetest.Must(m.Gather(ctx, axis, indices))(t), false)
	start := random.IntN(length + 1)
	size := random.IntN(length - start + 1)
	taking([]int{0, 1, 2, 3}[start:start+size]).
		check(t, "Slice", sparsetest.Must(m.Slice(ctx, axis, start, size))(t), false)
	if start < length {
		taking([]int{start}).moved(with(model.shape), func(index []int, v T, put func([]int, T)) { put(with(index), v) }).
			check(t, "Select", sparsetest.Must(m.Select(ctx, axis, start))(t), false)
	}

	second, tail := drawCOO[T](t, random, with(model.shape, size), m.SparseAxes())
	joined := tail.moved(with(model.shape, length+size), func(index []int, v T, put func([]int, T)) {
		put(with(index, length+index[axis]), v)
	})
	joined.elements = append(joined.elements, model.elements...)
	joined.check(t, "ConcatCOO", sparsetest.Must(sparse.ConcatCOO(ctx, []*sparse.COO[T]{m, second}, axis))(t), false)

	factors, _ := drawCOO[T](t, random, []int{random.IntN(4), length}, 2)
	b := sparsetest.Must(factors.ToDense(ctx))(t).T()
	model.moved(append(with(model.shape), b.Shape()[1]), func(index []int, v T, put func([]int, T)) {
		for column := range b.Shape()[1] {
			put(append(with(index), column), v*b.At(index[axis], column))
		}
	}).check(t, "TensorDotCOO", sparsetest.Must(sparse.TensorDotCOO(ctx, m, b, axis))(t), true)
}

// With this many entries, each pass is cut into several tasks.
func TestCOOSelectsAcrossTasks(t *testing.T) {
	const size = 4
	ctx, m := t.Context(), shuffledCOO(t, size, 140_000)
	for i := range m.NNZ() {
		m.Values().Data()[i] = float64(i)
	}
	var want []float64
	for coords, i := m.Coords(), 0; i < m.NNZ(); i++ {
		if coords.Coord(i, 1) == 2 {
			want = append(want, float64(i))
		}
	}
	for _, got := range []*sparse.COO[float64]{
		sparsetest.Must(m.Select(ctx, 1, 2))(t), sparsetest.Must(m.Gather(ctx, 1, []int{2}))(t),
	} {
		if !slices.Equal(got.Values().Data(), want) {
			t.Errorf("%v has the wrong entries", got)
		}
	}
}

func TestLongCOOSumsAreAccurate(t *testing.T) {
	const n = 1 << 16
	ctx, values := t.Context(), slices.Repeat([]float32{0.1}, n)
	for _, c := range []struct {
		shape, axes []int
		entries     int
		want        []float32
	}{
		{[]int{1, 1}, []int{0}, n, []float32{0.1 * n}},
		{[]int{1, n}, []int{1}, 1, []float32{0.1 * n}},
		{[]int{1, n / 64}, []int{0}, 64, slices.Repeat([]float32{0.1 * 64}, n/64)},
	} {
		m := sparsetest.Must(sparse.UnsafeCOO(c.shape, make([]int32, c.entries), values, sparse.DenseAxes(1)))(t)
		if got := sparsetest.Must(sparse.SumCOO(ctx, m, c.axes))(t).Values().Data(); !slices.Equal(got, c.want) {
			t.Errorf("shape %v: got %v, want %v", c.shape, got, c.want)
		}
	}
}
