package coo

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

var c = call.Plain("test", []call.Option{call.ThreadsKey.Set(3)})

func must[V any](v V, err error) V {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A sample is a random list, with its indices in plain form and one small value for each.
type sample struct {
	List
	shape   []int
	indices [][]int
	values  []float64
}

func draw(count int, shape ...int) *sample {
	random := rand.New(rand.NewPCG(uint64(count), 1))
	s := &sample{List: must(Raw(c, len(shape), count, NeedsWide(shape))), shape: shape}
	for entry := range count {
		for axis, length := range shape {
			s.Set(entry, axis, random.IntN(length))
		}
		s.indices = append(s.indices, s.Index(nil, entry))
		s.values = append(s.values, float64(1+random.IntN(9)))
	}
	return s
}

// matrices are empty, crowded, longer than one task, of one long row, and wider than 32 bits.
func matrices() []*sample {
	return []*sample{
		draw(0, 3, 4), draw(200, 5, 7), draw(Grain+99, 700, 300), draw(9000, 1, 1<<20), draw(300, 9, 1<<40),
	}
}

// coalesce is the reference: a stable comparison sort, and then one pass that adds repeats.
func coalesce(indices [][]int, values []float64) (distinct [][]int, sums []float64) {
	order := AxesUpTo(len(indices))
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(indices[a], indices[b]) })
	for i, entry := range order {
		if i == 0 || !slices.Equal(indices[entry], indices[order[i-1]]) {
			distinct, sums = append(distinct, indices[entry]), append(sums, 0)
		}
		sums[len(sums)-1] += values[entry]
	}
	return distinct, sums
}

func holds(l List, indices [][]int) bool {
	for entry, index := range indices {
		if entry >= l.Count || !slices.Equal(l.Index(nil, entry), index) {
			return false
		}
	}
	return l.Count == len(indices)
}

func TestOrderIsStable(t *testing.T) {
	for _, s := range append(matrices(), draw(500, 1<<62, 3, 1<<62)) {
		want := AxesUpTo(s.Count)
		slices.SortStableFunc(want, func(a, b int) int { return slices.Compare(s.indices[a], s.indices[b]) })
		if got := must(s.Order(c, AxesUpTo(s.Rank))); !slices.Equal(got, want) {
			t.Errorf("shape %v: the entries are not in stable order", s.shape)
		}
	}
}

func TestSumsOfGroups(t *testing.T) {
	for _, s := range matrices() {
		distinct, want := coalesce(s.indices, s.values)
		g := must(s.GroupBy(c, []int{0, 1}))
		plain, compensated := make([]float64, len(want)), make([]float64, len(want))
		check(Sum(c, plain, s.values, g, 1))
		check(SumCompensated(c, compensated, s.values, g, 1))
		if !holds(g.Distinct, distinct) || !slices.Equal(plain, want) || !slices.Equal(compensated, want) {
			t.Errorf("shape %v: the groups or their sums are wrong", s.shape)
		}
	}
}

func TestCompressedRowsExpandToTheCoalescedList(t *testing.T) {
	for _, s := range matrices() {
		distinct, want := coalesce(s.indices, s.values)
		expands := func(pointers, indices []int64) bool {
			l := must(Raw(c, 2, len(indices), true))
			for part := range 2 {
				Expand(&l, &Member{Block: [2]int{1, 1}, ColumnAxis: 1}, pointers, indices, part, 2)
			}
			return holds(l, distinct)
		}
		sorted := must(s.GroupBy(c, []int{0, 1})).Distinct
		check(Compress(c, &sorted, s.shape, 0, 1, make([]int64, s.shape[0]+1), func(_ int, pointers, indices []int64) {
			if !expands(pointers, indices) {
				t.Errorf("shape %v: Compress gave other rows", s.shape)
			}
		}))
		values := make([]float64, s.Count)
		pointers, indices, err := SortBuckets[int64](c, must(PlanBuckets(c, &s.List, s.shape, 0)), values, s.values)
		if err != nil || !expands(pointers, indices) || !slices.Equal(values[:len(want)], want) {
			t.Errorf("shape %v: SortBuckets gave other rows, or the error %v", s.shape, err)
		}
	}
}

func TestSelecting(t *testing.T) {
	asked := []int{2, 0, 2}
	for _, s := range matrices() {
		var within []int
		var joined [][]int
		for entry, index := range s.indices {
			if index[0] == 1 || index[0] == 2 {
				within = append(within, entry)
			}
			for position, row := range asked {
				if row == index[0] {
					joined = append(joined, []int{position, index[1]})
				}
			}
		}
		if !slices.Equal(must(s.Within(c, 0, 1, 2)), within) {
			t.Errorf("shape %v: Within chose other entries", s.shape)
		}
		entries, positions, err := s.Join(c, 0, asked)
		check(err)
		if !holds(must(s.Take(c, entries, 0, func(i int) int { return positions[i] }, true)), joined) {
			t.Errorf("shape %v: Join and Take gave other indices", s.shape)
		}
	}
}

