// Package triplet reads and writes CSV and TSV tables in which a row gives one
// entry of a matrix: its row, its column and perhaps its value. It also reads edge
// lists, and the vectors and dense matrices that such a table may be instead.
package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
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
			return read(c, src, table.Dialect{Usual: style.Delimiter()}, s)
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
	axes     [2]*ids // twice the same for a graph
	graph    *graph  // or nil
	batch    entries.Batch
	list     *entries.List
	joined   bool // The header has come again.
}

func openTable(c call.Call, src *codec.Source, d table.Dialect, s *codec.Settings) (*table.Reader, error) {
	if s.DecimalMark != "" && s.DecimalMark != "." && s.DecimalMark != "," {
		return nil, fault.Errorf(fault.Invalid, "the decimal mark is a point or a comma, not %q", s.DecimalMark)
	}
	rows, err := entries.OpenTable(c, src, d, s)
	if err != nil || s.Delimiter != "" {
		return rows, err
	}
	// Where no other delimiter fits, numbers may still stand apart. But "100 200" may be one number.
	head, width := rows.Head()
	head = slices.DeleteFunc(head, isRemark)
	cutBy := func(pattern *regexp.Regexp) bool {
		return width == 1 && len(head) > 0 && all(head, func(row table.Row) bool { return pattern.Match(row.Cells[0]) })
	}
	if cutBy(doubleColons) {
		rows.SetDelimiter(table.DoubleColon)
	} else if cutBy(blanks) && !all(head, startsWithNumber) {
		rows.SetDelimiter(table.Blanks)
	}
	return rows, nil
}

var doubleColons, blanks = regexp.MustCompile(`.::.`), regexp.MustCompile(`^[-+\d.eE]+( +[-+\d.eE]+)+$`)

func read(c call.Call, src *codec.Source, d table.Dialect, s *codec.Settings) (*codec.File, error) {
	rows, err := openTable(c, src, d, s)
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
	dense := s.Dense && !d.Edges
	if !d.Edges && !dense && isVector(head) {
		return r.readVector(rows)
	}
	if !d.Edges && !dense && s.Fields == nil {
		if dense, err = isDense(head, width, s); err != nil {
			return nil, err
		}
	}
	if dense {
		return r.readDense(rows, head, width)
	}
	if r.layout, err = findLayout(head, width, s); err != nil {
		return nil, err
	}
	if r.fields[valueField] == absent && table.NeedValues.Get(s.Options, false) {
		return nil, textio.Errorf("the table has two columns: " +
			"save one number a line, with a decimal point, or a row, a column and a value")
	}
	r.list, r.one = entries.NewList(c, 2, r.values.Type), r.values.One()
	r.axes = [2]*ids{
		{what: "row", axes: []int{rowField}, named: s.IDsAsNames},
		{what: "column", axes: []int{columnField}, named: s.IDsAsNames || s.ColumnIDs},
	}
	if d.Edges {
		if err := r.startGraph(rows.FirstLine()); err != nil {
			return nil, err
		}
	}
	for _, row := range head {
		if r.fields[valueField] != absent && row.Line >= r.firstLine {
			r.decimals.Preview(row.Cell(r.fields[valueField]), row.Line)
		}
	}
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
	wasNamed := r.axes[rowField].named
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
	if a := r.axes[rowField]; a.named && !wasNamed && len(a.axes) > 1 { // The second end may have made a name of the first.
		return r.add(row)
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
	if r.graph != nil && cell[0] == '{' {
		return r.values.Parse(weightIn(cell))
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
	if r.graph != nil {
		base = entries.Base(r.s, r.graph.base)
	}
	if err := cmp.Or(r.rebase(rowField, base), r.rebase(columnField, base)); err != nil {
		return nil, err
	}
	shape, numbered := r.list.Extent(), !r.axes[columnField].named
	f := &codec.File{
		RowNames: r.axes[rowField].names.List, ColumnNames: r.axes[columnField].names.List, Notes: r.notes,
		Columns: codec.Columns{Base: base, WidthGuessed: numbered, Numbered: numbered},
	}
	notes := []string{r.ambiguity(rowField, shape[rowField]), r.ambiguity(columnField, shape[columnField])}
	var err error
	if r.graph == nil {
		notes = append(notes, r.graphHint(shape, r.decimals.Delimiter))
	} else if err = r.finishGraph(shape); err != nil {
		return nil, err
	}
	f.Notes = append(f.Notes, slices.DeleteFunc(slices.Compact(notes), func(note string) bool { return note == "" })...)
	f.Tensor, err = r.list.COO(shape, r.s)
	return f, err
}
