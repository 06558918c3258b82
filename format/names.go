package format

import (
	"bytes"
	"context"
	"io"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/textio"
)

// ReadNames reads a text file that has one name a line, such as the names of a
// matrix's rows. Blanks at a line's end are dropped, and a blank line is an empty
// name. The file may be compressed, and [Encoding] applies to it.
func ReadNames(ctx context.Context, path string, opts ...lacuna.Option) ([]string, error) {
	return readNames(call.New(ctx, "format.ReadNames", opts), input{name: path}, opts)
}

// DecodeNames is [ReadNames] for a stream. The name stands for it in errors.
func DecodeNames(ctx context.Context, r io.Reader, name string, opts ...lacuna.Option) ([]string, error) {
	return readNames(call.New(ctx, "format.DecodeNames", opts), input{name, r}, opts)
}

func readNames(c call.Call, in input, opts []lacuna.Option) ([]string, error) {
	names, err := visit(c, in, &codec.Format{}, codec.NewSettings(opts), nil, namesIn)
	return names, c.Wrap(codec.InFile(in.name, err))
}

func namesIn(c call.Call, src *codec.Source, s *codec.Settings) ([]string, error) {
	lines, err := textio.NewReader(c, src, s.Encoding)
	if err != nil {
		return nil, err
	}
	names := []string{}
	for lines.Next() {
		if err := entries.AppendName(c, &names, bytes.TrimRight(lines.Line(), " \t"), s); err != nil {
			return nil, textio.OnLine(lines.Number(), err)
		}
	}
	return names, lines.Err()
}
