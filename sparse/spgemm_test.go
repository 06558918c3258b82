package sparse_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// spgemmReference multiplies with plain loops. With a mask, it keeps only what that stores.
func spgemmReference[T tensor.Element](batch []int, a, b sparsetest.Reference[T], mask []bool) sparsetest.Reference[T] {
	m, k, n := a.Dims[len(a.Dims)-2], a.Dims[len(a.Dims)-1], b.Dims[len(b.Dims)-1]
	want := sparsetest.Reference[T]{Dims: slices.Concat(batch, []int{m, n})}
	count := 1
	for _, length := range want.Dims {
		count *= length
	}
	want.Dense, want.Stored = make([]T, count), make([]bool, count)
	for at := range count {
		for l := range k {
			x, y := (at/n*k+l)%len(a.Dense), ((at/n/m*k+l)*n+at%n)%len(b.Dense)
			if a.Stored[x] && b.Stored[y] && (mask == nil || mask[at%len(mask)]) {
				want.Dense[at] += a.Dense[x] * b.Dense[y]
				want.Stored[at] = true
			}
		}
	}
	return want
}

// spgemmCase returns a case whose blocks apply only to the layouts that have any.
func spgemmCase(layout sparse.Layout, rows, columns int, block [2]int) sparsetest.Case {
	c := sparsetest.Case{Layout: layout, Rows: rows, Columns: columns, Block: [2]int{1, 1}, Density: 0.4}
	if c.IsBlocked() {
		c.Block = block
	}
	return c
}

func checkSpGEMM[T tensor.Element](t *testing.T, a sparsetest.Sample[T], seed uint64) {
	if len(a.DenseShape) > 0 {
		if _, err := sparse.SpGEMM(t.Context(), a.Tensor, a.Tensor.T()); !errors.Is(err, lacuna.ErrShape) {
			t.Fatalf("dense axes gave %v", err)
		}
		return
	}
	r := rand.New(rand.NewPCG(seed, 1))
	for _, layout := range sparsetest.Layouts {
		other := spgemmCase(layout, a.Columns, 4, [2]int{[]int{3, 3, 1}[r.IntN(3)], 2})
		if other.IndexBits, other.Shared = 32<<r.IntN(2), r.IntN(2) == 0; r.IntN(3) > 0 {
			other.Batch = a.Batch
		}
		b := sparsetest.Random[T](t, other, seed)
		want := spgemmReference(a.Batch, a.Reference, b.Reference, nil)
		product := sparsetest.Must(sparse.SpGEMM(t.Context(), a.Tensor, b.Tensor))(t)
		sparsetest.Check(t, product, want)
		flipped := sparsetest.Must(sparse.SpGEMM(t.Context(), b.Tensor.T(), a.Tensor.T()))(t)
		sparsetest.Check(t, flipped.T(), want)

		if err := product.Values().Fill(t.Context(), 77); err != nil {
			t.Fatal(err)
		}
		if err := sparse.SpGEMMTo(t.Context(), product, a.Tensor, b.Tensor); err != nil {
			t.Fatal(err)
		}
		sparsetest.Check(t, product, want)

		height, width := product.BlockSize()
		kind := spgemmCase(product.Layout()^sparse.Layout(r.IntN(2)), a.Rows, 4, [2]int{height, width})
		kind.Batch = other.Batch
		mask := sparsetest.Random[int32](t, kind, seed+1)
		masked := sparsetest.Must(sparse.SpGEMMMasked(t.Context(), mask.Tensor, a.Tensor, b.Tensor))(t)
		sparsetest.Check(t, masked, spgemmReference(a.Batch, a.Reference, b.Reference, mask.Stored))
		if masked.Layout() != kind.Layout {
			t.Errorf("a %v mask gave %v", kind.Layout, masked.Layout())
		}
	}
}

