package xlsx

import (
	"cmp"
	"errors"
	"io"
	"math"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	// Excel keeps 15 digits of a number, so a longer one is written as text.
	longestExact = 1e15 - 1
	textWidth    = 24 // in characters
	advice       = "write CSV or Parquet"
)

type writer struct {
	s                  *codec.Settings
	sheet              *excelize.StreamWriter
	columns            []records.Column
	textStyle, written int
	warned             bool
}

func write(out io.Writer, columns []records.Column, s *codec.Settings, fill records.Filler) (err error) {
	book := excelize.NewFile()
	defer func() { err = cmp.Or(err, book.Close()) }() // A large sheet is in a temporary file.
	w := &writer{s: s, columns: columns}
	if err := w.start(book); err != nil {
		return fault.Errorf(fault.Invalid, "%w", err)
	}
	if err := fill(w.add); err != nil {
		return err
	}
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	return book.Write(out)
}

// start writes a bold header that stays in view.
func (w *writer) start(book *excelize.File) (err error) {
	first := book.GetSheetName(0)
	name := cmp.Or(w.s.Sheet, first)
	if err := book.SetSheetName(first, name); err != nil {
		return err
	}
	if w.sheet, err = book.NewStreamWriter(name); err != nil {
		return err
	}
	// In this format, text stays text even after its cell is edited.
	if w.textStyle, err = book.NewStyle(&excelize.Style{NumFmt: textFormat}); err != nil {
		return err
	}
	bold, err := book.NewStyle(&excelize.Style{NumFmt: textFormat, Font: &excelize.Font{Bold: true}})
	header := make([]any, len(w.columns))
	for i, column := range w.columns {
		if header[i] = (excelize.Cell{StyleID: bold, Value: column.Name}); column.DType == 0 {
			err = errors.Join(err, w.sheet.SetColWidth(i+1, i+1, textWidth))
		}
	}
	panes := &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
	return errors.Join(err, w.sheet.SetPanes(panes), w.put(header))
}

func (w *writer) put(values []any) error {
	if w.written++; w.written > excelize.TotalRows {
		return fault.Errorf(fault.TooLarge, "the table is too large for a sheet, which has %d rows: %s", excelize.TotalRows, advice)
	}
	start, err := excelize.CoordinatesToCellName(1, w.written)
	if err != nil {
		return err
	}
	return w.sheet.SetRow(start, values)
}

func (w *writer) add(row []records.Cell) error {
	values := make([]any, len(row))
	for i, cell := range row {
		switch dtype := w.columns[i].DType; {
		case cell.Missing || dtype == 0 && cell.Text == "" || math.IsNaN(cell.Float):
		case dtype == 0:
			if err := w.check(cell.Text); err != nil {
				return err
			}
			values[i] = excelize.Cell{StyleID: w.textStyle, Value: cell.Text}
		case cell.Int < -longestExact || cell.Int > longestExact || math.IsInf(cell.Float, 0):
			values[i] = excelize.Cell{StyleID: w.textStyle, Value: string(cell.AppendNumber(nil, dtype))}
		case dtype == tensor.Int64:
			values[i] = cell.Int
		case dtype == tensor.Float32:
			values[i] = float32(cell.Float)
		default:
			values[i] = cell.Float
		}
	}
	return w.put(values)
}

// check finds the text that excelize would change in silence.
func (w *writer) check(text string) error {
	if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
		return fault.Errorf(fault.TooLarge, "%s is too large for a cell, which has %d characters: %s",
			textio.Quote(text), excelize.TotalCellChars, advice)
	}
	if !w.warned && strings.ContainsFunc(text, isBarredFromXML) {
		w.warned = true
		w.s.Warnf("xlsx does not keep control characters, as in %s; CSV and Parquet do", textio.Quote(text))
	}
	return nil
}

func isBarredFromXML(char rune) bool {
	return char < ' ' && char != '\t' && char != '\n' && char != '\r' || char == 0xfffe || char == 0xffff
}
