package sparse_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func TestBuilder(t *testing.T) {
	b := sparsetest.Must(sparse.NewBuilder[int32]([]int{2, 2}, sparse.MaxLen(3)))(t)
	if err := errors.Join(b.Grow(2), b.Add(1, 1, 0), b.Add(2, 0, 1), b.Add(4, 1, 0)); err != nil {
		t.Fatal(err)
	}
	mustRefuse(t, b.Add(1, 0, 2), lacuna.ErrInvalid, "index [0 2] of entry 3 is out of range for shape [2 2]")
	mustRefuse(t, b.Add(1, 0), lacuna.ErrShape, "rank")
	mustRefuse(t, b.Add(1, 0, 0), lacuna.ErrInvalid, "sparse.Builder.Add: 4 indices are too many")
	mustRefuse(t, b.Grow(math.MaxInt), lacuna.ErrTooLarge, "too large")
	mustRefuse(t, errorOnly(sparse.NewBuilder[int32]([]int{-1})), lacuna.ErrShape, "negative")
	m, list := sparsetest.Must(b.ToCompressed(t.Context(), sparse.CSC))(t), sparsetest.Must(b.ToCOO(t.Context()))(t)

	b.Reset()
	if allocations := testing.AllocsPerRun(1, func() { _ = b.Add(7, 1, 1) }); allocations != 0 || b.Len() != 2 {
		t.Errorf("%d entries took %v allocations each", b.Len(), allocations)
	}
	sparsetest.Check(t, m, sparsetest.Reference[int32]{Dims: []int{2, 2}, Dense: []int32{0, 2, 5, 0}})
	mustHoldEntries(t, list, []int{2, 2}, [][]int{{1, 0}, {0, 1}, {1, 0}}, []int32{1, 2, 4})
}

func TestAssembler(t *testing.T) {
	sparsetest.Each(t, func(t *testing.T, s sparsetest.Sample[float64]) {
		a, err := sparse.NewAssembler(s.Tensor)
		if !s.IsMatrix() {
			mustRefuse(t, err, lacuna.ErrShape, "needs a matrix")
			return
		}
		if err := errors.Join(err, a.Zero()); err != nil || s.Tensor.Version() == 0 {
			t.Fatalf("Zero gave %v and version %d", err, s.Tensor.Version())
		}
		for at, stored := range s.Stored {
			row, column := at/s.Columns, at%s.Columns
			if !stored {
				mustRefuse(t, a.Add(1, row, column), lacuna.ErrInvalid, "no entry at row")
				continue
			}
			mustRefuse(t, a.AddBlock([]float64{1, 1}, []int{row}, []int{column, -1}), lacuna.ErrInvalid, "column -1")
			err := errors.Join(a.Add(s.Dense[at]-3, row, column),
				a.AddBlock([]float64{1, 2}, []int{row, row}, []int{column}))
			if err != nil {
				t.Fatal(err)
			}
		}
		mustRefuse(t, a.AddBlock([]float64{1}, nil, nil), lacuna.ErrShape, "1 values")
		sparsetest.Check(t, s.Tensor, s.Reference)
		s.Tensor.Free()
		mustRefuse(t, a.Zero(), lacuna.ErrFreed, "sparse.Assembler.Zero")
	})
}

func TestAssemblerDoesNotAllocate(t *testing.T) {
	m := sparsetest.Must(sparse.Random[int64](2, 2, 4, 1))(t)
	a := sparsetest.Must(sparse.NewAssembler(m))(t)
	allocations := testing.AllocsPerRun(5, func() {
		_, _, _ = a.Zero(), a.Add(10, 0, 1), a.AddBlock([]int64{1, 2, 3, 4}, []int{1, 0}, []int{0, 1})
	})
	if got := m.Values().Data(); allocations != 0 || !slices.Equal(got, []int64{3, 14, 1, 2}) {
		t.Errorf("got %v with %v allocations", got, allocations)
	}
}

func TestDiagonalMatrices(t *testing.T) {
	sparsetest.Check(t, sparsetest.Must(sparse.Identity[complex64](2, sparse.IndexBits(64)))(t),
		sparsetest.Reference[complex64]{Dims: []int{2, 2}, Dense: []complex64{1, 0, 0, 1}})
	sparsetest.Check(t, sparsetest.Must(sparse.Identity[int32](0))(t), sparsetest.Reference[int32]{Dims: []int{0, 0}})
	sparsetest.Check(t, sparsetest.Must(sparse.FromDiagonal([]int32{0, 5}))(t),
		sparsetest.Reference[int32]{Dims: []int{2, 2}, Dense: []int32{0, 0, 0, 5},
			Stored: []bool{true, false, false, true}})
	mustRefuse(t, errorOnly(sparse.Identity[int32](-1)), lacuna.ErrShape, "-1")
	mustRefuse(t, errorOnly(sparse.Identity[int32](1<<50)), lacuna.ErrTooLarge, "too large")
}

func TestRandomMatrixIsUniformAndSeeded(t *testing.T) {
	const rows, columns, draws = 4, 10, 1000
	for _, nnz := range []int{0, 4, 20, rows * columns} {
		var hits [rows * columns]float64
		for seed := range uint64(draws) {
			m := sparsetest.Must(sparse.Random[float32](rows, columns, nnz, seed))(t)
			if m.NNZ() != nnz {
				t.Fatalf("got %d entries, want %d", m.NNZ(), nnz)
			}
			for at, stored := range sparsetest.Expand(t, m).Stored {
				if stored {
					hits[at]++
				}
			}
		}
		p := float64(nnz) / (rows * columns)
		if far := 5 * math.Sqrt(draws*p*(1-p)); slices.Max(hits[:]) > draws*p+far || slices.Min(hits[:]) < draws*p-far {
			t.Errorf("with %d entries the places were taken %v times", nnz, hits)
		}
	}
	huge := func(seed uint64) *sparse.COO[float64] {
		return sparsetest.Must(sparsetest.Must(sparse.Random[float64](9, 1<<62, 50, seed))(t).ToCOO(t.Context()))(t)
	}
	same := func(seed uint64) bool { return sparsetest.Must(sparse.EqualCOO(t.Context(), huge(1), huge(seed)))(t) }
	if !same(1) || same(2) {
		t.Error("the matrix does not follow the seed")
	}
	mustRefuse(t, errorOnly(sparse.Random[int32](2, 3, 7, 0)), lacuna.ErrInvalid, "[2 3] cannot have 7 entries")
}
