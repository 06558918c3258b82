package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cutter lays a string out as units, characters or words, so that each of its
// n-grams is a slice of one buffer.
type cutter struct {
	folder
	units  []byte // with room for a key to be loaded at any offset
	starts []int  // of each unit, and of the one that would follow; empty if units are bytes
	gap    int    // the bytes after each unit
}

// cut lays out s, and returns its number of units.
func (c *cutter) cut(s string) int {
	folded, ascii := c.fold(s)
	c.units, c.starts, c.gap = slices.Grow(c.units[:0], len(folded)+2+keyBytes), c.starts[:0], 1
	switch {
	case len(folded) == 0:
		return 0
	case c.Grams.Unit == words:
		c.cutWords(folded)
	case c.Grams.Unit == tokens:
		for _, token := range c.split(string(folded)) {
			if token != "" {
				c.addWord([]byte(strings.ToValidUTF8(token, replacement)))
			}
		}
	default:
		if c.pad(folded); ascii {
			return len(c.units)
		}
		for i, char := range c.units {
			if utf8.RuneStart(char) {
				c.starts = append(c.starts, i)
			}
		}
	}
	c.starts = append(c.starts, len(c.units))
	return len(c.starts) - 1
}

// gram returns the n units from unit i on.
func (c *cutter) gram(i, n int) []byte {
	if len(c.starts) == 0 {
		return c.units[i : i+n]
	}
	return c.units[c.starts[i] : c.starts[i+n]-c.gap]
}

func (c *cutter) pad(folded []byte) {
	if c.gap = 0; c.Unpadded {
		c.units = append(c.units, folded...)
	} else {
		c.units = append(append(append(c.units, ' '), folded...), ' ')
	}
}

func (c *cutter) cutWords(text []byte) {
	start := 0
	for i := 0; i < len(text); {
		char, size := utf8.DecodeRune(text[i:])
		if alone := standsAlone(char); alone || !isWordChar(char) {
			if c.addWord(text[start:i]); alone {
				c.addWord(text[i : i+size])
			}
			start = i + size
		}
		i += size
	}
	c.addWord(text[start:])
}

func (c *cutter) addWord(word []byte) {
	if len(word) > 0 {
		c.starts = append(c.starts, len(c.units))
		c.units = append(append(c.units, word...), ' ')
	}
}

func isWordChar(char rune) bool {
	if char < utf8.RuneSelf {
		return byte(char|0x20)-'a' < 26 || byte(char)-'0' < 10 || char == '_'
	}
	return unicode.IsLetter(char) || unicode.IsNumber(char) || unicode.IsMark(char)
}

// standsAlone reports whether char is of a script in which no space ends a word.
func standsAlone(char rune) bool {
	const firstHan = 0x2e80
	return char >= firstHan && unicode.In(char, unicode.Han, unicode.Hiragana)
}
