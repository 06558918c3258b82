package sparse_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func TestCOORoundTrip(t *testing.T) {
	sparsetest.Each(t, testCOORoundTrip[float32])
	sparsetest.Each(t, testCOORoundTrip[int64])
	sparsetest.Each(t, testCOORoundTrip[complex128])
}

func testCOORoundTrip[T tensor.Element](t *testing.T, s sparsetest.Sample[T]) {
	ctx := t.Context()
	m := sparsetest.Must(s.Tensor.ToCOO(ctx))(t)
	if got := sparsetest.Must(m.ToDense(ctx))(t).Data(); !slices.Equal(got, s.Dense) {
		t.Fatalf("got %v, want %v", got, s.Dense)
	}
	back := sparsetest.Must(m.ToCompressed(ctx, s.Layout, s.Options()...))(t)
	sparsetest.Check(t, back, s.Reference)
	if back.IndexBits() != s.IndexBits {
		t.Errorf("the indices have %d bits", back.IndexBits())
	}

	twice := sparsetest.Must(sparse.NewCOO(m.Shape(),
		sparsetest.Must(sparse.CoordsFromRows(m.SparseAxes(), slices.Repeat(indexRows(m.Coords()), 2)))(t),
		slices.Repeat(m.Values().Data(), 2)))(t)
	for i := range s.Dense {
		s.Dense[i] *= 2
	}
	sparsetest.Check(t, sparsetest.Must(twice.ToCompressed(ctx, s.Layout, s.Options()...))(t), s.Reference)
}

func TestCOOKeepsTheBitsOfValues(t *testing.T) {
	odd := sparsetest.Oddities()
	m := sparsetest.Must(sparse.UnsafeCOO([]int{2, 2}, []int32{1, 1, 1, 0, 0, 1, 0, 0}, odd))(t)
	want := sparsetest.Reference[float64]{Dims: []int{2, 2}, Dense: []float64{odd[3], odd[2], odd[1], odd[0]}}
	for _, layout := range sparsetest.Layouts {
		sparsetest.Check(t, sparsetest.Must(m.ToCompressed(t.Context(), layout, sparse.BlockSize(2, 1)))(t), want)
	}
	if got := sparsetest.Must(m.ToDense(t.Context()))(t).At(0, 0); !math.Signbit(got) {
		t.Errorf("-0 became %v", got)
	}
}

type cooTriple struct {
	row, column int64
	value       float64
}

func compareTriples(a, b cooTriple) int {
	if a.row != b.row {
		return cmp.Compare(a.row, b.row)
	}
	return cmp.Compare(a.column, b.column)
}

func cooOfTriples(t testing.TB, rows, columns int, triples []cooTriple) *sparse.COO[float64] {
	var coords []int64
	var values []float64
	for _, e := range triples {
		coords, values = append(coords, e.row, e.column), append(values, e.value)
	}
	list := sparsetest.Must(sparse.NewCoords(2, coords))(t)
	return sparsetest.Must(sparse.NewCOO([]int{rows, columns}, list, values))(t)
}

// The values are not whole, so their sums show the order of the additions.
func TestCompressSumsInTheOrderGiven(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(5, 6))
	for name, c := range map[string]struct {
		rows, columns, n int
		skew             float64
		before           func(a, b cooTriple) int
	}{
		"several tasks":       {40_000, 50_000, 70_000, 1, nil},
		"power law":           {9000, 9000, 30_000, 6, nil},
		"mostly repeats":      {70, 50, 20_000, 1, nil},
		"split lines":         {3, 100_000, 30_000, 2, nil},
		"one column":          {100_000, 1, 9000, 1, nil},
		"one place":           {1, 1, 100, 1, nil},
		"long keys":           {5000, math.MaxInt32, 9000, 3, nil},
		"long split keys":     {2, 1 << 45, 20_000, 9, nil},
		"no room for places":  {3, 1 << 58, 5000, 9, nil},
		"keys past 64 bits":   {5000, math.MaxInt, 5000, 9, nil},
		"sorted":              {40_000, 1 << 30, 9000, 1, compareTriples},
		"sorted with repeats": {100, 100, 9000, 1, compareTriples},
		"sorted by column":    {900, 900, 20_000, 2, func(a, b cooTriple) int { return cmp.Compare(a.column, b.column) }},
	} {
		draw := func(n int) int64 { return int64(math.Pow(random.Float64(), c.skew) * float64(n)) }
		triples := make([]cooTriple, c.n)
		for i := range triples {
			triples[i] = cooTriple{draw(c.rows), draw(c.columns), random.NormFloat64()}
		}
		if c.before != nil {
			slices.SortFunc(triples, c.before)
		}
		m := cooOfTriples(t, c.rows, c.columns, triples)
		slices.SortStableFunc(triples, compareTriples)
		var sums []cooTriple
		for _, e := range triples {
			if n := len(sums); n > 0 && compareTriples(sums[n-1], e) == 0 {
				sums[n-1].value += e.value
			} else {
				sums = append(sums, e)
			}
		}
		want := cooOfTriples(t, c.rows, c.columns, sums)
		flipped := sparsetest.Must(m.Permute(ctx, []int{1, 0}))(t)
		results := []*sparse.COO[float64]{sparsetest.Must(m.Coalesce(ctx))(t)}
		for _, a := range []*sparse.Compressed[float64]{
			sparsetest.Must(m.ToCompressed(ctx, sparse.CSR))(t),
			sparsetest.Must(flipped.ToCompressed(ctx, sparse.CSC, sparse.IndexBits(64), lacuna.Threads(1)))(t).T(),
		} {
			pointers, indices := sparsetest.Must(a.Pointers())(t), sparsetest.Must(a.Indices())(t)
			sparsetest.Must(sparse.NewPattern(c.columns, pointers.Data(), indices.Data()))(t)
			results = append(results, sparsetest.Must(a.ToCOO(ctx))(t))
		}
		for i, got := range results {
			if !got.IsCoalesced() || !sparsetest.Must(sparse.EqualCOO(ctx, got, want))(t) {
				t.Errorf("%s: result %d is wrong", name, i)
			}
		}
	}
}

func shuffledCOO(t testing.TB, size, n int) *sparse.COO[float64] {
	random := rand.New(rand.NewPCG(7, 8))
	coords := make([]int32, 2*n)
	for i := range coords {
		coords[i] = random.Int32N(int32(size))
	}
	return sparsetest.Must(sparse.UnsafeCOO([]int{size, size}, coords, make([]float64, n)))(t)
}

func TestCompressNeedsLittleScratch(t *testing.T) {
	const size, n = 200_000, 600_000
	m := shuffledCOO(t, size, n)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sparsetest.Must(m.ToCompressed(t.Context(), sparse.CSR, lacuna.Threads(2)))(t)
	runtime.ReadMemStats(&after)
	if used, result := after.TotalAlloc-before.TotalAlloc, uint64(12*n+4*size); used > result+result/8 {
		t.Errorf("a result of %d bytes took %d", result, used)
	}
}

func BenchmarkCOOToCSR(b *testing.B) {
	m := shuffledCOO(b, 1<<20, 5<<20)
	for b.Loop() {
		sparsetest.Must(m.ToCompressed(b.Context(), sparse.CSR))(b)
	}
}
