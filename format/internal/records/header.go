package records

import (
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

// FindHeader picks the header among the first rows of a grid that are not blank. It is the
// first with the needed names, or without any the likely one, which its shape suggests.
// It returns a table without Rows, and the header's line.
func FindHeader(head []table.Row, likely table.Row, needed []string, unit string) (t *Table, line int, err error) {
	tableOf := func(header table.Row) *Table {
		return &Table{Columns: textsOf(header), Header: fmt.Sprintf("%s %d", unit, header.Line), Unit: unit}
	}
	if t = tableOf(likely); len(needed) == 0 {
		if likely.Line > head[0].Line {
			t.Notes = []string{fmt.Sprintf("what stands above %s is taken for a title", t.Header)}
		}
		return t, likely.Line, nil
	}
	missing := firstMissing(t.Columns, needed)
	for _, row := range head {
		// A title may be the name of a column.
		if isTitle := row.Filled() == 1 && row.Line < likely.Line && missing < 0; !isTitle && firstMissing(textsOf(row), needed) < 0 {
			return tableOf(row), row.Line, nil
		}
	}
	return nil, 0, NoColumn(needed[missing], t.Header, t.Columns)
}

func firstMissing(columns, needed []string) int {
	return slices.IndexFunc(needed, func(name string) bool { return Find(columns, name) < 0 })
}

func textsOf(row table.Row) []string {
	texts := make([]string, len(row.Cells))
	for i, cell := range row.Cells {
		texts[i] = string(cell)
	}
	return texts
}
