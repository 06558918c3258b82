// Package triplet reads and writes CSV and TSV tables in which a row gives one
// entry of a matrix: its row, its column and perhaps its value. It also reads one
// column of a table, as a vector or as strings.
package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The two formats, which differ in how they are written.
var (
	CSV = newFormat(table.CSV, "csv", ".csv")
	TSV = newFormat(table.TSV, "tsv", ".tsv", ".tab")
)

func newFormat(style table.Style, name string, extensions ...string) *codec.Format {
	return &codec.Format{
		Name: name, Extensions: extensions,
		Read: func(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
			return read(c, src, style, s)
		},
		Write: func(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
			return write(c, w, f, style, s)
		},
	}
}

const batchSize = 4096

type reader struct {
	c call.Call
	s *codec.Settings
	layout
	values   entries.Values
	one      uint64
	decimals table.Decimals
	axes     [2]ids
	batch    entries.Batch
	list     *entries.List
	joined   bool // The header has come again.
}

func openTable(c call.Call, src *codec.Source, style table.Style, s *codec.Settings) (*table.Reader, error) {
	if s.DecimalMark != "" && s.DecimalMark != "." && s.DecimalMark != "," {
		return nil, fault.Errorf(fault.Invalid, "the decimal mark is a point or a comma, not %q", s.DecimalMark)
	}
	return entries.OpenTable(c, src, style, s)
}

func read(c call.Call, src *codec.Source, style table.Style, s *codec.Settings) (*codec.File, error) {
	rows, err := openTable(c, src, style, s)
	if err != nil {
		return nil, err
	}
	head, width := rows.Head()
	if len(head) == 0 {
		rows.Next() // for the error of a malformed first row
		return nil, cmp.Or(rows.Err(), textio.Errorf("the file is empty, or starts with nothing but blank rows"))
	}
	r := &reader{c: c, s: s, values: entries.NewValues(element.Float64, s)}
	r.decimals = table.Decimals{
		Mark: entries.MarkOf(s.DecimalMark), Delimiter: rows.Delimiter(),
		Option: func(mark string) string { return s.Option("DecimalMark", mark) },
	}
	if isVector(head) {
		return r.readVector(rows)
	}
	if r.layout, err = findLayout(head, width, s); err != nil {
		return nil, err
	}
	if r.fields[valueField] == absent && table.NeedValues.Get(s.Options, false) {
		return nil, textio.Errorf("the table has two columns: " +
			"save one number a line, with a decimal point, or a row, a column and a value")
	}
	r.list, r.one = entries.NewList(c, 2, r.values.Type), r.values.One()
	r.axes = [2]ids{{what: "row", named: s.IDsAsNames}, {what: "column", named: s.IDsAsNames || s.ColumnIDs}}
	for rows.Next() {
		if row := rows.Row(); row.Line >= r.firstLine && !r.repeatsHeader(row) {
			if err := r.add(row); err != nil {
				return nil, textio.OnLine(row.Line, err)
			}
		}
	}
	if err := cmp.Or(rows.Err(), r.decimals.Check(), r.flush()); err != nil {
		return nil, err
	}
	return r.finish()
}

// repeatsHeader finds the headers inside files that were joined end to end.
func (r *reader) repeatsHeader(row table.Row) bool {
	if len(r.header) == 0 || !slices.EqualFunc(row.Cells, r.header, bytes.Equal) {
		return false
	}
	if !r.joined {
		r.joined, r.notes = true, append(r.notes, fmt.Sprintf("the header comes again on line %d, and is skipped", row.Line))
	}
	return true
}

func (r *reader) add(row table.Row) error {
	if len(row.Cells) > r.width && (table.Row{Cells: row.Cells[r.width:]}).Filled() > 0 {
		return textio.Errorf("the row has more than the %d cells of the others: %s; a cell with a delimiter needs quotes",
			r.width, list(row))
	}
	var coords [2]int
	for axis := range coords {
		cell := row.Cell(r.fields[axis])
		if len(cell) == 0 {
			return textio.Errorf("the %s id is empty in %s", r.axes[axis].what, list(row))
		}
		var err error
		if coords[axis], err = r.index(axis, cell, row.Line); err != nil {
			return err
		}
	}
	r.batch.Coords = append(r.batch.Coords, coords[:]...)
	return r.addValue(row)
}

// addValue ends an entry.
func (r *reader) addValue(row table.Row) error {
	word, err := r.value(row)
	if err != nil {
		return err
	}
	if r.batch.Words = append(r.batch.Words, word); len(r.batch.Words) == batchSize {
		return r.flush()
	}
	return nil
}

func (r *reader) value(row table.Row) (uint64, error) {
	if r.fields[valueField] == absent {
		return r.one, nil
	}
	cell := row.Cell(r.fields[valueField])
	if len(cell) == 0 {
		return 0, textio.Errorf("the value is empty in %s", list(row))
	}
	plain, err := r.decimals.Plain(cell, row.Line)
	if err != nil {
		return 0, err
	}
	word, err := r.values.Parse(plain)
	if err != nil && !isNumeric(cell) {
		return 0, textio.Errorf("the value %s is not a number; if the values are in another field, give %s",
			textio.Quote(cell), r.s.Option("Fields", nil))
	}
	return word, err
}

func (r *reader) flush() error {
	err := r.list.Add(&r.batch)
	r.batch.Coords, r.batch.Words = r.batch.Coords[:0], r.batch.Words[:0]
	return err
}

func (r *reader) finish() (*codec.File, error) {
	base := entries.Base(r.s, 0)
	if err := cmp.Or(r.rebase(rowField, base), r.rebase(columnField, base)); err != nil {
		return nil, err
	}
	shape, numbered := r.list.Extent(), !r.axes[columnField].named
	for axis, length := range shape {
		if note := r.ambiguity(axis, length); note != "" {
			r.notes = append(r.notes, note)
		}
	}
	t, err := r.list.COO(shape, r.s)
	return &codec.File{
		Tensor: t, RowNames: r.axes[rowField].names.List, ColumnNames: r.axes[columnField].names.List, Notes: r.notes,
		Columns: codec.Columns{Base: base, WidthGuessed: numbered, Numbered: numbered},
	}, err
}