func TestReshapePast64Bits(t *testing.T) {
	s := draw(100, 1<<40, 1<<40)
	var want [][]int
	for _, index := range s.indices {
		want = append(want, []int{index[0] >> 10, index[0]%(1<<10)<<20 | index[1]>>20, index[1] % (1 << 20)})
	}
	if !holds(must(s.Reshape(c, s.shape, []int{1 << 30, 1 << 30, 1 << 20})), want) {
		t.Error("the offsets changed")
	}
}

func TestAgainstADenseMatrix(t *testing.T) {
	const rows, columns, width = 6, 9, 2
	s, matrix := draw(60, rows, columns), draw(columns*width).values
	dense, want := make([]float64, rows*columns), make([]float64, rows*width)
	for entry, index := range s.indices {
		dense[index[0]*columns+index[1]] += s.values[entry]
		for j := range width {
			want[index[0]*width+j] += s.values[entry] * matrix[index[1]*width+j]
		}
	}
	alongSparse, alongDense := make([]float64, len(want)), make([]float64, len(want))
	check(Contract(c, alongSparse, s.values, matrix, &s.List, must(s.GroupBy(c, []int{0})), 1, 1, width))
	check(ContractDense(c, alongDense, dense, matrix, columns, 1, width))
	if !slices.Equal(alongSparse, want) || !slices.Equal(alongDense, want) {
		t.Errorf("the products are %v and %v, not %v", alongSparse, alongDense, want)
	}

	l, offsets, err := Nonzero(c, dense, s.shape, 1)
	check(err)
	values := make([]float64, l.Count)
	check(GatherValues(c, values, dense, offsets, 1))
	if distinct, sums := coalesce(s.indices, s.values); !holds(l, distinct) || !slices.Equal(values, sums) {
		t.Error("Nonzero found other entries")
	}
	row := Adopt(1, len(dense), make([]int32, len(dense)))
	for offset := range dense {
		row.Set(offset, 0, offset)
	}
	all := must(row.Reshape(c, []int{len(dense)}, s.shape))
	if !Equal(&l, &all, values, dense, 1) {
		t.Error("stored zeros made a difference")
	}
	if dense[slices.Index(dense, 0)] = 1; Equal(&l, &all, values, dense, 1) {
		t.Error("one more element made no difference")
	}
}

func TestTakeDense(t *testing.T) {
	const from, inner = 5, 3
	picked := []int{4, 0, 4, 2}
	for _, outer := range []int{0, 2, Grain / 4} {
		src, want := make([]uint32, outer*from*inner), []uint32(nil)
		for i := range src {
			src[i] = uint32(i)
		}
		for slab := range slices.Chunk(src, from*inner) {
			for _, index := range picked {
				want = append(want, slab[index*inner:][:inner]...)
			}
		}
		got := make([]uint32, len(want))
		check(TakeDense(c, got, src, from, len(picked), inner, func(i int) int { return picked[i] }))
		if !slices.Equal(got, want) {
			t.Errorf("%d slabs: other words were taken", outer)
		}
	}
}

func TestCopyShifted(t *testing.T) {
	for _, s := range matrices() {
		want := slices.Clone(s.indices)
		for _, index := range s.indices {
			want = append(want, []int{index[0] + 7, index[1] + 1<<33})
		}
		l := must(Raw(c, 2, len(want), true))
		check(l.CopyShifted(c, s.Count, &s.List, []int{7, 1 << 33}))
		check(l.CopyShifted(c, 0, &s.List, []int{0, 0}))
		if !holds(l, want) {
			t.Errorf("shape %v: the two copies do not follow one another", s.shape)
		}
	}
}

func TestCheckRangeNamesTheFirstBadIndex(t *testing.T) {
	for _, s := range matrices() {
		check(s.CheckRange(c, s.shape))
		if s.Count == 0 {
			continue
		}
		// Each bad index comes before the last one.
		for _, bad := range [][3]int{{s.Count - 1, 0, s.shape[0]}, {s.Count / 2, 1, s.shape[1]}, {0, 0, -1}} {
			entry := bad[0]
			s.Set(entry, bad[1], bad[2])
			want := OutOfRange(s.Index(nil, entry), entry, s.shape).Error()
			if err := s.CheckRange(c, s.shape); err == nil || !strings.HasSuffix(err.Error(), want) {
				t.Errorf("got the error %v, want %q", err, want)
			}
		}
	}
}
