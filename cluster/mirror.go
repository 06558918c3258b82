package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// searchBothWays returns the queries' neighbours among the data, and keeps the data's among the
// queries. The metric is symmetric, and a list that k has not cut has all its query's pairs, so
// only the other queries need a search in the second direction.
func (s *searcher[T]) searchBothWays(ctx context.Context, of shard, queries *sparse.Compressed[T]) ([][]distance.Neighbor[T], error) {
	if s.opts == nil {
		switch scans, err := wouldScan(ctx, queries, s.data, s.index.Metric()); {
		case err != nil:
			return nil, err
		case scans:
			return s.scanBothWays(ctx, of, queries)
		}
	}
	lists, err := s.index.Nearest(ctx, queries, s.K, s.opts...)
	if err != nil {
		return nil, err
	}
	var full []int
	whole := slices.Clone(lists)
	for query, list := range lists {
		if len(list) == s.K && s.K < s.Data.rows() {
			full, whole[query] = append(full, query), nil
		}
	}
	if s.keep(s.transpose(of, whole)); len(full) == 0 {
		return lists, nil
	}
	if len(full) < len(lists) {
		if queries, err = queries.GatherRows(ctx, full); err != nil {
			return nil, err
		}
	}
	rest, err := s.searchBack(ctx, queries)
	if err != nil {
		return nil, err
	}
	s.keep(renumber(rest, func(i int) int { return of.rowNumber(full[i]) }))
	return lists, nil
}

// transpose files the pairs of some queries' lists under the rows of the data.
func (s *searcher[T]) transpose(of shard, lists [][]distance.Neighbor[T]) [][]neighbor {
	counts := make([]int, s.Data.rows())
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

// searchBack finds those of the data's neighbours among some rows that could enter its lists. A
// search has one radius, so it takes the data in groups whose lists reach about equally far.
func (s *searcher[T]) searchBack(ctx context.Context, rows *sparse.Compressed[T]) ([][]distance.Neighbor[T], error) {
	const groups = 16
	index, err := distance.NewIndex(ctx, rows, s.index.Metric())
	if err != nil {
		return nil, err
	}
	defer index.Free()
	order, reach := make([]int, len(s.own)), make([]float64, len(s.own))
	for row, list := range s.own {
		if order[row], reach[row] = row, math.Inf(1); len(list) == s.K {
			reach[row] = s.sign() * list[s.K-1].Distance
		}
	}
	// The farthest go first, since what the index builds for them serves the others too.
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(reach[b], reach[a]) })
	found := make([][]distance.Neighbor[T], len(order))
	for group := range slices.Chunk(order, len(order)/groups+1) {
		opts := s.opts
		if farthest := reach[group[0]]; !math.IsInf(farthest, 1) {
			opts = []lacuna.Option{distance.Radius(s.sign() * farthest)}
		}
		queries, err := s.data.GatherRows(ctx, group)
		if err != nil {
			return nil, err
		}
		lists, err := index.Nearest(ctx, queries, s.K, opts...)
		if err != nil {
			return nil, err
		}
		for i, row := range group {
			found[row] = lists[i]
		}
	}
	return found, nil
}
