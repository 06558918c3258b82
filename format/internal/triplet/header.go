package triplet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The roles of fields, and the mark of one that a file lacks.
const (
	rowField = iota
	columnField
	valueField
	absent = -1
)

var roles = [3]string{"rows", "columns", "values"}

// usualNames holds what headers call each field, the likeliest name first.
var usualNames = [3][]string{
	{"row", "i", "user", "source", "src", "from", "query", "doc", "document", "cell", "barcode", "customer", "sample"},
	{"col", "column", "j", "item", "target", "dst", "to", "neighbor", "neighbour", "term", "token", "word", "feature",
		"gene", "movie", "product"},
	{"value", "val", "data", "rating", "weight", "count", "score", "distance", "x", "v"},
}

// A layout says where a table has its triplets.
type layout struct {
	fields    [3]int
	firstLine int // Rows that start above it are no data.
	width     int
	header    [][]byte // or nil
	notes     []string
}

// usedWidth leaves out the fields at the end that are empty, as where every row ends in a delimiter.
func usedWidth(rows []table.Row, width int) int {
	for width > 2 && !slices.ContainsFunc(rows, func(row table.Row) bool { return len(row.Cell(width-1)) > 0 }) {
		width--
	}
	return width
}

func findLayout(rows []table.Row, width int, s *codec.Settings) (layout, error) {
	width = usedWidth(rows, width)
	if s.Fields != nil {
		return namedLayout(rows, width, s)
	}
	if i := usualHeader(rows, width); i != absent {
		l, err := completeLayout(rows[i:], usualFields(rows[i]), s)
		if slices.ContainsFunc(rows[:i], func(row table.Row) bool { return mayBeData(row, width) }) {
			l.notes = append(l.notes, titleNote(rows[i]))
		}
		return l, err
	}
	first := slices.IndexFunc(rows, func(row table.Row) bool { return !isTitle(row, width) })
	// Where all later rows start with a number, the words just above them are the header.
	if i := slices.IndexFunc(rows, startsWithNumber); 0 <= first && first < i && i <= mostTitles+1 && !hasNumber(rows[i-1]) &&
		!isTitle(rows[i-1], width) && len(rows)-i >= i-first && all(rows[i:], startsWithNumber) {
		first = i - 1
	}
	if first < 0 || width < 2 {
		return layout{}, textio.OnLine(rows[0].Line, textio.Errorf(
			"expected a row, a column and a value, or a number alone, but found %s; if another mark separates them, give %s",
			list(rows[0]), s.Option("Delimiter", nil)))
	}
	l, err := positionalLayout(rows[first:], width, s)
	if first > 0 {
		l.notes = append(l.notes, titleNote(rows[first]))
	}
	return l, err
}

// mostTitles is how many rows above a header may look like data.
const mostTitles = 4

func titleNote(header table.Row) string {
	return fmt.Sprintf("what stands above line %d is taken for a title", header.Line)
}

func usualFields(row table.Row) [3]int {
	return [3]int{usual(row, rowField), usual(row, columnField), usual(row, valueField)}
}

// mayBeData reports whether a row has the shape of a triplet. A year alone has not.
func mayBeData(row table.Row, width int) bool {
	return row.Filled() > 1 && !isTitle(row, width) && (width == 2 || looksLikeData(row))
}

// usualHeader returns the row that has usual names for the row and the column, or else absent.
func usualHeader(rows []table.Row, width int) int {
	doubtful := 0
	for i, row := range rows {
		if fields := usualFields(row); fields[rowField] != absent && fields[columnField] != absent && !hasNumber(row) {
			// Among pairs of words, "from" and "to" are two more.
			if doubtful == 0 || i+1 < len(rows) && hasNumber(rows[i+1]) ||
				min(len(row.Cells[fields[rowField]]), len(row.Cells[fields[columnField]])) > 2 {
				return i
			}
		}
		if mayBeData(row, width) {
			isEntry := startsWithNumber(row) && (i > 0 || isNumeric(row.Cell(columnField)) || isNumeric(row.Cell(valueField)))
			if doubtful++; doubtful > mostTitles || isEntry || i+1 < len(rows) && hasNumber(row) && hasNumber(rows[i+1]) {
				break
			}
		}
	}
	return absent
}

// byPosition returns the names of the first fields of a table without a header.
func byPosition(fields int) []string { return []string{"A", "B", "C"}[:fields] }

