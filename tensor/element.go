package tensor

import "github.com/lacuna-sparse/lacuna/internal/run/element"

// Element is the set of types that a tensor can hold.
type Element interface {
	float32 | float64 | int32 | int64 | complex64 | complex128
}

// Real is the set of element types that have an order.
type Real interface {
	float32 | float64 | int32 | int64
}

// Float is the set of real floating-point element types.
type Float interface{ float32 | float64 }

// DType is an element type as a value.
type DType uint8

// The element types.
const (
	Float32    = DType(element.Float32)
	Float64    = DType(element.Float64)
	Int32      = DType(element.Int32)
	Int64      = DType(element.Int64)
	Complex64  = DType(element.Complex64)
	Complex128 = DType(element.Complex128)
)

// DTypeOf returns the DType of T.
func DTypeOf[T Element]() DType { return DType(element.Of[T]()) }

// String returns the type's name in Go, such as "float32".
func (t DType) String() string { return element.Type(t).String() }

// Size returns the number of bytes in one element.
func (t DType) Size() int { return element.Type(t).Size() }
