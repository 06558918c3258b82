// Package bigann reads and writes the .csr files of the big-ann benchmarks'
// sparse track: rows, columns and entries as int64, then int64 row pointers,
// int32 column indices and float32 values, all little-endian.
package bigann

import (
	"io"
	"math"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/packed"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Format is the .csr format.
var Format = codec.Format{
	Name: "csr", Extensions: []string{".csr"}, Binary: true,
	Read: read, Describe: describe, Write: write,
}

func readHeader(c call.Call, in *packed.Input) (codec.Info, error) {
	sizes, err := in.Array(c, packed.ScalarOf(tensor.Int64), []int{3}, "the header")
	if err != nil {
		return codec.Info{}, err
	}
	rows, columns, entries := sizes.Int(0), sizes.Int(1), sizes.Int(2)
	if min(rows, columns, entries) < 0 || rows == math.MaxInt {
		return codec.Info{}, codec.Malformedf("the header gives %d rows, %d columns and %d entries", rows, columns, entries)
	}
	return codec.Info{Shape: []int{rows, columns}, Type: tensor.Float32, Layout: "CSR", Entries: entries}, nil
}

func describe(c call.Call, src *codec.Source, _ *codec.Settings) (codec.Info, error) {
	return readHeader(c, packed.FromSource(src))
}

func read(c call.Call, src *codec.Source, s *codec.Settings) (*codec.File, error) {
	in := packed.FromSource(src)
	info, err := readHeader(c, in)
	if err != nil {
		return nil, err
	}
	m := codec.Lines{Layout: sparse.CSR, Shape: info.Shape}
	if m.Pointers, err = in.Array(c, packed.ScalarOf(tensor.Int64), []int{m.Shape[0] + 1}, "the row pointers"); err != nil {
		return nil, err
	}
	if m.Indices, err = in.Array(c, packed.ScalarOf(tensor.Int32), []int{info.Entries}, "the column indices"); err != nil {
		return nil, err
	}
	if m.Values, err = in.Array(c, packed.ScalarOf(tensor.Float32), []int{info.Entries}, "the values"); err != nil {
		return nil, err
	}
	if err := in.End(); err != nil {
		return nil, err
	}
	t, err := m.Tensor(c, s)
	return &codec.File{Tensor: t}, err
}

func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	t, err := codec.ToCSR(c, f.Tensor, s)
	if err != nil {
		return err
	}
	shape := t.Shape()
	if shape[1]-1 > math.MaxInt32 {
		return fault.Errorf(fault.Unsupported, "the csr format has 32-bit indices, too few for %d columns", shape[1])
	}
	f.WarnOfNames("the csr format", s)
	f.WarnOfLabels("the csr format", s)
	return codec.WithValues(c, t, func(values codec.Values) error {
		pointers, indices, err := codec.PatternArrays(codec.StructureOf(t).Patterns[0])
		if err != nil {
			return err
		}
		if pointers, err = pointers.As(c, tensor.Int64); err != nil {
			return err
		}
		if indices, err = indices.As(c, tensor.Int32); err != nil {
			return err
		}
		if values, err = exactly(c, values, s); err != nil {
			return err
		}
		header := codec.ValuesOf([]int64{int64(shape[0]), int64(shape[1]), int64(values.Len())})
		meter := c.Meter(len(header.Bytes) + len(pointers.Bytes) + len(indices.Bytes) + len(values.Bytes))
		for _, array := range []codec.Values{header, pointers, indices, values} {
			if err := packed.Write(w, array, meter); err != nil {
				return err
			}
		}
		return nil
	})
}

// exactly returns the values as float32, or an error if that changes one.
func exactly(c call.Call, values codec.Values, s *codec.Settings) (codec.Values, error) {
	var inexact any
	switch values.Type {
	case tensor.Float64:
		inexact = firstInexact(codec.Slice[float64](values))
	case tensor.Int32:
		inexact = firstInexact(codec.Slice[int32](values))
	case tensor.Int64:
		inexact = firstInexact(codec.Slice[int64](values))
	}
	if inexact != nil {
		return codec.Values{}, fault.Errorf(fault.Invalid,
			"the csr format stores float32, which cannot hold %v exactly; reading with %s rounds the values",
			inexact, s.Option("DType", tensor.Float32))
	}
	return values.As(c, tensor.Float32)
}

func firstInexact[T tensor.Real](values []T) any {
	// Where 2^63 saturates on its way back, the largest int64 would pass for exact.
	saturates := tensor.DTypeOf[T]() == tensor.Int64
	for _, x := range values {
		rounded := float64(float32(x))
		if !math.IsNaN(rounded) && (rounded != float64(x) || T(rounded) != x || saturates && rounded == 1<<63) {
			return x
		}
	}
	return nil
}