// letteredLayout takes fields by their letters, if all are letters within the width.
func letteredLayout(rows []table.Row, width int, s *codec.Settings) (l layout, ok bool) {
	l.fields = [3]int{absent, absent, absent}
	for role, name := range s.Fields {
		if len(name) != 1 || int(name[0]-'A') >= min(width, 26) {
			return l, false
		}
		l.fields[role] = int(name[0] - 'A')
	}
	first := rows[0]
	if l.firstLine, l.width = first.Line, max(width, len(first.Cells)); !hasNumber(first) && len(rows) > 1 && hasNumber(rows[1]) {
		l.firstLine, l.header = first.Line+1, first.Cells
		l.notes = []string{fmt.Sprintf("line %d is taken for a header", first.Line)}
	}
	return l, true
}

func namedLayout(rows []table.Row, width int, s *codec.Settings) (layout, error) {
	if len(s.Fields) != 2 && len(s.Fields) != 3 {
		return layout{}, fault.Errorf(fault.Invalid, "%s takes the names of the row, the column and perhaps the value, not %q",
			s.Option("Fields", nil), s.Fields)
	}
	for _, row := range rows {
		fields := [3]int{absent, absent, absent}
		for role, name := range s.Fields {
			if fields[role] = find(row, func(cell string) bool { return cell == name }); fields[role] == absent {
				fields[role] = find(row, func(cell string) bool { return strings.EqualFold(cell, strings.TrimSpace(name)) })
			}
		}
		if !slices.Contains(fields[:len(s.Fields)], absent) {
			return layout{fields: fields, firstLine: row.Line + 1, width: len(row.Cells), header: row.Cells}, nil
		}
	}
	rows = rows[max(0, slices.IndexFunc(rows, func(row table.Row) bool { return !isTitle(row, width) })):]
	if l, ok := letteredLayout(rows, width, s); ok {
		return l, nil
	}
	header := rows[0]
	return layout{}, textio.Errorf("no header has the fields %q: line %d has %s", s.Fields, header.Line, list(header))
}

// completeLayout takes rows from a header on that has usual names for the row and
// the column. If it has none for the value, one other field of numbers is that.
func completeLayout(rows []table.Row, fields [3]int, s *codec.Settings) (layout, error) {
	header := rows[0]
	l := layout{fields: fields, firstLine: header.Line + 1, width: len(header.Cells), header: header.Cells}
	for role, field := range fields {
		if rival := usualBeside(header, role, field); rival != absent {
			l.notes = append(l.notes, fmt.Sprintf("the %s are taken from %s, not from %s; %s says otherwise", roles[role],
				textio.Quote(header.Cells[field]), textio.Quote(header.Cells[rival]), s.Option("Fields", nil)))
		}
	}
	if fields[valueField] != absent {
		return l, nil
	}
	var others []int
	for i, name := range header.Cells {
		if len(name) > 0 && !slices.Contains(fields[:], i) &&
			slices.ContainsFunc(rows[1:], func(row table.Row) bool { return isNumeric(row.Cell(i)) }) {
			if isNoValue(name, rows[1:], i) {
				l.notes = append(l.notes, noValueNote(name, s))
			} else {
				others = append(others, i)
			}
		}
	}
	switch {
	case len(others) > 1:
		return l, textio.OnLine(header.Line, textio.Errorf("it is not clear which of %s holds the values: give %s",
			list(header), s.Option("Fields", nil)))
	case len(others) == 1:
		l.fields[valueField] = others[0]
		l.notes = append(l.notes, fmt.Sprintf("the values are taken from %s; %s says otherwise",
			textio.Quote(header.Cells[others[0]]), s.Option("Fields", nil)))
	case header.Filled() > 2 && len(rows) > 1:
		l.notes = append(l.notes, "no other field holds values, so every value is 1")
	}
	return l, nil
}

func noValueNote(name []byte, s *codec.Settings) string {
	return fmt.Sprintf("%s is not taken for the values; %s says otherwise", textio.Quote(name), s.Option("Fields", nil))
}

