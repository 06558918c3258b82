package parquet

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

const (
	kind       = "Parquet"
	bufferSize = 64 << 10
	batchSize  = 1024 // values
)

func open(c call.Call, src *codec.Source, _ []string, s *codec.Settings) (_ *records.Table, err error) {
	defer records.Guard(kind, &err)
	if magic := string(src.Peek(4)); magic != "PAR1" && magic != "PARE" {
		return nil, codec.Malformedf("this is not a Parquet file; if it is text, give %s", s.Option("As", "csv"))
	}
	at, size, err := src.Whole(c)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(at, int64(size),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(bufferSize))
	if err != nil {
		return nil, codec.Damaged(kind, err)
	}
	r := &rows{groups: file.RowGroups(), group: -1}
	t := &records.Table{Rows: r, Header: "the schema", Unit: "row", Release: r.closeChunks}
	for _, field := range file.Root().Columns() {
		r.addLeaves(t, field)
	}
	return t, nil
}

// rows walks the row groups. Each column follows only as far as its cells are asked for.
type rows struct {
	groups  []parquet.RowGroup
	columns []column

	group, row int64 // the current group, and the row in it from 1
	line       int
}

func (r *rows) addLeaves(t *records.Table, node *parquet.Column) {
	for _, child := range node.Columns() {
		r.addLeaves(t, child)
	}
	if !node.Leaf() {
		return
	}
	name := strings.Join(node.Path(), ".")
	if node.MaxRepetitionLevel() > 0 {
		name = listLevels.Replace(name)
	}
	t.Columns = append(t.Columns, name)
	r.columns = append(r.columns, column{index: node.Index(), isList: node.MaxRepetitionLevel() > 0, spell: spellingOf(node.Type())})
}

// listLevels removes the levels by which writers store a list or a map.
var listLevels = strings.NewReplacer(".list.element", "", ".list.item", "", ".key_value", "")

func (r *rows) Next() bool {
	for r.group < 0 || r.row >= r.groups[r.group].NumRows() {
		if r.closeChunks(); int(r.group)+1 == len(r.groups) {
			return false
		}
		r.group, r.row = r.group+1, 0
	}
	r.row++
	r.line++
	return true
}

func (r *rows) closeChunks() {
	for i := range r.columns {
		if col := &r.columns[i]; col.chunk != nil {
			_ = col.chunk.Close() // It only returns buffers.
			col.chunk, col.values, col.row = nil, nil, 0
		}
	}
}

func (r *rows) Line() int  { return r.line }
func (r *rows) Lines() int { return r.line }
func (r *rows) Err() error { return nil }

func (r *rows) Cell(i int) (_ []byte, err error) {
	defer records.Guard(kind, &err)
	col := &r.columns[i]
	if col.chunk == nil {
		col.chunk = parquet.NewColumnChunkValueReader(r.groups[r.group].ColumnChunks()[col.index])
	}
	for ; col.row < r.row; col.row++ {
		if err := col.readRow(); err != nil {
			return nil, codec.Damaged(kind, err)
		}
	}
	return col.text, nil
}

type column struct {
	index  int
	isList bool
	spell  spelling

	chunk         parquet.ColumnChunkValueReader
	batch, values []parquet.Value // values is the rest of batch
	row           int64           // of text, from 1
	text          []byte
}

// readRow spells the values up to the next that starts a row.
func (col *column) readRow() error {
	col.text = col.text[:0]
	for first := true; first || col.isList; first = false {
		if len(col.values) == 0 {
			if col.batch == nil {
				col.batch = make([]parquet.Value, batchSize)
			}
			n, err := col.chunk.ReadValues(col.batch)
			if col.values = col.batch[:n]; n == 0 && errors.Is(err, io.EOF) && !first {
				return nil
			} else if n == 0 {
				return cmp.Or(err, io.ErrNoProgress)
			}
		}
		value := col.values[0]
		if !first && value.RepetitionLevel() == 0 {
			return nil
		}
		if col.values = col.values[1:]; value.IsNull() {
			continue
		}
		if len(col.text) > 0 {
			col.text = append(col.text, ", "...)
		}
		col.text = col.spell(col.text, value)
	}
	return nil
}
