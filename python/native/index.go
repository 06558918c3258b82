package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An index is a distance.Index of either element type.
type index interface {
	nearest(*job, nearestArguments) (any, error)
	within(*job, withinArguments) (any, error)
	add(*job, struct{ Rows operand }) (any, error)
	delete(*job, struct{ Rows ref }) (any, error)
	deleted(*job, struct{}) (any, error)
	matrix(*job, struct{}) (any, error)
	shape(*job, struct{}) (any, error)
	nearestOne(singleQuery) (found int, err error)
}

type indexOf[T tensor.Float] struct{ *distance.Index[T] }

type indexArguments struct {
	Rows   operand
	Metric string
}

func newIndex(j *job, a indexArguments) (any, error) {
	if j.typeAt(a.Rows.Values) == float32Type {
		return newIndexOf[float32](j, a)
	}
	return newIndexOf[float64](j, a)
}

func newIndexOf[T tensor.Float](j *job, a indexArguments) (any, error) {
	metric, err := distance.ParseMetric(a.Metric)
	if err != nil {
		return nil, err
	}
	rows, err := matrixOf[T](j, a.Rows, kept)
	if err != nil {
		return nil, err
	}
	x, err := distance.NewIndex(j.ctx, rows, metric, j.options()...)
	return adopt(j, x, err)
}

// adopt makes x the job's own, and describes it.
func adopt[T tensor.Float](j *job, x *distance.Index[T], err error) (any, error) {
	if err != nil {
		return nil, err
	}
	j.made = indexOf[T]{x}
	_, columns := x.Dims()
	return object{"metric": x.Metric().String(), "dtype": tensor.DTypeOf[T]().String(), "columns": columns}, nil
}

// searchArguments are those of every search.
type searchArguments struct {
	Queries                  *operand // the index's own rows, if left out
	Radius                   *number
	Only                     ref
	Overlapping, IncludeSelf bool
}

func (a searchArguments) options(j *job) []lacuna.Option {
	opts := j.options()
	if a.Radius != nil {
		opts = append(opts, distance.Radius(float64(*a.Radius)))
	}
	if a.Only != 0 {
		opts = append(opts, distance.Only(borrow[int](j, a.Only)))
	}
	return slices.Concat(opts, when(a.Overlapping, distance.Overlapping()), when(a.IncludeSelf, distance.IncludeSelf()))
}

type nearestArguments struct {
	searchArguments
	K               int
	Rows, Distances ref // are written, K for each query
}

func (x indexOf[T]) nearest(j *job, a nearestArguments) (any, error) {
	rows, distances := borrow[int64](j, a.Rows), borrow[T](j, a.Distances)
	visit := func(first int, lists [][]distance.Neighbor[T]) error {
		for i, list := range lists {
			// Rows that another thread has just added to the index have no place in the result.
			if at := (first + i) * a.K; at < len(rows) {
				x.fill(rows[at:at+a.K], distances[at:at+a.K], list)
			}
		}
		return nil
	}
	if a.Queries == nil {
		return nil, x.NearestSelfBlocks(j.ctx, a.K, visit, a.options(j)...)
	}
	queries, err := matrixOf[T](j, *a.Queries, forTheJob)
	if err != nil {
		return nil, err
	}
	return nil, x.NearestBlocks(j.ctx, queries, a.K, visit, a.options(j)...)
}

// fill writes a list, and after its end the row -1 at the farthest distance.
func (x indexOf[T]) fill(rows []int64, distances []T, list []distance.Neighbor[T]) {
	for rank, n := range list {
		rows[rank], distances[rank] = int64(n.Row), n.Distance
	}
	farthest := T(math.Inf(1))
	if x.Metric() == distance.Dot {
		farthest = -farthest
	}
	for rank := len(list); rank < len(rows); rank++ {
		rows[rank], distances[rank] = -1, farthest
	}
}

type withinArguments struct {
	searchArguments
	ByRow bool // orders each list by row, and not by distance
}

func (x indexOf[T]) within(j *job, a withinArguments) (any, error) {
	lists, err := x.listsWithin(j, a.searchArguments)
	if err == nil && a.ByRow {
		err = j.call().Ranges(len(lists), 256, func(_, lo, hi int) {
			for _, list := range lists[lo:hi] {
				slices.SortFunc(list, func(a, b distance.Neighbor[T]) int { return cmp.Compare(a.Row, b.Row) })
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return lendHits(j, lists, func(n distance.Neighbor[T]) (int, T) { return n.Row, n.Distance })
}

func (x indexOf[T]) listsWithin(j *job, a searchArguments) ([][]distance.Neighbor[T], error) {
	if a.Queries == nil {
		return x.WithinSelf(j.ctx, T(*a.Radius), a.options(j)...)
	}
	queries, err := matrixOf[T](j, *a.Queries, forTheJob)
	if err != nil {
		return nil, err
	}
	return x.Within(j.ctx, queries, T(*a.Radius), a.options(j)...)
}

func (x indexOf[T]) add(j *job, a struct{ Rows operand }) (any, error) {
	rows, err := matrixOf[T](j, a.Rows, kept)
	if err != nil {
		return nil, err
	}
	return x.Add(j.ctx, rows, j.options()...)
}

func (x indexOf[T]) delete(j *job, a struct{ Rows ref }) (any, error) {
	return nil, x.Delete(j.ctx, borrow[int](j, a.Rows), j.options()...)
}

func (x indexOf[T]) deleted(j *job, _ struct{}) (any, error) { return lend(j, x.Deleted()), nil }

func (x indexOf[T]) matrix(j *job, _ struct{}) (any, error) {
	m, err := x.Matrix(j.ctx, j.options()...)
	if err != nil {
		return nil, err
	}
	return lendTensor[T](j, m)
}

func (x indexOf[T]) shape(*job, struct{}) (any, error) {
	rows, columns := x.Dims()
	return []int{rows, columns}, nil
}

// A singleQuery is the arguments of lacuna_nearest_one.
type singleQuery struct {
	threads           int
	radius            float64
	columns           array
	values, distances unsafe.Pointer // of the index's type
	rows              []int64
}

// nearestOne returns how many rows it found, or -1 after an error or a panic.
func nearestOne(h handle, q singleQuery) (found int) {
	defer func() {
		if recover() != nil {
			found = -1
		}
	}()
	x, err := madeBy[index](h, "index")
	if err == nil {
		found, err = x.nearestOne(q)
	}
	if err != nil {
		return -1
	}
	return found
}

func (x indexOf[T]) nearestOne(q singleQuery) (int, error) {
	var columns []int
	if q.columns.of == int64Type {
		columns = unsafe.Slice((*int)(q.columns.data), q.columns.length)
	} else {
		columns = make([]int, q.columns.length)
		for i, column := range unsafe.Slice((*int32)(q.columns.data), q.columns.length) {
			columns[i] = int(column)
		}
	}
	opts := append(make([]lacuna.Option, 0, 2), threadCap(q.threads))
	if !math.IsNaN(q.radius) {
		opts = append(opts, distance.Radius(q.radius))
	}
	list, err := x.NearestOne(context.Background(), columns, unsafe.Slice((*T)(q.values), len(columns)), len(q.rows), opts...)
	x.fill(q.rows, unsafe.Slice((*T)(q.distances), len(q.rows)), list)
	return len(list), err
}