// positionalLayout takes the first fields of a table with no header, or with one
// of unusual names.
func positionalLayout(rows []table.Row, width int, s *codec.Settings) (layout, error) {
	first := rows[0]
	l := layout{fields: [3]int{0, 1, 2}, firstLine: first.Line, width: max(width, len(first.Cells))}
	if width == 2 {
		l.fields[valueField] = absent
	}
	switch {
	case bytes.HasPrefix(first.Cell(valueField), []byte{'{'}): // the attributes of an edge
	case !hasNumber(first) && (width > 2 || len(rows) > 1 && hasNumber(rows[1])):
		// This may as well be a dense matrix, with a field for each of its columns.
		if width > 3 || len(first.Cells[0]) == 0 {
			return l, textio.OnLine(first.Line, textio.Errorf(
				"it is not clear which of %s hold the row, the column and the value: give %s, or %s for a dense matrix",
				list(first), s.Option("Fields", nil), s.Option("Dense", nil)))
		}
		l.firstLine, l.header = first.Line+1, first.Cells
		l.notes = []string{fmt.Sprintf("line %d is taken for a header, and its fields %s are read in that order; "+
			"%s says otherwise", first.Line, list(first), s.Option("Fields", nil))}
		if name := first.Cell(valueField); width > 2 && isNoValue(name, rows[1:], valueField) {
			l.fields[valueField], l.notes = absent, append(l.notes, noValueNote(name, s))
		}
	case len(rows) > 1 && holdsTimes(rows, valueField):
		return l, textio.OnLine(first.Line, textio.Errorf("the third field looks like a time, not a value: give %s to leave it out, or %s",
			s.Option("Fields", byPosition(2)), s.Option("Fields", byPosition(3))))
	case !hasNumber(first):
		l.notes = []string{fmt.Sprintf("line %d is taken for data; if it is a header, give its names with %s",
			first.Line, s.Option("Fields", nil))}
	case width == 2 && len(first.Cells) > 2:
		l.notes = []string{"the third field is empty, so every value is 1"}
	case first.Filled() > 3:
		l.notes = []string{fmt.Sprintf("there is no header, so the first three fields are taken for the row, the column and the value; "+
			"%s or %s says otherwise", s.Option("Fields", nil), s.Option("Dense", nil))}
	}
	return l, nil
}

// usual returns the position of a field by its usual names, which may end in "id"
// or "index", or else absent.
func usual(header table.Row, role int) int {
	for _, name := range usualNames[role] {
		i := find(header, func(cell string) bool {
			rest, ok := strings.CutPrefix(strings.ToLower(cell), name)
			if rest = strings.TrimLeft(rest, "_-. "); len(name) == 1 {
				return ok && rest == ""
			}
			return ok && slices.Contains([]string{"", "s", "id", "idx", "index"}, rest)
		})
		if i != absent {
			return i
		}
	}
	return absent
}

// usualBeside returns another field than the chosen one that has a usual name
// for a role, or else absent.
func usualBeside(header table.Row, role, chosen int) int {
	if chosen == absent {
		return absent
	}
	header.Cells = slices.Clone(header.Cells)
	header.Cells[chosen] = nil
	return usual(header, role)
}

func find(row table.Row, match func(cell string) bool) int {
	return slices.IndexFunc(row.Cells, func(cell []byte) bool { return match(string(cell)) })
}

// isTitle reports whether a row has too few cells to be a triplet or their header.
// One that starts with a number is a triplet cut short.
func isTitle(row table.Row, width int) bool {
	unnamedFirst := len(row.Cells[0]) == 0 && row.Filled() == 2
	return row.Filled() < min(width, 3) && !unnamedFirst && !isNumeric(row.Cells[0]) || isComment(row)
}

func isComment(row table.Row) bool {
	first := string(row.Cells[0])
	return strings.HasPrefix(first, "# ") && !isNumeric(row.Cell(valueField))
}

func looksLikeData(row table.Row) bool {
	return isNumeric(row.Cells[0]) || isNumeric(row.Cell(valueField))
}

func startsWithNumber(row table.Row) bool { return isNumeric(row.Cells[0]) }

func hasNumber(row table.Row) bool { return slices.ContainsFunc(row.Cells, isNumeric) }

// isNumeric reports whether a cell is a number with either decimal mark.
func isNumeric(cell []byte) bool {
	d := table.Decimals{}
	plain, _ := d.Plain(cell, 1)
	return number.Is(plain)
}

// list shows a row in a message.
func list(row table.Row) string {
	const most = 12
	var cells []string
	for _, cell := range row.Cells[:min(len(row.Cells), most)] {
		cells = append(cells, textio.Quote(cell))
	}
	if len(row.Cells) > most {
		cells = append(cells, "...")
	}
	return strings.Join(cells, ", ")
}
