// Package entries holds what the text formats have in common above lines and
// numbers: a list of entries on its way to or from a tensor.
//
// A value is handled as its bits, in one word or, if complex, in two. So no
// format is compiled once for each element type and index width.
package entries

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Batch holds the entries of one chunk of text, one after another.
type Batch struct {
	Coords []int
	Words  []uint64
}

// Reset empties the batch, and makes room for so many entries of a real type
// with one coordinate.
func (b *Batch) Reset(c call.Call, room int) (err error) {
	if b.Coords, err = call.Grow(c, b.Coords[:0], room); err == nil {
		b.Words, err = call.Grow(c, b.Words[:0], room)
	}
	return err
}

// Values reads numbers as words of one element type.
type Values struct {
	Type     element.Type
	part     element.Type // of one word
	settings *codec.Settings
}

// NewValues reads a file whose own type is given. Where it can, it rounds
// straight to the wanted type, since rounding twice can give another value.
func NewValues(own element.Type, s *codec.Settings) Values {
	t := own
	if wanted := element.Type(s.Type); wanted != 0 {
		switch {
		case wanted.IsComplex() == own.IsComplex():
			t = wanted
		case wanted.IsComplex():
			t = partOf(wanted)
		}
	}
	return Values{t, partOf(t), s}
}

func partOf(t element.Type) element.Type {
	switch t {
	case element.Complex64:
		return element.Float32
	case element.Complex128:
		return element.Float64
	}
	return t
}

// Parts returns the number of words in one value.
func (v *Values) Parts() int { return v.Type.Size() / v.part.Size() }

// One returns the word of the value 1.
func (v *Values) One() uint64 {
	word, _ := v.Parse([]byte("1"))
	return word
}

// Scan is [number.Scan] for a word.
func (v *Values) Scan(text []byte, i int) (word uint64, end int) {
	switch v.part {
	case element.Float64:
		value, end := number.Scan[float64](text, i)
		return math.Float64bits(value), end
	case element.Float32:
		value, end := number.Scan[float32](text, i)
		return uint64(math.Float32bits(value)), end
	case element.Int64:
		value, end := number.Scan[int64](text, i)
		return uint64(value), end
	default:
		value, end := number.Scan[int32](text, i)
		return uint64(value), end
	}
}

// Parse is [number.Parse] for a word, with an error for the user.
func (v *Values) Parse(field []byte) (word uint64, err error) {
	switch v.part {
	case element.Float64:
		word, err = parseWord(field, math.Float64bits)
	case element.Float32:
		word, err = parseWord(field, func(value float32) uint64 { return uint64(math.Float32bits(value)) })
	case element.Int64:
		word, err = parseWord(field, func(value int64) uint64 { return uint64(value) })
	default:
		word, err = parseWord(field, func(value int32) uint64 { return uint64(value) })
	}
	if err == nil {
		return word, nil
	}
	if _, wide := number.Parse[float64](field); wide == nil && !v.Type.IsComplex() {
		return 0, textio.Errorf("the value %s %w; %s reads it",
			textio.Quote(field), err, v.settings.Option("DType", tensor.Float64))
	}
	return 0, textio.Errorf("the value %s %w", textio.Quote(field), err)
}

func parseWord[T element.Real](field []byte, bits func(T) uint64) (uint64, error) {
	value, err := number.Parse[T](field)
	return bits(value), err
}

// Count reads a field as a size or an index, which the error calls what.
func Count(what string, field []byte) (int, error) {
	count, err := number.Parse[int64](field)
	switch {
	case errors.Is(err, number.ErrRange) || count == math.MaxInt64:
		return 0, textio.Errorf("the %s %s is too large", what, textio.Quote(field))
	case err != nil:
		return 0, textio.Errorf("the %s %s %w", what, textio.Quote(field), err)
	case count < 0:
		return 0, textio.Errorf("the %s %d is negative", what, count)
	}
	return int(count), nil
}

// Base returns the index base that the user gave, or else the format's own.
func Base(s *codec.Settings, own int) int {
	if s.IndexBase == codec.Unset {
		return own
	}
	return s.IndexBase
}

// Index reads a field as an index that counts from base, and counts it from 0.
func Index(field []byte, base int, s *codec.Settings) (int, error) {
	index, err := Count("index", field)
	if err == nil && index < base {
		return 0, BelowBase(s)
	}
	return index - base, err
}

// BelowBase returns the error for a 0 among indices that count from 1.
func BelowBase(s *codec.Settings) error {
	return textio.Errorf("an index is 0, but indices count from 1; if this file counts from 0, give %s",
		s.Option("IndexBase", 0))
}

// CheckName returns an error unless a name from a file is valid UTF-8.
func CheckName(name []byte, s *codec.Settings) error {
	if utf8.Valid(name) {
		return nil
	}
	return textio.Errorf("%s is not valid UTF-8; name the file's encoding, as in %s",
		textio.Quote(name), s.Option("Encoding", "windows-1252"))
}
