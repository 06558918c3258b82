package format

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Info describes a file.
type Info struct {
	Format string // one of [Formats]
	Shape  []int
	DType  tensor.DType // the type that [Read] gives
	Layout string       // how the file stores it: "dense", "COO", "CSR" and so on
	// Entries counts what the file stores: repeats count each, a block counts
	// once, and so does a pair of a symmetric matrix.
	Entries int

	_ struct{}
}

// Describe returns a file's shape, type and number of entries. Where the format
// has a header it reads only that, and so does not vouch for the rest; a file of
// any other format is loaded.
func Describe(ctx context.Context, path string, opts ...lacuna.Option) (Info, error) {
	c := call.New(ctx, "format.Describe", opts)
	info, err := describe(c, input{name: path}, codec.NewSettings(opts))
	return info, c.Wrap(codec.InFile(path, err))
}

func describe(c call.Call, in input, s *codec.Settings) (Info, error) {
	kind, err := formatOfInput(in, s)
	if err != nil {
		return Info{}, err
	}
	var info codec.Info
	if kind.Describe != nil || kind.DescribeFolder != nil {
		info, err = visit(c, in, kind, s, kind.DescribeFolder, kind.Describe)
	} else {
		var f *codec.File
		if f, err = readContent(c, in, s); err == nil {
			info = codec.InfoOf(f.Tensor)
		}
	}
	if err != nil {
		return Info{}, err
	}
	if s.Type != 0 {
		info.Type = s.Type
	}
	return Info{Format: kind.Name, Shape: info.Shape, DType: info.Type, Layout: info.Layout, Entries: info.Entries}, nil
}

// TensorNames lists, in sorted order, what [TensorName] can pick from a file: the
// tensors of a safetensors file or the members of an .npz file. For any other
// format it returns nil.
func TensorNames(ctx context.Context, path string, opts ...lacuna.Option) (names []string, err error) {
	c, s, in := call.New(ctx, "format.TensorNames", opts), codec.NewSettings(opts), input{name: path}
	kind, err := formatOfInput(in, s)
	if err == nil && kind.List != nil {
		names, err = visit(c, in, kind, s, nil, kind.List)
	}
	return names, c.Wrap(codec.InFile(path, err))
}
