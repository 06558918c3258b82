package memory

import (
	"strings"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// From this size on the runtime gives an array whole pages of its own.
const largeObject = 32<<10 + 1

// Raw is Zeroed without the clearing, which the runtime would do on one thread
// and the caller would then overwrite.
//
// A Builder's spare capacity is the one uncleared allocation that the standard
// library offers. That it is uncleared, aligned and not copied by String is not
// promised, so raw_test.go checks each.
func Raw[T element.Plain](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size < largeObject {
		return make([]T, n)
	}
	var b strings.Builder // Its string is dropped here and never read.
	b.Grow(size)
	b.WriteByte(0)
	s := unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(b.String()))), n)
	preferHugePages(Bytes(s))
	return s
}
