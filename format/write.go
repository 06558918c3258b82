package format

import (
	"bufio"
	"context"
	"io"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/atomicfile"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// WriteTensor is [Write] for a tensor without names or labels.
func WriteTensor(ctx context.Context, path string, t Tensor, opts ...lacuna.Option) error {
	return write(call.New(ctx, "format.WriteTensor", opts), output{name: path}, &File{Tensor: t}, opts)
}

// Write writes f in the format that the path's extension names, compressed if
// it then ends in .gz or .zst. Values read back exactly: one that the format
// cannot hold is an error. [Warnings] reports whatever else the format loses.
//
// The file is replaced whole or not at all. Devices and pipes are written directly.
func Write(ctx context.Context, path string, f *File, opts ...lacuna.Option) error {
	return write(call.New(ctx, "format.Write", opts), output{name: path}, f, opts)
}

// Encode is [Write] for a stream. The name stands for it in errors, and its
// extensions give the format and the compression unless [As] and [Compression] do.
func Encode(ctx context.Context, w io.Writer, name string, f *File, opts ...lacuna.Option) error {
	return write(call.New(ctx, "format.Encode", opts), output{name, w}, f, opts)
}

// output is a stream with a name, or without a stream the path of a file.
type output struct {
	name   string
	stream io.Writer
}

func (out output) fill(c call.Call, compression string, write func(io.Writer) error) error {
	const bufferSize = 256 << 10
	pack := func(w io.Writer) error {
		return compress.Write(c.Context(), w, compression, func(w io.Writer) error {
			buffered := bufio.NewWriterSize(w, bufferSize)
			if err := write(buffered); err != nil {
				return err
			}
			return buffered.Flush()
		})
	}
	if out.stream != nil {
		return pack(out.stream)
	}
	return atomicfile.Write(c.Context(), out.name, pack)
}

func write(c call.Call, out output, f *File, opts []lacuna.Option) error {
	if err := f.check(c); err != nil {
		return err
	}
	s := codec.NewSettings(opts)
	kind, compression, err := formatOfOutput(out.name, s)
	if err == nil {
		err = out.fill(c, compression, func(w io.Writer) error { return kind.Write(c, w, f.content(), s) })
	}
	return c.Wrap(codec.InFile(out.name, err))
}
