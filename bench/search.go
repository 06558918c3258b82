package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	neighbors      = 10
	searchQueries  = 2000
	cdistQueries   = 1000
	addedRows      = 10_000
	checkedQueries = 8 // each costs a pass over the whole matrix
)

type lists[T tensor.Float] = [][]distance.Neighbor[T]

// rows copies the rows of A from first up to end, or up to its last, to the device.
func (in *input[T]) rows(first, end int) (*sparse.Compressed[T], error) {
	a := in.plain
	pointers := slices.Clone(a.pointers[first : min(end, a.rows)+1])
	from, to := pointers[0], pointers[len(pointers)-1]
	for i := range pointers {
		pointers[i] -= from
	}
	return sparse.NewCSR(len(pointers)-1, a.columns, pointers, a.indices[from:to], in.a.Values().Data()[from:to],
		tensor.On(in.device))
}

func (in *input[T]) newIndex() (*distance.Index[T], error) {
	return distance.NewIndex(in.ctx, in.resident, in.metric)
}

// searchTrial times getting an index, and asking it about the first rows of A.
func (in *input[T]) searchTrial(getIndex func() (*distance.Index[T], error), opts ...lacuna.Option) (*trial, error) {
	queries, err := in.rows(0, searchQueries)
	return newTrial(func() (lists[T], error) {
		index, err := getIndex()
		if err != nil {
			return nil, err
		}
		return index.Nearest(in.ctx, queries, neighbors, opts...)
	}, in.checkQueries), err
}

// queryTrial is searchTrial with the index built beforehand.
func (in *input[T]) queryTrial(build func() (*distance.Index[T], error), opts ...lacuna.Option) (*trial, error) {
	index, err := build()
	if err != nil {
		return nil, err
	}
	return in.searchTrial(func() (*distance.Index[T], error) { return index, nil }, opts...)
}

func (in *input[T]) knn() (*trial, error)      { return in.searchTrial(recycled(in.device, in.newIndex)) }
func (in *input[T]) query() (*trial, error)    { return in.queryTrial(in.newIndex) }
func (in *input[T]) knnBatch() (*trial, error) { return in.queryTrial(in.newIndex, lacuna.Threads(1)) }
func (in *input[T]) knnAdded() (*trial, error) {
	return in.queryTrial(in.grownIndex, lacuna.Threads(1))
}

// index times the building alone. Its check makes the search.
func (in *input[T]) index() (*trial, error) {
	queries, err := in.rows(0, searchQueries)
	return newTrial(recycled(in.device, in.newIndex), func(index *distance.Index[T]) error {
		found, err := index.Nearest(in.ctx, queries, neighbors)
		if err != nil {
			return err
		}
		return in.checkQueries(found)
	}), err
}

// grownIndex returns an index of A whose last rows, at most half of all, were
// added one at a time.
func (in *input[T]) grownIndex() (*distance.Index[T], error) {
	built := in.plain.rows - min(addedRows, in.plain.rows/2)
	rows, err := in.rows(0, built)
	if err != nil {
		return nil, err
	}
	index, err := distance.NewIndex(in.ctx, rows, in.metric)
	for i := built; i < in.plain.rows && err == nil; i++ {
		if rows, err = in.rows(i, i+1); err == nil {
			_, err = index.Add(in.ctx, rows)
		}
	}
	return index, err
}

// A sparseQuery is a query as NearestOne takes it.
type sparseQuery[T tensor.Float] struct {
	columns []int
	values  []T
}

// firstRows returns the rows of A that are the usual queries.
func (in *input[T]) firstRows() []sparseQuery[T] {
	queries := make([]sparseQuery[T], min(searchQueries, in.plain.rows))
	for i := range queries {
		for j, v := range in.plain.row(i) {
			queries[i] = sparseQuery[T]{append(queries[i].columns, j), append(queries[i].values, T(v))}
		}
	}
	return queries
}

// askEach returns the work of asking an index one query after another.
func (in *input[T]) askEach(index *distance.Index[T], queries []sparseQuery[T], opts ...lacuna.Option) func() (lists[T], error) {
	opts = append(opts, in.bound.options()...)
	return func() (found lists[T], err error) {
		found = make(lists[T], len(queries))
		for i := 0; i < len(queries) && err == nil; i++ {
			found[i], err = index.NearestOne(in.ctx, queries[i].columns, queries[i].values, in.bound.k, opts...)
		}
		return found, err
	}
}

func (in *input[T]) knnSingly() (*trial, error) {
	index, err := in.newIndex()
	return newTrial(in.askEach(index, in.firstRows()), in.checkQueries), err
}

func (in *input[T]) checkQueries(found lists[T]) error {
	return in.checkLists(found, min(searchQueries, in.plain.rows), false)
}

func (in *input[T]) checkLists(found lists[T], count int, skipSelf bool) error {
	return in.checkAmong(found, count, func(i int) []expected { return in.plain.distancesFrom(i, in.metric.String()) },
		func(query, row int) bool { return !skipSelf || row != query })
}

// checkAmong holds some lists against brute force. Rows may differ among ties,
// so each distance must be right for its rank and for its row.
func (in *input[T]) checkAmong(
	found lists[T], count int, distancesFrom func(query int) []expected, eligible func(query, row int) bool,
) error {
	if len(found) != count {
		return fmt.Errorf("there are %d lists, want %d", len(found), count)
	}
	sign := 1.0
	if in.metric == distance.Dot {
		sign = -1
	}
	for _, i := range sample(count, checkedQueries) {
		var ranked []expected
		distances, taken := distancesFrom(i), map[int]bool{}
		for row, d := range distances {
			if eligible(i, row) {
				ranked = append(ranked, d)
			}
		}
		slices.SortFunc(ranked, func(a, b expected) int { return cmp.Compare(sign*a.value, sign*b.value) })
		if n, radius := len(found[i]), in.bound.radius; n > min(in.bound.k, len(ranked)) {
			return fmt.Errorf("query %d has %d neighbours, which is too many", i, n)
		} else if n < min(in.bound.k, len(ranked)) && (radius == nil || sign*ranked[n].value < sign**radius && !matches(T(*radius), ranked[n])) {
			return fmt.Errorf("query %d lacks a neighbour at %v", i, ranked[n].value)
		}
		for rank, n := range found[i] {
			beyond := in.bound.radius != nil && T(sign)*n.Distance > T(sign**in.bound.radius)
			if n.Row < 0 || n.Row >= len(distances) || taken[n.Row] || !eligible(i, n.Row) || beyond {
				return fmt.Errorf("query %d must not have row %d at rank %d", i, n.Row, rank)
			}
			if !matches(n.Distance, distances[n.Row]) || !matches(n.Distance, ranked[rank]) {
				return fmt.Errorf("query %d has row %d at distance %v, but that row is at %v and rank %d at %v",
					i, n.Row, n.Distance, distances[n.Row].value, rank, ranked[rank].value)
			}
			taken[n.Row] = true
		}
	}
	return nil
}

func (in *input[T]) cdist() (*trial, error) {
	queries, err := in.rows(0, cdistQueries)
	return tensorTrial(in.device, func() (*tensor.Dense[T], error) {
		return distance.Pairwise(in.ctx, queries, in.resident, in.metric)
	}, func(got *tensor.Dense[T]) error {
		return checkDense(got, min(cdistQueries, in.plain.rows), in.plain.rows, checkedQueries, func(i int) []expected {
			return in.plain.distancesFrom(i, in.metric.String())
		})
	}), err
}