func TestSpGEMMOnEveryKindOfOperand(t *testing.T) {
	seed := uint64(0)
	sparsetest.Each(t, func(t *testing.T, a sparsetest.Sample[float64]) {
		seed++
		checkSpGEMM(t, a, seed)
	})
	for _, layout := range sparsetest.Layouts {
		c := spgemmCase(layout, 6, 9, [2]int{2, 3})
		checkSpGEMM(t, sparsetest.Random[float32](t, c, 1), 1)
		checkSpGEMM(t, sparsetest.Random[int32](t, c, 2), 2)
		checkSpGEMM(t, sparsetest.Random[int64](t, c, 3), 3)
		checkSpGEMM(t, sparsetest.Random[complex64](t, c, 4), 4)
		checkSpGEMM(t, sparsetest.Random[complex128](t, c, 5), 5)
	}
}

// rowsOfPlaces returns a CSR matrix with small whole values, and its rows as maps.
func rowsOfPlaces(
	t *testing.T, rows, width int, places func(row int) []int,
) (*sparse.Compressed[float64], []map[int]float64) {
	pointers, indices, values, byRow := []int{0}, []int{}, []float64{}, make([]map[int]float64, rows)
	for row := range rows {
		byRow[row] = map[int]float64{}
		for _, place := range slices.Compact(slices.Sorted(slices.Values(places(row)))) {
			byRow[row][place] = float64(len(values)%7 - 3)
			indices, values = append(indices, place), append(values, byRow[row][place])
		}
		pointers = append(pointers, len(indices))
	}
	return sparsetest.Must(sparse.NewCSR(rows, width, pointers, indices, values))(t), byRow
}

// checkProductOfMaps compares a CSR matrix with a·b, within the mask if there is one.
func checkProductOfMaps(t *testing.T, got *sparse.Compressed[float64], a, b, mask []map[int]float64) {
	t.Helper()
	pointers, indices := sparsetest.Must(got.Pointers())(t).Data(), sparsetest.Must(got.Indices())(t).Data()
	sparsetest.Must(sparse.NewPattern(got.Shape()[1], pointers, indices))(t)
	values := got.Values().Data()
	for row := range a {
		want := map[int]float64{}
		for k, x := range a[row] {
			for j, y := range b[k] {
				want[j] += x * y
			}
		}
		if mask != nil {
			maps.DeleteFunc(want, func(j int, _ float64) bool { _, ok := mask[row][j]; return !ok })
		}
		if n := int(pointers[row+1] - pointers[row]); n != len(want) {
			t.Fatalf("row %d has %d entries, not %d", row, n, len(want))
		}
		for e := pointers[row]; e < pointers[row+1]; e++ {
			if value, ok := want[int(indices[e])]; !ok || value != values[e] {
				t.Fatalf("(%d, %d) is %v, not %v (stored: %v)", row, indices[e], values[e], value, ok)
			}
		}
	}
}

func TestSpGEMMOnEveryKindOfRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	scattered := func(most, width int) func(int) []int {
		return func(int) []int {
			places := make([]int, r.IntN(most+1))
			for i := range places {
				places[i] = r.IntN(width)
			}
			return places
		}
	}
	mesh := func(row int) (places []int) { // Three rows in turn have one pattern.
		for i := range 24 {
			places = append(places, (row/3*3+i%12+i/12*200)%600)
		}
		return places
	}
	for name, c := range map[string]struct {
		rows, inner, width int
		a, b               func(int) []int
	}{
		"short rows":           {5000, 900, 3000, scattered(5, 900), scattered(5, 3000)},
		"rows of some words":   {300, 20_000, 40_000, scattered(12, 20_000), scattered(12, 40_000)},
		"long rows":            {60, 300, 9000, scattered(40, 300), scattered(100, 9000)},
		"few words of many":    {40, 800_000, 1_600_000, scattered(30, 50), nil},
		"rows summed by label": {50, 400, 9, scattered(90, 400), scattered(1, 9)},
		"clusters":             {600, 600, 600, mesh, mesh},
		"one very long row":    {3, 2, 1 << 16, func(row int) []int { return []int{row % 2} }, scattered(1<<15, 1<<16)},
		"hashed columns":       {50, 40, 1 << 40, scattered(9, 40), scattered(9, 1<<40)},
		"nothing in the result": {9, 2, 5, func(int) []int { return []int{0} }, func(row int) []int {
			return []int{3}[:row]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a, aRows := rowsOfPlaces(t, c.rows, c.inner, c.a)
			var b *sparse.Compressed[float64]
			var bRows []map[int]float64
			if c.b != nil {
				b, bRows = rowsOfPlaces(t, c.inner, c.width, c.b)
			} else { // The empty rows let b keep its width.
				b, bRows = rowsOfPlaces(t, 50, c.width, scattered(4, c.width))
				b = padRows(t, b, c.inner)
			}
			product := sparsetest.Must(sparse.SpGEMM(t.Context(), a, b))(t)
			checkProductOfMaps(t, product, aRows, bRows, nil)
			clear(product.Values().Data())
			if err := sparse.SpGEMMTo(t.Context(), product, a, b, lacuna.Threads(1)); err != nil {
				t.Fatal(err)
			}
			checkProductOfMaps(t, product, aRows, bRows, nil)

			used := append(sparsetest.Must(b.Indices())(t).Data(), 0)
			mask, maskRows := rowsOfPlaces(t, c.rows, c.width, func(int) []int {
				return []int{int(used[r.IntN(len(used))]), int(used[r.IntN(len(used))]), r.IntN(c.width)}[r.IntN(3):]
			})
			checkProductOfMaps(t, sparsetest.Must(sparse.SpGEMMMasked(t.Context(), mask, a, b))(t), aRows, bRows,
				maskRows)
		})
	}
}

// padRows appends empty rows to a CSR matrix.
func padRows(t *testing.T, m *sparse.Compressed[float64], rows int) *sparse.Compressed[float64] {
	pointers, indices := sparsetest.Must(m.Pointers())(t).Data(), sparsetest.Must(m.Indices())(t).Data()
	pointers = append(pointers, slices.Repeat([]int64{int64(m.NNZ())}, rows+1-len(pointers))...)
	return sparsetest.Must(sparse.NewCSR(rows, m.Shape()[1], pointers, indices, m.Values().Data()))(t)
}

func TestSpGEMMOfHashedRowsWithTheirTranspose(t *testing.T) {
	const far = 1<<40 - 1
	a := sparsetest.Must(sparse.NewCSR(3, far+1, []int{0, 2, 3, 4}, []int{5, far, far, 9}, []float64{1, 2, 3, 4}))(t)
	gram := sparsetest.Must(sparse.SpGEMM(t.Context(), a, a.T(), lacuna.MemoryLimit(1<<16)))(t)
	sparsetest.Check(t, gram, sparsetest.Reference[float64]{Dims: []int{3, 3},
		Dense: []float64{5, 6, 0, 6, 9, 0, 0, 0, 16}})

	blank := sparsetest.Must(sparse.Zeros[float64](sparse.CSR, []int{3, far + 1}))(t)
	sparsetest.Check(t, sparsetest.Must(sparse.SpGEMM(t.Context(), blank, blank.T()))(t),
		sparsetest.Reference[float64]{Dims: []int{3, 3}, Dense: make([]float64, 9), Stored: make([]bool, 9)})
	if wide := sparsetest.Must(sparse.SpGEMM(t.Context(), gram, blank))(t); wide.NNZ() != 0 || wide.Shape()[1] != far+1 {
		t.Errorf("the product with an empty matrix is %v", wide)
	}
}

