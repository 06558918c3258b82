// Package element names the types that tensors hold and are indexed by, and
// has the conversions and comparisons that differ from one type to the next.
package element

// Any is the set of element types.
type Any interface {
	float32 | float64 | int32 | int64 | complex64 | complex128
}

// Real is the set of ordered element types.
type Real interface {
	float32 | float64 | int32 | int64
}

// Float is the set of real floating-point element types.
type Float interface{ float32 | float64 }

// Complex is the set of complex element types.
type Complex interface{ complex64 | complex128 }

// Index is the set of types in which indices are stored.
type Index interface{ int32 | int64 }

// Plain is the set of types that hold no pointer and are valid with any bits.
type Plain interface {
	Any | int | int8 | int16 | uint8 | uint16 | uint32 | uint64
}

// Type is an element type at run time.
type Type uint8

// The element types.
const (
	Float32 Type = iota + 1
	Float64
	Int32
	Int64
	Complex64
	Complex128
)

var types = [...]struct {
	name string
	size int
}{
	{"invalid", 0}, {"float32", 4}, {"float64", 8}, {"int32", 4}, {"int64", 8}, {"complex64", 8}, {"complex128", 16},
}

// Of returns the Type of T.
func Of[T Any]() Type {
	switch any((*T)(nil)).(type) {
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *complex64:
		return Complex64
	default:
		return Complex128
	}
}

// String returns the type's name in Go.
func (t Type) String() string { return types[t.known()].name }

// Size returns the bytes in one element.
func (t Type) Size() int { return types[t.known()].size }

// IsComplex reports whether t is complex64 or complex128.
func (t Type) IsComplex() bool { return t == Complex64 || t == Complex128 }

func (t Type) known() Type {
	if t > Complex128 {
		return 0
	}
	return t
}
