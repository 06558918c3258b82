package records

import (
	"bytes"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// Lines is plain text, with a record on each line and no header.
var Lines = &Format{Name: "txt", Open: openLines}

func openLines(c call.Call, src *codec.Source, needed []string, s *codec.Settings) (*Table, error) {
	if len(needed) > 0 {
		return nil, fault.Errorf(fault.Invalid, "plain lines have no column %q", needed[0])
	}
	text, err := entries.Open(c, src, s)
	if err != nil {
		return nil, err
	}
	return &Table{Rows: &lines{text: text}, Columns: []string{"text"}, Header: "plain text", Unit: "line"}, nil
}

type lines struct {
	text *textio.Reader
	line []byte
}

func (l *lines) Next() bool {
	for l.text.Next() {
		if l.line = bytes.TrimRight(l.text.Line(), " \t"); len(l.line) > 0 {
			return true
		}
	}
	return false
}

func (l *lines) Line() int                { return l.text.Number() }
func (l *lines) Lines() int               { return l.text.Number() }
func (l *lines) Cell(int) ([]byte, error) { return l.line, nil }
func (l *lines) Err() error               { return l.text.Err() }
