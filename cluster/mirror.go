package cluster

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// mirror returns the data's neighbours among the queries, given the queries' among
// the data under a symmetric metric. A list that k has not cut has all its query's
// pairs, so only the other queries need a search in this direction.
func (s *searcher[T]) mirror(
	ctx context.Context, of shard, queries *sparse.Compressed[T], lists [][]distance.Neighbor[T],
) ([][]neighbor, error) {
	var full []int
	for query, list := range lists {
		if len(list) == s.K && s.K < s.Data.Rows {
			full, lists[query] = append(full, query), nil
		}
	}
	mirrored := s.transpose(of, lists)
	if len(full) == 0 {
		return mirrored, nil
	}
	rest, err := s.searchBack(ctx, queries, full)
	if err != nil {
		return nil, err
	}
	return s.merge(mirrored, renumber(rest, func(i int) int { return of.rowNumber(full[i]) })), nil
}

// transpose files the pairs of some queries' lists under the rows of the data.
func (s *searcher[T]) transpose(of shard, lists [][]distance.Neighbor[T]) [][]neighbor {
	counts := make([]int, s.Data.Rows)
	for _, list := range lists {
		for _, n := range list {
			counts[n.Row]++
		}
	}
	out, room := make([][]neighbor, len(counts)), make([]neighbor, total(lists))
	for row, count := range counts {
		out[row], room = room[:0:count], room[count:]
	}
	for query, list := range lists {
		for _, n := range list {
			out[n.Row] = append(out[n.Row], neighbor{Row: of.rowNumber(query), Distance: float64(n.Distance)})
		}
	}
	for row, list := range out {
		slices.SortFunc(list, s.compare)
		out[row] = list[:min(s.K, len(list))]
	}
	return out
}

// searchBack finds the data's neighbours among some rows of the queries.
func (s *searcher[T]) searchBack(ctx context.Context, queries *sparse.Compressed[T], rows []int) ([][]distance.Neighbor[T], error) {
	chosen, err := queries.GatherRows(ctx, rows)
	if err != nil {
		return nil, err
	}
	index, err := distance.NewIndex(ctx, chosen, s.index.Metric())
	if err != nil {
		return nil, err
	}
	defer index.Free()
	data, err := s.index.Matrix(ctx)
	if err != nil {
		return nil, err
	}
	return index.Nearest(ctx, data, s.K, s.opts...)
}
