package hb

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// cards are the lines that one Fortran format describes, such as (1P,3E25.16).
type cards struct {
	perLine, width  int
	decimals, scale int
	isReal          bool
}

var fortranFormat = regexp.MustCompile(
	`^\((?:(-?\d{1,2})p,?)?([1-9]\d{0,3})?\(?(?:(-?\d{1,2})p,?)?(i|[defg]|e[sn])([1-9]\d{0,2})(?:\.(\d{1,3}))?(?:e\d)?\)?\)`)

// cutFormat takes a format in lower case and without blanks off the start of a text.
func cutFormat(text []byte) (c cards, rest []byte, ok bool) {
	match := fortranFormat.FindSubmatch(text)
	if match == nil {
		return c, nil, false
	}
	number := func(group int) int {
		n, _ := strconv.Atoi(string(match[group])) // An absent one is 0.
		return n
	}
	c = cards{perLine: max(1, number(2)), width: number(5), decimals: number(6), scale: number(1) + number(3), isReal: match[4][0] != 'i'}
	return c, text[len(match[0]):], true
}

// each hands count fields to take. Fields may touch, so they are cut by their width. But some
// writers do not keep to it, so blanks part them where that gives as many as a line should have.
func (c cards) each(lines *textio.Reader, what string, count int, take func(field []byte) error) error {
	for done := 0; done < count; done += c.perLine {
		if !lines.Next() {
			return cmp.Or(lines.Err(), lines.Errorf("the file ends after %d of the %d %s that the header promises", done, count, what))
		}
		line, due := lines.Line(), min(c.perLine, count-done)
		areApart := textio.CountFields(line) == due
		for range due {
			var field []byte
			if areApart {
				field, line = textio.Field(line)
			} else {
				end := min(c.width, len(line))
				field, line = bytes.TrimSpace(line[:end]), line[end:]
			}
			if len(field) == 0 {
				return lines.Errorf("expected %d %s of %d characters each, but found %s", due, what, c.width, textio.Quote(lines.Line()))
			}
			if err := take(field); err != nil {
				return textio.OnLine(lines.Number(), err)
			}
		}
	}
	return nil
}

// appendPlain spells out what Fortran implies: a blank or no letter in the exponent, as in 1.5E 02
// and 1.5-102, a point before the last decimals, and the scale of a number without an exponent.
func (c cards) appendPlain(dst, field []byte) []byte {
	if !c.isReal || !bytes.ContainsAny(field, "0123456789") { // such as Inf
		return append(dst, field...)
	}
	mantissa, exponent := field, -c.scale
	if i := 1 + bytes.IndexAny(field[1:], "+-eEdD"); i > 0 {
		digits := bytes.TrimSpace(field[i:])
		if digits[0] > '9' {
			digits = bytes.TrimSpace(digits[1:])
		}
		given, err := strconv.ParseInt(string(digits), 10, 32)
		if err != nil {
			return append(dst, field...) // for its error
		}
		mantissa, exponent = field[:i], int(given)
	}
	if bytes.IndexByte(mantissa, '.') < 0 {
		exponent -= c.decimals
	}
	return strconv.AppendInt(append(append(dst, mantissa...), 'e'), int64(exponent), 10)
}
