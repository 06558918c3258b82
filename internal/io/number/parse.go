package number

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

// Why a field is no value of a type. Each text follows the quoted field.
var (
	ErrSyntax   = errors.New("is not a number")
	ErrFraction = errors.New("is not a whole number")
	ErrRange    = errors.New("is out of range")
)

// Parse reads a whole field as a T. Beyond what [Scan] takes, it knows a plus
// sign, Fortran's exponent letter D, inf, infinity and nan in any case, and any
// number of digits. An integer may be written like a float, as 1e+05 or 3.0.
// The error matches ErrSyntax, ErrFraction or ErrRange.
func Parse[T element.Real](field []byte) (T, error) {
	if value, end := Scan[T](field, 0); end == len(field) && end > 0 {
		return value, nil
	}
	value, err := parseRare[T](field)
	if errors.Is(err, ErrRange) {
		err = fmt.Errorf("%w for %s", err, element.Of[T]())
	}
	return value, err
}

// Is reports whether a field is a number, of whatever size.
func Is(field []byte) bool {
	_, err := Parse[float64](field)
	return !errors.Is(err, ErrSyntax)
}

func parseRare[T element.Real](field []byte) (T, error) {
	unsigned := field
	if len(field) > 0 && (field[0] == '-' || field[0] == '+') {
		unsigned = field[1:]
	}
	if bytes.EqualFold(unsigned, []byte("nan")) { // C prints it with a sign, which strconv refuses.
		field = unsigned
	}
	if bytes.ContainsAny(unsigned, "xX_") { // Go's own notations are no file's.
		return 0, ErrSyntax
	}
	text := string(field)
	if i := strings.IndexAny(text, "dD"); i >= 0 {
		text = text[:i] + "e" + text[i+1:]
	}
	size := 64
	if element.Of[T]() == element.Float32 {
		size = 32
	}
	value, err := strconv.ParseFloat(text, size)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, ErrRange
	case err != nil:
		return 0, ErrSyntax
	case isFloat[T]():
		return T(value), nil
	case math.IsNaN(value) || math.IsInf(value, 0):
		return 0, ErrFraction
	}
	return parseWhole[T](text)
}

// parseWhole reads well-formed decimal text as an integer, with no rounding.
func parseWhole[T element.Real](text string) (T, error) {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	before, after, _ := strings.Cut(strings.TrimLeft(mantissa, "+-"), ".")
	digits := strings.TrimLeft(before+after, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return 0, nil
	}
	written, _ := strconv.ParseInt(power, 10, 32) // 0 where there is none, and capped where it is huge
	exponent := int(written) - len(after) + len(digits) - len(significant)
	if exponent < 0 {
		return 0, ErrFraction
	}
	magnitude, err := strconv.ParseUint(significant, 10, 64)
	value, ok := whole[T](magnitude, exponent, text[0] == '-')
	if err != nil || !ok {
		return 0, ErrRange
	}
	return value, nil
}
