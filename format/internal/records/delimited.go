package records

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Delimited returns the tables of a format whose cells are written in a style.
func Delimited(kind *codec.Format, style table.Style) *Format {
	return &Format{
		Name: kind.Name, Extensions: kind.Extensions,
		Open: func(c call.Call, src *codec.Source, needed []string, s *codec.Settings) (*Table, error) {
			rows, err := entries.OpenTable(c, src, table.Dialect{Usual: style.Delimiter()}, s)
			if err != nil {
				return nil, err
			}
			return openDelimited(rows, needed, s)
		},
		Write: func(w io.Writer, columns []Column, _ *codec.Settings, fill Filler) error {
			return writeDelimited(w, style, columns, fill)
		},
	}
}

func openDelimited(rows *table.Reader, needed []string, s *codec.Settings) (*Table, error) {
	head, width := rows.Head()
	if len(head) == 0 {
		rows.Next() // for the error of a malformed first row
		return nil, cmp.Or(rows.Err(), textio.Errorf("the file is empty"))
	}
	t, line, err := FindHeader(head, likelyHeader(head, width), needed, "line")
	if err != nil {
		return nil, err
	}
	if len(t.Columns) == 1 && width > 1 && s.Delimiter == "" {
		rows.SetDelimiter('\t') // One column has no delimiter: the marks that were found are text.
	}
	for rows.Next() {
		if rows.Row().Line >= line {
			break
		}
	}
	if len(needed) == 0 && rows.Row().Filled() == 1 {
		t.Notes = append(t.Notes, fmt.Sprintf("line %d, %s, is taken for a header; if it is data, give %s",
			line, textio.Quote(slices.Max(t.Columns)), s.Option("As", "txt")))
	}
	t.Rows = &delimited{Reader: rows, width: len(t.Columns)}
	return t, rows.Err()
}

// likelyHeader passes over the rows that are narrower than most. In a minority, delimiters may be text.
func likelyHeader(head []table.Row, width int) table.Row {
	wide := slices.DeleteFunc(slices.Clone(head), func(row table.Row) bool { return row.Filled() < 2 || len(row.Cells) < width })
	if 2*len(wide) > len(head) {
		return wide[0]
	}
	return head[0]
}

type delimited struct {
	*table.Reader
	width int
	err   error
}

func (d *delimited) Next() bool {
	if !d.Reader.Next() {
		return false
	}
	if row := d.Row(); len(row.Cells) > d.width && (table.Row{Cells: row.Cells[d.width:]}).Filled() > 0 {
		d.err = textio.OnLine(row.Line, textio.Errorf(
			"the row has more than the %d cells of the header: %s; a cell with a delimiter needs quotes",
			d.width, codec.Listing(textsOf(row))))
	}
	return d.err == nil
}

func (d *delimited) Line() int                       { return d.Row().Line }
func (d *delimited) Cell(column int) ([]byte, error) { return d.Row().Cell(column), nil }
func (d *delimited) Err() error                      { return cmp.Or(d.err, d.Reader.Err()) }

func writeDelimited(w io.Writer, style table.Style, columns []Column, fill Filler) error {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	line := style.AppendRow(nil, names...)
	if _, err := w.Write(line); err != nil {
		return err
	}
	return fill(func(row []Cell) error {
		line = line[:0]
		for i, cell := range row {
			if dtype := columns[i].DType; dtype == 0 {
				line = style.AppendText(line, cell.Text)
			} else if !cell.Missing {
				line = cell.AppendNumber(line, dtype)
			}
			line = append(line, style.Delimiter())
		}
		line[len(line)-1] = '\n'
		_, err := w.Write(line)
		return err
	})
}

// AppendNumber appends the shortest text that reads back as the cell's number.
func (cell Cell) AppendNumber(dst []byte, dtype tensor.DType) []byte {
	switch dtype {
	case tensor.Int64:
		return number.Append(dst, cell.Int)
	case tensor.Float32:
		return number.Append(dst, float32(cell.Float))
	}
	return number.Append(dst, cell.Float)
}
