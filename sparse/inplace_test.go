package sparse_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// resizedReference crops and pads r. The padding of the dense axes of a stored
// entry is stored.
func resizedReference(r st.Reference[float64], shape []int, batchAxes int) st.Reference[float64] {
	want := r.Remap(shape, func(index []int) []int { return index })
	want.Stored = r.Remap(shape, func(index []int) []int {
		clear(index[batchAxes+2:])
		return index
	}).Stored
	if slices.Contains(r.Dims[batchAxes+2:], 0) {
		want.Stored = nil // The reference cannot tell which entries there were.
	}
	return want
}

// randomCaseLike returns a case of c's layout and block size, with random lengths
// for the given numbers of axes.
func randomCaseLike(random *rand.Rand, c st.Case, batchAxes, denseAxes int) st.Case {
	lengths := func(n int) (shape []int) {
		for range n {
			shape = append(shape, (random.IntN(7)+1)/2)
		}
		return shape
	}
	c.Batch, c.DenseShape = lengths(batchAxes), lengths(denseAxes)
	c.Rows, c.Columns = c.Block[0]*random.IntN(4), c.Block[1]*random.IntN(4)
	c.Shared, c.Density = random.IntN(2) == 0, 0.6
	return c
}

// changeAtRandom makes one change in place, and returns what m must then hold.
func changeAtRandom(t *testing.T, random *rand.Rand, c st.Case, m *sparse.Compressed[float64]) st.Reference[float64] {
	other := st.Random[float64](t, randomCaseLike(random, c, random.IntN(3), random.IntN(2)), random.Uint64())
	want, denseAxes := other.Reference, sparse.DenseAxes(len(other.DenseShape))
	var err error
	switch random.IntN(8) {
	case 0:
		clear(want.Dense)
		clear(want.Stored)
		err = m.Reset(other.Dims, denseAxes)
	case 1:
		clear(want.Dense)
		err = sparse.ResizeLike(m, other.Tensor)
	case 2, 3:
		err = sparse.Replace(m, other.Dims, st.Must(other.Tensor.Pointers())(t).Data(),
			st.Must(other.Tensor.Indices())(t).Data(), st.Elements(other.Tensor.Values()), denseAxes)
	default:
		shape := randomCaseLike(random, c, m.BatchAxes(), m.DenseAxes()).Shape()
		want = resizedReference(st.Expand(t, m), shape, m.BatchAxes())
		err = m.Resize(t.Context(), shape)
	}
	if err != nil {
		t.Fatal(err)
	}
	return want
}

func TestRandomChangesLeaveEveryCopyValid(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	st.Each(t, func(t *testing.T, s st.Sample[float64]) {
		copies, wants := []*sparse.Compressed[float64]{s.Tensor}, []st.Reference[float64]{s.Reference}
		for step := range 10 {
			i := random.IntN(len(copies))
			if step%3 == 0 {
				copies, wants = append(copies, copies[i].Detach()), append(wants, wants[i])
			}
			wants[i] = changeAtRandom(t, random, s.Case, copies[i])
			for j, m := range copies {
				st.Check(t, m, wants[j])
				if m.Version() != uint64(step+1) || m.Layout() != s.Layout || m.IndexBits() < s.IndexBits {
					t.Fatalf("after %d changes, %v has version %d", step+1, m, m.Version())
				}
			}
		}
	})
}

func TestResizeIdentity(t *testing.T) {
	for _, layout := range st.Layouts {
		for _, c := range []struct {
			shape []int
			opt   lacuna.Option
			want  []int32
		}{
			{shape: []int{1, 3}, want: []int32{1, 0, 0}},
			{shape: []int{3, 1}, want: []int32{1, 0, 0}},
			{shape: []int{2, 4}, want: []int32{1, 0, 0, 0, 0, 1, 0, 0}},
			{[]int{3, 3}, sparse.KeepFirst(2), []int32{1, 0, 0, 0, 1, 0, 0, 0, 0}},
			{[]int{2, 2}, sparse.KeepFirst(0), []int32{0, 0, 0, 0}},
		} {
			m := st.Must(sparse.New(layout, []int{3, 3}, []int{0, 1, 2, 3}, []int{0, 1, 2}, []int32{1, 1, 1}))(t)
			if err := m.Resize(t.Context(), c.shape, c.opt); err != nil {
				t.Fatal(err)
			}
			st.Check(t, m, st.Reference[int32]{Dims: c.shape, Dense: c.want})
		}
	}
}

