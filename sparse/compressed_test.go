package sparse_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/testkit/backendtest"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestCompressedAgainstDense(t *testing.T) {
	st.Each(t, checkCompressedSample[float32])
	st.Each(t, checkCompressedSample[float64])
	st.Each(t, checkCompressedSample[int32])
	st.Each(t, checkCompressedSample[int64])
	st.Each(t, checkCompressedSample[complex64])
	st.Each(t, checkCompressedSample[complex128])
}

func checkCompressedSample[T tensor.Element](t *testing.T, s st.Sample[T]) {
	checkAccessors(t, s)
	checkMembers(t, s)
	checkConversions(t, s)
	checkTransposes(t, s)
	st.Check(t, s.Tensor, s.Reference) // Nothing has changed its input.
}

func checkAccessors[T tensor.Element](t *testing.T, s st.Sample[T]) {
	m := s.Tensor
	rows, columns := m.BlockSize()
	if m.Layout() != s.Layout || [2]int{rows, columns} != s.Block || m.IndexBits() != s.IndexBits ||
		m.BatchAxes() != len(s.Batch) || m.SparseAxes() != 2 || m.DenseAxes() != len(s.DenseShape) {
		t.Fatalf("%v does not describe itself as %v", m, s.Case)
	}
	for at, want := range s.Dense {
		if index := st.Unravel(at, s.Dims); m.At(index...) != want {
			t.Fatalf("At(%v) = %v, want %v", index, m.At(index...), want)
		}
	}
	st.Check(t, m.T(), s.Transposed(len(s.Batch)))
	st.Check(t, st.Must(sparse.WithValues(m, st.Elements(m.Values())))(t), s.Reference)

	clone := st.Must(m.Clone())(t)
	st.Check(t, clone, s.Reference)
	clear(st.Must(clone.UnsafeValues())(t))

	empty := st.Must(sparse.Zeros[T](s.Layout, s.Dims, s.Options()...))(t)
	st.Check(t, empty, s.Remap(s.Dims, func([]int) []int { return []int{-1} }))
	if !st.Must(sparse.Equal(t.Context(), empty, clone))(t) {
		t.Fatal("stored zeros differ from absent entries")
	}
	isZero := !slices.ContainsFunc(s.Dense, func(v T) bool { return v != 0 })
	if st.Must(sparse.Equal(t.Context(), m, empty))(t) != isZero ||
		st.Must(sparse.Equal(t.Context(), empty, m))(t) != isZero {
		t.Fatalf("Equal to the empty tensor should be %v", isZero)
	}
}

func checkMembers[T tensor.Element](t *testing.T, s st.Sample[T]) {
	if len(s.Batch) == 0 || s.Batch[0] == 0 {
		return
	}
	var members []*sparse.Compressed[T]
	for i := range s.Batch[0] {
		members = append(members, st.Must(s.Tensor.Member(i))(t))
		want := s.Remap(s.Dims[1:], func(index []int) []int { return append([]int{i}, index...) })
		st.Check(t, members[i], want)
		st.Check(t, st.Must(sparse.Transpose(t.Context(), members[i]))(t), want.Transposed(len(s.Batch)-1))
	}
	batch := st.Must(sparse.NewBatch(members))(t)
	st.Check(t, batch, s.Reference)
	if s.Shared && batch.Pattern() == nil {
		t.Fatal("members with one pattern no longer share it")
	}
}

func checkConversions[T tensor.Element](t *testing.T, s st.Sample[T]) {
	ctx, m := t.Context(), s.Tensor
	dense := st.Must(m.ToDense(ctx))(t)
	if !slices.Equal(dense.Shape(), s.Dims) || !slices.Equal(dense.Data(), s.Dense) {
		t.Fatalf("ToDense gives %v, want %v", dense.Data(), s.Dense)
	}
	valuesOnly := st.Reference[T]{Dims: s.Dims, Dense: s.Dense}
	back := st.Must(sparse.FromDense(ctx, dense, s.Layout, s.Options()...))(t)
	st.Check(t, back, valuesOnly)
	if back.Layout() != s.Layout || back.IndexBits() != s.IndexBits || back.NNZ() > m.NNZ() {
		t.Fatalf("FromDense gives %v for %v", back, m)
	}
	st.Check(t, st.Must(m.ToIndexBits(96-s.IndexBits))(t), s.Reference)

	for _, layout := range st.Layouts {
		for _, block := range [][2]int{{2, 3}, {1, 3}} {
			got := st.Must(m.ToLayout(ctx, layout, sparse.BlockSize(block[0], block[1])))(t)
			if got.Layout() != layout || got.IndexBits() != s.IndexBits || !st.Must(sparse.Equal(ctx, got, m))(t) {
				t.Fatalf("ToLayout(%v) gives %v for %v", layout, got, m)
			}
			if layout == sparse.CSR || layout == sparse.CSC {
				st.Check(t, got, s.Reference)
				break
			}
			st.Check(t, got, storedInBlocks(s, block))
		}
	}
}

