package memory

import (
	"strings"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	hugePage  = 2 << 20
	cacheLine = 64
	// From this size on the runtime gives an array whole pages of its own.
	largeObject = 32<<10 + 1
)

// Zeroed is make([]T, n), on huge pages where the array is large.
func Zeroed[T any](n int) []T {
	s := make([]T, n)
	preferHugePages(Bytes(s))
	return s
}

// Raw is Zeroed without the clearing, which the runtime would do on one thread
// and the caller would then overwrite.
func Raw[T element.Plain](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size < largeObject {
		return make([]T, n)
	}
	// A Builder's spare capacity is the one uncleared allocation that the
	// standard library offers. Its string is dropped here and never read.
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	s := unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
	preferHugePages(Bytes(s))
	return s
}

// Aligned returns n zeroed elements that start on a cache line, for scratch
// space that vector code sweeps.
func Aligned[T element.Plain](n int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	s := Zeroed[T](n + cacheLine/size)
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(s)))%cacheLine) / size
	return s[skip : skip+n : skip+n]
}

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

// As returns the memory of s as elements of another type, for which it must be
// aligned.
func As[U, T element.Plain](s []T) []U {
	n := len(s) * int(unsafe.Sizeof(*new(T))) / int(unsafe.Sizeof(*new(U)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*U)(unsafe.Pointer(unsafe.SliceData(s))), n)
}
