package format

import (
	"cmp"
	"context"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Column is one of a table that is written.
type Column struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	Name string
	// DType is tensor.Int64, tensor.Float32 or tensor.Float64 for numbers, and zero for text.
	DType tensor.DType
}

// WriteTable writes a table in the format of the extension or of [As]; see [TableFormats]. It
// calls produce once, which hands each row to emit. A cell is a string in a column of text, an
// int or int64 in one of integers, and a float32 or float64 in one of floats; nil is a missing
// value. Text stays text: no spreadsheet takes it for a formula, and [OpenTable] gives it back.
//
// The file is replaced as by [Write]. An error from produce is returned as it is.
func WriteTable(
	ctx context.Context, path string, columns []Column, produce func(emit func(cells ...any) error) error, opts ...lacuna.Option,
) error {
	return writeTable(call.New(ctx, "format.WriteTable", opts), output{name: path}, columns, produce, opts)
}

// EncodeTable is [WriteTable] for a stream, named as for [Encode]. It leaves out the byte-order
// mark by which Excel knows that a CSV file is UTF-8.
func EncodeTable(
	ctx context.Context, w io.Writer, name string, columns []Column, produce func(emit func(cells ...any) error) error,
	opts ...lacuna.Option,
) error {
	return writeTable(call.New(ctx, "format.EncodeTable", opts), output{name, w}, columns, produce, opts)
}

func writeTable(c call.Call, out output, columns []Column, produce func(func(...any) error) error, opts []lacuna.Option) error {
	fail := func(err error) error { return c.Wrap(codec.InFile(out.name, err)) }
	s := codec.NewSettings(opts)
	kind, compression, err := tableFormatOfOutput(out.name, s)
	if err != nil {
		return fail(err)
	}
	checked, err := checkColumns(columns)
	if err != nil {
		return fail(err)
	}
	var ofProducer error
	fill := func(emit func([]records.Cell) error) (failed error) {
		row := make([]records.Cell, len(columns))
		ofProducer = produce(func(cells ...any) error {
			if failed == nil {
				failed = cmp.Or(c.Context().Err(), setRow(row, checked, cells))
			}
			if failed == nil {
				failed = emit(row)
			}
			if failed == nil {
				return nil
			}
			return fail(failed)
		})
		return cmp.Or(ofProducer, failed)
	}
	err = out.fill(c, compression, func(w io.Writer) error {
		if kind == csvTables && out.stream == nil {
			if _, err := io.WriteString(w, "\ufeff"); err != nil {
				return err
			}
		}
		return kind.Write(w, checked, s, fill)
	})
	return cmp.Or(ofProducer, fail(err))
}

func checkColumns(columns []Column) (checked []records.Column, err error) {
	if len(columns) == 0 {
		return nil, fault.Errorf(fault.Invalid, "a table needs a column")
	}
	for _, column := range columns {
		switch name := textio.Quote(column.Name); {
		case !slices.Contains([]tensor.DType{0, tensor.Int64, tensor.Float32, tensor.Float64}, column.DType):
			return nil, fault.Errorf(fault.Invalid, "the column %s cannot hold %v", name, column.DType)
		case !utf8.ValidString(column.Name):
			return nil, fault.Errorf(fault.Invalid, "the column's name %s is not valid UTF-8", name)
		case slices.ContainsFunc(checked, func(other records.Column) bool { return other.Name == column.Name }):
			return nil, fault.Errorf(fault.Invalid, "two columns are named %s", name)
		}
		checked = append(checked, records.Column{Name: column.Name, DType: column.DType})
	}
	return checked, nil
}

func setRow(row []records.Cell, columns []records.Column, cells []any) error {
	if len(cells) != len(row) {
		return fault.Errorf(fault.Shape, "a row of %d cells does not fit %d columns", len(cells), len(row))
	}
	for i, cell := range cells {
		var fits bool
		switch dtype := columns[i].DType; value := cell.(type) {
		case nil:
			row[i], fits = records.Cell{Missing: true}, true
		case string:
			if row[i], fits = (records.Cell{Text: value}), dtype == 0; !utf8.ValidString(value) {
				return fault.Errorf(fault.Invalid, "%s is not valid UTF-8", textio.Quote(value))
			}
		case int:
			row[i], fits = records.Cell{Int: int64(value)}, dtype == tensor.Int64
		case int64:
			row[i], fits = records.Cell{Int: value}, dtype == tensor.Int64
		case float32:
			row[i], fits = records.Cell{Float: float64(value)}, dtype == tensor.Float32 || dtype == tensor.Float64
		case float64:
			row[i], fits = records.Cell{Float: value}, dtype == tensor.Float32 || dtype == tensor.Float64
		}
		if !fits {
			return fault.Errorf(fault.Invalid, "a %T does not fit the column %s", cell, textio.Quote(columns[i].Name))
		}
	}
	return nil
}
