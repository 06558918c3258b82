package entries

import (
	"errors"
	"fmt"
	"strings"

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

// OpenTable returns the rows of a source that is likely to have the given style.
func OpenTable(c call.Call, src *codec.Source, style table.Style, s *codec.Settings) (*table.Reader, error) {
	if d := s.Delimiter; len(d) > 1 || strings.ContainsAny(d, "\"\r\n") {
		return nil, fault.Errorf(fault.Invalid, "the delimiter is one ASCII character other than a quote, not %q", d)
	}
	lines, err := Open(c, src, s)
	if err != nil {
		return nil, err
	}
	return table.NewReader(lines, MarkOf(s.Delimiter), style.Delimiter())
}

// MarkOf returns the character of a setting, or 0 where it was not given.
func MarkOf(setting string) byte { return (setting + "\x00")[0] }
