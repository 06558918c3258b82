package text

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// A folder brings strings to the form in which they are compared.
type folder struct {
	*settings
	text, spare []byte
}

// caseFolding has no state, so all goroutines share it.
var caseFolding = cases.Fold()

// fold returns s folded, which is valid until the next call, and whether that is ASCII.
func (f *folder) fold(s string) (_ []byte, ascii bool) {
	if f.Language == turkish {
		s = strings.ToLowerSpecial(unicode.TurkishCase, s)
	}
	f.text = append(f.text[:0], s...)
	if ascii = isASCII(f.text); !ascii {
		ascii = f.foldUnicode()
	}
	if ascii && !f.KeepCase {
		for i, char := range f.text {
			f.text[i] = lowerCase[char]
		}
	}
	if ascii && f.Lookalikes && bytes.IndexByte(f.text, '`') >= 0 {
		f.respell(lookalikeMarks)
	}
	if !f.KeepSpaces && f.Grams.Unit != words { // Any space ends a word.
		f.text = foldSpaces(f.text)
	}
	return f.text, ascii
}

// foldUnicode reports whether it came to ASCII, whose case it leaves to the caller.
func (f *folder) foldUnicode() (ascii bool) {
	if !utf8.Valid(f.text) {
		f.text = bytes.ToValidUTF8(f.text, []byte(replacement))
	}
	f.respell(lookalikeMarks) // Decomposing would turn "´" into a space.
	switch {
	case f.KeepAccents:
	case f.Language != "" && f.Language != english: // The stemmer reads the accents, and then removes them.
		f.replace(norm.NFKC.Append(f.spare[:0], f.text...))
		f.respell(lookalikeMarks)
	default:
		f.replace(norm.NFKD.Append(f.spare[:0], f.text...))
		f.respell(lookalikeMarks)
		f.respell(lookalikeLetters)
		if f.text = removeAccents(f.text); isASCII(f.text) {
			return true
		}
	}
	if !f.KeepCase {
		folded, _, _ := transform.Append(caseFolding, f.spare[:0], f.text) // Whole UTF-8 cannot fail.
		f.replace(folded)
	}
	f.replace(norm.NFC.Append(f.spare[:0], f.text...))
	return false
}

func (f *folder) replace(text []byte) { f.text, f.spare = text, f.text }

func (f *folder) respell(lookalikes func() *respelling) {
	if f.Lookalikes {
		f.replace(lookalikes().append(f.spare[:0], f.text))
	}
}

// lowerCase folds ASCII without a branch, which mixed case would mispredict.
var lowerCase = func() (lower [256]byte) {
	for char := range utf8.RuneSelf {
		lower[char] = byte(unicode.ToLower(rune(char)))
	}
	return lower
}()

const replacement = string(utf8.RuneError)

func isASCII(text []byte) bool {
	var all byte
	for _, char := range text {
		all |= char
	}
	return all < utf8.RuneSelf
}

// accents are the marks that writers often leave out. Vowel signs such as those of
// Devanagari and Thai are marks too, but words differ by them.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, // Latin, Greek and Cyrillic
	{Lo: 0x0591, Hi: 0x05c7, Stride: 1}, // Hebrew
	{Lo: 0x064b, Hi: 0x0670, Stride: 1}, // Arabic
	{Lo: 0x1ab0, Hi: 0x1aff, Stride: 1},
	{Lo: 0x1dc0, Hi: 0x1dff, Stride: 1},
	{Lo: 0xfe20, Hi: 0xfe2f, Stride: 1},
}}

// Unicode does not decompose these letters, of two bytes each.
const stroked, unstroked = "ØøĐđĦħıŁłŦŧ", "OoDdHhiLlTt"

// removeAccents works in place, on decomposed text.
func removeAccents(text []byte) []byte {
	kept := text[:0]
	for _, char := range string(text) {
		if char < utf8.RuneSelf {
			kept = append(kept, byte(char))
		} else if i := strings.IndexRune(stroked, char); i >= 0 {
			kept = append(kept, unstroked[i/2])
		} else if !unicode.Is(accents, char) || !unicode.Is(unicode.Mn, char) {
			kept = utf8.AppendRune(kept, char)
		}
	}
	return kept
}

// foldSpaces works in place.
func foldSpaces(text []byte) []byte {
	end, gap := 0, false
	for i := 0; i < len(text); i++ {
		if first := text[i]; first <= ' ' || first >= 0xc2 {
			if char, size := utf8.DecodeRune(text[i:]); unicode.IsSpace(char) {
				i, gap = i+size-1, end > 0
				continue
			}
		}
		if gap {
			text[end], end, gap = ' ', end+1, false
		}
		text[end], end = text[i], end+1
	}
	return text[:end]
}
