package score

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/kernel"
)

// End is the row of the entry that closes each posting list.
const End = math.MaxInt32

// A Cursor walks one posting list, a block of rows at a time, for one entry of
// a query. Assembly relies on this layout.
type Cursor[T Float] struct {
	From, At int // the postings of the last block
	Weight   T   // never 0
}

// Scatter adds, for each cursor, op(Weight, Value) to the sums of the postings
// that lie in the block of rows that begins at first, and moves the cursor past
// them. No cursor may stand before the block. It returns how many it added.
// The order p concerns Power alone.
func Scatter[T Float](op Op, p float64, sums []T, first int, postings []Entry[T], cursors []Cursor[T]) (added int) {
	if op <= Min && len(cursors) > 0 && kernel.Vectorized() {
		return scatterVector(op, sums, first, postings, cursors)
	}
	if op.IsElementary() {
		return scatterElementary(op, p, sums, first, postings, cursors)
	}
	for i := range cursors {
		c := &cursors[i]
		c.From = c.At
		if int(postings[c.At].At)-first >= len(sums) {
			continue
		}
		switch list := postings[c.At:]; op {
		case Product:
			c.At += scatterProduct(sums, first, list, c.Weight)
		case Min:
			c.At += scatterMin(sums, first, list, c.Weight)
		default:
			c.At += scatterOther(op, sums, first, list, c.Weight)
		}
		added += c.At - c.From
	}
	return added
}

// at reads a posting without a bounds check: End stops every walk in time.
func at[T Float](list []Entry[T], i int) *Entry[T] {
	return (*Entry[T])(unsafe.Add(unsafe.Pointer(unsafe.SliceData(list)), uintptr(i)*unsafe.Sizeof(list[0])))
}

func scatterProduct[T Float](sums []T, first int, list []Entry[T], a T) int {
	for i := 0; ; i++ {
		e := at(list, i)
		row := uint(int(e.At) - first)
		if row >= uint(len(sums)) {
			return i
		}
		sums[row] += T(a * e.Value)
	}
}

func scatterMin[T Float](sums []T, first int, list []Entry[T], a T) int {
	for i := 0; ; i++ {
		e := at(list, i)
		row := uint(int(e.At) - first)
		if row >= uint(len(sums)) {
			return i
		}
		sums[row] += min(a, e.Value)
	}
}

func scatterOther[T Float](op Op, sums []T, first int, list []Entry[T], a T) int {
	for i := 0; ; i++ {
		row, b := int(list[i].At)-first, list[i].Value
		if row >= len(sums) {
			return i
		}
		switch op {
		case SignedMin:
			sums[row] += signedMin(a, b)
		case Canberra:
			sums[row] += canberra(a, b)
		default:
			sums[row] += match(a, b)
		}
	}
}
