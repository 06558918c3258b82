package sparse_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	st "github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func checkTransposes[T tensor.Element](t *testing.T, s st.Sample[T]) {
	ctx, m, want := t.Context(), s.Tensor, s.Transposed(len(s.Batch))
	got := st.Must(sparse.Transpose(ctx, m))(t)
	st.Check(t, got, want)
	if got.Layout() != s.Layout || got.IndexBits() != s.IndexBits || (got.Pattern() == nil) != (m.Pattern() == nil) {
		t.Fatalf("the transpose of %v is %v", m, got)
	}
	st.Check(t, st.Must(sparse.Transpose(ctx, got))(t), s.Reference)

	for range 2 { // The second call finds everything cached.
		clear(st.Must(got.UnsafeValues())(t))
		if err := sparse.TransposeTo(ctx, got, m); err != nil {
			t.Fatal(err)
		}
		st.Check(t, got, want)
	}

	pointerCount, indexCount := st.Must(got.Pointers())(t).Len(), got.NNZ()
	if p := got.Pattern(); p != nil {
		pointerCount, indexCount = p.Lines()+1, p.NNZ()
	}
	pointers, indices := slices.Repeat([]int32{-1}, pointerCount), slices.Repeat([]int32{-1}, indexCount)
	values := slices.Repeat([]T{77}, got.Values().Len())
	if err := sparse.UnsafeTransposeTo(ctx, pointers, indices, values, m); err != nil {
		t.Fatal(err)
	}
	st.Check(t, st.Must(sparse.UnsafeCompressed(s.Layout, want.Dims, pointers, indices, values,
		sparse.BlockSize(s.Block[1], s.Block[0]), sparse.DenseAxes(len(s.DenseShape))))(t), want)
}

func TestRearrangingKeepsEveryBit(t *testing.T) {
	ctx, odd := t.Context(), append(st.Oddities(), 0)
	for i, c := range st.Cases() {
		m := st.Random[complex128](t, c, uint64(i)).Tensor
		values := st.Must(m.UnsafeValues())(t)
		for k := range values {
			values[k] = complex(odd[k%5], odd[k/5%5])
		}
		want := st.Expand(t, m)
		st.Check(t, st.Must(sparse.Transpose(ctx, m))(t), want.Transposed(len(c.Batch)))
		st.Check(t, st.Must(m.ToLayout(ctx, sparse.CSC))(t), want)
	}
}

// numberedMatrix returns a random matrix with about perRow entries a row, each of
// which holds its own row-major position.
func numberedMatrix(t *testing.T, rows, columns, perRow int) *sparse.Compressed[int64] {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(columns)))
	pointers, indices, values := []int{0}, []int(nil), []int64(nil)
	for row := range rows {
		gap := 1 + 2*columns/perRow
		for column := random.IntN(gap); column < columns && row%7 != 3; column += 1 + random.IntN(gap) {
			indices, values = append(indices, column), append(values, int64(row*columns+column))
		}
		pointers = append(pointers, len(indices))
	}
	return st.Must(sparse.NewCSR(rows, columns, pointers, indices, values))(t)
}

// The shapes reach several parts, bands, and sums of counts on many threads.
func TestTransposeOnManyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	ctx := t.Context()
	for _, size := range [][3]int{{40000, 70000, 4}, {1100, 5000, 200}, {50000, 3, 3}, {2, 150000, 100000}} {
		rows, columns := size[0], size[1]
		m := numberedMatrix(t, rows, columns, size[2])
		got := st.Must(sparse.Transpose(ctx, m))(t)
		pointers, indices, err := sparse.UnsafeIndices[int32](got.Pattern())
		if err != nil {
			t.Fatal(err)
		}
		st.Must(sparse.UnsafePattern(rows, pointers, indices))(t)
		values := st.Must(got.UnsafeValues())(t)
		for column := range columns {
			for k := pointers[column]; k < pointers[column+1]; k++ {
				if values[k] != int64(int(indices[k])*columns+column) {
					t.Fatalf("%v: entry (%d, %d) holds %d", size, column, indices[k], values[k])
				}
			}
		}
		again := st.Must(sparse.Transpose(ctx, m, lacuna.Threads(1)))(t)
		clear(st.Must(again.UnsafeValues())(t))
		if err := sparse.TransposeTo(ctx, again, m); err != nil || !st.Must(sparse.Equal(ctx, again, got))(t) {
			t.Fatalf("%v: TransposeTo differs, with the error %v", size, err)
		}
		if !st.Must(sparse.Equal(ctx, got.T(), m))(t) {
			t.Fatalf("%v: the double transpose differs", size)
		}
	}
}

