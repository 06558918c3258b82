package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// headRows is how many rows that are not blank may come before the header, and it.
const headRows = 64

var errEmpty = codec.Malformedf("it is empty")

// open takes the named sheet, or else the first visible one that has a header with the needed columns.
func open(c call.Call, src *codec.Source, needed []string, s *codec.Settings) (t *records.Table, err error) {
	defer records.Guard(kind, &err)
	book, err := openWorkbook(c, src, s)
	if err != nil {
		return nil, err
	}
	names, err := sheetsToTry(book, s)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(c.Context())
	whole := make(chan error, 1)
	go func() { whole <- checkSheets(ctx, book) }() // It takes nearly as long as reading does.
	var failure error
	widest := -1 // The error to report is that of the sheet that is most like a table.
	for _, name := range names {
		rows := &sheet{whole: whole}
		if t, err = rows.open(book, name, needed); err == nil {
			if t.Release = cancel; len(names) > 1 {
				t.Notes = append(t.Notes, fmt.Sprintf("the sheet %q is read, of %s; %s says otherwise",
					name, codec.Listing(names), s.Option("Sheet", nil)))
			}
			return t, nil
		}
		if rows.width > widest {
			failure, widest = fmt.Errorf("sheet %q: %w", name, err), rows.width
		}
	}
	defer cancel()
	if errors.Is(failure, errEmpty) {
		failure = cmp.Or(<-whole, failure)
	}
	if len(names) > 1 {
		failure = fmt.Errorf("%w; the sheets are %s", failure, codec.Listing(names))
	}
	return nil, failure
}

func sheetsToTry(book *excelize.File, s *codec.Settings) ([]string, error) {
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, codec.Malformedf("this is not an xlsx workbook: it has no sheets")
	}
	if s.Sheet != "" {
		i := records.Find(names, s.Sheet)
		if i < 0 {
			return nil, fault.Errorf(fault.Invalid, "there is no sheet %q: the workbook has %s", s.Sheet, records.Listing(names))
		}
		return names[i : i+1], nil
	}
	visible := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		isVisible, _ := book.GetSheetVisible(name)
		return !isVisible
	})
	if len(visible) == 0 {
		return names, nil
	}
	return visible, nil
}

// A sheet yields the rows that have something under the header. What stands beside that is a remark.
type sheet struct {
	rows   *excelize.Rows // nil after the last
	whole  <-chan error   // the verdict of checkSheets
	head   []table.Row    // read ahead
	passed int
	width  int

	row table.Row
	err error
}

func (s *sheet) open(book *excelize.File, name string, needed []string) (_ *records.Table, err error) {
	if s.rows, err = book.Rows(name); err != nil {
		return nil, codec.Damaged(kind, err)
	}
	var head []table.Row
	for len(head) < headRows && s.read() {
		if s.row.Filled() > 0 {
			head, s.width = append(head, s.row), max(s.width, s.row.Filled())
		}
	}
	if len(head) == 0 || s.err != nil {
		return nil, cmp.Or(s.err, errEmpty)
	}
	// A title fills no more than half as many cells as the fullest row.
	likely := slices.IndexFunc(head, func(row table.Row) bool { return 2*row.Filled() > s.width })
	t, line, err := records.FindHeader(head, head[likely], needed, "row")
	if err != nil {
		return nil, err
	}
	s.head = slices.DeleteFunc(head, func(row table.Row) bool { return row.Line <= line })
	s.row, s.width, t.Rows = table.Row{Line: line}, len(t.Columns), s
	return t, nil
}

func (s *sheet) read() (ok bool) {
	defer records.Guard(kind, &s.err)
	if s.rows == nil || s.err != nil {
		return false
	}
	if !s.rows.Next() {
		s.rows, s.err = nil, codec.Damaged(kind, s.rows.Error())
		return false
	}
	texts, err := s.rows.Columns()
	s.passed++
	s.row, s.err = table.Row{Cells: make([][]byte, len(texts)), Line: s.passed}, codec.Damaged(kind, err)
	for i, text := range texts {
		s.row.Cells[i] = []byte(strings.Trim(text, " ")) // Nobody sees them, and some formats pad with them.
	}
	return err == nil
}

func (s *sheet) Next() bool {
	for {
		if len(s.head) > 0 {
			s.row, s.head = s.head[0], s.head[1:]
		} else if !s.read() {
			s.row, s.err = table.Row{Line: s.passed}, cmp.Or(<-s.whole, s.err)
			return false
		}
		if s.row.Cells = s.row.Cells[:min(s.width, len(s.row.Cells))]; s.row.Filled() > 0 {
			return true
		}
	}
}

func (s *sheet) Line() int                       { return s.row.Line }
func (s *sheet) Lines() int                      { return s.row.Line }
func (s *sheet) Cell(column int) ([]byte, error) { return s.row.Cell(column), nil }
func (s *sheet) Err() error                      { return s.err }