// storedInBlocks returns s with all of each block stored that has an entry.
func storedInBlocks[T tensor.Element](s st.Sample[T], block [2]int) st.Reference[T] {
	want := st.Reference[T]{Dims: s.Dims, Dense: s.Dense, Stored: make([]bool, len(s.Dense))}
	axis := len(s.Batch)
	for cell := range block[0] * block[1] {
		mate := s.Remap(s.Dims, func(index []int) []int {
			index[axis] += cell/block[1] - index[axis]%block[0]
			index[axis+1] += cell%block[1] - index[axis+1]%block[1]
			return index
		})
		for at, stored := range mate.Stored {
			want.Stored[at] = want.Stored[at] || stored
		}
	}
	return want
}

func TestNewReadsPyTorchArrays(t *testing.T) {
	// One 2 × 2 block, in the second row of blocks and the first column.
	want := []float64{0, 0, 0, 0, 1, 2, 3, 4}
	opt, shape, block := sparse.BlockSize(2, 2), []int{4, 2}, []float64{1, 2, 3, 4}
	for _, m := range []*sparse.Compressed[float64]{
		st.Must(sparse.New(sparse.BSR, shape, []int{0, 0, 1}, []int{0}, block, opt))(t),
		st.Must(sparse.New(sparse.BSC, shape, []int{0, 1}, []int{1}, block, opt))(t),
		st.Must(sparse.UnsafeCompressed(sparse.BSC, shape, []int32{0, 1}, []int32{1}, []float64{1, 3, 2, 4}, opt))(t),
		st.Must(sparse.NewCSC(4, 2, []int{0, 2, 4}, []int{2, 3, 2, 3}, []float64{1, 3, 2, 4}))(t),
	} {
		st.Check(t, m, st.Reference[float64]{Dims: shape, Dense: want})
	}
}

func TestNewCopiesAndUnsafeAliases(t *testing.T) {
	pointers, indices, values := []int32{0, 1}, []int32{1}, []float32{5}
	copied := st.Must(sparse.NewCSR(1, 2, pointers, indices, values))(t)
	aliased := st.Must(sparse.UnsafeCompressed(sparse.CSR, []int{1, 2}, pointers, indices, values))(t)
	values[0] = 6
	_, own, err := sparse.UnsafeIndices[int32](aliased.Pattern())
	if err != nil || &own[0] != &indices[0] || aliased.At(0, 1) != 6 || copied.At(0, 1) != 5 {
		t.Fatalf("got %v and %v, and the error %v", copied.At(0, 1), aliased.At(0, 1), err)
	}
}

