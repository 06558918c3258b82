package link

import (
	"encoding/binary"
	"slices"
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
	return texts, c.Ranges(len(texts), grain, func(_, lo, hi int) {
		var line []byte
		for row := lo; row < hi; row++ {
			line = append(line[:0], 0, 0, 0, 0)
			for _, at := range s.blocked {
				line = append(trimZeros(append(line, fold(cell(s.Rows[row], at))...), len(line)), separator)
			}
			binary.LittleEndian.PutUint32(line, uint32(len(line)-4))
			for _, at := range s.compared {
				if value := cell(s.Rows[row], at); !isPlaceholder(value) {
					line = trimZeros(appendWords(line, fold(value)), len(line))
				}
				line = append(line, separator)
			}
			texts[row] = string(line)
		}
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
		if char >= utf8.RuneSelf && unicode.IsDigit(char) {
			char = asciiDigit(char)
		}
		if gap && last != 0 && (!unicode.IsDigit(last) || !unicode.IsDigit(char)) {
			line = append(line, ' ')
		}
		line, last, gap = utf8.AppendRune(line, char), char, false
	}
	return line
}

// asciiDigit returns a decimal digit of any script as 0 to 9. Unicode keeps them in rising runs of ten.
func asciiDigit(digit rune) rune {
	first := digit
	for unicode.IsDigit(first - 1) {
		first--
	}
	return '0' + (digit-first)%10
}

// isPlaceholder reports that a cell is empty, or has what programs write for an empty one. Case
// matters, since Na, Nan and Null are names.
func isPlaceholder(value string) bool {
	switch strings.TrimSpace(value) {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", `\N`:
		return true
	}
	return false
}

// withoutZeroFraction turns "1999.0" and "$5.00" into whole numbers. A column of those is
// saved so once it has a gap. Three zeros stay, since they may be thousands.
func withoutZeroFraction(folded string) string {
	whole, fraction, _ := strings.Cut(folded, ".")
	if (fraction == "0" || fraction == "00") && whole != "" && !strings.ContainsFunc(whole, unicode.IsLetter) {
		return whole
	}
	return folded
}

// trimZeros drops the leading zeros of a number that ends a line, as a spreadsheet does to a postcode.
func trimZeros(line []byte, from int) []byte {
	first := from
	for first < len(line)-1 && line[first] == '0' {
		first++
	}
	if first == from || slices.ContainsFunc(line[first:], func(char byte) bool { return char < '0' || char > '9' }) {
		return line
	}
	return slices.Delete(line, from, first)
}

// fold sets aside what does not count in a compared or a blocked value.
func fold(value string) string { return withoutZeroFraction(text.Fold(value)) }
