package format

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Table yields the records of a file one at a time, with every cell as text. It is
// for one goroutine, and must be closed.
//
//	for table.Next() {
//		use(table.Cell(id), table.Cell(name))
//	}
//	err := table.Err()
type Table struct {
	c      call.Call
	s      *codec.Settings
	name   string
	kind   *records.Format
	source *codec.Source
	file   *records.Table

	row, passed int // the record's number, and the lines up to its end
	ended       bool
	err         error
}

var needColumnsKey = call.Key[[]string]{Name: "format.NeedColumns", Takers: "format.OpenTable format.DecodeTable"}

// NeedColumns names columns that a table must have. Its header is then the first row that has them all, whatever
// stands above. Empty names are ignored. [OpenTable] and [DecodeTable] take it.
func NeedColumns(names ...string) lacuna.Option { return needColumnsKey.Set(slices.Clone(names)) }

// OpenTable opens a table, and reads its header. The format is one of [TableFormats], by the
// extension or by [As]. A file of any other name is CSV if [NeedColumns] names a column, and
// otherwise plain lines, which make the one column "text". It may be compressed, and
// [Encoding], [Delimiter] and [Sheet] apply. Progress counts the file's bytes, and ctx holds
// until the table is closed.
func OpenTable(ctx context.Context, path string, opts ...lacuna.Option) (*Table, error) {
	return openTable(call.New(ctx, "format.OpenTable", opts), input{name: path}, needColumnsKey.Get(opts, nil), codec.NewSettings(opts))
}

// DecodeTable is [OpenTable] for a stream, which it never closes. The name stands for it in
// errors. Excel and Parquet are held in memory whole, since their directories come last.
func DecodeTable(ctx context.Context, r io.Reader, name string, opts ...lacuna.Option) (*Table, error) {
	return openTable(call.New(ctx, "format.DecodeTable", opts), input{name, r}, needColumnsKey.Get(opts, nil), codec.NewSettings(opts))
}

func openTable(c call.Call, in input, needed []string, s *codec.Settings) (*Table, error) {
	t := &Table{c: c, s: s, name: in.name, row: -1}
	if err := t.open(in, slices.DeleteFunc(slices.Clone(needed), isBlank)); err != nil {
		t.Close()
		return nil, t.wrap(err)
	}
	return t, nil
}

func (t *Table) open(in input, needed []string) (err error) {
	if t.kind, err = tableFormatOfInput(in.name, len(needed) > 0, t.s); err != nil {
		return err
	}
	if t.source, err = in.open(t.c, t.kind.Binary, t.s); err != nil {
		return err
	}
	if err := refuseWorkbook(t.source); err != nil {
		return err
	}
	if t.file, err = t.kind.Open(t.c, t.source, needed, t.s); err != nil {
		return err
	}
	t.passed = t.file.Lines()
	for _, name := range needed {
		if _, err := t.Column(name); err != nil {
			return err
		}
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// Format returns the name of the format in which the table is read.
func (t *Table) Format() string { return t.kind.Name }

// Columns returns the names of the columns, in order. Some may be empty or repeated.
func (t *Table) Columns() []string { return slices.Clone(t.file.Columns) }

// Notes says, in words for the user, what opening the file had to assume.
func (t *Table) Notes() []string { return slices.Clone(t.file.Notes) }

// Column returns the position of a column. Case is ignored where no name fits exactly, and
// the empty name means the only column. The error for an unknown name lists those there are.
func (t *Table) Column(name string) (int, error) {
	columns := t.file.Columns
	if isBlank(name) {
		named := slices.IndexFunc(columns, func(column string) bool { return column != "" })
		if named < 0 || slices.ContainsFunc(columns[named+1:], func(column string) bool { return column != "" }) {
			return 0, t.wrap(fault.Errorf(fault.Invalid, "%s has several columns; pick the one to read with %s: %s",
				t.file.Header, t.s.Option("TextColumn", nil), records.Listing(columns)))
		}
		return named, nil
	}
	switch i := records.Find(columns, name); {
	case i < 0:
		return 0, t.wrap(records.NoColumn(name, t.file.Header, columns))
	case slices.Contains(columns[i+1:], columns[i]):
		return 0, t.wrap(codec.Malformedf("%s: two columns are named %s", t.file.Header, textio.Quote(columns[i])))
	default:
		return i, nil
	}
}

// Next moves to the next record, past blank rows. It reports false at the end, or on an error.
func (t *Table) Next() bool {
	if t.ended || t.err != nil {
		return false
	}
	if t.err = t.c.Context().Err(); t.err != nil {
		return false
	}
	if !t.file.Next() {
		t.row, t.ended, t.err = t.row+t.file.Lines()-t.passed+1, true, t.file.Err()
		return false
	}
	t.row, t.passed = t.row+t.file.Line()-t.passed, t.file.Lines()
	return true
}

// Cell returns the record's text in a column, which is empty where a value is missing. A
// cell that cannot be read, as one in another encoding, is empty too, and ends the table
// with an error. Only the cells that are asked for are decoded.
func (t *Table) Cell(column int) string {
	_ = t.file.Columns[column] // Like any element access, it panics out of range.
	if t.ended || t.err != nil || t.row < 0 {
		return ""
	}
	text, err := t.file.Cell(column)
	if err = cmp.Or(err, entries.CheckName(text, t.s)); err != nil {
		t.err = t.onLine(err)
		return ""
	}
	return string(text)
}

// Row returns the record's number. Rows count from 0 below the header, blank ones
// included. After the last record it is the number of rows.
func (t *Table) Row() int { return t.row }

// Line returns where a person finds the record: its line, or its row in a sheet, from 1.
func (t *Table) Line() int { return t.file.Line() }

// Errorf returns an error about the record, which names the file and the line and matches
// [lacuna.ErrMalformed]. If a cell could not be read, it returns that error in its place.
func (t *Table) Errorf(format string, args ...any) error {
	return t.wrap(cmp.Or(t.err, t.onLine(codec.Malformedf(format, args...))))
}

// Err returns the error that stopped [Table.Next], if any.
func (t *Table) Err() error { return t.wrap(t.err) }

// Close releases the file. It may be called twice. Errors of reading are those of [Table.Err].
func (t *Table) Close() error {
	if t.file != nil && t.file.Release != nil {
		t.file.Release()
		t.file.Release = nil
	}
	if t.source != nil {
		t.source.Close()
	}
	t.source, t.ended = nil, true
	return nil
}

func (t *Table) onLine(err error) error {
	return fmt.Errorf("%s %d: %w", t.file.Unit, t.Line(), fault.Cause(err))
}

func (t *Table) wrap(err error) error { return t.c.Wrap(codec.InFile(t.name, err)) }
