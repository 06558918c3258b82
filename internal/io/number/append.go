package number

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// MaxLength is the most bytes that [Append] or [AppendIndex] adds.
const MaxLength = 24

// Append appends the shortest text that reads back as the same T. Whole numbers
// below 10^15 have neither point nor exponent. It may overwrite spare capacity.
func Append[T element.Real](dst []byte, value T) []byte {
	dst, w := spare(dst)
	w[0] = '-'
	if !isFloat[T]() {
		magnitude := uint64(int64(value))
		if value < 0 {
			magnitude = -magnitude
		}
		return dst[:len(dst)+w.putDigits(element.OneIf(value < 0), magnitude)]
	}
	magnitude, start := math.Abs(float64(value)), element.OneIf(math.Signbit(float64(value)))
	var (
		mantissa uint64
		exponent int
	)
	switch {
	case magnitude < 1e15 && float64(int64(magnitude)) == magnitude:
		return dst[:len(dst)+w.putDigits(start, uint64(int64(magnitude)))]
	case math.IsNaN(magnitude):
		return append(dst, "nan"...)
	case magnitude > math.MaxFloat64:
		return append(dst[:len(dst)+start], "inf"...)
	case unsafe.Sizeof(value) == 4:
		mantissa, exponent = shortest(uint64(math.Float32bits(float32(magnitude))), fraction32, bias32)
	default:
		mantissa, exponent = shortest(math.Float64bits(magnitude), fraction64, bias64)
	}
	return dst[:len(dst)+w.putDecimal(start, mantissa, exponent)]
}

// AppendIndex is [Append] for a number that is not negative.
func AppendIndex(dst []byte, index int) []byte {
	if n := len(dst); index < 1e8 && cap(dst)-n >= 8 {
		word, count := significant(eightDigits(uint64(index)))
		binary.LittleEndian.PutUint64(dst[n:n+8], word)
		return dst[:n+count]
	}
	return Append(dst, int64(index))
}

func spare(dst []byte) ([]byte, *window) {
	dst = slices.Grow(dst, len(window{}))
	return dst, (*window)(dst[len(dst):cap(dst)])
}

// eightDigits spreads a value below 10^8 over the bytes of a word, first digit lowest.
func eightDigits(value uint64) uint64 {
	// Each step halves every lane: to fours, to pairs, to digits.
	lead := value / 10000
	word := lead | (value-10000*lead)<<32
	lead = word * 10486 >> 20 & 0x0000007f0000007f
	word = lead | (word-100*lead)<<16
	lead = word * 103 >> 10 & 0x000f000f000f000f
	return lead | (word-10*lead)<<8
}

// significant returns the text of eight digits without leading zeros, and its length.
func significant(word uint64) (text uint64, count int) {
	zeros := bits.TrailingZeros64(word|1<<56) >> 3
	return (word | zeroChars) >> (uint(8*zeros) & 63), 8 - zeros
}

func (w *window) put(i int, word uint64) {
	i &= reach - 1
	binary.LittleEndian.PutUint64(w[i:i+8], word)
}

// putDigits writes value from w[i] on, and returns its end.
func (w *window) putDigits(i int, value uint64) int {
	if value < 1e8 {
		word, count := significant(eightDigits(value))
		w.put(i, word)
		return i + count
	}
	lead := value / 1e8
	last := eightDigits(value-lead*1e8) | zeroChars
	// The top group is written even where it is 0, and then overwritten: floats
	// have 16 or 17 digits by turns, which no branch could predict.
	top := lead / 1e8
	if value >= 1e15 {
		word, count := significant(eightDigits(top))
		w.put(i, word)
		i += count - element.OneIf(top == 0)
		w.put(i, eightDigits(lead-top*1e8)|zeroChars)
		i += 8
	} else {
		word, count := significant(eightDigits(lead))
		w.put(i, word)
		i += count
	}
	w.put(i, last)
	return i + 8
}

// putDecimal writes mantissa × 10^exponent from w[i] on, and returns its end.
// The value is no whole number, or else at least 10^15.
func (w *window) putDecimal(i int, mantissa uint64, exponent int) int {
	digits := bits.Len64(mantissa) * 1233 >> 12
	digits += element.OneIf(mantissa >= tens[digits])
	point := digits + exponent // how many digits come before it
	if -4 < point && point <= 0 {
		w.put(i, zeroChars^('0'^'.')<<8) // 0.000000
		return w.trimZeros(w.putDigits(i+2-point, mantissa))
	}
	end := w.trimZeros(w.putDigits(i+1, mantissa))
	if 0 < point && point <= 15 && i+1+point < end {
		for range point {
			w[i] = w[i+1]
			i++
		}
		w[i] = '.'
		return end
	}
	w[i], w[i+1] = w[i+1], '.'
	end -= element.OneIf(end == i+2)
	w[end], w[end+1] = 'e', '-'
	return w.putDigits(end+1+element.OneIf(point < 1), uint64(max(point-1, 1-point)))
}

func (w *window) trimZeros(end int) int {
	for w.at(end-1) == '0' {
		end--
	}
	return end
}
