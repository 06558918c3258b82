package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// isDense reports whether a table without the usual names of fields is a matrix written
// out in full. One that may be either is an error.
func isDense(head []table.Row, width int, s *codec.Settings) (bool, error) {
	rows := withoutTitles(head, width)
	if len(rows) == 0 {
		return false, nil
	}
	first, body := rows[0], rows
	if hasLabels(rows) {
		body = rows[1:]
	}
	numbersFrom := func(field int) bool {
		return all(body, func(row table.Row) bool { return len(row.Cells) > field && areNumeric(row.Cells[field:]) })
	}
	hasFractions := func(field int) bool {
		return slices.ContainsFunc(body, func(row table.Row) bool { return isFraction(row.Cell(field)) })
	}
	switch {
	case len(body) == 0 || !numbersFrom(1):
		return false, nil
	case len(first.Cells[0]) == 0 && first.Filled() > 1 && (!numbersFrom(0) || areNumeric(first.Cells[1:])):
		return true, nil // An empty corner, with labels that pandas' index of triplets is not.
	case numbersFrom(0) && hasFractions(rowField) && hasFractions(columnField) && !s.IDsAsNames:
	case width < 4 || len(body) < len(rows) && !hasNumber(first) || holdsTimes(body, width-1):
		return false, nil
	case width == 4 && len(body) == len(rows) && !repeatsPosition(body):
		return false, nil
	}
	return false, textio.OnLine(first.Line, textio.Errorf(
		"it is not clear whether these %d fields are a dense matrix or start with a row, a column and a value: give %s or %s",
		width, s.Option("DenseTable", nil), s.Option("Fields", byPosition(min(width, 3)))))
}

func withoutTitles(head []table.Row, width int) []table.Row {
	for len(head) > 0 && isTitle(head[0], width) {
		head = head[1:]
	}
	return head
}

// hasLabels reports whether the first row names the columns.
func hasLabels(rows []table.Row) bool {
	first := rows[0]
	return len(first.Cells[0]) == 0 || !areNumeric(first.Cells[1:]) ||
		!isNumeric(first.Cells[0]) && len(rows) > 1 && all(rows[1:], startsWithNumber)
}

// areNumeric lets a row end in delimiters.
func areNumeric(cells [][]byte) bool {
	for len(cells) > 0 && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return all(cells, isNumeric)
}

func all[E any](items []E, holds func(E) bool) bool {
	return !slices.ContainsFunc(items, func(item E) bool { return !holds(item) })
}

// isFraction leaves aside what may be a grouped id, such as 1.000.
func isFraction(cell []byte) bool {
	mark := bytes.LastIndexAny(cell, ".,")
	_, isWhole := wholeNumber(cell, '.', ',')
	return mark >= 0 && !isWhole && len(bytes.Trim(cell[mark+1:], "0")) > 0
}

func repeatsPosition(rows []table.Row) bool {
	seen := map[[2]string]bool{}
	for _, row := range rows {
		seen[[2]string{string(row.Cell(rowField)), string(row.Cell(columnField))}] = true
	}
	return len(seen) < len(rows)
}

// A grid is where a dense table has its labels and its numbers.
type grid struct {
	firstLine   int
	header      []string // or nil
	labels, end int      // The numbers are the cells from labels, 0 or 1, up to end.
}

func (r *reader) findGrid(head []table.Row, width int) (g grid, err error) {
	rows := withoutTitles(head, min(width, max(2, width-1))) // The header may lack its corner.
	if len(rows) == 0 {
		rows = head
	}
	first, body := rows[0], rows
	if g.firstLine, g.end = first.Line, filledWidth(first); hasLabels(rows) {
		for _, cell := range first.Cells[:g.end] {
			if err := entries.AppendName(r.c, &g.header, cell, r.s); err != nil {
				return g, textio.OnLine(first.Line, err)
			}
		}
		if g.firstLine, body = first.Line+1, rows[1:]; len(body) > 0 && filledWidth(body[0]) == g.end+1 {
			g.header, g.end = slices.Insert(g.header, 0, ""), g.end+1 // R leaves out the corner.
		}
	}
	if !all(body, startsWithNumber) || g.header != nil && (g.header[0] == "" || isIDName(g.header[0]) || areNumeric(first.Cells[1:])) {
		g.labels = 1
	}
	return g, nil
}

func filledWidth(row table.Row) int {
	width := len(row.Cells)
	for len(row.Cells[width-1]) == 0 {
		width--
	}
	return width
}

func (r *reader) readDense(rows *table.Reader, head []table.Row, width int) (*codec.File, error) {
	g, err := r.findGrid(head, width)
	if err != nil {
		return nil, err
	}
	f, count := &codec.File{}, 0
	if g.header != nil {
		f.ColumnNames = g.header[g.labels:]
	}
	if !r.s.DenseTable {
		f.Notes = []string{fmt.Sprintf("the table is taken for a dense matrix with labels; %s says otherwise", r.s.Option("Fields", nil))}
	}
	r.list = entries.NewList(r.c, 0, r.values.Type)
	for rows.Next() {
		if row := rows.Row(); row.Line >= g.firstLine && !isRemark(row) {
			if err := r.addDense(f, g, row); err != nil {
				return nil, textio.OnLine(row.Line, err)
			}
			count++
		}
	}
	if err := cmp.Or(rows.Err(), r.decimals.Check(), r.flush()); err != nil {
		return nil, err
	}
	for _, names := range [][]string{f.RowNames, f.ColumnNames} {
		if n := len(names); n > 0 && totalName.MatchString(names[n-1]) {
			f.Notes = append(f.Notes, fmt.Sprintf("%s is read as a part of the matrix; if it sums the rest, remove it", textio.Quote(names[n-1])))
		}
	}
	f.Tensor, err = r.list.Dense([]int{count, g.end - g.labels})
	return f, err
}

var totalName = regexp.MustCompile(`(?i)^(grand )?(totals?|sum|all)$`)

func (r *reader) addDense(f *codec.File, g grid, row table.Row) error {
	if width := filledWidth(row); width != g.end {
		return textio.Errorf("the row has %d cells, and the first has %d: %s", width, g.end, list(row))
	}
	if g.labels > 0 {
		if err := entries.AppendName(r.c, &f.RowNames, row.Cells[0], r.s); err != nil {
			return err
		}
	}
	for field := g.labels; field < g.end; field++ {
		r.fields[valueField] = field
		if err := r.addValue(row); err != nil {
			return err
		}
	}
	return nil
}
