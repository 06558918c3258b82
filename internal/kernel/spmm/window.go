package spmm

import (
	"math"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const (
	// SliceRows is the number of rows that a product with a vector takes at once.
	SliceRows = 8
	// HeaderWords is the length of the header of a slice.
	HeaderWords = 3
)

// A Window is some rows of a matrix of floats in sliced ELLPACK form
// (Monakov, Lokhmotov and Avetisyan, 2010).
//
// A slice is SliceRows rows, stored in steps of one value from each. Its words are
// a header (runs, gathers, base) and then the columns of its steps. The first
// steps are runs, whose columns are consecutive: one word gives the first. The
// others are gathers, with an offset from base for each row.
//
// A row that has run out is padded with the value −0, which masks the vector's
// element whatever it is. A stored −0 becomes +0, and that changes no sum.
type Window struct {
	Slices int
	Words  []uint32
	Near   bool     // Offsets have 16 bits, two to a word, and not 32.
	Order  []uint16 // The row of each lane; nil if they are in order.
}

// GatherWords returns the number of words in a gather step.
func (w *Window) GatherWords() int {
	if w.Near {
		return SliceRows / 2
	}
	return SliceRows
}

// FillWindow sets dst[i] to values[sources[i]], or to padding for a negative
// source. T is a float.
func FillWindow[T element.Any](dst, values []T, sources []int32) {
	var zero T
	padding := -zero
	for i, source := range sources {
		switch {
		case source < 0:
			dst[i] = padding
		case values[source] == 0:
			dst[i] = 0
		default:
			dst[i] = values[source]
		}
	}
}

// WindowDots sets the window's rows of y to their products with x. T is a
// float. With stream, y may bypass the cache.
func WindowDots[T element.Any](y []T, w *Window, values, x []T, stream bool) {
	switch {
	case windowFast(y, w, values, x, stream):
	case element.Of[T]() == element.Float32:
		windowDots(memory.As[float32](y), w, memory.As[float32](values), memory.As[float32](x))
	default:
		windowDots(memory.As[float64](y), w, memory.As[float64](values), memory.As[float64](x))
	}
}

func windowDots[T element.Float](y []T, w *Window, values, x []T) {
	words := w.Words
	for slice := range w.Slices {
		runs, gathers, base := words[0], words[1], words[2]
		words = words[HeaderWords:]
		var sums [SliceRows]T
		for range runs {
			for lane, v := range x[words[0]:][:SliceRows] {
				sums[lane] += values[lane] * v
			}
			words, values = words[1:], values[SliceRows:]
		}
		for range gathers {
			for lane, value := range values[:SliceRows] {
				if value != 0 || !math.Signbit(float64(value)) {
					sums[lane] += value * x[base+w.offset(words, lane)]
				}
			}
			words, values = words[w.GatherWords():], values[SliceRows:]
		}
		for lane, sum := range sums {
			row := slice*SliceRows + lane
			if w.Order != nil {
				row = int(w.Order[row])
			}
			y[row] = sum
		}
	}
}

func (w *Window) offset(step []uint32, lane int) uint32 {
	if w.Near {
		return step[lane/2] >> (lane % 2 * 16) & math.MaxUint16
	}
	return step[lane]
}

// SetOffset stores a lane's offset in the words of a gather step, which start as zeros.
func (w *Window) SetOffset(step []uint32, lane int, offset uint32) {
	if w.Near {
		lane, offset = lane/2, offset<<(lane%2*16)
	}
	step[lane] |= offset
}
