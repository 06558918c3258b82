package table

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
)

// A Style is a way to write cells. Numbers need none: they are written as they are.
type Style uint8

// The styles.
const (
	// CSV quotes what would break a row, and puts an apostrophe before what a
	// spreadsheet would take for a formula. A [Reader] gives the text back.
	CSV Style = iota
	// TSV is CSV with tabs, and without the apostrophe.
	TSV
	// Saved is TSV that quotes only what would not read back, for a table with a header.
	Saved
	// Piped is Saved for what may yet reach a terminal: control characters other
	// than tabs and line ends are escaped as by [Printable], and blanks are not quoted.
	Piped
	// Printed is TSV for a terminal: a row is always one line, since all are escaped.
	Printed
)

// Delimiter returns what separates the cells.
func (s Style) Delimiter() byte {
	if s == CSV {
		return ','
	}
	return '\t'
}

// AppendText appends one cell of text.
func (s Style) AppendText(dst []byte, text string) []byte {
	var quoted bool
	switch s {
	case Printed:
		text = Printable(text)
		quoted = strings.HasPrefix(text, `"`)
	case Piped:
		if strings.ContainsFunc(text, mayDisturb) {
			text, quoted = escape(text, "\t\r\n"), strings.ContainsAny(text, "\t\r\n")
		}
		quoted = quoted || strings.HasPrefix(text, `"`)
	case Saved:
		quoted = strings.ContainsAny(text, "\t\r\n") || strings.HasPrefix(text, `"`) || losesItsEnds(text)
	default:
		if s == CSV && startsFormula(text) && !isSignedNumber(text) {
			text = "'" + text
		}
		// Other delimiters too: a reader that finds its own could split at them.
		quoted = strings.ContainsAny(text, "\",;|\t\r\n") || losesItsEnds(text)
	}
	if !quoted {
		return append(dst, text...)
	}
	dst = append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...)
	return append(dst, '"')
}

func losesItsEnds(text string) bool {
	return strings.HasPrefix(text, " ") || strings.HasSuffix(text, " ") || strings.HasPrefix(text, byteOrderMark)
}

// AppendRow appends a row of text cells, and its line ending.
func (s Style) AppendRow(dst []byte, cells ...string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, s.Delimiter())
		}
		dst = s.AppendText(dst, cell)
	}
	return append(dst, '\n')
}

// startsFormula looks past apostrophes, so that text which has some of its own
// gains one more, and the reader may always remove one.
func startsFormula[S string | []byte](text S) bool {
	for i := range len(text) {
		if text[i] != '\'' {
			return strings.IndexByte("=+-@\t\r", text[i]) >= 0
		}
	}
	return false
}

func isSignedNumber(text string) bool {
	return strings.Trim(text, "+-.eE0123456789") == "" && number.Is([]byte(text))
}

// Printable returns text with Go's escapes, such as \t and \x1b, in place of what
// could steer a terminal or break a line: control characters, those that set the
// direction of writing, and bytes that are not UTF-8.
func Printable(text string) string {
	if !strings.ContainsFunc(text, mayDisturb) {
		return text
	}
	return escape(text, "")
}

func escape(text, spared string) string {
	var b strings.Builder
	for len(text) > 0 {
		char, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if mayDisturb(char) && !strings.Contains(spared, piece) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		b.WriteString(piece)
		text = text[size:]
	}
	return b.String()
}

func mayDisturb(char rune) bool {
	return unicode.IsControl(char) || char == utf8.RuneError ||
		'\u2028' <= char && char <= '\u202e' || '\u2066' <= char && char <= '\u2069'
}
