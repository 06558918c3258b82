package conformance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/testkit/gputest"
	"github.com/lacuna-sparse/lacuna/internal/testkit/sparsetest"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// compareDrawn takes half of the queries from the data.
func compareDrawn[T tensor.Float](
	t *testing.T, d device.Device, m distance.Metric, style rowStyle, queries, rows, width int,
) *comparison[T] {
	t.Helper()
	b := drawRows[T](m, style, 1, rows, width)
	return compareRows[T](t, d, m, slices.Concat(b[:queries/2], drawRows[T](m, style, 2, queries-queries/2, width)), b)
}

func checkSearches[T tensor.Float](t *testing.T, d device.Device, m distance.Metric, style rowStyle, queries, rows, width int) {
	t.Helper()
	c := compareDrawn[T](t, d, m, style, queries, rows, width)
	c.checkNearest(t, 3)
	c.checkOverlapping(t, 5)
	c.checkWithin(t, c.distances.At(queries-1, rows/2))
}

func TestDistancesOfEveryMetric(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		eachMetric(t, func(t *testing.T, m distance.Metric, i int) {
			// These have both lists and panels.
			styles := []rowStyle{textRows, countRows}
			checkSearches[float32](t, d, m, styles[i%2], 6, 230+i%2, 24)
			checkSearches[float64](t, d, m, styles[1-i%2], 7, 120+i%2, 24)
			for _, style := range []rowStyle{nearlyEqualRows, fullRows} {
				checkSearches[float32](t, d, m, style, 2, 12, 37)
				checkSearches[float64](t, d, m, style, 2, 12, 37)
			}
			checkSearches[float32](t, d, m, wildRows[float32](), 8, 10, 5)
			checkSearches[float64](t, d, m, wildRows[float64](), 8, 10, 5)
		})
	})
}

func TestDistancesOfMinkowskiOrders(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		for _, p := range []float64{0.3, 0.5, 1.5, 4, 7.5, 50} {
			checkSearches[float32](t, d, distance.Minkowski(p), countRows, 4, 20, 30)
			checkSearches[float64](t, d, distance.Minkowski(p), nearlyEqualRows, 4, 14, 30)
		}
	})
}

func TestMinkowskiBelowOrderOneAtTheEndsOfTheRange(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		t.Run("float32", func(t *testing.T) { checkEndsOfRange[float32](t, d, math.SmallestNonzeroFloat32, math.MaxFloat32) })
		t.Run("float64", func(t *testing.T) { checkEndsOfRange[float64](t, d, math.SmallestNonzeroFloat64, math.MaxFloat64) })
	})
}

func checkEndsOfRange[T tensor.Float](t *testing.T, d device.Device, least, largest float64) {
	m := distance.Minkowski(0.5)
	overflowing := [][]float64{{0.9 * largest, 1}, {-0.9 * largest, 1}, {1, 1}}
	compareRows[T](t, d, m, overflowing, overflowing).checkNearest(t, 3)
	for size := 2.0; size < 12; size++ {
		c := compareRows[T](t, d, m, [][]float64{{0, 0}}, [][]float64{{least, size * least}})
		c.checkWithin(t, c.distances.At(0, 0))
	}
}

// A run has 64 entries, and a query here has several in lists and several in panels.
func TestDistancesOfLongQueries(t *testing.T) {
	style := func(r *rand.Rand, row, column int) float64 {
		return onlyIf(row < 2 || r.IntN(2+column%2*20) == 0, r.NormFloat64())
	}
	gputest.Each(t, func(t *testing.T, d device.Device) {
		for _, m := range []distance.Metric{distance.Correlation, distance.Manhattan, distance.Hamming} {
			checkSearches[float64](t, d, m, style, 2, 170, 300)
		}
		tenths := [][]float64{slices.Repeat([]float64{0.125 + 0x1p-20}, 5000), slices.Repeat([]float64{-0.375 - 0x1p-20}, 5000)}
		compareRows[float32](t, d, distance.SquaredEuclidean, tenths[:1], tenths)
	})
}