func TestKeepFirstCountsInEachMember(t *testing.T) {
	m := st.Must(sparse.New(sparse.CSC, []int{2, 2, 2}, []int{0, 2, 3, 0, 1, 2}, []int{0, 1, 0, 1, 0},
		[]int32{1, 2, 3, 4, 5}))(t)
	if err := m.Resize(t.Context(), m.Shape(), sparse.KeepFirst(2)); err != nil {
		t.Fatal(err)
	}
	st.Check(t, m, st.Reference[int32]{Dims: m.Shape(), Dense: []int32{1, 0, 2, 0, 0, 5, 4, 0}})
}

func TestResizeWidensIndices(t *testing.T) {
	m := st.Must(sparse.NewCSR(1, 2, []int{0, 1}, []int{1}, []float32{5}))(t)
	if err := m.Resize(t.Context(), []int{2, 1 << 40}); err != nil || m.IndexBits() != 64 || m.At(0, 1) != 5 {
		t.Fatalf("got %v and the error %v", m, err)
	}
}

func TestFailedChangeChangesNothing(t *testing.T) {
	ctx := t.Context()
	s := st.Random[float64](t, st.Case{Layout: sparse.BSR, Rows: 4, Columns: 6, Block: [2]int{2, 3}, Density: 1}, 1)
	m := s.Tensor
	st.CheckError(t, m.Resize(ctx, []int{3, 6}), lacuna.ErrShape, "2 × 3", "3 × 6")
	st.CheckError(t, m.Resize(ctx, []int{1, 4, 6}), lacuna.ErrShape, "[4 6]", "[1 4 6]")
	st.CheckError(t, m.Resize(ctx, []int{4, 6}, sparse.KeepFirst(-1)), lacuna.ErrInvalid, "-1")
	st.CheckError(t, m.Resize(ctx, []int{1 << 60, 6}), lacuna.ErrTooLarge, "too large")
	st.CheckError(t, m.Reset([]int{-2, 6}), lacuna.ErrShape, "negative")
	st.CheckError(t, sparse.ResizeLike(m, m.T()), lacuna.ErrShape, "BSR", "BSC")
	st.CheckError(t, sparse.Replace(m, []int{2, 3}, []int{0, 1}, []int{1}, make([]float64, 6)), lacuna.ErrInvalid,
		"index 1")
	st.CheckError(t, sparse.Replace(m, []int{2, 3}, []int{0, 1}, []int{0}, make([]float64, 5)), lacuna.ErrShape,
		"5 values")
	st.Check(t, m, s.Reference)
	if m.Version() != 0 {
		t.Fatalf("the version is %d", m.Version())
	}
}

func TestDetach(t *testing.T) {
	m := st.Must(sparse.NewCSR(1, 2, []int{0, 1}, []int{1}, []float32{5}))(t)
	shared, own, fixed := m.Detach(), m.Detach(sparse.OwnVersion()), m.Detach(sparse.FixedShape())
	st.Must(m.UnsafeValues())(t)[0] = 6
	if own.At(0, 1) != 6 || m.Version() != 0 {
		t.Fatalf("after a write through a slice: the value %v and the version %d", own.At(0, 1), m.Version())
	}
	st.CheckError(t, fixed.Resize(t.Context(), []int{1, 1}), lacuna.ErrShape, "fixed", "[1 2]", "[1 1]")
	st.CheckError(t, fixed.Reset([]int{2, 2}), lacuna.ErrShape, "fixed")
	if err := fixed.Reset([]int{1, 2}); err != nil {
		t.Fatal(err)
	}
	if m.Version() != 1 || shared.Version() != 1 || own.Version() != 0 || m.At(0, 1) != 6 {
		t.Fatalf("the versions are %d, %d and %d", m.Version(), shared.Version(), own.Version())
	}
}
