//go:build (amd64 || arm64) && !purego

package score

import (
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// The routines are called by name, since arguments of a function value escape.

func address[E any](p *E) *byte { return (*byte)(unsafe.Pointer(p)) }

func start[E any](s []E) *byte { return address(unsafe.SliceData(s)) }

func scatterVector[T Float](op Op, sums []T, first int, postings []Entry[T], cursors []Cursor[T]) int {
	if sizeOf[T]() == 4 {
		return scatter32(int(op), start(sums), first, first+len(sums), start(postings), start(cursors), len(cursors))
	}
	return scatter64(int(op), start(sums), first, first+len(sums), start(postings), start(cursors), len(cursors))
}

// readArrays moves the factors that are not 0 to the front, since the arrays of the others
// are not read. It returns their number, and the first array.
func (f *Filter[T]) readArrays(x, y []T) (int, []T) {
	if f.X == 0 {
		f.X, f.Y, x = f.Y, 0, y
	}
	return element.OneIf(f.X != 0) + element.OneIf(f.Y != 0), x
}