func TestDistancesOfHardPairs(t *testing.T) {
	rows := [][]float64{
		{1e308, 1e308, 0}, {-1e308, 1.5e308, 0}, {1e300, 1e-300, 0}, {0, 1, 0}, {3e-300, 4e-300, 0}, {0, 0, 0},
		{1e15 + 1, 1e15 + 2, 1e15 + 4}, {4, 3, 1}, {0.1, 0.1, 0.1}, {1e8, 1, 0}, {1e8, 0, 0}, {5e-324, 0, 0},
	}
	gputest.Each(t, func(t *testing.T, d device.Device) {
		eachMetric(t, func(t *testing.T, m distance.Metric, _ int) {
			taken := drawRows[float64](m, func(_ *rand.Rand, row, column int) float64 { return rows[row%len(rows)][column] }, 1, 2*len(rows), 3)
			taken = append(taken[:len(rows)], taken[len(rows)+2], taken[len(rows)+9]) // drawRows replaced these.
			compareRows[float64](t, d, m, taken, taken).checkNearest(t, 2)
		})
	})
}

func TestSearchesOfEveryShape(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		// Few queries cut the rows into parts. k is selected in shared memory, in global memory, and not at all.
		few := compareDrawn[float64](t, d, distance.Hamming, countRows, 2, 1537, 12)
		for _, k := range []int{1, 32, 33, 300, 1536, math.MaxInt} {
			few.checkNearest(t, k)
		}
		allowed := []int{-1, 3, 31, 32, 511, 512, 1536, 1537, 1 << 60}
		lists := sparsetest.Must(few.index.Nearest(t.Context(), few.queries, 5, distance.Only(allowed)))(t)
		few.wantLists(t, "only", lists, 5, func(_, row int) bool { return slices.Contains(allowed, row) })

		// Many queries each walk all the tiles.
		many := compareDrawn[float32](t, d, distance.Cosine, textRows, 65, 1025, 20)
		many.checkNearest(t, 10)
		many.checkOverlapping(t, 2)
	})
}

// A memory limit with no room for a second part makes one warp walk both tiles, so
// that the second meets the filter that the first has tightened.
func TestSearchesFilterLaterTiles(t *testing.T) {
	const width, limit = 66, 4 << 10 // Half of it holds 85 cursors, and the query has over 42 entries.
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		eachMetric(t, func(t *testing.T, m distance.Metric, _ int) {
			rows := drawRows[float64](m, textRows, 1, 540, width)
			// The nearest rows are in a later tile: near the query, at it, and tied with one in the first.
			query := drawRows[float64](m, nearlyEqualRows, 2, 1, width)[0]
			for i, row := range []int{7, 8, 9, 520, 530, 535} {
				rows[row] = slices.Clone(query)
				rows[row][0] *= []float64{0, 1.5, 1.2, 1.1, 1.2, 1}[i]
			}
			compareRows[float64](t, d, m, [][]float64{query}, rows).checkNearest(t, 3, lacuna.MemoryLimit(limit))
		})
	})
}

func TestSearchesInSmallBatches(t *testing.T) {
	gputest.EachGPU(t, func(t *testing.T, d device.Device) {
		// The limit is enough for each array of the queries, and not for all their lists at once.
		c, limit := compareDrawn[float32](t, d, distance.Euclidean, textRows, 20, 150, 20), lacuna.MemoryLimit(16<<10)
		reports := 0
		progress := lacuna.Progress(func(_, _ int64) { reports++ })
		if c.checkNearest(t, 40, limit, progress); reports < 2 {
			t.Errorf("the search took %d batches", reports)
		}

		// Lists of unknown length prove too long only once they are counted. These just fit on the host.
		reports = 0
		if c.checkWithin(t, 100, lacuna.MemoryLimit(20*150*16), progress); reports < 2 {
			t.Errorf("the search by radius took %d batches", reports)
		}
	})
}

