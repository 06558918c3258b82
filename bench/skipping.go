package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
)

// A bound says which neighbours a search wants.
type bound struct {
	k      int
	radius *float64
}

var nearestTen = bound{k: neighbors}

func parseBound(text string) (bound, error) {
	name, number, _ := strings.Cut(text, "=")
	if k, err := strconv.Atoi(number); name == "k" && err == nil {
		return bound{k: k}, nil
	}
	if radius, err := strconv.ParseFloat(number, 64); name == "r" && err == nil {
		return bound{math.MaxInt, &radius}, nil
	}
	return bound{}, fmt.Errorf("the bound must be k=K or r=R, not %q", text)
}

func (b bound) options() []lacuna.Option {
	if b.radius == nil {
		return nil
	}
	return []lacuna.Option{distance.Radius(*b.radius)}
}

// all times building an index, and searching all its rows against each other.
func (in *input[T]) all() (*trial, error) {
	newIndex := recycled(in.device, in.newIndex)
	return newTrial(func() (lists[T], error) {
		index, err := newIndex()
		if err != nil {
			return nil, err
		}
		return index.NearestSelf(in.ctx, in.bound.k, in.bound.options()...)
	}, func(found lists[T]) error { return in.checkLists(found, in.plain.rows, true) }), nil
}

// served returns a trial of single queries on an index that has served them for a
// while, and so has built what they pay for.
func served[T any](work func() (T, error), check func(T) error) (*trial, error) {
	const rounds = 10
	for range rounds {
		if _, err := work(); err != nil {
			return nil, err
		}
	}
	return newTrial(work, check), nil
}

func (in *input[T]) one() (*trial, error) {
	index, err := in.newIndex()
	if err != nil {
		return nil, err
	}
	return served(in.askEach(index, in.firstRows()), in.checkQueries)
}

// short asks for two to six columns of each of the first rows, with that row's values.
func (in *input[T]) short() (*trial, error) {
	random, queries := rand.New(rand.NewPCG(seed, seed)), in.firstRows()
	for i, q := range queries {
		queries[i] = sparseQuery[T]{}
		for _, at := range slices.Sorted(slices.Values(random.Perm(len(q.columns))[:min(len(q.columns), 2+i%5)])) {
			queries[i] = sparseQuery[T]{append(queries[i].columns, q.columns[at]), append(queries[i].values, q.values[at])}
		}
	}
	index, err := in.newIndex()
	if err != nil {
		return nil, err
	}
	return served(in.askEach(index, queries), func(found lists[T]) error {
		return in.checkAmong(found, len(queries), func(i int) []expected {
			return in.withRow(queries[i]).distancesFrom(in.plain.rows, in.metric.String())[:in.plain.rows]
		}, func(_, _ int) bool { return true })
	})
}

// only is knn1 under the cosine, among in.width random rows.
func (in *input[T]) only() (*trial, error) {
	in.metric = distance.Cosine
	rows := rand.New(rand.NewPCG(seed, seed)).Perm(in.plain.rows)[:min(in.width, in.plain.rows)]
	slices.Sort(rows)
	queries := in.firstRows()
	index, err := in.newIndex()
	return newTrial(in.askEach(index, queries, distance.Only(rows)), func(found lists[T]) error {
		return in.checkAmong(found, len(queries), func(i int) []expected { return in.plain.distancesFrom(i, in.metric.String()) },
			func(_, row int) bool {
				_, ok := slices.BinarySearch(rows, row)
				return ok
			})
	}), err
}

// withRow returns A with a further row.
func (in *input[T]) withRow(q sparseQuery[T]) *plainMatrix {
	m := in.plain
	more := &plainMatrix{rows: m.rows + 1, columns: m.columns, indices: slices.Clip(m.indices)}
	for _, column := range q.columns {
		more.indices = append(more.indices, int64(column))
	}
	more.pointers = append(slices.Clip(m.pointers), int64(len(more.indices)))
	more.value = func(entry int64) float64 {
		if own := int(entry) - len(m.indices); own >= 0 {
			return float64(q.values[own])
		}
		return m.value(entry)
	}
	return more
}
