package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Column is one column of text from a table, and perhaps another of ids.
type Column struct {
	TextName, IDName string // in the header; "" for the only column, and for no ids
	Texts, IDs       []string
	TrailingBlanks   int
	Notes            []string

	text, id, width int
	idLines         map[string]int
}

// Read fills the column in, with a slot for each row below the header up to the
// last that is not blank.
func (col *Column) Read(c call.Call, src *codec.Source, style table.Style, s *codec.Settings) error {
	rows, err := openTable(c, src, style, s)
	if err != nil {
		return err
	}
	head, width := rows.Head()
	if len(head) == 0 {
		rows.Next() // for the error of a malformed first row
		return cmp.Or(rows.Err(), textio.Errorf("the file is empty"))
	}
	header, err := col.findHeader(head, width, s)
	if err != nil {
		return err
	}
	if col.width = len(header.Cells); col.width == 1 && width > 1 && s.Delimiter == "" {
		rows.SetDelimiter('\t') // One column has no delimiter: the marks that were found are text.
	}
	next := lineAfter(header)
	for rows.Next() {
		row := rows.Row()
		if row.Line < next {
			continue
		}
		for ; next < row.Line && err == nil; next++ {
			err = col.append(c, table.Row{}, s)
		}
		if err := cmp.Or(err, col.append(c, row, s)); err != nil {
			return textio.OnLine(row.Line, err)
		}
		next = lineAfter(row)
	}
	if rows.Err() == nil && len(col.Texts) == 0 {
		return textio.Errorf("the file has no rows below its header on line %d", header.Line)
	}
	col.TrailingBlanks = rows.Lines() + 1 - next
	return rows.Err()
}

// findHeader takes the first row that has the names, and so passes over titles.
func (col *Column) findHeader(head []table.Row, width int, s *codec.Settings) (table.Row, error) {
	wide := slices.DeleteFunc(slices.Clone(head), func(row table.Row) bool { return row.Filled() < 2 || len(row.Cells) < width })
	likely, several := head[0], head[0].Filled() > 1 || 2*len(wide) > len(head)
	if several && len(wide) > 0 && (likely.Filled() < 2 || 2*len(wide) > len(head)) {
		likely = wide[0]
	}
	if col.TextName == "" {
		if several {
			return likely, fault.Errorf(fault.Invalid, "line %d has several columns; pick the one to read with %s: %s",
				likely.Line, s.Option("TextColumn", nil), list(likely))
		}
		col.text = slices.IndexFunc(likely.Cells, func(cell []byte) bool { return len(cell) > 0 })
		head = head[:1]
		col.Notes = []string{fmt.Sprintf("line %d, %s, is taken for a header; if it is data, give %s",
			likely.Line, textio.Quote(likely.Cells[col.text]), s.Option("As", "txt"))}
	}
	missing := col.TextName
	for _, row := range head {
		if col.TextName != "" {
			if col.text = findName(row, col.TextName); col.text == absent {
				continue
			}
		}
		if col.id = findName(row, col.IDName); col.id != absent || col.IDName == "" {
			return row, textio.OnLine(row.Line, cmp.Or(checkUnique(row, col.text), checkUnique(row, col.id)))
		}
		missing = col.IDName
	}
	return likely, fault.Errorf(fault.Invalid, "there is no column %q: line %d has %s", missing, likely.Line, list(likely))
}

// findName prefers the exact name to one in another case.
func findName(header table.Row, name string) int {
	if name = strings.TrimSpace(name); name == "" {
		return absent
	}
	if i := find(header, func(cell string) bool { return cell == name }); i != absent {
		return i
	}
	return find(header, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
}

func checkUnique(header table.Row, i int) error {
	if i != absent && slices.ContainsFunc(header.Cells[i+1:], func(cell []byte) bool { return bytes.Equal(cell, header.Cells[i]) }) {
		return textio.Errorf("two columns are named %s", textio.Quote(header.Cells[i]))
	}
	return nil
}

// lineAfter returns the line below a row, whose cells may span several.
func lineAfter(row table.Row) int {
	line := row.Line + 1
	for _, cell := range row.Cells {
		if bytes.ContainsAny(cell, "\r\n") {
			line += bytes.Count(cell, []byte("\n")) + bytes.Count(cell, []byte("\r")) - bytes.Count(cell, []byte("\r\n"))
		}
	}
	return line
}

func (col *Column) append(c call.Call, row table.Row, s *codec.Settings) error {
	if len(row.Cells) > col.width && (table.Row{Cells: row.Cells[col.width:]}).Filled() > 0 {
		return textio.Errorf("the row has more than the %d cells of the header: %s; a cell with a delimiter needs quotes",
			col.width, list(row))
	}
	if err := entries.AppendName(c, &col.Texts, row.Cell(col.text), s); err != nil || col.id == absent {
		return err
	}
	if err := entries.AppendName(c, &col.IDs, row.Cell(col.id), s); err != nil {
		return err
	}
	switch id := col.IDs[len(col.IDs)-1]; {
	case id == "" && len(row.Cell(col.text)) > 0:
		return textio.Errorf("the id is empty in %s", list(row))
	case col.idLines[id] > 0:
		return textio.Errorf("the id %s is already on line %d", textio.Quote(id), col.idLines[id])
	case id != "":
		if col.idLines == nil {
			col.idLines = map[string]int{}
		}
		col.idLines[id] = row.Line
	}
	return nil
}