func TestBatchArraysKeepTheirShapes(t *testing.T) {
	even := st.Must(sparse.New(sparse.CSR, []int{2, 1, 3}, []int{0, 1, 0, 1}, []int{0, 2}, []int32{1, 2}))(t)
	ragged := st.Must(sparse.New(sparse.CSR, []int{2, 1, 3}, []int{0, 1, 0, 2}, []int{0, 1, 2}, []int32{1, 2, 3}))(t)
	got := [][]int{
		st.Must(even.Pointers())(t).Shape(), st.Must(even.Indices())(t).Shape(), even.Values().Shape(),
		st.Must(ragged.Indices())(t).Shape(), ragged.Values().Shape(),
	}
	if want := [][]int{{2, 2}, {2, 1}, {2, 1}, {3}, {3}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestNewRejectsBadInput(t *testing.T) {
	type ints = []int
	for _, c := range []struct {
		layout                   sparse.Layout
		shape, pointers, indices ints
		values                   int
		opt                      lacuna.Option
		kind                     error
		text                     string
	}{
		{layout: 9, shape: ints{1, 1}, kind: lacuna.ErrInvalid, text: "Layout(9)"},
		{shape: ints{3}, kind: lacuna.ErrShape, text: "[3] has too few axes"},
		{shape: ints{1, -2}, kind: lacuna.ErrShape, text: "[1 -2]"},
		{shape: ints{1, 1}, opt: sparse.DenseAxes(-1), kind: lacuna.ErrInvalid, text: "-1"},
		{shape: ints{1, 1}, opt: sparse.DenseAxes(math.MaxInt), kind: lacuna.ErrShape, text: "too few axes"},
		{
			layout: sparse.BSC, shape: ints{4, 5}, opt: sparse.BlockSize(2, 3),
			kind: lacuna.ErrShape, text: "2 × 3 does not divide 4 × 5",
		},
		{layout: sparse.BSR, shape: ints{4, 4}, opt: sparse.BlockSize(0, 2), kind: lacuna.ErrInvalid, text: "0 × 2"},
		{shape: ints{1 << 40, 1 << 40, 1, 1}, kind: lacuna.ErrTooLarge, text: "too large"},
		{
			shape: ints{1 << 62, 1, 9}, pointers: ints{0, 4}, indices: ints{0, 1, 2, 3},
			kind: lacuna.ErrTooLarge, text: "too large",
		},
		{shape: ints{math.MaxInt, 1}, kind: lacuna.ErrShape, text: "0 pointers"},
		{shape: ints{2, 2}, pointers: ints{0, 0}, kind: lacuna.ErrShape, text: "2 pointers do not fit 2 rows"},
		{shape: ints{1, 2}, pointers: ints{1, 1}, kind: lacuna.ErrInvalid, text: "start at 1"},
		{shape: ints{2, 2}, pointers: ints{0, 2, 1}, indices: ints{0}, kind: lacuna.ErrInvalid, text: "from 2 to 1"},
		{shape: ints{1, 2}, pointers: ints{0, 2}, indices: ints{0}, kind: lacuna.ErrInvalid, text: "end at 2"},
		{shape: ints{1, 2}, pointers: ints{0, 1}, indices: ints{2}, kind: lacuna.ErrInvalid, text: "index 2"},
		{shape: ints{1, 2}, pointers: ints{0, 1}, indices: ints{-1}, kind: lacuna.ErrInvalid, text: "index -1"},
		{shape: ints{1, 2}, pointers: ints{0, 2}, indices: ints{1, 1}, kind: lacuna.ErrInvalid, text: "must rise"},
		{shape: ints{1, 2}, pointers: ints{0, 1}, indices: ints{1}, values: 2, kind: lacuna.ErrShape, text: "2 values"},
		{
			shape: ints{2, 1, 2}, pointers: ints{0, 1, 0, 1}, indices: ints{0, 5},
			kind: lacuna.ErrInvalid, text: "member 1: index 5",
		},
		{
			shape: ints{2, 1, 2}, pointers: ints{0, 7, 0, 1}, indices: ints{0, 1},
			kind: lacuna.ErrInvalid, text: "member 0: the pointers end at 7",
		},
		{
			shape: ints{1, 1 << 31}, pointers: ints{0, 0}, opt: sparse.IndexBits(32),
			kind: lacuna.ErrTooLarge, text: "2147483648",
		},
		{shape: ints{1, 1}, pointers: ints{0, 0}, opt: sparse.IndexBits(16), kind: lacuna.ErrInvalid, text: "16"},
	} {
		_, err := sparse.New(c.layout, c.shape, c.pointers, c.indices, make([]float32, c.values), c.opt)
		st.CheckError(t, err, c.kind, "sparse.New: ", c.text)
	}
}

func TestCompressedRejectsBadRequests(t *testing.T) {
	m := st.Random[complex64](t, st.Case{Batch: []int{2}, Rows: 4, Columns: 6, Density: 1}, 1).Tensor
	_, err := m.Member(2)
	st.CheckError(t, err, lacuna.ErrInvalid, "[2]")
	_, err = m.Member(0, 0)
	st.CheckError(t, err, lacuna.ErrInvalid, "[0 0]")
	_, err = sparse.NewBatch([]*sparse.Compressed[complex64]{m, m.T()})
	st.CheckError(t, err, lacuna.ErrShape, "CSC of shape [2 6 4]", "CSR of shape [2 4 6]")
	_, err = sparse.NewBatch[float32](nil)
	st.CheckError(t, err, lacuna.ErrShape, "no members")
	_, err = sparse.WithValues(m, []int32{1})
	st.CheckError(t, err, lacuna.ErrShape, "1 values", "48")
	_, err = sparse.Cast[float32](t.Context(), m)
	st.CheckError(t, err, lacuna.ErrInvalid, "sparse.Cast", "imaginary")
	_, err = m.ToLayout(t.Context(), sparse.BSR, sparse.BlockSize(3, 3))
	st.CheckError(t, err, lacuna.ErrShape, "3 × 3", "4 × 6")
	_, err = m.ToDense(t.Context(), lacuna.MemoryLimit(100))
	st.CheckError(t, err, lacuna.ErrTooLarge, "too large")
	_, err = sparse.Zeros[float32](sparse.CSR, []int{math.MaxInt, 1})
	st.CheckError(t, err, lacuna.ErrTooLarge, "too large")
	_, err = sparse.AllClose(t.Context(), m, m, math.NaN(), 0)
	st.CheckError(t, err, lacuna.ErrInvalid, "NaN")

	for _, index := range [][]int{{0, 0}, {0, 4, 0}, {0, 0, -1}, {0, 0, 0, 0}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("At(%v) did not panic", index)
				}
			}()
			m.At(index...)
		}()
	}
	m.T().Free()
	_, err = m.Clone()
	st.CheckError(t, err, lacuna.ErrFreed)
	st.CheckError(t, m.Reset([]int{1, 1}), lacuna.ErrFreed)
}

