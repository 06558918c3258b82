package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// wouldScan reports whether a search for a top k would cost about as much as all the distances:
// where the metric has no bound to skip by, or rows share so many columns that little else counts.
func wouldScan[T tensor.Float](ctx context.Context, a, b *sparse.Compressed[T], metric distance.Metric) (bool, error) {
	const leastShared = 64 // on average
	if metric == distance.Chebyshev || strings.HasPrefix(metric.String(), "minkowski") {
		return true, nil
	}
	inA, err := sampleColumns(ctx, a)
	if err != nil {
		return false, err
	}
	inB, err := sampleColumns(ctx, b)
	shared := 0
	for column, count := range inA {
		shared += count * inB[column]
	}
	return shared >= leastShared*sampledRows*sampledRows, err
}

const sampledRows = 16

// sampleColumns counts the entries by column in evenly spaced rows.
func sampleColumns[T tensor.Float](ctx context.Context, m *sparse.Compressed[T]) (map[int]int, error) {
	rows, _ := m.Dims()
	if rows == 0 {
		return nil, nil
	}
	picked := make([]int, sampledRows)
	for i := range picked {
		picked[i] = i * rows / sampledRows
	}
	sample, err := m.GatherRows(ctx, picked)
	if err != nil {
		return nil, err
	}
	counts := map[int]int{}
	for at := range sample.All() {
		counts[at[1]]++
	}
	return counts, nil
}

// scanBothWays is searchBothWays that computes each distance once, and offers it to both its rows.
func (s *searcher[T]) scanBothWays(ctx context.Context, of shard, queries *sparse.Compressed[T]) ([][]distance.Neighbor[T], error) {
	const columnsPerTask = 1 << 10
	c, width, sign := call.New(ctx, "cluster.NearestSelf", nil), s.Data.rows(), T(s.sign())
	forQueries, forData := newSelections(of.Rows, s.K, sign), newSelections(width, s.K, sign)
	err := distance.PairwiseBlocks(ctx, queries, s.data, s.index.Metric(), func(first int, block *tensor.Dense[T]) error {
		rows, all := block.Shape()[0], block.Data()
		err := c.For(rows, func(_, i int) {
			for row, d := range all[i*width:][:width] {
				forQueries.offer(first+i, row, d)
			}
		})
		return cmp.Or(err, c.Ranges(width, columnsPerTask, func(_, lo, hi int) {
			for i := range rows {
				for j, d := range all[i*width:][lo:hi] {
					forData.offer(lo+j, first+i, d)
				}
			}
		}))
	})
	if err != nil {
		return nil, err
	}
	s.keep(renumber(forData.finish(), of.rowNumber))
	return forQueries.finish(), nil
}

// selections keep the k nearest rows for each of some lists. Rows must come to a list in order,
// so that a tie with its last need not enter it. Different lists may be offered to at once.
type selections[T tensor.Float] struct {
	k     int
	sign  T
	reach []T // the rank of each list's k-th row when it was last cut, and NaN before
	lists [][]distance.Neighbor[T]
}

func newSelections[T tensor.Float](lists, k int, sign T) *selections[T] {
	return &selections[T]{k, sign, slices.Repeat([]T{T(math.NaN())}, lists), make([][]distance.Neighbor[T], lists)}
}

// offer is apart from add so that it is inlined.
func (s *selections[T]) offer(list, row int, d T) {
	if isBeyond := s.sign*d >= s.reach[list]; !isBeyond {
		s.add(list, row, d)
	}
}

func (s *selections[T]) add(list, row int, d T) {
	if s.lists[list] = append(s.lists[list], distance.Neighbor[T]{Row: row, Distance: d}); len(s.lists[list])/2 >= s.k {
		s.cut(list)
		s.reach[list] = s.sign * s.lists[list][s.k-1].Distance
	}
}

func (s *selections[T]) cut(list int) {
	found := s.lists[list]
	slices.SortFunc(found, func(a, b distance.Neighbor[T]) int {
		return cmp.Or(cmp.Compare(s.sign*a.Distance, s.sign*b.Distance), a.Row-b.Row)
	})
	s.lists[list] = found[:min(s.k, len(found))]
}

func (s *selections[T]) finish() [][]distance.Neighbor[T] {
	for list := range s.lists {
		s.cut(list)
	}
	return s.lists
}
