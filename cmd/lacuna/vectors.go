package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// indexVectors is index for a matrix. The type of an index that is updated is given.
func (job *indexing) indexVectors(ctx context.Context, a *app, isSingle bool) (err error) {
	var in *input
	if job.source != "" {
		if in, err = a.loadVectors(ctx, job.source, job.indexBase); err != nil {
			return err
		}
		if name, _ := format.ForReading(in.path, format.As(in.as)); name == "svm" && job.indexBase == nil && !a.files.transpose {
			job.indexBase = new(in.IndexBase())
		}
		if job.from == "" {
			isSingle = areSingle([]*input{in})
		}
	}
	if isSingle {
		return indexVectors[float32](ctx, a, job, in)
	}
	return indexVectors[float64](ctx, a, job, in)
}

// loadVectors reads rows or queries. An svmlight file that does not say where it counts from counts as the index's did.
func (a *app) loadVectors(ctx context.Context, path string, indexBase *int) (*input, error) {
	ins, err := a.inputs([]string{path}, output{})
	if err != nil {
		return nil, err
	}
	var opts []lacuna.Option
	if indexBase != nil && !a.files.transpose {
		opts = append(opts, textio.AssumedBaseKey.Set(*indexBase))
	}
	if err := a.read(ctx, ins[0], opts...); err != nil {
		return nil, err
	}
	if err := a.annotate(ctx, ins); err != nil {
		return nil, err
	}
	return ins[0], checkIDs(ins[0])
}

func checkIDs(in *input) error {
	rows := make(map[string]int, len(in.RowNames))
	for row, id := range in.RowNames {
		if id == "" {
			return fmt.Errorf("%v: the id of row %d is missing", in, row)
		}
		if first, ok := rows[id]; ok {
			return fmt.Errorf("%v: rows %d and %d have the same id, %.80q", in, first, row, id)
		}
		rows[id] = row
	}
	return nil
}

func indexVectors[T tensor.Float](ctx context.Context, a *app, job *indexing, in *input) error {
	var done tally
	base := indexfile.BaseKey.Set(job.indexBase)
	change := func(old *distance.Index[T]) (*distance.Index[T], error) {
		u := vectorUpdate[T]{ctx: ctx, a: a, index: old, tally: &done}
		return u.run(job.gone, in)
	}
	if job.from == job.to {
		err := a.guarded("", func(func()) error { return distance.UpdateIndex(ctx, job.to, change, a.options(base)...) })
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
		err = a.guarded("", func(func()) error { return index.Save(ctx, job.to, a.stage("writing", base)...) })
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
	if u.names != nil && u.tally.after < len(u.names)/2 {
		if err := u.renumber(); err != nil {
			return nil, err
		}
	}
	return u.index, u.index.SetNames(u.names, columns)
}

// renumber leaves the deleted rows' numbers out. Each costs a slot in the list of names for good, and rows
// with names have no use for their numbers.
func (u *vectorUpdate[T]) renumber() error {
	kept, names := u.liveRows(), []string{}
	for _, row := range kept {
		if row >= len(u.names) || u.names[row] == "" { // A program has left it without a name.
			return nil
		}
		names = append(names, u.names[row])
	}
	rows, err := u.index.Matrix(u.ctx, u.a.options()...)
	if err == nil {
		rows, err = rows.GatherRows(u.ctx, kept, u.a.options()...)
	}
	if err == nil {
		u.index, err = distance.NewIndex(u.ctx, rows, u.index.Metric(), u.a.stage("indexing")...)
	}
	u.names = names
	return err
}

func (u *vectorUpdate[T]) liveRows() (rows []int) {
	count, _ := u.index.Dims()
	deleted := u.index.Deleted()
	for row := range count {
		if len(deleted) > 0 && deleted[0] == row {
			deleted = deleted[1:]
		} else {
			rows = append(rows, row)
		}
	}
	return rows
}

func (u *vectorUpdate[T]) listRows() error {
	live := u.liveRows()
	names, err := u.index.RowNames(live)
	if err != nil {
		return err
	}
	if count, _ := u.index.Dims(); names != nil {
		u.names = make([]string, count)
	}
	u.rows = make(map[string]int, len(live))
	for i, row := range live {
		if u.rows[idOf(names, i, row)] = row; names != nil {
			u.names[row] = names[i]
		}
	}
	return nil
}

// idOf returns the i-th of some names, or else the number of its row.
func idOf(names []string, i, row int) string {
	if names == nil || names[i] == "" {
		return strconv.Itoa(row)
	}
	return names[i]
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
	in, err := a.loadVectors(ctx, job.source, job.indexBase)
	if err != nil {
		return err
	}
	queries, err := alignWith(ctx, a, index, in)
	if err != nil {
		return err
	}
	noteStrangers(a, index, in, queries)
	searched := index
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

// noteStrangers names the queries that have no column of the index, whose results say little.
func noteStrangers[T tensor.Float](a *app, index *distance.Index[T], in *input, queries *sparse.Compressed[T]) {
	_, width := index.Dims()
	isKnown := make([]bool, queries.Shape()[0])
	for at := range queries.All() {
		isKnown[at[0]] = isKnown[at[0]] || at[1] < width
	}
	var strangers []string
	for query, known := range isKnown {
		if !known {
			strangers = append(strangers, idOf(in.RowNames, query, query))
		}
	}
	if len(strangers) > 0 {
		a.status.note(fmt.Sprintf("%s no column that is in the index: %s",
			number.Counted(len(strangers), "query has", "queries have"), someOf(strangers)))
	}
}

func describeNeighbors[T tensor.Float](index *distance.Index[T], list []distance.Neighbor[T]) (ids []string, scores []any, err error) {
	rows := make([]int, len(list))
	for i, n := range list {
		rows[i], scores = n.Row, append(scores, n.Distance)
	}
	names, err := index.RowNames(rows)
	for i, row := range rows {
		ids = append(ids, idOf(names, i, row))
	}
	return ids, scores, err
}
