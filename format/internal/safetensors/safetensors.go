// Package safetensors reads one dense tensor of a safetensors file: the length
// of a JSON header, the header, and the tensors' bytes end to end.
package safetensors

import (
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

// Format is the .safetensors format.
var Format = codec.Format{
	Name: "safetensors", Extensions: []string{".safetensors"}, Binary: true,
	Read: read, Describe: describe, List: list,
}

// maxHeader is the longest header that is read, in bytes: some 100,000 tensors.
const maxHeader = 16 << 20

var scalars = map[string]packed.Scalar{
	"BOOL": {Kind: packed.Bool, Size: 1},
	"I8":   {Kind: packed.Signed, Size: 1},
	"I16":  {Kind: packed.Signed, Size: 2},
	"I32":  {Kind: packed.Signed, Size: 4},
	"I64":  {Kind: packed.Signed, Size: 8},
	"U8":   {Kind: packed.Unsigned, Size: 1},
	"U16":  {Kind: packed.Unsigned, Size: 2},
	"U32":  {Kind: packed.Unsigned, Size: 4},
	"U64":  {Kind: packed.Unsigned, Size: 8},
	"BF16": {Kind: packed.Brain, Size: 2},
	"F16":  {Kind: packed.Float, Size: 2},
	"F32":  {Kind: packed.Float, Size: 4},
	"F64":  {Kind: packed.Float, Size: 8},
	"C64":  {Kind: packed.Complex, Size: 8},
}

type entry struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets []int  `json:"data_offsets"` // its start and end, after the header
}

// readHeader returns each tensor's entry, and the number of bytes read.
func readHeader(c call.Call, in *packed.Input) (entries map[string]json.RawMessage, size int, err error) {
	length, err := in.Length(c, 8, maxHeader, "the length of the safetensors header")
	if err != nil {
		return nil, 0, err
	}
	text, err := in.Bytes(c, length, "the safetensors header")
	if err != nil {
		return nil, 0, err
	}
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, 0, codec.Malformedf("the header is not a JSON object: %w", err)
	}
	delete(entries, "__metadata__")
	return entries, 8 + length, nil
}

func list(c call.Call, src *codec.Source, _ *codec.Settings) ([]string, error) {
	entries, _, err := readHeader(c, packed.FromSource(src))
	return slices.Sorted(maps.Keys(entries)), err
}

// find reads the header, and returns the checked entry of the wanted tensor.
func find(c call.Call, in *packed.Input, s *codec.Settings) (e entry, headerSize int, err error) {
	entries, headerSize, err := readHeader(c, in)
	if err != nil {
		return e, 0, err
	}
	name, err := s.PickTensor(slices.Sorted(maps.Keys(entries)))
	if err != nil {
		return e, 0, err
	}
	if err := json.Unmarshal(entries[name], &e); err != nil {
		return e, 0, codec.Malformedf("tensor %.100q: %w", name, err)
	}
	scalar, known := scalars[e.DType]
	size, fits := memory.Product(append([]int{scalar.Size}, e.Shape...)...)
	switch {
	case e.Shape == nil || len(e.Offsets) != 2 || e.DType == "":
		err = codec.Malformedf("tensor %.100q lacks its dtype, its shape or its two data_offsets", name)
	case !known:
		err = fault.Errorf(fault.Unsupported, "tensor %.100q has the type %.20q, which is not read", name, e.DType)
	case len(e.Shape) > codec.MaxRank:
		err = codec.Malformedf("tensor %.100q has rank %d, above the limit of %d", name, len(e.Shape), codec.MaxRank)
	case !fits || e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] || e.Offsets[1]-e.Offsets[0] != size:
		err = codec.Malformedf("tensor %.100q: the offsets %v do not fit the shape %v of %s",
			name, e.Offsets, e.Shape, e.DType)
	}
	return e, headerSize, err
}

func describe(c call.Call, src *codec.Source, s *codec.Settings) (codec.Info, error) {
	e, _, err := find(c, packed.FromSource(src), s)
	if err != nil {
		return codec.Info{}, err
	}
	return codec.DenseInfo(e.Shape, scalars[e.DType].Type())
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	in := packed.FromSource(src)
	e, headerSize, err := find(c, in, s)
	if err != nil {
		return nil, err
	}
	if left := src.Size - headerSize - e.Offsets[0]; src.At != nil && left >= 0 {
		in = packed.NewInput(io.NewSectionReader(src.At, int64(src.Size-left), int64(left)), left, left)
	} else if err := in.Skip(e.Offsets[0], "the tensors before it"); err != nil {
		return nil, err
	}
	values, err := in.Array(c, scalars[e.DType], e.Shape, "the tensor")
	if err != nil {
		return nil, err
	}
	if src.At == nil {
		// A compressed file's checksum comes last.
		if _, err := io.Copy(io.Discard, src); err != nil {
			return nil, err
		}
	}
	t, err := codec.NewDense(e.Shape, values)
	return &codec.File{Tensor: t}, err
}
