package codec

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Values is a slice of one of the six element types. Binary formats move values
// without looking at them, and so need no instance for each type.
type Values struct {
	Type  tensor.DType
	Bytes []byte // aligned for Type
}

// ValuesOf returns s, with no copy.
func ValuesOf[T tensor.Element](s []T) Values { return Values{tensor.DTypeOf[T](), memory.Bytes(s)} }

// Slice returns values whose type is T, with no copy.
func Slice[T tensor.Element](v Values) []T { return memory.As[T](v.Bytes) }

// Len returns the number of values.
func (v Values) Len() int { return len(v.Bytes) / v.Type.Size() }

// Cut returns the values from lo up to hi, with no copy.
func (v Values) Cut(lo, hi int) Values {
	return Values{v.Type, v.Bytes[lo*v.Type.Size() : hi*v.Type.Size()]}
}

// RawBytes is call.Raw for bytes that are aligned for every element type.
func RawBytes(c call.Call, n int) ([]byte, error) {
	if n == 0 {
		return nil, nil
	}
	words, err := call.Raw[uint64](c, (n-1)/8+1)
	if err != nil {
		return nil, err
	}
	return memory.Bytes(words)[:n], nil
}

// NewValues returns n values that are yet to be written.
func NewValues(c call.Call, t tensor.DType, n int) (Values, error) {
	size, err := c.Bytes(n, t.Size())
	if err != nil {
		return Values{}, err
	}
	bytes, err := RawBytes(c, size)
	return Values{t, bytes}, err
}

// IsInteger reports whether t is int32 or int64.
func IsInteger(t tensor.DType) bool { return t == tensor.Int32 || t == tensor.Int64 }

// Int returns value i of an integer type.
func (v Values) Int(i int) int {
	if v.Type == tensor.Int32 {
		return int(Slice[int32](v)[i])
	}
	return int(Slice[int64](v)[i])
}

// SetInt sets value i of an integer type.
func (v Values) SetInt(i, value int) {
	if v.Type == tensor.Int32 {
		Slice[int32](v)[i] = int32(value)
	} else {
		Slice[int64](v)[i] = int64(value)
	}
}

// Spread copies indices to every stride-th element of dst, from first on.
func Spread(dst Values, first, stride int, src Values) {
	copyIndices(dst, first, stride, src, 0, 1, src.Len())
}

// Collect fills dst with every stride-th index of src, from first on.
func Collect(dst, src Values, first, stride int) {
	copyIndices(dst, 0, 1, src, first, stride, dst.Len())
}

func copyIndices(dst Values, to, toStride int, src Values, from, fromStride, n int) {
	if dst.Type == tensor.Int32 {
		copyStrided(Slice[int32](dst), to, toStride, Slice[int32](src), from, fromStride, n)
	} else {
		copyStrided(Slice[int64](dst), to, toStride, Slice[int64](src), from, fromStride, n)
	}
}

func copyStrided[I int32 | int64](dst []I, to, toStride int, src []I, from, fromStride, n int) {
	for i := range n {
		dst[to+i*toStride] = src[from+i*fromStride]
	}
}

// IndexType returns the narrower index type that holds all the sizes.
func IndexType(sizes ...int) tensor.DType {
	for _, size := range sizes {
		if size > math.MaxInt32 {
			return tensor.Int64
		}
	}
	return tensor.Int32
}

// As returns the values as type t, with no copy where they have it. They are
// rounded to a floating-point type; one that t cannot hold at all is an error.
func (v Values) As(c call.Call, t tensor.DType) (Values, error) {
	if v.Type == t {
		return v, nil
	}
	if err := v.fits(t); err != nil {
		return Values{}, err
	}
	result, err := NewValues(c, t, v.Len())
	if err == nil {
		typedFor(t).convert(result, v)
	}
	return result, err
}

func (v Values) fits(t tensor.DType) error {
	isComplex := func(t tensor.DType) bool { return t == tensor.Complex64 || t == tensor.Complex128 }
	switch {
	case isComplex(v.Type) && !isComplex(t):
		return fault.Errorf(fault.Invalid, "the values are complex, which %v cannot hold", t)
	case v.Type == tensor.Int64 && t == tensor.Int32:
		return firstUnfit(Slice[int64](v), t, func(x int64) bool { return x == int64(int32(x)) })
	case v.Type == tensor.Float32 && IsInteger(t):
		return firstUnfit(Slice[float32](v), t, func(x float32) bool { return isWhole(float64(x), t) })
	case v.Type == tensor.Float64 && IsInteger(t):
		return firstUnfit(Slice[float64](v), t, func(x float64) bool { return isWhole(x, t) })
	case (v.Type == tensor.Float64 || v.Type == tensor.Complex128) && (t == tensor.Float32 || t == tensor.Complex64):
		return firstUnfit(Slice[float64](v), t, func(x float64) bool {
			return math.IsInf(x, 0) == math.IsInf(float64(float32(x)), 0)
		})
	}
	return nil
}

func isWhole(x float64, t tensor.DType) bool {
	bound := float64(uint64(1) << (8*t.Size() - 1))
	return x == math.Trunc(x) && -bound <= x && x < bound
}

func firstUnfit[T tensor.Real](values []T, t tensor.DType, fits func(T) bool) error {
	for _, x := range values {
		if !fits(x) {
			return fault.Errorf(fault.Invalid, "%v cannot hold the value %v", t, x)
		}
	}
	return nil
}
