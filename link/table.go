package link

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// A Table is rows of text under named columns. A cell is missing if it has no letter
// or digit, if it is NA, N/A, n/a, #N/A, NULL, null, NaN or \N, or if its row ends before it.
type Table struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Name    string // for messages, such as a file's; it may be empty
	Columns []string
	Rows    [][]string
}

// column returns the position of the column with the given name. Space around names
// is ignored, and so is case unless it decides. The error for an unknown name lists
// the columns.
func (t Table) column(name string) (int, error) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		isNamed := func(column string) bool { return same(strings.TrimSpace(column), strings.TrimSpace(name)) }
		if at := slices.IndexFunc(t.Columns, isNamed); at >= 0 {
			if slices.ContainsFunc(t.Columns[at+1:], isNamed) {
				return 0, fault.Errorf(fault.Invalid, "%s has more than one column %q", t.title(), name)
			}
			return at, nil
		}
	}
	quoted := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		quoted[i] = fmt.Sprintf("%q", strings.TrimSpace(column))
	}
	return 0, fault.Errorf(fault.Invalid, "%s has no column %q; its columns are %s", t.title(), name, strings.Join(quoted, ", "))
}

// IDs returns the row of each value in a column of identifiers, without the space
// around it. A value that is repeated is an error, and so is an empty one, unless its whole row is.
func (t Table) IDs(column string) (map[string]int, error) {
	at, err := t.column(column)
	if err != nil {
		return nil, err
	}
	rows := make(map[string]int, len(t.Rows))
	for row, cells := range t.Rows {
		id := strings.TrimSpace(cell(cells, at))
		if id == "" {
			if !slices.ContainsFunc(cells, func(value string) bool { return strings.TrimSpace(value) != "" }) {
				continue
			}
			return nil, fault.Errorf(fault.Invalid, "%s has no id in row %d of column %q", t.title(), row, column)
		}
		if first, seen := rows[id]; seen {
			return nil, fault.Errorf(fault.Invalid, "%s repeats the id %q, in rows %d and %d of column %q", t.title(), id, first, row, column)
		}
		rows[id] = row
	}
	return rows, nil
}

func (t Table) title() string { return cmp.Or(t.Name, "the table") }

func cell(row []string, at int) string {
	if at < len(row) {
		return row[at]
	}
	return ""
}

// A Field is a column of the left table and the column of the right one that it is
// compared with.
type Field struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	Left  string
	Right string // if empty, the same as Left
	// Weight multiplies what the data show the field to be worth. Zero stands for 1.
	Weight float64
}

// On returns the fields for columns that have the same name in both tables.
func On(columns ...string) []Field {
	fields := make([]Field, len(columns))
	for i, column := range columns {
		fields[i].Left = column
	}
	return fields
}

// mostFields lets a set of fields be one word.
const mostFields = 64

func checkFields(on []Field) error {
	if len(on) == 0 || len(on) > mostFields {
		return fault.Errorf(fault.Invalid, "rows are compared on 1 to %d fields, not %d", mostFields, len(on))
	}
	for _, field := range on {
		if !(field.Weight >= 0) || math.IsInf(field.Weight, 0) {
			return fault.Errorf(fault.Invalid, "the weight of %q must be a positive number, not %v", field.Left, field.Weight)
		}
	}
	return nil
}

// A source is a table with the positions of the columns that matter.
type source struct {
	Table
	compared, blocked []int
}

func newSource(t Table, isRight bool, on, block []Field) (source, error) {
	var positions []int
	for _, field := range slices.Concat(on, block) {
		name := field.Left
		if isRight {
			name = cmp.Or(field.Right, field.Left)
		}
		at, err := t.column(name)
		if err != nil {
			return source{}, err
		}
		positions = append(positions, at)
	}
	if len(t.Rows) == 0 {
		return source{}, fault.Errorf(fault.Invalid, "%s is empty: it has no rows below its header", t.title())
	}
	return source{t, positions[:len(on)], positions[len(on):]}, nil
}
