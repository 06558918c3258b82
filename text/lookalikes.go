package text

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// Stored vocabularies and indexes depend on these tables, so a change needs a new setting.
const (
	apostrophes  = "`´ʹʻʼʽʾʿˈˊˋ՚׳᾽᾿‘’‚‛′‵‹›Ꞌꞌ＇"
	doubleQuotes = "ʺ˝ˮ״″‶"
	slashes      = "⁄∕"
	// These only stretch a word of Arabic, N'Ko or Mongolian.
	stretchers = "\u0640\u07fa\u180a"
	// Persian and Arabic keyboards give different characters for these letters and digits.
	persianForms, arabicForms = "یک۰۱۲۳۴۵۶۷۸۹", "يك٠١٢٣٤٥٦٧٨٩"
)

// plainLetters spells the Latin letters that Unicode does not decompose, after
// CLDR's Latin-ASCII transform. Their capitals follow from them.
var plainLetters = map[rune]string{
	'æ': "ae", 'œ': "oe", 'ß': "ss", 'þ': "th", 'ð': "d", 'ŋ': "n", 'ĸ': "q", 'ƀ': "b", 'ɓ': "b", 'ƈ': "c", 'ȼ': "c",
	'ɖ': "d", 'ɗ': "d", 'ɛ': "e", 'ɇ': "e", 'ƒ': "f", 'ǥ': "g", 'ɠ': "g", 'ɡ': "g", 'ɦ': "h", 'ɨ': "i", 'ȷ': "j",
	'ƙ': "k", 'ƚ': "l", 'ɲ': "n", 'ɔ': "o", 'ƥ': "p", 'ɍ': "r", 'ƭ': "t", 'ʈ': "t", 'ʉ': "u", 'ʋ': "v", 'ƴ': "y",
	'ƶ': "z", 'ȥ': "z",
}

// A respelling replaces some characters.
type respelling struct {
	spellings map[rune]string
	basic     [1 << 16 / 64]uint64 // a bit for each of them below 2^16, which spares most the map
}

func (r *respelling) set(char rune, spelling string) {
	if r.spellings[char] = spelling; char < 1<<16 {
		r.basic[char/64] |= 1 << (char % 64)
	}
}

func (r *respelling) setAll(chars, spelling string) {
	for _, char := range chars {
		r.set(char, spelling)
	}
}

// append appends valid UTF-8 to dst, respelled.
func (r *respelling) append(dst, text []byte) []byte {
	copied := 0
	for i, char := range string(text) {
		if char < 1<<16 && r.basic[char/64]>>(char%64)&1 == 0 {
			continue
		}
		if spelling, ok := r.spellings[char]; ok {
			dst = append(append(dst, text[copied:i]...), spelling...)
			copied = i + utf8.RuneLen(char)
		}
	}
	return append(dst, text[copied:]...)
}

// lookalikeMarks drops what is not seen, and leaves one of each kind of punctuation.
var lookalikeMarks = sync.OnceValue(func() *respelling {
	r := &respelling{spellings: map[rune]string{}}
	// Unicode derives Default_Ignorable_Code_Point from these, less the signs that span numbers.
	for _, ignorable := range []*unicode.RangeTable{
		unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point,
	} {
		rangetable.Visit(ignorable, func(char rune) {
			if !unicode.Is(unicode.Prepended_Concatenation_Mark, char) {
				r.set(char, "")
			}
		})
	}
	rangetable.Visit(unicode.Dash, func(char rune) { r.set(char, "-") })
	rangetable.Visit(unicode.Quotation_Mark, func(char rune) { r.set(char, `"`) })
	r.setAll(stretchers, "")
	r.setAll("'"+apostrophes, "'")
	r.setAll(doubleQuotes, `"`)
	r.setAll(slashes, "/")
	for i, char := range []rune(persianForms) {
		r.set(char, string([]rune(arabicForms)[i]))
	}
	return r
})

var lookalikeLetters = sync.OnceValue(func() *respelling {
	r := &respelling{spellings: map[rune]string{}}
	for letter, spelling := range plainLetters {
		r.set(letter, spelling)
		for capital := unicode.SimpleFold(letter); capital != letter; capital = unicode.SimpleFold(capital) {
			r.set(capital, strings.ToUpper(spelling))
		}
	}
	return r
})