func TestSpGEMMKeepsNaNInItsOwnEntries(t *testing.T) {
	a := sparsetest.Must(sparse.NewCSR(2, 2, []int{0, 1, 2}, []int{0, 1}, []float64{math.NaN(), 2}))(t)
	b := sparsetest.Must(sparse.NewCSR(2, 2, []int{0, 2, 4}, []int{0, 1, 0, 1}, []float64{1, math.Inf(1), 3, 4}))(t)
	product := sparsetest.Must(sparse.SpGEMM(t.Context(), a, b))(t)
	if got := product.Values().Data(); !math.IsNaN(got[0]) || !math.IsNaN(got[1]) || got[2] != 6 || got[3] != 8 {
		t.Errorf("the product is %v", got)
	}
	corner := sparsetest.Must(sparse.NewCSR(2, 2, []int{0, 1, 2}, []int{0, 1}, []float64{0, math.NaN()}))(t)
	if err := sparse.SpGEMMTo(t.Context(), corner, a, b); err != nil || corner.At(1, 1) != 8 {
		t.Errorf("the corner is %v, with error %v", corner.At(1, 1), err)
	}
}

func TestSpGEMMRefusesAProductThatIsTooLarge(t *testing.T) {
	column, _ := rowsOfPlaces(t, 200_000, 1, func(int) []int { return []int{0} })
	_, err := sparse.SpGEMM(t.Context(), column, column.T(), lacuna.MemoryLimit(2<<30))
	if !errors.Is(err, lacuna.ErrTooLarge) || !strings.Contains(err.Error(), "40000000000 entries") {
		t.Errorf("the outer product gave %v", err)
	}
	// Here no row of b is long, so only counting shows the size.
	full, _ := rowsOfPlaces(t, 300, 20, func(int) []int { return []int{19, 18, 17, 16, 15, 14, 13, 12, 11, 10} })
	spread, _ := rowsOfPlaces(t, 20, 2000, func(row int) []int { return []int{row, 1000 + row} })
	if _, err := sparse.SpGEMM(t.Context(), full, spread, lacuna.MemoryLimit(40_000)); !errors.Is(err,
		lacuna.ErrTooLarge) {
		t.Errorf("a product of 48,000 bytes gave %v", err)
	}
	mask, _ := rowsOfPlaces(t, 200_000, 200_000, func(row int) []int {
		if row%1000 > 0 {
			return nil
		}
		return []int{row}
	})
	if diagonal := sparsetest.Must(sparse.SpGEMMMasked(t.Context(), mask, column, column.T()))(t); diagonal.NNZ() != 200 {
		t.Errorf("the masked outer product has %d entries", diagonal.NNZ())
	}
}

// checkRefusal wants an error of a kind that mentions all the given words.
func checkRefusal(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) ||
		slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v, want %v with %q", err, kind, words)
	}
}

func TestSpGEMMRefusesBadOperands(t *testing.T) {
	random := func(layout sparse.Layout, rows, columns int) *sparse.Compressed[float32] {
		return sparsetest.Random[float32](t, spgemmCase(layout, rows, columns, [2]int{2, 2}), 1).Tensor
	}
	ctx, square := t.Context(), random(sparse.CSR, 4, 4)
	_, err := sparse.SpGEMM(ctx, random(sparse.CSR, 0, 3), square)
	checkRefusal(t, err, lacuna.ErrShape, "sparse.SpGEMM:", "[0 3]", "[4 4]")
	_, err = sparse.SpGEMMMasked(ctx, random(sparse.CSR, 4, 5), square, square)
	checkRefusal(t, err, lacuna.ErrShape, "[4 5]", "[4 4]")
	_, err = sparse.SpGEMMMasked(ctx, random(sparse.BSR, 4, 4), square, square)
	checkRefusal(t, err, lacuna.ErrShape, "2 × 2", "1 × 1")
	checkRefusal(t, sparse.SpGEMMTo(ctx, square.T(), square, random(sparse.CSR, 4, 4)), lacuna.ErrInvalid, "overlaps")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = sparse.SpGEMM(cancelled, square, square)
	checkRefusal(t, err, context.Canceled, "sparse.SpGEMM:")
	square.Free()
	_, err = sparse.SpGEMM(ctx, square, square)
	checkRefusal(t, err, lacuna.ErrFreed)
}