func TestWideMatrixStaysSmall(t *testing.T) {
	const width = 1 << 40
	ctx, limit := t.Context(), lacuna.MemoryLimit(1<<10)
	m := st.Must(sparse.NewCSR(2, width, []int{0, 1, 2}, []int{width - 1, 3}, []float64{1, 2}, limit))(t)
	blocks := st.Must(m.ToLayout(ctx, sparse.BSR, sparse.BlockSize(2, 2), limit))(t)
	if blocks.NNZ() != 2 || blocks.At(0, width-1) != 1 || !st.Must(sparse.Equal(ctx, m, blocks, limit))(t) {
		t.Fatalf("got %v", blocks)
	}
	_, err := m.ToIndexBits(32)
	st.CheckError(t, err, lacuna.ErrTooLarge, "1099511627776")
	_, err = sparse.Transpose(ctx, m, limit)
	st.CheckError(t, err, lacuna.ErrTooLarge, "too large")

	// Block indices that fit 32 bits stand for columns that do not.
	narrow := st.Must(sparse.New(sparse.BSR, []int{1, 1 << 32}, []int{0, 1}, []int{1<<30 - 1}, []float64{1, 2, 3, 4},
		sparse.BlockSize(1, 4)))(t)
	if rows := st.Must(narrow.ToLayout(ctx, sparse.CSR))(t); narrow.IndexBits() != 32 || rows.At(0, 1<<32-1) != 4 {
		t.Fatalf("%v became %v", narrow, rows)
	}
}

func TestFromDenseKeepsWhatIsNotZero(t *testing.T) {
	values := make([]float64, 3000)
	copy(values[1022:], st.Oddities())
	wide := st.Must(tensor.Wrap([]int{2, 1500}, values))(t)
	for _, d := range []*tensor.Dense[float64]{wide, wide.T()} {
		m := st.Must(sparse.FromDense(t.Context(), d, sparse.CSR))(t)
		want := st.Elements(d)
		for i, v := range want {
			if v == 0 {
				want[i] = 0 // -0 is not stored.
			}
		}
		st.Check(t, m, st.Reference[float64]{Dims: d.Shape(), Dense: want})
		if m.NNZ() != 3 {
			t.Fatalf("got %v, want 3 entries", m)
		}
	}
}

