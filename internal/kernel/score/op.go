// Package score holds the leaf loops of the distance engine. A pair of rows has
// a score: the sum of an [Op] over the columns that they share. Scatter and
// AddPanels add up scores, and Scan and Finish turn them into candidates and
// distances.
package score

import (
	"math"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Float is the set of types that scores have.
type Float = element.Float

// An Op combines a query's weight a with a row's weight b in one column. Every
// Op but the gaps is 0 where either weight is.
type Op uint8

// The operations.
const (
	Product    Op = iota // ab
	Min                  // min(a, b), where neither is negative
	SignedMin            // min(|a|, |b|) where the signs agree, else 0
	Canberra             // 1 - |a-b| / 2(|a|+|b|)
	Match                // 1 where a = b, else 1/2
	SquaredGap           // -(a-b)², in panels only
	Gap                  // -|a-b|, in panels only
	Power                // (|a|^p + |b|^p - |a-b|^p) / 2
	Entropy              // (a log2((a+b)/a) + b log2((a+b)/b)) / 2
)

// IsElementary reports whether the operation takes powers or logarithms. It then costs
// many times what the others do, and errs by more than a rounding: see [TermError].
func (op Op) IsElementary() bool { return op >= Power }

// An Entry is a value and its position: a row in a posting list or among hits, or
// the offset of a column in a panel. Assembly relies on this layout.
type Entry[T Float] struct {
	At    int32
	Value T
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// Abs is math.Abs for either type.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// Largest returns the greatest absolute value, or 0. It passes over NaN.
func Largest[T Float](weights []T) (most T) {
	for _, w := range weights {
		if size := Abs(w); size > most {
			most = size
		}
	}
	return most
}

// least is min without its care for NaN and -0, which costs several instructions.
func least[T Float](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func signedMin[T Float](a, b T) T {
	if (a < 0) != (b < 0) {
		return 0
	}
	return least(Abs(a), Abs(b))
}

func canberra[T Float](a, b T) T {
	if b == 0 {
		return 0
	}
	return 1 - Abs(a-b)/(Abs(a)+Abs(b))/2
}

func match[T Float](a, b T) T {
	switch b {
	case 0:
		return 0
	case a:
		return 1
	}
	return 0.5
}

// Entries returns the memory of words as half as many entries.
func Entries[T Float](words []T) []Entry[T] {
	return unsafe.Slice((*Entry[T])(unsafe.Pointer(unsafe.SliceData(words))), len(words)/2)
}
