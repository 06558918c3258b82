package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// indexVectors is index for a matrix. The type of an index that is updated is given.
func (job *indexing) indexVectors(ctx context.Context, a *app, isSingle bool) error {
	var in *input
	if job.source != "" {
		ins, err := a.load(ctx, []string{job.source}, output{})
		if err != nil {
			return err
		}
		if in = ins[0]; job.from == "" {
			isSingle = areSingle(ins)
		}
		if err := checkIDs(in); err != nil {
			return err
		}
	}
	if isSingle {
		return indexVectors[float32](ctx, a, job, in)
	}
	return indexVectors[float64](ctx, a, job, in)
}

func checkIDs(in *input) error {
	rows := make(map[string]int, len(in.RowNames))
	for row, id := range in.RowNames {
		if first, ok := rows[id]; ok {
			return fmt.Errorf("%v: rows %d and %d have the same id, %.80q", in, first, row, id)
		}
		rows[id] = row
	}
	return nil
}

func indexVectors[T tensor.Float](ctx context.Context, a *app, job *indexing, in *input) error {
	var done tally
	change := func(old *distance.Index[T]) (*distance.Index[T], error) {
		u := vectorUpdate[T]{ctx: ctx, a: a, index: old, tally: &done}
		return u.run(job.gone, in)
	}
	if job.from == job.to {
		err := a.guarded("", func(func()) error { return distance.UpdateIndex(ctx, job.to, change, a.options()...) })
		return done.report(a, job, "row", err)
	}
	var (
		index *distance.Index[T]
		err   error
	)
	if job.from == "" {
		index, err = newVectorIndex[T](ctx, a, in, job.metric)
		done.after = in.Tensor.Shape()[0]
	} else if index, err = distance.OpenIndex[T](ctx, job.from, a.options()...); err == nil {
		defer index.Free()
		index, err = change(index)
	}
	if err == nil {
		err = a.guarded("", func(func()) error { return index.Save(ctx, job.to, a.stage("writing")...) })
	}
	return done.report(a, job, "row", err)
}

func newVectorIndex[T tensor.Float](ctx context.Context, a *app, in *input, metric distance.Metric) (*distance.Index[T], error) {
	rows, _, err := matrices[T](ctx, a, []*input{in})
	if err != nil {
		return nil, err
	}
	index, err := distance.NewIndex(ctx, rows, metric, a.stage("indexing")...)
	if err != nil {
		return nil, in.blame(err)
	}
	return index, index.SetNames(in.RowNames, in.ColumnNames)
}

// alignWith returns an input as a matrix whose first columns are an index's. It has more where
// the input has columns that the index lacks, and then so has the input's ColumnNames.
func alignWith[T tensor.Float](ctx context.Context, a *app, index *distance.Index[T], in *input) (*sparse.Compressed[T], error) {
	names, err := index.ColumnNames()
	if err != nil {
		return nil, err
	}
	_, width := index.Dims()
	if shape := in.Tensor.Shape(); names == nil && len(shape) == 2 && shape[1] > width {
		a.status.note(fmt.Sprintf("%v has %d columns and the index %d: the others are taken to be empty in its rows", in, shape[1], width))
		width = shape[1]
	}
	none, err := sparse.Zeros[T](sparse.CSR, []int{0, width})
	if err != nil {
		return nil, err
	}
	own := &format.File{Tensor: none, ColumnNames: names}
	if err := format.Align(ctx, own, in.File, a.options()...); err != nil {
		return nil, err
	}
	in.ColumnNames = own.ColumnNames
	rows, _, err := matrices[T](ctx, a, []*input{in})
	return rows, err
}

// widened returns an index of the same rows, with more columns and no names.
func widened[T tensor.Float](ctx context.Context, a *app, index *distance.Index[T], width int) (*distance.Index[T], error) {
	rows, err := index.Matrix(ctx, a.options()...)
	if err == nil {
		err = rows.Resize(ctx, []int{rows.Shape()[0], width}, a.options()...)
	}
	if err != nil {
		return nil, err
	}
	wider, err := distance.NewIndex(ctx, rows, index.Metric(), a.stage("indexing")...)
	if err != nil {
		return nil, err
	}
	return wider, wider.Delete(ctx, index.Deleted(), a.options()...)
}

// A vectorUpdate changes an index, whose rows go by their names or else by their numbers.
type vectorUpdate[T tensor.Float] struct {
	ctx   context.Context
	a     *app
	index *distance.Index[T]
	tally *tally

	names []string       // by number, with "" for the deleted; nil if rows have none
	rows  map[string]int // the live ones, by id
}

