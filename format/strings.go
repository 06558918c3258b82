package format

import (
	"context"
	"io"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/format/internal/jsonl"
	"github.com/lacuna-sparse/lacuna/format/internal/records"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Strings is a list of strings from a file. Blank rows keep their positions, as
// empty strings, but those at the file's end are left out.
type Strings struct {
	Texts []string
	// IDs is nil without [IDColumn]. Only an empty text can have an empty id,
	// and no other id stands twice.
	IDs []string
	// TrailingBlanks counts the blank rows that were left out. They are a gap in
	// most files, but the last names of a matrix's rows may be empty.
	TrailingBlanks int
	// Notes says, in words for the user, what reading the file had to assume.
	Notes []string

	_ struct{}
}

var (
	textColumnKey = call.Key[string]{Name: "format.TextColumn", Takers: "format.*Strings"}
	idColumnKey   = call.Key[string]{Name: "format.IDColumn", Takers: "format.*Strings"}
)

// TextColumn picks the column that [ReadStrings] reads by its name in the header. A table of one column needs
// none. [DecodeStrings] takes it too.
func TextColumn(name string) lacuna.Option { return textColumnKey.Set(name) }

// IDColumn has [ReadStrings] read each row's id from the named column. [DecodeStrings] takes it too.
func IDColumn(name string) lacuna.Option { return idColumnKey.Set(name) }

// ReadStrings reads one column of a table, as [OpenTable] opens it, or else a string
// from each line, such as the names of a matrix's rows. Blanks at a line's end are
// dropped. JSON Lines are plain lines too, unless a column is named or [As] is
// given. A file without any string is an error.
func ReadStrings(ctx context.Context, path string, opts ...lacuna.Option) (*Strings, error) {
	return readStrings(call.New(ctx, "format.ReadStrings", opts), input{name: path}, opts)
}

// DecodeStrings is [ReadStrings] for a stream. The name stands for it in errors.
func DecodeStrings(ctx context.Context, r io.Reader, name string, opts ...lacuna.Option) (*Strings, error) {
	return readStrings(call.New(ctx, "format.DecodeStrings", opts), input{name, r}, opts)
}

func readStrings(c call.Call, in input, opts []lacuna.Option) (*Strings, error) {
	s, textName, idName := codec.NewSettings(opts), textColumnKey.Get(opts, ""), idColumnKey.Get(opts, "")
	if textName+idName+s.Format == "" && TableFormatOf(in.name) == jsonl.Records.Name {
		s.Format = records.Lines.Name
	}
	t, err := openTable(c, in, []string{textName, idName}, s)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	r := stringsReader{Table: t, list: &Strings{Notes: t.Notes()}}
	if r.text, err = t.Column(textName); err != nil {
		return nil, err
	}
	if !isBlank(idName) {
		r.id, _ = t.Column(idName) // Opening has found it.
		r.idLines = map[string]int{}
	}
	for t.Next() {
		if err := r.add(); err != nil {
			return nil, t.wrap(err)
		}
	}
	if err := t.Err(); err != nil {
		return nil, err
	}
	return r.finish()
}

type stringsReader struct {
	*Table
	list       *Strings
	texts, ids entries.Texts
	text, id   int
	idLines    map[string]int // nil without ids
}

// add appends the record, after a slot for each blank row above it.
func (r *stringsReader) add() error {
	text := r.Cell(r.text)
	if err := r.put(&r.texts, text); err != nil || r.idLines == nil {
		return err
	}
	id := r.Cell(r.id)
	switch line, seen := r.idLines[id]; {
	case id == "" && text != "":
		return r.Errorf("the id is empty beside %s", textio.Quote(text))
	case seen:
		return r.Errorf("the id %s is already on %s %d", textio.Quote(id), r.file.Unit, line)
	case id != "":
		r.idLines[id] = r.Line()
	}
	return r.put(&r.ids, id)
}

func (r *stringsReader) put(list *entries.Texts, text string) (err error) {
	for err == nil && list.Len() < r.Row() {
		err = list.Add(r.c, "")
	}
	if err == nil {
		err = list.Add(r.c, text)
	}
	if err != nil {
		return r.onLine(err)
	}
	return nil
}

func (r *stringsReader) finish() (_ *Strings, err error) {
	list := r.list
	if list.Texts, err = r.texts.Take(r.c); err == nil {
		list.IDs, err = r.ids.Take(r.c)
	}
	if err != nil {
		return nil, r.wrap(err)
	}
	for r.kind == records.Lines && len(list.Texts) > 0 && isBlank(list.Texts[len(list.Texts)-1]) {
		list.Texts = list.Texts[:len(list.Texts)-1]
	}
	switch list.TrailingBlanks = r.Row() - len(list.Texts); {
	case len(list.Texts) > 0:
		return list, nil
	case r.kind == records.Lines:
		return nil, r.wrap(codec.Malformedf("the file is empty"))
	}
	return nil, r.wrap(codec.Malformedf("%s names the columns, but the file has no rows below that", r.file.Header))
}
