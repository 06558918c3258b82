// Package npy reads and writes NumPy's file of one dense array.
package npy

import (
	"io"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Format is the .npy format.
var Format = codec.Format{
	Name: "npy", Extensions: []string{".npy"},
	Read: read, Describe: describe, Write: write,
}

func read(c call.Call, src *codec.Source, _ *codec.Settings) (*codec.File, error) {
	in := packed.FromSource(src)
	h, err := ReadHeader(c, in)
	if err != nil {
		return nil, err
	}
	values, err := h.ReadValues(c, in)
	if err != nil {
		return nil, err
	}
	t, err := codec.NewDense(h.Shape, values)
	return &codec.File{Tensor: t}, err
}

func describe(c call.Call, src *codec.Source, _ *codec.Settings) (codec.Info, error) {
	h, err := ReadHeader(c, packed.FromSource(src))
	if err != nil {
		return codec.Info{}, err
	}
	t, err := h.Type()
	if err != nil {
		return codec.Info{}, err
	}
	return codec.DenseInfo(h.Shape, t)
}

// ReadValues reads the rest of the input: the array's numbers, in row-major order.
func (h Header) ReadValues(c call.Call, in *packed.Input) (codec.Values, error) {
	if _, err := h.Type(); err != nil {
		return codec.Values{}, err
	}
	values, err := in.Array(c, h.storage(), h.Shape, "the array")
	if err == nil {
		err = in.End()
	}
	if err != nil || !h.Fortran {
		return values, err
	}
	shape, axes := make([]int, len(h.Shape)), make([]int, len(h.Shape))
	for axis, length := range h.Shape {
		shape[len(shape)-1-axis], axes[axis] = length, len(shape)-1-axis
	}
	return values.Permute(c, shape, axes)
}

// ReadStrings reads the rest of the input, for an array of strings.
func (h Header) ReadStrings(c call.Call, in *packed.Input) ([]string, error) {
	letter, size := packed.Scalar{Size: 1}, h.storage().Size
	if h.storage().Kind == 'U' {
		letter = packed.Scalar{Size: 4, BigEndian: h.storage().BigEndian}
	}
	if size == 0 {
		return nil, codec.Malformedf("the strings have a width of 0")
	}
	raw, err := in.Elements(c, size*letter.Size, h.Shape, "the array")
	if err != nil {
		return nil, err
	}
	letter.Reorder(raw)
	texts, err := call.Grow(c, []string{}, len(raw)/(size*letter.Size))
	if err != nil {
		return nil, err
	}
	for padded := range slices.Chunk(raw, size*letter.Size) {
		text := string(padded)
		if letter.Size > 1 {
			text = string(memory.As[rune](padded))
		}
		texts = append(texts, strings.Clone(strings.TrimRight(text, "\x00")))
	}
	return texts, in.End()
}

func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	dense, err := codec.ToDense(c, f.Tensor, s)
	if err != nil {
		return err
	}
	f.WarnOfNames("the npy format", s)
	f.WarnOfLabels("the npy format", s)
	return codec.WithValues(c, dense, func(values codec.Values) error {
		if err := HeaderOf(values.Type, dense.Shape()...).Write(w); err != nil {
			return err
		}
		return packed.Write(w, values, c.Meter(len(values.Bytes)))
	})
}