func (u *vectorUpdate[T]) run(gone []string, in *input) (*distance.Index[T], error) {
	if err := u.listRows(); err != nil {
		return nil, err
	}
	columns, err := u.index.ColumnNames()
	if err != nil {
		return nil, err
	}
	u.tally.before = len(u.rows)
	slices.Sort(gone)
	if u.tally.unknown, err = u.delete(slices.Compact(gone)); err != nil {
		return nil, err
	}
	u.tally.deleted = u.tally.before - len(u.rows)
	if in != nil {
		if err := u.put(in); err != nil {
			return nil, err
		}
		columns = in.ColumnNames
	}
	u.tally.after = len(u.rows) + u.tally.read
	return u.index, u.index.SetNames(u.names, columns)
}

func (u *vectorUpdate[T]) listRows() (err error) {
	count, _ := u.index.Dims()
	numbers := make([]int, count)
	for row := range numbers {
		numbers[row] = row
	}
	if u.names, err = u.index.RowNames(numbers); err != nil {
		return err
	}
	for _, row := range u.index.Deleted() {
		numbers[row] = -1
	}
	u.rows = map[string]int{}
	for _, row := range numbers {
		if row >= 0 && u.names != nil {
			u.rows[u.names[row]] = row
		} else if row >= 0 {
			u.rows[strconv.Itoa(row)] = row
		}
	}
	return nil
}

func (u *vectorUpdate[T]) delete(ids []string) (unknown []string, err error) {
	var rows []int
	for _, id := range ids {
		row, ok := u.rows[id]
		if !ok {
			unknown = append(unknown, id)
			continue
		}
		if rows = append(rows, row); u.names != nil {
			u.names[row] = ""
		}
		delete(u.rows, id)
	}
	return unknown, u.index.Delete(u.ctx, rows, u.a.options()...)
}

func (u *vectorUpdate[T]) put(in *input) error {
	rows, err := alignWith(u.ctx, u.a, u.index, in)
	if err != nil {
		return err
	}
	count, width := u.index.Dims()
	switch {
	case count > 0 && u.names != nil && in.RowNames == nil:
		return fmt.Errorf("the rows of the index have ids, but those of %v have none: give --names", in)
	case count > 0 && u.names == nil && in.RowNames != nil:
		return fmt.Errorf("the rows of %v have ids, but those of the index have only numbers", in)
	}
	if _, err := u.delete(in.RowNames); err != nil {
		return err
	}
	if rows.Shape()[1] > width {
		if u.index, err = widened(u.ctx, u.a, u.index, rows.Shape()[1]); err != nil {
			return err
		}
	}
	if _, err := u.index.Add(u.ctx, rows, u.a.stage("indexing")...); err != nil {
		return in.blame(err)
	}
	u.names, u.tally.read = append(u.names, in.RowNames...), rows.Shape()[0]
	return nil
}

// searchVectors is search for an index of vectors.
func searchVectors[T tensor.Float](ctx context.Context, a *app, job *searching, out output) error {
	index, err := distance.OpenIndex[T](ctx, job.index, a.options()...)
	if err != nil {
		return err
	}
	defer index.Free()
	ins, err := a.load(ctx, []string{job.source}, output{})
	if err != nil {
		return err
	}
	in, searched := ins[0], index
	queries, err := alignWith(ctx, a, index, in)
	if err != nil {
		return err
	}
	switch _, width := index.Dims(); {
	case queries.Shape()[1] == width:
	case index.Metric() == distance.Dot:
		queries, err = queries.SliceColumns(ctx, 0, width, a.options()...)
	default: // Other metrics count what only the query has.
		searched, err = widened(ctx, a, index, queries.Shape()[1])
	}
	if err != nil {
		return err
	}
	job.isDistance = index.Metric() != distance.Dot
	return job.write(ctx, a, out, tensor.DTypeOf[T](), func(found func(query string, ids []string, scores []any) error) error {
		var visitErr error
		err := searched.NearestBlocks(ctx, queries, job.k, func(first int, lists [][]distance.Neighbor[T]) error {
			for i := 0; i < len(lists) && visitErr == nil; i++ {
				var (
					ids    []string
					scores []any
				)
				if ids, scores, visitErr = describeNeighbors(index, lists[i]); visitErr == nil {
					visitErr = found((&labels{names: in.RowNames}).text(first+i), ids, scores)
				}
			}
			return visitErr
		}, a.stage("searching")...)
		if visitErr == nil {
			return in.blame(err)
		}
		return err
	})
}

func describeNeighbors[T tensor.Float](index *distance.Index[T], list []distance.Neighbor[T]) (ids []string, scores []any, err error) {
	rows := make([]int, len(list))
	for i, n := range list {
		rows[i], scores = n.Row, append(scores, n.Distance)
	}
	if ids, err = index.RowNames(rows); ids == nil {
		for _, row := range rows {
			ids = append(ids, strconv.Itoa(row))
		}
	}
	return ids, scores, err
}
