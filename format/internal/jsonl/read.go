// Package jsonl reads and writes JSON Lines as sparse embedding models emit
// them: an object for each row, with "indices" and "values" or with a "vector"
// of weights by token.
package jsonl

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Format is JSON Lines.
var Format = &codec.Format{Name: "jsonl", Extensions: []string{".jsonl", ".ndjson"}, Read: read, Write: write}

// A batch holds the rows of one chunk. The columns of tokens are filled in later,
// since they are numbered in the file's order.
type batch struct {
	entries.Batch
	rows   []row
	tokens [][]byte
}

type row struct {
	offset, end int    // in the chunk, and among the entries
	id          []byte // as JSON, or nil
	byToken     bool
	vectorName  string
}

type reader struct {
	c      call.Call
	s      *codec.Settings
	values entries.Values
	base   int
	size   int

	list     *entries.List
	pointers []int
	ids      []string
	tokens   entries.Names

	hasIDs, hasForm bool
	byToken         bool   // as in the first row with a form
	vectorName      string // likewise
	named           bool   // Some id is not just the number of its row.
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	lines, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	r := &reader{
		c: c, s: s, values: entries.NewValues(element.Float64, s), base: entries.Base(s, 0),
		size: src.Size, pointers: []int{0},
	}
	r.list = entries.NewList(c, 1, r.values.Type)
	if err := textio.Parse(lines, r.parse, r.keep); err != nil {
		return nil, err
	}
	if len(r.pointers) == 1 {
		return nil, textio.Errorf("the file has no rows")
	}
	f := &codec.File{ColumnNames: r.tokens.List, Columns: codec.Columns{Base: r.base, WidthGuessed: !r.byToken}}
	if r.byToken && f.ColumnNames == nil {
		f.ColumnNames = []string{}
	}
	if r.named {
		f.RowNames = r.ids
	}
	f.Tensor, err = r.list.Rows(r.pointers, r.list.Extent()[0], s)
	return f, err
}

func (r *reader) parse(b *batch, chunk []byte) (err error) {
	b.rows = b.rows[:0]
	colons := bytes.Count(chunk, []byte{':'})
	if b.tokens, err = call.Grow(r.c, b.tokens[:0], colons); err != nil {
		return err
	}
	if err := b.Reset(r.c, colons+bytes.Count(chunk, []byte{','})); err != nil {
		return err
	}
	for i := 0; i < len(chunk); {
		line, next := textio.LineAt(chunk, i)
		if line = bytes.Trim(line, " \t"); len(line) > 0 {
			row, err := r.parseRow(b, line)
			if err != nil {
				return textio.At(i, err)
			}
			row.offset, row.end = i, len(b.Words)
			b.rows = append(b.rows, row)
		}
		i = next
	}
	return nil
}

// fields holds the members of a row that matter, as JSON.
type fields struct {
	id, indices, values, vector, sparse []byte
	name                                string // of the vector, where a row names them
}

func fieldsOf(object []byte) (f fields, err error) {
	for key, value := range members(object) {
		var field *[]byte
		switch string(unquote(key)) {
		case "id":
			field = &f.id
		case "indices":
			field = &f.indices
		case "values":
			field = &f.values
		case "vector":
			field = &f.vector
		case "sparse_values", "sparseValues", "sparse_vector", "sparse_embedding", "sparse":
			if f.sparse == nil && startsWith(value, '{') {
				f.sparse = value
			}
			continue
		default:
			continue
		}
		if *field != nil {
			return f, textio.Errorf("the object has %s twice", textio.Quote(unquote(key)))
		}
		*field = value
	}
	return f, nil
}

func startsWith(value []byte, char byte) bool { return len(value) > 0 && value[0] == char }

func (r *reader) parseRow(b *batch, line []byte) (row, error) {
	if err := checkObject(line); err != nil {
		return row{}, err
	}
	f, err := fieldsOf(line)
	if err != nil {
		return row{}, err
	}
	result := row{id: f.id}
	if f.id != nil && f.id[0] != '"' && !number.Is(f.id) {
		return row{}, textio.Errorf("the id %s is neither a string nor a number", textio.Quote(f.id))
	}
	if f.indices == nil && (startsWith(f.vector, '{') || f.sparse != nil) {
		vector, isMap := f.sparse, false
		if result.byToken = startsWith(f.vector, '{'); result.byToken {
			vector = f.vector
		}
		if f, isMap, err = r.arraysIn(vector); err != nil {
			return row{}, err
		}
		result.vectorName = f.name
		if result.byToken = result.byToken && isMap; result.byToken {
			return result, r.parseTokens(b, vector)
		} else if isMap {
			return result, r.parseIndexed(b, vector)
		}
	}
	if !startsWith(f.indices, '[') || !startsWith(f.values, '[') {
		return row{}, textio.Errorf(`expected the arrays "indices" and "values", or an object "vector", in %s`,
			textio.Quote(line))
	}
	return result, r.parseArrays(b, f.indices, f.values)
}

