package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// isDense reports whether a table is a matrix written out in full. One that may as well hold triplets is an error.
func isDense(head []table.Row, width int, s *codec.Settings) (bool, error) {
	if i := usualHeader(head, width); i != absent {
		// Among many labels, such as words, some are usual names by chance.
		header, body := head[i], head[i+1:]
		if fields := usualFields(header); len(header.Cells[0]) == 0 && header.Filled() > 3 && areNumbersFrom(body, 1) &&
			!slices.ContainsFunc(body, startsWithNumber) && repeats(body, fields[:valueField]...) {
			return false, mayBeDense(header, width, s, nil)
		}
		return false, nil
	}
	rows := withoutTitles(head, width)
	if len(rows) == 0 {
		return false, nil
	}
	first, body := rows[0], rows
	if hasLabels(rows) {
		body = rows[1:]
	}
	width = usedWidth(rows, width)
	lacksIndices := func(field int) bool {
		return !s.IDsAsNames && slices.ContainsFunc(body, func(row table.Row) bool { return isFraction(row.Cell(field)) })
	}
	isNumbered := areNumbersFrom(body, 0)
	switch {
	case len(body) == 0 || !areNumbersFrom(body, 1):
		return false, nil
	case len(first.Cells[0]) == 0 && first.Filled() > 1 && (!isNumbered || areNumeric(first.Cells[1:])):
		return true, nil // An empty corner, with labels that pandas' index of triplets is not.
	case listsEntries(body, width):
		return false, nil
	case isNumbered && lacksIndices(rowField) && lacksIndices(columnField):
	case width < 4 || len(body) < len(rows) && !hasNumber(first):
		return false, nil
	case width == 4 && len(body) == len(rows) && !repeats(body, rowField, columnField) && !lacksIndices(columnField) &&
		(!isNumbered || len(body) != width || lastDwarfsRest(body, width)):
		return false, nil
	}
	return false, mayBeDense(first, width, s, byPosition(min(width, 3)))
}

func mayBeDense(first table.Row, width int, s *codec.Settings, fields any) error {
	return textio.OnLine(first.Line, textio.Errorf(
		"it is not clear whether these %d fields are a dense matrix or hold a row, a column and a value: give %s or %s",
		width, s.Option("Dense", nil), s.Option("Fields", fields)))
}

// listsEntries reports whether a table has what a dense matrix seldom has: times
// beside the values, or row ids that repeat, as names, in a sorted list or in a log.
func listsEntries(rows []table.Row, width int) bool {
	recur, isLong := repeats(rows, rowField), len(rows) > width
	for field := valueField + 1; field < width; field++ {
		if holdsTimes(rows, field) || recur && isLong && rises(rows, field) {
			return true
		}
	}
	return recur && (!areNumbersFrom(rows, 0) || isLong && !repeats(rows, rowField, columnField) &&
		(isSorted(rows, rowField) || isSorted(rows, columnField)))
}

func numberIn(row table.Row, field int) float64 {
	plain, _ := new(table.Decimals).Plain(row.Cell(field), 1)
	value, _ := number.Parse[float64](plain) // An absent one is 0.
	return value
}

func isSorted(rows []table.Row, field int) bool {
	return slices.IsSortedFunc(rows, func(a, b table.Row) int { return cmp.Compare(numberIn(a, field), numberIn(b, field)) })
}

func rises(rows []table.Row, field int) bool { return isSorted(rows, field) && !repeats(rows, field) }

// lastDwarfsRest reports whether the last field exceeds all the others, as a time on any clock does.
func lastDwarfsRest(rows []table.Row, width int) bool {
	least, most := math.Inf(1), math.Inf(-1)
	for _, row := range rows {
		least = min(least, numberIn(row, width-1))
		for field := range width - 1 {
			most = max(most, numberIn(row, field))
		}
	}
	return least > most
}

func areNumbersFrom(rows []table.Row, field int) bool {
	return all(rows, func(row table.Row) bool { return len(row.Cells) > field && areNumeric(row.Cells[field:]) })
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

// repeats reports whether two rows agree in one field, or in two.
func repeats(rows []table.Row, fields ...int) bool {
	seen := map[[2]string]bool{}
	for _, row := range rows {
		seen[[2]string{string(row.Cell(fields[0])), string(row.Cell(fields[len(fields)-1]))}] = true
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
	if !r.s.Dense {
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
