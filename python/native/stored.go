package main

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// stored is an index of either kind.
type stored interface {
	Save(ctx context.Context, path string, opts ...lacuna.Option) error
	Verify(ctx context.Context, opts ...lacuna.Option) error
}

type fileArguments struct{ Path ref }

func save(x stored, j *job, a fileArguments) (any, error) {
	return nil, x.Save(j.ctx, j.path(a.Path), j.options()...)
}

func verify(x stored, j *job, _ struct{}) (any, error) { return nil, x.Verify(j.ctx, j.options()...) }

func openIndex(j *job, a fileArguments) (any, error) {
	summary, err := inspect.SummarizeIndex(j.ctx, j.path(a.Path), j.options()...)
	if err != nil {
		return nil, err
	}
	if summary.DType == tensor.Float32.String() {
		x, err := distance.OpenIndex[float32](j.ctx, j.path(a.Path), j.options()...)
		return adopt(j, x, err)
	}
	x, err := distance.OpenIndex[float64](j.ctx, j.path(a.Path), j.options()...)
	return adopt(j, x, err)
}

// named is an index of rows, with the names that it saves.
type named interface {
	SetNames(rows, columns []string, opts ...lacuna.Option) error
	RowNames(rows []int, opts ...lacuna.Option) ([]string, error)
	ColumnNames(opts ...lacuna.Option) ([]string, error)
}

func setNames(x named, j *job, a struct{ Rows, Columns ragged }) (any, error) {
	rows, err := j.strings(a.Rows)
	if err != nil {
		return nil, err
	}
	columns, err := j.strings(a.Columns)
	if err != nil {
		return nil, err
	}
	return nil, x.SetNames(rows, columns)
}

func rowNames(x named, j *job, a struct{ Rows ref }) (any, error) {
	names, err := x.RowNames(borrow[int](j, a.Rows))
	if err != nil {
		return nil, err
	}
	return j.lendStrings(names)
}

func columnNames(x named, j *job, _ struct{}) (any, error) {
	names, err := x.ColumnNames()
	if err != nil {
		return nil, err
	}
	return j.lendStrings(names)
}