// arraysIn finds the arrays of a vector, or of the sparse one among a row's named vectors. A map of weights has none.
func (r *reader) arraysIn(vector []byte) (f fields, isMap bool, err error) {
	if bytes.IndexByte(vector, '[') < 0 {
		return f, true, nil
	}
	// A token may be called "indices", but its weight is no array.
	if f, err := fieldsOf(vector); err == nil && startsWith(f.indices, '[') {
		return f, false, nil
	}
	var names []string
	named := map[string][]byte{}
	for name, value := range members(vector) {
		if startsWith(value, '{') {
			names = append(names, string(unquote(name)))
			named[names[len(names)-1]] = value
		}
	}
	if len(names) == 0 {
		return f, true, nil
	}
	name, err := r.s.PickTensor(names)
	if err != nil {
		return f, false, err
	}
	f, err = fieldsOf(named[name])
	f.name = name
	return f, false, err
}

// parseIndexed takes weights by index, as Milvus has them.
func (r *reader) parseIndexed(b *batch, vector []byte) error {
	for key, weight := range members(vector) {
		index, err := entries.Index(unquote(key), r.base, r.s)
		if err != nil {
			return err
		}
		word, err := r.values.Parse(weight)
		if err != nil {
			return err
		}
		b.Coords, b.Words = append(b.Coords, index), append(b.Words, word)
	}
	return nil
}

func (r *reader) parseTokens(b *batch, vector []byte) error {
	for token, weight := range members(vector) {
		word, err := r.values.Parse(weight)
		if err != nil {
			return err
		}
		name, err := nameOf(token)
		if err != nil {
			return err
		}
		b.tokens, b.Coords, b.Words = append(b.tokens, name), append(b.Coords, 0), append(b.Words, word)
	}
	return nil
}

func (r *reader) parseArrays(b *batch, indices, values []byte) error {
	start := len(b.Words)
	for field := range elements(indices) {
		index, err := entries.Index(field, r.base, r.s)
		if err != nil {
			return err
		}
		b.Coords = append(b.Coords, index)
	}
	for field := range elements(values) {
		word, err := r.values.Parse(field)
		if err != nil {
			return err
		}
		b.Words = append(b.Words, word)
	}
	if len(b.Coords) != len(b.Words) {
		return textio.Errorf("there are %d indices but %d values", len(b.Coords)-start, len(b.Words)-start)
	}
	return nil
}

func (r *reader) keep(b *batch, chunk []byte) (err error) {
	if r.pointers, err = call.Grow(r.c, r.pointers, len(b.rows)); err != nil {
		return err
	}
	start := 0
	for _, row := range b.rows {
		if err := r.keepRow(b, row, start); err != nil {
			return textio.At(row.offset, err)
		}
		start = row.end
	}
	r.list.Estimate(r.size, chunk, &b.Batch)
	return r.list.Add(&b.Batch)
}

func (r *reader) keepRow(b *batch, row row, start int) (err error) {
	index := len(r.pointers) - 1
	isVoid := row.byToken && row.end == start // An empty "vector" goes with any form.
	if index == 0 {
		r.hasIDs = row.id != nil
	}
	switch {
	case r.hasIDs != (row.id != nil):
		return textio.Errorf(`some rows have an "id" and some have none`)
	case !r.hasForm:
		r.hasForm, r.byToken, r.vectorName = !isVoid, row.byToken, row.vectorName
	case isVoid:
	case row.vectorName != r.vectorName:
		return textio.Errorf("the row has the vector %s, but the first has %s", textio.Quote(row.vectorName), textio.Quote(r.vectorName))
	case row.byToken != r.byToken:
		return textio.Errorf("some rows give their columns by index and some by token")
	}
	r.pointers = append(r.pointers, r.list.Len()+row.end)
	for entry := start; r.byToken && entry < row.end && err == nil; entry++ {
		b.Coords[entry], err = r.tokens.Number(r.c, b.tokens[entry], r.s)
	}
	if id := row.id; id != nil && err == nil {
		if r.named = r.named || string(id) != strconv.Itoa(index); id[0] == '"' {
			id, err = nameOf(id)
		}
		err = cmp.Or(err, entries.AppendName(r.c, &r.ids, id, r.s))
	}
	return err
}
