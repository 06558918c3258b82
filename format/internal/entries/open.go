package entries

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Open returns the lines of a source.
func Open(c call.Call, src *codec.Source, s *codec.Settings) (*textio.Reader, error) {
	r, err := textio.NewReader(c, src, s.Encoding)
	if errors.Is(err, textio.ErrZeroByte) {
		err = fmt.Errorf("%w; if it is UTF-16, give %s or %s", err,
			s.Option("Encoding", "utf-16le"), s.Option("Encoding", "utf-16be"))
	}
	return r, err
}

// NoteCut adds a note where a text that programs write ends in the middle of a line.
func NoteCut(notes []string, r *textio.Reader) []string {
	if r.Unended() {
		return append(notes, "the last line has no end, so the file may be cut short inside its last number")
	}
	return notes
}

// OpenTable returns the rows of a source, in a dialect that the settings complete.
func OpenTable(c call.Call, src *codec.Source, d table.Dialect, s *codec.Settings) (*table.Reader, error) {
	if d.Delimiter = MarkOf(s.Delimiter); s.Delimiter == "::" {
		d.Delimiter = table.DoubleColon
	} else if len(s.Delimiter) > 1 || d.Delimiter >= utf8.RuneSelf || strings.ContainsAny(s.Delimiter, "\"\r\n") {
		return nil, fault.Errorf(fault.Invalid, "the delimiter is \"::\" or one ASCII character other than a quote, not %q", s.Delimiter)
	}
	var known bool
	if d.Quoting, known = quotings[s.Quoting]; !known {
		return nil, fault.Errorf(fault.Invalid, `the quoting is "csv" or "none", not %q`, s.Quoting)
	}
	d.Explain = func(err error) error {
		if errors.Is(err, table.ErrSwallowed) {
			return fmt.Errorf("%w: give %s or %s", err, s.Option("Quoting", "csv"), s.Option("Quoting", "none"))
		}
		return err
	}
	lines, err := Open(c, src, s)
	if err != nil {
		return nil, err
	}
	return table.NewReader(lines, d)
}

var quotings = map[string]table.Quoting{"": table.QuotesByDelimiter, "csv": table.QuotesEnclose, "none": table.QuotesAreText}

// MarkOf returns the character of a setting, or 0 where it was not given.
func MarkOf(setting string) byte { return (setting + "\x00")[0] }
