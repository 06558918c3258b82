package link

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/text"
)

// cleanRows returns a text for each row, which is equal for rows that cannot be told
// apart: the length of its block in four bytes, its block, and its cleaned values.
func cleanRows(c call.Call, s source) ([]string, error) {
	texts, err := call.Make[string](c, len(s.Rows))
	if err != nil {
		return nil, err
	}
	return texts, c.Try((len(texts)+grain-1)/grain, func(_, task int) error {
		var line []byte
		f := newFolder()
		for row := task * grain; row < min((task+1)*grain, len(texts)); row++ {
			line = append(line[:0], 0, 0, 0, 0)
			for _, at := range s.blocked {
				line = append(append(line, strings.Join(strings.Fields(f.fold(cell(s.Rows[row], at))), " ")...), separator)
			}
			binary.LittleEndian.PutUint32(line, uint32(len(line)-4))
			for _, at := range s.compared {
				line = append(appendWords(line, f.fold(cell(s.Rows[row], at))), separator)
			}
			texts[row] = string(line)
		}
		return f.err
	})
}

// appendWords appends the letters and digits of a folded value, with one space between
// words. No space parts two digits, since numbers are grouped in many ways.
func appendWords(line []byte, folded string) []byte {
	last, gap := rune(0), false
	for _, char := range folded {
		if !unicode.IsLetter(char) && !unicode.IsNumber(char) && !unicode.IsMark(char) {
			gap = gap || unicode.IsSpace(char)
			continue
		}
		if gap && last != 0 && (!unicode.IsDigit(last) || !unicode.IsDigit(char)) {
			line = append(line, ' ')
		}
		line, last, gap = utf8.AppendRune(line, char), char, false
	}
	return line
}

// A folder sets case, accents and lookalike characters aside as [text.Match] does. It
// serves one goroutine, and keeps its first error.
type folder struct {
	vectorizer *text.Vectorizer[float32] // whose tokeniser is handed each folded string
	folded     string
	err        error
}

func newFolder() *folder {
	f := new(folder)
	f.vectorizer, f.err = text.NewHashing[float32](1, text.FoldLookalikes(), text.Tokenizer(func(folded string) []string {
		f.folded = folded
		return nil
	}))
	return f
}

func (f *folder) fold(value string) string {
	if f.err != nil || !strings.ContainsFunc(value, func(char rune) bool { return char >= utf8.RuneSelf || char == '`' }) {
		return strings.ToLower(value)
	}
	f.folded = ""
	_, _, f.err = f.vectorizer.Query(value)
	return f.folded
}