func TestSearchesOfOwnRowsAndSingleQueries(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, rows := t.Context(), drawRows[float32](distance.Jaccard, textRows, 1, 30, 20)
		c := compareRows[float32](t, d, distance.Jaccard, rows, rows)
		c.data.Free() // The index has its own.
		c.wantLists(t, "self", sparsetest.Must(c.index.NearestSelf(ctx, 3))(t), 3, func(query, row int) bool { return query != row })
		c.wantLists(t, "with self", sparsetest.Must(c.index.NearestSelf(ctx, 3, distance.IncludeSelf()))(t), 3, nil)
		c.wantLists(t, "duplicates", sparsetest.Must(c.index.WithinSelf(ctx, 0))(t), math.MaxInt,
			func(query, row int) bool { return query != row && c.distances.At(query, row) == 0 })

		var singly [][]distance.Neighbor[float32]
		for _, row := range rows {
			columns, values := []int{}, []float32{}
			for column, v := range slices.Backward(row) {
				if v != 0 {
					columns, values = append(columns, column), append(values, float32(v))
				}
			}
			singly = append(singly, sparsetest.Must(c.index.NearestOne(ctx, columns, values, 4))(t))
		}
		c.wantLists(t, "one", singly, 4, nil)

		kept := gputest.Host(t, gputest.Own(c.index.Matrix(ctx))(t))
		if !slices.Equal(kept.Values().Data(), matrixOfRows[float32](t, rows).Values().Data()) {
			t.Errorf("the index holds %v", kept)
		}
	})
}

func TestDistancesOfHashedColumns(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		// The columns 5 and 1<<32 + 5 differ only above 32 bits.
		host := sparsetest.Must(sparse.NewCSR(3, 1<<62, []int{0, 1, 3, 4}, []int{5, 1<<32 + 5, 1<<62 - 1, 5}, []float64{3, 3, 1, 1}))(t)
		index := gputest.Own(distance.NewIndex(t.Context(), gputest.To(t, d, host), distance.Manhattan))(t)
		got := slices.Concat(sparsetest.Must(index.NearestSelf(t.Context(), 1))(t)...)
		got = append(got, sparsetest.Must(index.WithinOne(t.Context(), []int{1<<62 - 1, 1<<32 + 5}, []float64{1, 3}, 5))(t)...)
		want := []distance.Neighbor[float64]{
			{Row: 2, Distance: 2}, {Row: 2, Distance: 5}, {Row: 0, Distance: 2}, {Row: 1, Distance: 0}, {Row: 2, Distance: 5},
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestPairwiseFormsAgree(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, m := t.Context(), distance.Manhattan
		c := compareDrawn[float64](t, d, m, countRows, 40, 30, 9)
		var blocks []float64
		if err := distance.PairwiseBlocks(ctx, c.queries, c.data, m, func(_ int, block *tensor.Dense[float64]) error {
			blocks = append(blocks, gputest.Host(t, block).Data()...)
			return nil
		}, lacuna.MemoryLimit(8<<10)); err != nil || !slices.Equal(blocks, c.distances.Data()) {
			t.Errorf("the blocks differ, with error %v", err)
		}

		byColumns := gputest.To(t, d, sparsetest.Must(matrixOfRows[float64](t, c.b).ToLayout(ctx, sparse.CSC))(t))
		whole := gputest.To(t, d, sparsetest.Must(tensor.Zeros[float64]([]int{30, 45}))(t))
		dst := sparsetest.Must(whole.Slice(1, 5, 40))(t).T()
		if err := distance.PairwiseTo(ctx, dst, c.queries, byColumns, m); err != nil ||
			!slices.Equal(gputest.Host(t, dst).Data(), c.distances.Data()) {
			t.Errorf("a strided result differs, with error %v", err)
		}
	})
}

func TestDistancesWithoutRowsOrEntries(t *testing.T) {
	gputest.Each(t, func(t *testing.T, d device.Device) {
		ctx, m := t.Context(), distance.Cosine
		zeros := compareRows[float32](t, d, m, [][]float64{{0, 0}, {1, 0}}, [][]float64{{0, 0}, {0, 0}})
		zeros.checkNearest(t, 1)
		zeros.checkOverlapping(t, 5)

		none := gputest.To(t, d, sparsetest.Must(sparse.Zeros[float32](sparse.CSR, []int{0, 2}))(t))
		if shape := gputest.Own(distance.Pairwise(ctx, zeros.queries, none, m))(t).Shape(); !slices.Equal(shape, []int{2, 0}) {
			t.Errorf("the shape is %v", shape)
		}
		empty := gputest.Own(distance.NewIndex(ctx, none, m))(t)
		if lists := sparsetest.Must(empty.Nearest(ctx, zeros.queries, 2))(t); len(lists) != 2 || len(lists[1]) > 0 {
			t.Errorf("an empty index finds %v", lists)
		}
		if lists := sparsetest.Must(zeros.index.Nearest(ctx, none, 2))(t); len(lists) > 0 {
			t.Errorf("no queries find %v", lists)
		}
	})
}
