package format

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/format/internal/triplet"
	cells "github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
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

// ReadStrings reads one column of a CSV or TSV table that has a header, or else a
// string from each line, such as the names of a matrix's rows. Blanks at a line's
// end are dropped. A file is a table if its extension says so or a column is
// named, unless [As] gives "csv", "tsv" or "txt". It may be compressed, and
// [Encoding] and [Delimiter] apply. A file without any string is an error.
func ReadStrings(ctx context.Context, path string, opts ...lacuna.Option) (*Strings, error) {
	return readStrings(call.New(ctx, "format.ReadStrings", opts), input{name: path}, opts)
}

// DecodeStrings is [ReadStrings] for a stream. The name stands for it in errors.
func DecodeStrings(ctx context.Context, r io.Reader, name string, opts ...lacuna.Option) (*Strings, error) {
	return readStrings(call.New(ctx, "format.DecodeStrings", opts), input{name, r}, opts)
}

func readStrings(c call.Call, in input, opts []lacuna.Option) (*Strings, error) {
	s := codec.NewSettings(opts)
	column := triplet.Column{TextName: textColumnKey.Get(opts, ""), IDName: idColumnKey.Get(opts, "")}
	named, kind := column.TextName != "" || column.IDName != "", strings.ToLower(s.Format)
	if byName, err := formatOf(in.name, s); err == nil {
		kind = byName.Name
	}
	style, isTable := map[string]cells.Style{"csv": cells.CSV, "tsv": cells.TSV}[kind]
	read := linesIn
	switch {
	case isTable || named && s.Format == "":
		read = func(c call.Call, src *codec.Source, s *codec.Settings) (*Strings, error) {
			err := column.Read(c, src, style, s)
			return &Strings{Texts: column.Texts, IDs: column.IDs, TrailingBlanks: column.TrailingBlanks, Notes: column.Notes}, err
		}
	case s.Format != "" && kind != "txt":
		return nil, c.Errorf(fault.Invalid, "strings are read from txt, csv or tsv, not from %q", s.Format)
	case named:
		return nil, c.Errorf(fault.Invalid, "plain lines have no column %q", cmp.Or(column.TextName, column.IDName))
	}
	list, err := visit(c, in, &codec.Format{}, s, nil, read)
	if err != nil {
		return nil, c.Wrap(codec.InFile(in.name, err))
	}
	return list, nil
}

func linesIn(c call.Call, src *codec.Source, s *codec.Settings) (*Strings, error) {
	text, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	var lines []string
	for text.Next() {
		if err := entries.AppendName(c, &lines, bytes.TrimRight(text.Line(), " \t"), s); err != nil {
			return nil, textio.OnLine(text.Number(), err)
		}
	}
	if err := text.Err(); err != nil {
		return nil, err
	}
	for i, line := range slices.Backward(lines) {
		if strings.TrimSpace(line) != "" {
			return &Strings{Texts: lines[:i+1], TrailingBlanks: len(lines) - (i + 1)}, nil
		}
	}
	return nil, codec.Malformedf("the file is empty")
}