func TestLargeBatchesOnManyThreads(t *testing.T) {
	for _, batch := range []int{1, 40} {
		c := st.Case{Batch: []int{batch}, Rows: 2400 / batch, Columns: 36, Density: 0.5}
		s := st.Random[float32](t, c, 3)
		st.Check(t, st.Must(sparse.Transpose(t.Context(), s.Tensor))(t), s.Transposed(1))
		blocks := st.Must(s.Tensor.ToLayout(t.Context(), sparse.BSC, sparse.BlockSize(2, 3)))(t)
		dense := st.Must(st.Must(blocks.ToLayout(t.Context(), sparse.CSR))(t).ToDense(t.Context()))(t)
		st.Check(t, st.Must(sparse.FromDense(t.Context(), dense, sparse.CSR))(t),
			st.Reference[float32]{Dims: s.Dims, Dense: s.Dense})
	}
}

func TestTransposeMemoryStaysLinear(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	m := numberedMatrix(t, 1000, 1<<20, 400)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	st.Must(sparse.Transpose(t.Context(), m))(t)
	runtime.ReadMemStats(&after)
	result := 4<<20 + 12*m.NNZ()
	if used := int(after.TotalAlloc - before.TotalAlloc); used > 2*result {
		t.Fatalf("a result of %d bytes took %d", result, used)
	}
}

func TestTransposeToFromManyGoroutines(t *testing.T) {
	m := numberedMatrix(t, 50, 60, 9)
	want := st.Must(sparse.Transpose(t.Context(), m))(t)
	var results []*sparse.Compressed[int64]
	var running sync.WaitGroup
	for range 4 {
		dst := st.Must(sparse.WithValues(want, make([]int64, m.NNZ())))(t)
		results = append(results, dst)
		running.Go(func() {
			if err := sparse.TransposeTo(t.Context(), dst, m); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	for _, dst := range results {
		st.Check(t, dst, st.Expand(t, want))
		if dst.Version() != 1 {
			t.Fatalf("dst has version %d", dst.Version())
		}
	}
}

func TestTransposeRejectsBadInput(t *testing.T) {
	ctx := t.Context()
	m := st.Must(sparse.NewCSR(2, 2, []int{0, 1, 1}, []int{1}, []int32{7}))(t)
	wrong := st.Must(m.Clone())(t)
	st.CheckError(t, sparse.TransposeTo(ctx, wrong, m), lacuna.ErrInvalid, "pattern of dst")
	st.CheckError(t, sparse.TransposeTo(ctx, m, m), lacuna.ErrInvalid, "shares its values")
	st.CheckError(t, sparse.TransposeTo(ctx, wrong.T(), m), lacuna.ErrShape, "CSC", "CSR")
	if wrong.Version() != 0 {
		t.Fatal("a failed call raised the version")
	}

	room := make([]int32, 5)
	st.CheckError(t, sparse.UnsafeTransposeTo(ctx, room[:2], room[3:4], room[4:], m), lacuna.ErrShape, "3 pointers",
		"not 2")
	st.CheckError(t, sparse.UnsafeTransposeTo(ctx, room[:3], room[2:3], room[4:], m), lacuna.ErrInvalid, "overlaps")
	own, _, _ := sparse.UnsafeIndices[int32](m.Pattern())
	st.CheckError(t, sparse.UnsafeTransposeTo(ctx, own, room[3:4], room[4:], m), lacuna.ErrInvalid, "overlaps")

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err := sparse.Transpose(cancelled, m)
	st.CheckError(t, err, context.Canceled, "sparse.Transpose")
}
