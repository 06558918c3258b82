// Package number reads and writes decimal numbers for the text formats.
//
// The Scan functions are for inner loops: they take the common notations in one
// pass and decline the rest. The Parse functions take a whole field in any
// notation, and say what is wrong with one that is no number. Both round exactly
// as strconv does.
package number

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// A window is the text at the start of a number. Its fixed length spares the
// scanner every bounds check.
type window [reach + 8]byte

const (
	reach     = 64 // No scan looks for digits this far into a window.
	maxDigits = 19 // So many digits always fit a uint64.
	zeroChars = 0x3030303030303030
)

var tens = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

func (w *window) at(i int) byte { return w[i&(reach-1)] }

// word returns the eight bytes from i on, with digits turned into their values.
func (w *window) word(i int) uint64 {
	i &= reach - 1
	return binary.LittleEndian.Uint64(w[i:i+8]) ^ zeroChars
}

// leadingDigits returns how many digits a word starts with, and their value.
func leadingDigits(word uint64) (count int, value uint64) {
	count = bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) >> 3
	word <<= uint(64 - 8*count)
	// Each step joins neighbours: digits to pairs, to fours, to all eight.
	word = (word * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return count, (word * (10000<<32 + 1)) >> 32
}

// ScanIndex reads the digits from text[i] on, and returns their value and their
// end. It declines with end == i where there are none or more than 18.
func ScanIndex(text []byte, i int) (value, end int) {
	if rest := text[i:]; len(rest) >= 8 {
		if count, value := leadingDigits(binary.LittleEndian.Uint64(rest) ^ zeroChars); count < 8 {
			return int(value), i + count
		}
	}
	for end = i; end < len(text) && text[end]-'0' <= 9; end++ {
		value = 10*value + int(text[end]-'0')
	}
	if end-i >= maxDigits {
		return 0, i
	}
	return value, end
}

// Scan reads the number that starts at text[i], and returns it and its end. The
// caller must see that a separator follows. Scan declines with end == i where
// [Parse] is needed, for a rare notation or a value that is hard to round.
func Scan[T element.Real](text []byte, i int) (value T, end int) {
	var w *window
	if rest := text[i:]; len(rest) >= len(w) {
		w = (*window)(rest)
	} else {
		w = new(window)
		copy(w[:], rest)
	}
	negative := element.OneIf(w[0] == '-')
	// Counts and ones, the commonest values of all, need no arithmetic.
	if digit := w[0] - '0'; digit <= 9 && w[1] <= ' ' {
		return T(digit), i + 1
	}
	mantissa, exponent, length := w.decimal(negative)
	if length == 0 {
		return 0, i
	}
	ok := false
	switch {
	case !isFloat[T]():
		value, ok = whole[T](mantissa, exponent, negative != 0)
	case unsafe.Sizeof(value) == 4:
		var b uint64
		b, ok = nearest(mantissa, exponent, fraction32, bias32)
		value = T(math.Float32frombits(uint32(b) | uint32(negative)<<31))
	default:
		var b uint64
		b, ok = nearest(mantissa, exponent, fraction64, bias64)
		value = T(math.Float64frombits(b | uint64(negative)<<63))
	}
	if !ok {
		return 0, i
	}
	return value, i + length
}

// decimal reads mantissa × 10^exponent from w[start] on. Its end is 0 where
// there is no such number of at most maxDigits significant digits.
func (w *window) decimal(start int) (mantissa uint64, exponent, end int) {
	const mostChars = 32 // of a mantissa with its leading zeros
	end = start
	if digit := w.at(end) - '0'; digit <= 9 && w.at(end+1) == '.' {
		mantissa, end = uint64(digit), end+1
	} else {
		for count := 8; count == 8 && end <= mostChars; end += count {
			var value uint64
			count, value = leadingDigits(w.word(end))
			mantissa = mantissa*tens[count] + value
		}
	}
	digits := end - start
	if w.at(end) == '.' {
		end++
		point := end
		for count := 8; count == 8 && end <= mostChars; end += count {
			var value uint64
			count, value = leadingDigits(w.word(end))
			mantissa = mantissa*tens[count] + value
		}
		exponent = point - end
		digits -= exponent
	}
	if digits == 0 || digits > maxDigits && (end > mostChars || digits-w.leadingZeros(start) > maxDigits) {
		return 0, 0, 0
	}
	if w.at(end)|0x20 == 'e' {
		sign := w.at(end + 1)
		end += 1 + (element.OneIf(sign == '-') | element.OneIf(sign == '+'))
		count, power := leadingDigits(w.word(end))
		if count == 0 || count == 8 {
			return 0, 0, 0
		}
		exponent += int(power) * (1 - 2*element.OneIf(sign == '-'))
		end += count
	}
	return mantissa, exponent, end
}

func (w *window) leadingZeros(start int) (zeros int) {
	for _, char := range w[start:] {
		if char != '0' && char != '.' {
			break
		}
		zeros += element.OneIf(char == '0')
	}
	return zeros
}

// whole returns ±mantissa × 10^exponent if that is a value of the integer type T.
func whole[T element.Real](mantissa uint64, exponent int, negative bool) (T, bool) {
	var excess uint64
	switch {
	case exponent == 0 || mantissa == 0:
	case exponent < -maxDigits || exponent > maxDigits:
		return 0, false
	case exponent > 0:
		excess, mantissa = bits.Mul64(mantissa, tens[exponent])
	default:
		mantissa, excess = bits.Div64(0, mantissa, tens[-exponent])
	}
	limit := uint64(1)<<(8*unsafe.Sizeof(T(0))-1) + uint64(element.OneIf(negative))
	if excess != 0 || mantissa >= limit {
		return 0, false
	}
	if negative {
		mantissa = -mantissa
	}
	return T(int64(mantissa)), true
}

func isFloat[T element.Real]() bool { return T(1)/2 != 0 }
