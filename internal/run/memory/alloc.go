package memory

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const (
	hugePage  = 2 << 20
	cacheLine = 64
)

// Zeroed is make([]T, n), on huge pages where the array is large.
func Zeroed[T any](n int) []T {
	s := make([]T, n)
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
