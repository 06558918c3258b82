package format

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ReadMatrix reads a file of any format as a CSR matrix of T. It is [Read] and
// then [ToMatrix], but parses text straight to T.
func ReadMatrix[T tensor.Element](
	ctx context.Context, path string, opts ...lacuna.Option,
) (*sparse.Compressed[T], error) {
	return readAs[*sparse.Compressed[T], T](call.New(ctx, "format.ReadMatrix", opts), path, codec.ToCSR, opts)
}

// ReadDense reads a file of any format as a dense tensor of T. It is [Read] and
// then [ToDense].
func ReadDense[T tensor.Element](ctx context.Context, path string, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return readAs[*tensor.Dense[T], T](call.New(ctx, "format.ReadDense", opts), path, codec.ToDense, opts)
}

func readAs[Form Tensor, T tensor.Element](
	c call.Call, path string, to conversion, opts []lacuna.Option,
) (result Form, err error) {
	s := codec.NewSettings(opts)
	s.Type = tensor.DTypeOf[T]()
	f, err := read(c, input{name: path}, s)
	if err != nil {
		return result, err
	}
	return convert[Form, T](c, f, to, opts)
}

// Read reads a file, or a 10x folder, in its own form and element type, with its
// names and labels. Types narrower than Lacuna's are widened. Progress counts
// the file's bytes.
func Read(ctx context.Context, path string, opts ...lacuna.Option) (*File, error) {
	return read(call.New(ctx, "format.Read", opts), input{name: path}, codec.NewSettings(opts))
}

// Decode is [Read] for a stream. The name stands for it in errors, and its
// extension gives the format unless [As] does. An .npz stream is held in memory
// whole, since its directory comes last.
func Decode(ctx context.Context, r io.Reader, name string, opts ...lacuna.Option) (*File, error) {
	return read(call.New(ctx, "format.Decode", opts), input{name, r}, codec.NewSettings(opts))
}

// input is a stream with a name, or without a stream the path of a file.
type input struct {
	name   string
	stream io.Reader
}

func (in input) open(c call.Call, binary bool, s *codec.Settings) (*codec.Source, error) {
	_, method := compress.Split(s.Format)
	binary = binary && method == "" // As("csr.gz") says what the name does not.
	if in.stream == nil {
		return codec.Open(c, in.name, binary)
	}
	return codec.NewSource(c, in.stream, in.name, binary)
}

// visit hands the input to the reader of a format's folders or of its bytes.
func visit[R any](
	c call.Call, in input, kind *codec.Format, s *codec.Settings,
	folder func(call.Call, string, *codec.Settings) (R, error),
	bytes func(call.Call, *codec.Source, *codec.Settings) (R, error),
) (result R, err error) {
	switch {
	case in.stream == nil && folder != nil:
		return folder(c, in.name, s)
	case bytes == nil:
		return result, fault.Errorf(fault.Unsupported, "the %s format is read from a path, not from a stream", kind.Name)
	}
	src, err := in.open(c, kind.Binary, s)
	if err != nil {
		return result, err
	}
	defer src.Close()
	return bytes(c, src, s)
}

func read(c call.Call, in input, s *codec.Settings) (*File, error) {
	content, err := readContent(c, in, s)
	if err != nil {
		return nil, c.Wrap(codec.InFile(in.name, err))
	}
	f := &File{
		Tensor: content.Tensor, RowNames: content.RowNames, ColumnNames: content.ColumnNames,
		Labels: content.Labels, QueryIDs: content.QueryIDs, Notes: content.Notes,
		name: in.name, columns: content.Columns,
	}
	if f.columns.BaseGuessed {
		f.Notes = append(f.Notes, baseNote(f.columns.Base, s))
	}
	return f, nil
}

func readContent(c call.Call, in input, s *codec.Settings) (*codec.File, error) {
	kind, err := formatOfInput(in, s)
	if err != nil {
		return nil, err
	}
	f, err := visit(c, in, kind, s, kind.ReadFolder, kind.Read)
	if err != nil {
		return nil, err
	}
	if s.Type != 0 {
		if f.Tensor, err = codec.Cast(c, f.Tensor, s.Type, s); err != nil {
			return nil, err
		}
	}
	return f, applyWidth(c, f, s)
}

// applyWidth gives a file the width that the user asked for.
func applyWidth(c call.Call, f *codec.File, s *codec.Settings) (err error) {
	if s.Columns == codec.Unset {
		return nil
	}
	shape, mayGrow := f.Tensor.Shape(), f.Columns.WidthGuessed && f.ColumnNames == nil
	f.Columns.WidthGuessed = false
	switch {
	case len(shape) > 0 && shape[len(shape)-1] == s.Columns:
		return nil
	case len(shape) != 2 || shape[1] > s.Columns || !mayGrow:
		return fault.Errorf(fault.Shape, "the shape %v does not fit %s", shape, s.Option("Columns", s.Columns))
	}
	f.Tensor, err = codec.MoveColumns(c, f.Tensor, s.Columns, nil, s)
	return err
}

const baseNoteStart = "indices are taken to count from"

func baseNote(base int, s *codec.Settings) string {
	if base == 0 {
		return baseNoteStart + " 0, since a 0 appears"
	}
	return fmt.Sprintf("%s 1, since no 0 appears; %s says otherwise", baseNoteStart, s.Option("IndexBase", 0))
}

func isBaseNote(note string) bool { return strings.HasPrefix(note, baseNoteStart) }