func TestCastAndCompareCompressed(t *testing.T) {
	ctx := t.Context()
	row := func(indices []int, values ...float64) *sparse.Compressed[float64] {
		return st.Must(sparse.NewCSR(1, 3, []int{0, len(indices)}, indices, values))(t)
	}
	a, near, nan := row([]int{0, 2}, 1.5, -2.5), row([]int{0, 1, 2}, 1.5001, 1e-9, -2.5), row([]int{1}, math.NaN())
	cast := st.Must(sparse.Cast[int32](ctx, a))(t)
	st.Check(t, cast, st.Reference[int32]{Dims: []int{1, 3}, Dense: []int32{1, 0, -2}})
	got := []bool{
		cast.Pattern() == a.Pattern(),
		st.Must(sparse.Equal(ctx, a, st.Must(a.ToIndexBits(64))(t)))(t),
		st.Must(sparse.AllClose(ctx, a, near, 1e-3, 1e-8))(t),
		!st.Must(sparse.AllClose(ctx, a, near, 1e-3, 0))(t),
		!st.Must(sparse.AllClose(ctx, a, near, 1e-6, 1e-8))(t),
		!st.Must(sparse.Equal(ctx, a, near))(t),
		!st.Must(sparse.Equal(ctx, a, a.T()))(t),
		!st.Must(sparse.Equal(ctx, nan, nan))(t),
	}
	if i := slices.Index(got, false); i >= 0 {
		t.Fatalf("claim %d does not hold", i)
	}
}

func TestCompressedOnDevices(t *testing.T) {
	c := st.Case{Layout: sparse.BSC, Batch: []int{2}, Rows: 4, Columns: 6, Block: [2]int{2, 3}, Density: 0.7}
	s, fake, other := st.Random[float32](t, c, 1), backendtest.New("fake:0"), backendtest.New("fake:1")
	there := st.Must(s.Tensor.ToDevice(fake.Device()))(t)
	further := st.Must(st.Must(there.Member(1))(t).ToDevice(other.Device()))(t)
	st.Check(t, st.Must(further.ToDevice(device.CPU()))(t), st.Expand(t, st.Must(s.Tensor.Member(1))(t)))

	_, err := sparse.Transpose(t.Context(), there)
	st.CheckError(t, err, lacuna.ErrUnsupported, "fake:0")
	_, err = sparse.Equal(t.Context(), s.Tensor, there)
	st.CheckError(t, err, lacuna.ErrDevice, "cpu", "fake:0")

	if err := sparse.Replace(there, []int{2, 3}, []int{0, 1}, []int{0}, []float32{1, 2, 3, 4, 5, 6}); err != nil {
		t.Fatal(err)
	}
	st.Check(t, st.Must(there.ToDevice(device.CPU()))(t),
		st.Reference[float32]{Dims: []int{2, 3}, Dense: []float32{1, 2, 3, 4, 5, 6}})
	there.Free()
	further.Free()
	if fake.Live()+other.Live() != 0 {
		t.Fatalf("%d and %d allocations are left", fake.Live(), other.Live())
	}
}

// The allocator hands out dirty memory, and fails the test unless it all comes back.
func TestCompressedGivesBuffersBack(t *testing.T) {
	ctx, host := t.Context(), device.CPUWith(backendtest.NewAllocator(t))
	c := st.Case{Layout: sparse.BSR, Rows: 6, Columns: 6, DenseShape: []int{2}, Block: [2]int{2, 3}, Density: 0.5}
	s := st.Random[float64](t, c, 2)
	m := st.Must(s.Tensor.ToDevice(host))(t)
	defer m.Free()
	dense := st.Must(m.ToDense(ctx))(t)
	defer dense.Free()
	for _, made := range []*sparse.Compressed[float64]{
		st.Must(m.ToLayout(ctx, sparse.BSC, sparse.BlockSize(3, 2)))(t),
		st.Must(sparse.FromDense(ctx, dense, sparse.BSC, c.Options()...))(t),
	} {
		if !st.Must(sparse.Equal(ctx, made, m))(t) || made.Device() != host {
			t.Fatalf("%v differs from %v", made, m)
		}
		made.Free()
	}
	detached, shape := m.Detach(), []int{4, 9, 3}
	if err := detached.Resize(ctx, shape); err != nil {
		t.Fatal(err)
	}
	detached.Free()
	if err := m.Resize(ctx, shape); err != nil {
		t.Fatal(err)
	}
	st.Check(t, m, resizedReference(s.Reference, shape, 0))
}
