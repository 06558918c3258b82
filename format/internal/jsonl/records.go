package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Records is JSON Lines as a table: an object for each record, with a key for each column.
var Records = &records.Format{
	Name: Format.Name, Extensions: append([]string{".json"}, Format.Extensions...), Open: openRecords, Write: writeRecords,
}

// The keys of so many first objects are the columns, since an object may leave out what it lacks.
const headObjects, headBytes = 10_000, 16 << 20

// objects yields the lines that are not blank, as records.
type objects struct {
	text    *textio.Reader
	head    []object // read ahead
	columns map[string]int

	line   int
	values [][]byte // as JSON, by column
	err    error
}

type object struct {
	text []byte
	line int
}

func openRecords(c call.Call, src *codec.Source, _ []string, s *codec.Settings) (*records.Table, error) {
	text, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	r := &objects{text: text, columns: map[string]int{}}
	t := &records.Table{Rows: r, Header: "the start of the file", Unit: "line"}
	for size := 0; len(r.head) < headObjects && size < headBytes; {
		next, ok := r.read()
		if !ok {
			break
		}
		for key := range members(next.text) {
			if _, ok := r.columns[string(unquote(key))]; !ok {
				name := string(unquote(key))
				r.columns[name], t.Columns = len(t.Columns), append(t.Columns, name)
			}
		}
		r.head, size = append(r.head, object{slices.Clone(next.text), next.line}), size+len(next.text)
	}
	if r.values = make([][]byte, len(t.Columns)); len(r.head) == 0 {
		return nil, cmp.Or(r.Err(), textio.Errorf("the file is empty"))
	}
	return t, r.Err()
}

func (r *objects) read() (next object, ok bool) {
	for r.text.Next() {
		if line := bytes.TrimSpace(bytes.TrimPrefix(r.text.Line(), []byte("\ufeff"))); len(line) > 0 {
			r.err = textio.OnLine(r.text.Number(), checkObject(line))
			return object{line, r.text.Number()}, r.err == nil
		}
	}
	return object{}, false
}

func checkObject(line []byte) error {
	if line[0] != '{' {
		return textio.Errorf("expected a JSON object on each line, but found %s", textio.Quote(line))
	}
	if !json.Valid(line) {
		return textio.Errorf("the line is not JSON: %v", json.Unmarshal(line, new(struct{})))
	}
	return nil
}

func (r *objects) Next() (ok bool) {
	var next object
	if len(r.head) > 0 {
		next, r.head = r.head[0], r.head[1:]
	} else if next, ok = r.read(); !ok {
		r.line = r.text.Number()
		return false
	}
	r.line = next.line
	clear(r.values)
	for key, value := range members(next.text) {
		column, ok := r.columns[string(unquote(key))]
		if !ok {
			continue
		}
		if r.values[column] != nil {
			r.err = textio.OnLine(r.line, textio.Errorf("the object has %s twice", textio.Quote(unquote(key))))
			return false
		}
		r.values[column] = value
	}
	return true
}

func (r *objects) Line() int  { return r.line }
func (r *objects) Lines() int { return r.line }
func (r *objects) Err() error { return cmp.Or(r.err, r.text.Err()) }

// Cell gives what is neither a string nor null as it is written, so that a number keeps its digits.
func (r *objects) Cell(column int) ([]byte, error) {
	switch value := r.values[column]; {
	case startsWith(value, '"'):
		return unquote(value), nil
	case startsWith(value, 'n'):
		return nil, nil
	default:
		return value, nil
	}
}

func writeRecords(w io.Writer, columns []records.Column, _ *codec.Settings, fill records.Filler) error {
	var line []byte
	return fill(func(row []records.Cell) error {
		line = appendList(append(line[:0], '{'), 0, len(row), func(dst []byte, i int) []byte {
			dst = append(appendString(dst, columns[i].Name), ':')
			switch cell := row[i]; {
			case cell.Missing || math.IsNaN(cell.Float) || math.IsInf(cell.Float, 0): // JSON has no such numbers.
				return append(dst, "null"...)
			case columns[i].DType == 0:
				return appendString(dst, cell.Text)
			default:
				return cell.AppendNumber(dst, columns[i].DType)
			}
		})
		line = append(line, "}\n"...)
		_, err := w.Write(line)
		return err
	})
}
