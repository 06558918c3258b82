package entries

import (
	"bytes"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// Lines reads a text that has an entry on each line: its coordinates and then
// its value, with blanks between them.
type Lines struct {
	Values
	Shape   []int // bounds the coordinates
	Base    int
	Pattern bool // The lines have no value, and stand for ones.
	Comment byte // starts one, which runs to the end of the line
	// Expected says what a line should hold, for the error of one that does not.
	Expected string
}

// Fields returns how many numbers a line has.
func (l *Lines) Fields() int {
	if l.Pattern {
		return len(l.Shape)
	}
	return len(l.Shape) + l.Parts()
}

// Parse fills a batch from a chunk.
func (l *Lines) Parse(b *Batch, chunk []byte) error {
	b.Coords, b.Words = b.Coords[:0], b.Words[:0]
	for i := l.scan(b, chunk, 0); i < len(chunk); {
		line, next := textio.LineAt(chunk, i)
		if err := l.parseLine(b, textio.Uncommented(line, l.Comment)); err != nil {
			return textio.At(i, err)
		}
		i = l.scan(b, chunk, next)
	}
	if l.Pattern {
		for one := l.One(); len(b.Words)*len(l.Shape) < len(b.Coords); {
			b.Words = append(b.Words, one)
		}
	}
	return nil
}

// scan takes plain lines from chunk[i] on, and returns the start of the first
// that is unusual in any way.
func (l *Lines) scan(b *Batch, chunk []byte, i int) int {
	coords, words, parts := b.Coords, b.Words, l.Fields()-len(l.Shape)
	wholeCoords, wholeWords := len(coords), len(words) // without those of a line that is declined
lines:
	for i < len(chunk) {
		at := skipSpaces(chunk, i)
		for _, length := range l.Shape {
			index, end := number.ScanIndex(chunk, at)
			index -= l.Base
			if end == at || uint(index) >= uint(length) || chunk[end] > ' ' {
				break lines
			}
			coords, at = append(coords, index), skipSpaces(chunk, end)
		}
		for range parts {
			word, end := l.Scan(chunk, at)
			if end == at || chunk[end] > ' ' {
				break lines
			}
			words, at = append(words, word), skipSpaces(chunk, end)
		}
		if chunk[at] != '\n' {
			break
		}
		wholeCoords, wholeWords, i = len(coords), len(words), at+1
	}
	b.Coords, b.Words = coords[:wholeCoords], words[:wholeWords]
	return i
}

// skipSpaces is textio.SkipBlanks for a chunk, whose last byte is no blank.
func skipSpaces(chunk []byte, i int) int {
	for chunk[i] == ' ' || chunk[i] == '\t' {
		i++
	}
	return i
}

func (l *Lines) parseLine(b *Batch, line []byte) error {
	count := textio.CountFields(line)
	if count == 0 {
		return nil
	}
	if l.Pattern && count == l.Fields()+1 { // Some writers spell out the ones.
		line = bytes.TrimRight(line, " \t")
		last := bytes.LastIndexAny(line, " \t")
		if value, err := number.Parse[float64](line[last+1:]); err == nil && value == 1 {
			line, count = line[:last], count-1
		}
	}
	if count != l.Fields() {
		return textio.Errorf("expected %s, but found %s", l.Expected, textio.Quote(line))
	}
	var field []byte
	for axis, length := range l.Shape {
		field, line = textio.Field(line)
		index, err := Index(field, l.Base, l.settings)
		if err != nil {
			return err
		}
		if index >= length {
			return textio.Errorf("the %s %d is out of range for the shape %v",
				indexName(axis, len(l.Shape)), index+l.Base, l.Shape)
		}
		b.Coords = append(b.Coords, index)
	}
	for field, line = textio.Field(line); len(field) > 0; field, line = textio.Field(line) {
		word, err := l.Values.Parse(field)
		if err != nil {
			return err
		}
		b.Words = append(b.Words, word)
	}
	return nil
}

func indexName(axis, rank int) string {
	if rank != 2 {
		return "index"
	}
	return [...]string{"row", "column"}[axis]
}

// Offset returns the start of the line of a parsed chunk that gave an entry.
func (l *Lines) Offset(chunk []byte, entry int) (i int) {
	for {
		line, next := textio.LineAt(chunk, i)
		if textio.CountFields(textio.Uncommented(line, l.Comment)) > 0 {
			if entry--; entry < 0 {
				return i
			}
		}
		i = next
	}
}
