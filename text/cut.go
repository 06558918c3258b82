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

	stemmer *stemmer // made at the first word that needs it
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
		if isASCIIWordChar[text[i]] {
			i++
			continue
		}
		if text[i] < utf8.RuneSelf {
			c.addWord(text[start:i])
			if text[i] == '\'' && c.Language == english && i > start && isPossessive(text[i:]) {
				i++
			}
			i++
			start = i
			continue
		}
		char, size := utf8.DecodeRune(text[i:])
		switch {
		case c.Unspaced && isUnspaced(char):
			c.addWord(text[start:i])
			size = c.addPairs(text[i:])
		case standsAlone(char):
			c.addWord(text[start:i])
			c.addWord(text[i : i+size])
		case isWordChar(char):
			i += size
			continue
		default:
			c.addWord(text[start:i])
		}
		i += size
		start = i
	}
	c.addWord(text[start:])
}

// isPossessive reports whether the apostrophe that text starts with is that of "'s".
func isPossessive(text []byte) bool {
	if len(text) < 2 || text[1] != 's' {
		return false
	}
	next, _ := utf8.DecodeRune(text[2:])
	return !isWordChar(next)
}

// addPairs adds each two neighbouring letters, with their marks, of the unspaced run
// that text starts with, or its only letter. It returns the run's size.
func (c *cutter) addPairs(text []byte) (end int) {
	before, last := -1, -1 // where the last two letters start
	for end < len(text) {
		char, size := utf8.DecodeRune(text[end:])
		if isUnspaced(char) {
			if before >= 0 {
				c.addWord(text[before:end])
			}
			before, last = last, end
		} else if !unicode.IsMark(char) {
			break
		}
		end += size
	}
	c.addWord(text[max(before, 0):end])
	return end
}

func (c *cutter) addWord(word []byte) {
	if len(word) > 0 && c.analysesWords() {
		if c.stemmer == nil {
			c.stemmer = newStemmer(c.settings)
		}
		word = c.stemmer.term(word)
	}
	if len(word) > 0 {
		c.starts = append(c.starts, len(c.units))
		c.units = append(append(c.units, word...), ' ')
	}
}

var isASCIIWordChar = func() (is [256]bool) {
	for char := range utf8.RuneSelf {
		is[char] = isWordChar(rune(char))
	}
	return is
}()

func isWordChar(char rune) bool {
	return char == '_' || unicode.IsLetter(char) || unicode.IsNumber(char) || unicode.IsMark(char)
}

// unspacedScripts are written without spaces, in letters that mean nothing alone.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Thai, unicode.Katakana, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tai_Le, unicode.New_Tai_Lue,
	unicode.Tai_Tham, unicode.Tai_Viet, unicode.Javanese, unicode.Balinese, unicode.Buginese, unicode.Yi, unicode.Bopomofo,
}

func isUnspaced(char rune) bool {
	const firstThai, longVowel, narrowLongVowel = 0xe01, 'ー', 'ｰ' // The last two belong to no one script.
	return char >= firstThai &&
		(char == longVowel || char == narrowLongVowel || unicode.IsLetter(char) && unicode.In(char, unspacedScripts...))
}

// standsAlone reports whether char is of a script in which no space ends a word.
func standsAlone(char rune) bool {
	const firstHan = 0x2e80
	return char >= firstHan && unicode.In(char, unicode.Han, unicode.Hiragana)
}
