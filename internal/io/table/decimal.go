package table

import (
	"bytes"
	"regexp"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// Decimals turns the numbers of one column, as a spreadsheet shows them, into
// plain ones. It never guesses between a decimal mark and one for thousands: a
// column must bear out its mark, or be given it.
type Decimals struct {
	Mark      byte // '.' or ',', or 0 to go by the column
	Delimiter byte
	// Option names the user's way to give a mark.
	Option func(mark string) string

	shown     byte    // the mark that the column has borne out
	groups    bool    // whether it has borne out the other mark as that of thousands
	proof     witness // the first number to do so
	ambiguous [2]witness
	text      []byte
}

type witness struct {
	text string
	line int
}

// grouped matches digits in groups of three, and any fraction after another mark.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d*)?|(?:\.\d{3})+(?:,\d*)?|` +
	`(?:[ '’\x{a0}\x{202f}]\d{3})+(?:[.,]\d*)?)$`)

// Plain returns a cell with a decimal point and no groups. It is valid until the
// next call. A cell that is no number stays none.
func (d *Decimals) Plain(cell []byte, line int) ([]byte, error) {
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok {
		cell = append([]byte{'-'}, rest...)
	}
	var marks, others int
	var last byte
	for _, char := range cell {
		if char == '.' || char == ',' {
			marks, last = marks+1, char
		} else if char == ' ' || char == '\'' || char >= 0x80 {
			others++
		}
	}
	mark := last
	switch {
	case marks+others == 0:
		return cell, nil
	case marks == 1 && others == 0 && !mayBeThousands(cell, last):
	case marks == 1 && others == 0:
		if mark = d.Mark; mark == 0 && d.groups {
			mark = d.shown
		} else if mark == 0 {
			mark = last
			if w := &d.ambiguous[markIndex(mark)]; w.line == 0 {
				*w = witness{string(cell), line}
			}
		}
		return d.rewrite(cell, mark), nil
	case !grouped.Match(cell):
		return cell, nil
	case marks == 0:
		return d.rewrite(cell, '.'), nil
	case marks > 1 && bytes.IndexByte(cell, otherMark(last)) < 0: // as in 1,234,567
		mark = otherMark(last)
	}
	d.groups = d.groups || marks > 1
	return d.rewrite(cell, mark), d.note(mark, cell, line)
}

// Preview learns from a later cell of the column, so that "1,234.5" settles the "2,000" above it.
func (d *Decimals) Preview(cell []byte, line int) {
	trial := Decimals{Mark: d.Mark, Option: d.Option}
	if _, err := trial.Plain(cell, line); err == nil && trial.groups && !d.groups {
		d.groups, d.shown, d.proof = true, trial.shown, trial.proof
	}
}

func mayBeThousands(cell []byte, mark byte) bool {
	before, after, _ := cut(bytes.TrimLeft(cell, "+-"), mark)
	return len(after) == 3 && 0 < len(before) && len(before) <= 3 && before[0] != '0' &&
		len(bytes.Trim(after, "0123456789")) == 0 && after[1]-'0' <= 9
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

func markIndex(mark byte) int { return int('.'-mark) / 2 }

func (d *Decimals) rewrite(cell []byte, mark byte) []byte {
	d.text = d.text[:0]
	for _, char := range cell {
		switch {
		case char == mark:
			d.text = append(d.text, '.')
		case char != otherMark(mark) && char != ' ' && char != '\'' && char < 0x80:
			d.text = append(d.text, char)
		}
	}
	return d.text
}

// note records a number that can have only this decimal mark.
func (d *Decimals) note(mark byte, cell []byte, line int) error {
	switch {
	case d.Mark != 0 && mark != d.Mark:
		return textio.Errorf("the value %s does not fit %s", textio.Quote(cell), d.Option(string(d.Mark)))
	case d.shown == 0:
		d.shown, d.proof = mark, witness{string(cell), line}
	case d.shown != mark:
		return textio.Errorf("the value %s has another decimal mark than %s on line %d",
			textio.Quote(cell), textio.Quote(d.proof.text), d.proof.line)
	}
	return nil
}

// Check returns an error if the whole column leaves a number ambiguous, as 1,234
// is. With nothing else to go by, a point is decimal unless semicolons separate
// the cells, where either mark is ambiguous.
func (d *Decimals) Check() error {
	for _, mark := range []byte{',', '.'} {
		usual := d.shown == 0 && mark == '.' && d.Delimiter != ';'
		if w := d.ambiguous[markIndex(mark)]; w.line != 0 && mark != d.shown && !usual {
			return textio.OnLine(w.line, textio.Errorf("the value %s may have decimals or thousands: give %s or %s",
				textio.Quote(w.text), d.Option(string(mark)), d.Option(string(otherMark(mark)))))
		}
	}
	return nil
}
