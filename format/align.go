package format

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// ReadPair reads a data file and a query file, and gives them the same columns
// with [Align]. Each keeps its own element type.
func ReadPair(ctx context.Context, dataPath, queryPath string, opts ...lacuna.Option) (data, queries *File, err error) {
	c, s := call.New(ctx, "format.ReadPair", opts), codec.NewSettings(opts)
	if data, err = read(c, input{name: dataPath}, s); err != nil {
		return nil, nil, err
	}
	s.ColumnIDs = data.ColumnNames != nil
	if queries, err = read(c, input{name: queryPath}, s); err != nil {
		return nil, nil, err
	}
	if queries.ColumnNames != nil && data.columns.Numbered && isRegular(dataPath) {
		// Only the text tells the name "007" from "7".
		s.ColumnIDs = true
		if data, err = read(c, input{name: dataPath}, s); err != nil {
			return nil, nil, err
		}
	}
	if err := align(c, data, queries, s); err != nil {
		return nil, nil, err
	}
	return data, queries, nil
}

// Align changes two matrices that were read apart so that a column means the
// same in both.
//
// Where both name their columns, those of the queries are put in the data's
// order, and names that only the queries have become further, empty columns of
// the data. Where both left the index base to be guessed, a 0 in either holds
// for both. A file that does not record its width grows to the other's. Widths
// that still differ are an error. After an error the files are unchanged.
func Align(ctx context.Context, data, queries *File, opts ...lacuna.Option) error {
	return align(call.New(ctx, "format.Align", opts), data, queries, codec.NewSettings(opts))
}

func align(c call.Call, data, queries *File, s *codec.Settings) error {
	for _, f := range []*File{data, queries} {
		if err := f.check(c); err != nil {
			return err
		}
		if err := codec.CheckMatrix(f.Tensor); err != nil {
			return f.wrap(c, err)
		}
	}
	a, b := *data, *queries
	settle := alignPositions
	if a.ColumnNames != nil && (b.ColumnNames != nil || b.columns.Numbered) || a.columns.Numbered && b.ColumnNames != nil {
		settle = alignNames
	}
	if err := settle(c, &a, &b, s); err != nil {
		return c.Wrap(err)
	}
	*data, *queries = a, b
	return nil
}

func (f *File) width() int {
	shape := f.Tensor.Shape()
	return shape[len(shape)-1]
}

// moveColumns is codec.MoveColumns in place.
func (f *File) moveColumns(c call.Call, width int, move func(int) int, s *codec.Settings) (err error) {
	if move != nil || width != f.width() {
		f.Tensor, err = codec.MoveColumns(c, f.Tensor, width, move, s)
	}
	return codec.InFile(f.name, err)
}

func alignPositions(c call.Call, data, queries *File, s *codec.Settings) error {
	pair := []*File{data, queries}
	for i, f := range pair {
		other := pair[1-i]
		if !f.columns.BaseGuessed || !other.columns.BaseGuessed || f.columns.Base <= other.columns.Base {
			continue
		}
		width := f.width()
		if f.columns.WidthGuessed {
			width++
		}
		if err := f.moveColumns(c, width, func(column int) int { return column + 1 }, s); err != nil {
			return err
		}
		f.columns.Base = 0
		f.Notes = slices.DeleteFunc(slices.Clone(f.Notes), isBaseNote)
		f.Notes = append(f.Notes, fmt.Sprintf("%s 0, since a 0 appears in %s", baseNoteStart, other.name))
	}
	width := max(data.width(), queries.width())
	for _, f := range pair {
		if f.width() < width && (!f.columns.WidthGuessed || f.ColumnNames != nil) {
			return fault.Errorf(fault.Shape, "the widths differ: %s has %d columns and %s has %d",
				cmp.Or(data.name, "the data"), data.width(), cmp.Or(queries.name, "the queries"), queries.width())
		}
	}
	for i, f := range pair {
		if f.width() < width {
			f.Notes = append(slices.Clip(f.Notes), fmt.Sprintf("the width is taken to be %d, as in %s",
				width, cmp.Or(pair[1-i].name, "the other file")))
		}
		if err := f.moveColumns(c, width, nil, s); err != nil {
			return err
		}
	}
	return nil
}

// nameColumns takes a file's column numbers for names, and keeps only the
// columns that have an entry.
func (f *File) nameColumns(c call.Call, s *codec.Settings) error {
	if f.ColumnNames != nil {
		return nil
	}
	positions := map[int]int{}
	f.ColumnNames = []string{}
	err := f.moveColumns(c, f.width(), func(column int) int {
		if _, ok := positions[column]; !ok {
			positions[column] = len(positions)
			f.ColumnNames = append(f.ColumnNames, strconv.Itoa(column+f.columns.Base))
		}
		return positions[column]
	}, s)
	if err != nil {
		return err
	}
	return f.moveColumns(c, len(positions), nil, s)
}

func alignNames(c call.Call, data, queries *File, s *codec.Settings) error {
	for _, f := range []*File{data, queries} {
		if err := f.nameColumns(c, s); err != nil {
			return err
		}
		f.columns = codec.Columns{}
	}
	if slices.Equal(data.ColumnNames, queries.ColumnNames) {
		return nil
	}
	const repeated = -1
	names, positions := slices.Clip(data.ColumnNames), make(map[string]int, len(data.ColumnNames))
	for column, name := range names {
		if _, ok := positions[name]; ok {
			column = repeated
		}
		positions[name] = column
	}
	moves := make([]int, len(queries.ColumnNames))
	for column, name := range queries.ColumnNames {
		position, ok := positions[name]
		if position == repeated {
			return codec.Malformedf("the columns cannot be matched by name, since %.100q names more than one", name)
		}
		if !ok {
			position, names = len(names), append(names, name)
		}
		moves[column], positions[name] = position, repeated
	}
	if unknown := names[len(data.ColumnNames):]; len(unknown) > 0 {
		queries.Notes = append(slices.Clip(queries.Notes), fmt.Sprintf("%d of its %d columns are not in the data: %s",
			len(unknown), len(moves), codec.Listing(unknown)))
	}
	data.ColumnNames, queries.ColumnNames = names, names
	if err := data.moveColumns(c, len(names), nil, s); err != nil {
		return err
	}
	return queries.moveColumns(c, len(names), func(column int) int { return moves[column] }, s)
}

func isRegular(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.Mode().IsRegular()
}
