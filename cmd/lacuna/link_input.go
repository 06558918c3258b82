package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/link"
)

// A linkSide is the columns of an input that link needs. Its blank rows are nil, so that
// rows keep their numbers.
type linkSide struct {
	link.Table
	records int // the rows that are not blank

	// Positions in the table: of the compared and then the blocked columns, of the others
	// that the result carries, and of the ids, or -1.
	fields, carried []int
	id              int
	ids             map[string]int // only where --truth needs them
}

func (s *linkSide) nameOf(field int) string { return s.Columns[s.fields[field]] }

func (s *linkSide) withoutBlanks(rows []int) []int {
	return slices.DeleteFunc(rows, func(row int) bool { return s.Rows[row] == nil })
}

// read reads input i.
func (l *linking) read(ctx context.Context, a *app, paths []string, i int) (*linkSide, error) {
	var fields []string
	for _, field := range slices.Concat(l.on, l.block) {
		fields = append(fields, []string{field.Left, field.Right}[i])
	}
	in := &input{path: paths[i]}
	file, err := a.openTable(ctx, "reading "+in.String(), &l.tables, paths, i, slices.Concat(fields, l.keep[i])...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, id := &linkSide{Table: link.Table{Name: in.String()}, id: -1}, l.tables.id(paths, i)
	chosen, err := l.choose(s, file, fields, l.keep[i], id)
	if err != nil {
		return nil, err
	}
	for file.Next() {
		cells := make([]string, len(chosen))
		for j, column := range chosen {
			cells[j] = file.Cell(column)
		}
		s.Rows = append(append(s.Rows, make([][]string, file.Row()-len(s.Rows))...), cells)
		s.records++
	}
	if err := file.Err(); err != nil || id == "" {
		return s, err
	}
	ids, err := s.IDs(s.Columns[s.id])
	if l.truth != "" {
		s.ids = ids
	}
	return s, err
}

// choose gives a side its columns, and returns their positions in the file.
func (l *linking) choose(s *linkSide, file *format.Table, fields, kept []string, id string) (chosen []int, err error) {
	names := file.Columns()
	take := func(column int) int {
		if !slices.Contains(chosen, column) {
			chosen, s.Columns = append(chosen, column), append(s.Columns, names[column])
		}
		return slices.Index(chosen, column)
	}
	named := func(name string) int {
		column, failure := file.Column(name)
		if failure != nil {
			err = failure
			return 0
		}
		return take(column)
	}
	carry := func(at int) {
		if !slices.Contains(s.fields[:len(l.on)], at) && !slices.Contains(s.carried, at) {
			s.carried = append(s.carried, at)
		}
	}
	for _, name := range fields {
		s.fields = append(s.fields, named(name))
	}
	if id != "" {
		s.id = named(id)
	}
	for _, name := range kept {
		carry(named(name))
	}
	for column := range names {
		if l.keepAll && take(column) != s.id {
			carry(take(column))
		}
	}
	return chosen, err
}

// rowOf is the inverse of key.
func (s *linkSide) rowOf(key string) (row int, known bool) {
	if key = strings.TrimSpace(key); s.id >= 0 {
		row, known = s.ids[key]
		return row, known
	}
	row, err := strconv.Atoi(key)
	return row, err == nil && 0 <= row && row < len(s.Rows)
}

// readTruth reads the pairs of rows that the first two columns of a table name.
func (r linkResult) readTruth(ctx context.Context, a *app, path string) (pairs [][2]int, err error) {
	file, err := format.OpenTable(ctx, path, a.stage("reading "+path)...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header := file.Columns()
	if len(header) < 2 {
		return nil, fault.Errorf(fault.Invalid, "%s: true pairs take two columns of a table, such as a .csv file", path)
	}
	left, hasLeft := r.left.rowOf(header[0])
	if right, hasRight := r.right.rowOf(header[1]); hasLeft && hasRight { // It has no header.
		pairs = append(pairs, [2]int{left, right})
	}
	for file.Next() {
		keys := [2]string{file.Cell(0), file.Cell(1)}
		if strings.TrimSpace(keys[0]) == "" || strings.TrimSpace(keys[1]) == "" { // as --unmatched writes a row
			continue
		}
		var rows [2]int
		for i, s := range []*linkSide{r.left, r.right} {
			var known bool
			if rows[i], known = s.rowOf(keys[i]); !known && s.id < 0 {
				return nil, file.Errorf("%s has no row %q; rows count from 0, unless --id names them", s.Name, keys[i])
			} else if !known {
				return nil, file.Errorf("%s has no id %q", s.Name, keys[i])
			}
		}
		pairs = append(pairs, rows)
	}
	return pairs, file.Err()
}
