package packed

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Kind is a family of numbers. Where NumPy has it, it is NumPy's letter.
type Kind byte

// The kinds.
const (
	Bool     Kind = 'b'
	Signed   Kind = 'i'
	Unsigned Kind = 'u'
	Float    Kind = 'f'
	Complex  Kind = 'c'
	Brain    Kind = 'g' // bfloat16
)

// A Scalar is the way in which a file stores one number.
type Scalar struct {
	Kind      Kind
	Size      int
	BigEndian bool
}

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

var widened = map[Kind]map[int]tensor.DType{
	Bool:     {1: tensor.Int32},
	Signed:   {1: tensor.Int32, 2: tensor.Int32, 4: tensor.Int32, 8: tensor.Int64},
	Unsigned: {1: tensor.Int32, 2: tensor.Int32, 4: tensor.Int64, 8: tensor.Int64},
	Float:    {2: tensor.Float32, 4: tensor.Float32, 8: tensor.Float64},
	Complex:  {8: tensor.Complex64, 16: tensor.Complex128},
	Brain:    {2: tensor.Float32},
}

// Type returns the element type that holds such numbers, or 0 if none does.
func (s Scalar) Type() tensor.DType { return widened[s.Kind][s.Size] }

// ScalarOf returns the little-endian form of an element type.
func ScalarOf(t tensor.DType) Scalar {
	switch {
	case codec.IsInteger(t):
		return Scalar{Kind: Signed, Size: t.Size()}
	case element.Type(t).IsComplex():
		return Scalar{Kind: Complex, Size: t.Size()}
	}
	return Scalar{Kind: Float, Size: t.Size()}
}

// Reorder turns raw from the scalar's byte order to the host's, or back, in place.
func (s Scalar) Reorder(raw []byte) {
	size := s.Size
	if s.Kind == Complex {
		size /= 2
	}
	if s.BigEndian != hostIsBigEndian && size > 1 {
		for number := range slices.Chunk(raw, size) {
			slices.Reverse(number)
		}
	}
}

// decode takes over raw, which is the result where no widening is needed.
func (s Scalar) decode(c call.Call, raw []byte) (codec.Values, error) {
	s.Reorder(raw)
	s.BigEndian = false
	switch s {
	case Scalar{Kind: Bool, Size: 1}:
		return widen(c, raw, func(x uint8) int32 { return int32(min(x, 1)) })
	case Scalar{Kind: Signed, Size: 1}:
		return widen(c, raw, func(x int8) int32 { return int32(x) })
	case Scalar{Kind: Signed, Size: 2}:
		return widen(c, raw, func(x int16) int32 { return int32(x) })
	case Scalar{Kind: Unsigned, Size: 1}:
		return widen(c, raw, func(x uint8) int32 { return int32(x) })
	case Scalar{Kind: Unsigned, Size: 2}:
		return widen(c, raw, func(x uint16) int32 { return int32(x) })
	case Scalar{Kind: Unsigned, Size: 4}:
		return widen(c, raw, func(x uint32) int64 { return int64(x) })
	case Scalar{Kind: Float, Size: 2}:
		return widen(c, raw, func(x uint16) float32 { return float16.Frombits(x).Float32() })
	case Scalar{Kind: Brain, Size: 2}:
		return widen(c, raw, func(x uint16) float32 { return math.Float32frombits(uint32(x) << 16) })
	case Scalar{Kind: Unsigned, Size: 8}:
		for _, x := range memory.As[uint64](raw) {
			if x > math.MaxInt64 {
				return codec.Values{}, fault.Errorf(fault.Unsupported, "the value %d is too large for int64", x)
			}
		}
	}
	return codec.Values{Type: s.Type(), Bytes: raw}, nil
}

func widen[From element.Plain, To tensor.Element](c call.Call, raw []byte, wide func(From) To) (codec.Values, error) {
	src := memory.As[From](raw)
	dst, err := call.Raw[To](c, len(src))
	for i := range dst {
		dst[i] = wide(src[i])
	}
	return codec.ValuesOf(dst), err
}

// Write writes values in little-endian order, and adds their bytes to a meter.
func Write(w io.Writer, v codec.Values, meter *call.Meter) error {
	for part := range slices.Chunk(v.Bytes, step) {
		if hostIsBigEndian {
			part = slices.Clone(part)
			ScalarOf(v.Type).Reorder(part)
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
		meter.Add(len(part))
	}
	return nil
}
