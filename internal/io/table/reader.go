// Package table reads CSV and TSV as spreadsheets save them, and writes tables
// in which text stays text.
package table

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// The limits of one row.
const (
	MaxCells = 1 << 20
	MaxRow   = 16 << 20 // bytes in a line, and in all the quoted cells
)

// NeedValues has the reader of triplets refuse a table without values. Two columns
// are the positions of ones, but where a vector is due they are likelier a label and a number.
var NeedValues call.Key[bool]

// byteOrderMark starts a later row where files were joined end to end.
const byteOrderMark = "\ufeff"

// How much of a text is looked at to tell its delimiter and its width.
const headLines, headBytes = 64, 1 << 20

// A Row is one record of a table. Its cells have lost their quotes, or where
// they had none, the blanks around them. Their bytes are not checked for UTF-8.
type Row struct {
	Cells [][]byte
	Line  int // where it starts, from 1
}

// Cell returns a cell, which is empty beyond the row's end.
func (r Row) Cell(i int) []byte {
	if i >= len(r.Cells) {
		return nil
	}
	return r.Cells[i]
}

// Filled returns how many cells are not empty.
func (r Row) Filled() (n int) {
	for _, cell := range r.Cells {
		if len(cell) > 0 {
			n++
		}
	}
	return n
}

// The delimiters that are not one character.
const (
	Blanks      byte = 0x80 + iota // any run of spaces and tabs
	DoubleColon                    // as in MovieLens
)

// A Dialect is what is known of a table before it is read.
type Dialect struct {
	Delimiter byte // or 0 to find it
	Usual     byte // the delimiter that has an edge
	Quoting   Quoting
	// Edges passes over comments, takes a third cell that starts with a brace to the
	// line's end, and cuts at blanks where no other delimiter fits.
	Edges bool
	// Explain, unless it is nil, adds to the error of a row how the user may settle it.
	Explain func(error) error
}

// A Reader yields the rows of a table that are not blank. It removes the
// apostrophe that the style [CSV] puts before a formula.
type Reader struct {
	dialect   Dialect
	lines     *textio.Reader // nil while the head alone is read
	head      []line         // lines that were read ahead
	number    int
	delimiter byte

	row   Row
	text  []byte // the storage of quoted cells
	saved int    // how many cells were copied out of earlier lines
	err   error
}

type line struct {
	text   []byte
	ending string
}

// NewReader reads a table in a dialect. Without a delimiter it takes the one that
// a first line such as "sep=;" names, or else whichever of comma, semicolon, tab
// and bar cuts the first lines best, with an edge for the usual one.
func NewReader(lines *textio.Reader, d Dialect) (*Reader, error) {
	r := &Reader{dialect: d, lines: lines, number: lines.Number(), delimiter: d.Delimiter}
	lines.Limit(MaxRow)
	for filled, size := 0, 0; filled < headLines && size < headBytes && lines.Next(); {
		text := slices.Clone(lines.Line())
		r.head = append(r.head, line{text, lines.Ending()})
		if size += len(text) + int(unsafe.Sizeof(line{})); len(bytes.Trim(text, " \t,;")) > 0 && !r.isComment(text) {
			filled++
		}
	}
	if len(r.head) > 0 {
		if hint := bytes.Trim(r.head[0].text, `"`); len(hint) == 5 && bytes.EqualFold(hint[:4], []byte("sep=")) {
			r.delimiter, r.head = cmp.Or(d.Delimiter, hint[4]), r.head[1:]
			r.number++
		}
	}
	if r.delimiter == 0 {
		r.delimiter = r.bestDelimiter(d.Usual)
	}
	return r, lines.Err()
}

func (r *Reader) bestDelimiter(usual byte) byte {
	best, bestScore, strict := usual, 0, r.dialect
	if r.dialect.Edges {
		best = Blanks
	}
	if strict.Quoting == QuotesByDelimiter { // Quotes that fit another delimiter speak against tabs.
		strict.Quoting = QuotesEnclose
	}
	for _, delimiter := range []byte{'\t', usual, ';', ',', '|'} {
		rows := r.headWith(delimiter, strict)
		width, agreeing := commonWidth(rows)
		if width < 2 || r.dialect.Edges && (2*agreeing < len(rows) || slices.ContainsFunc(rows, hasBlanksBetweenIDs)) {
			continue
		}
		// Text may be full of other marks, but seldom of tabs.
		if agreeing == len(rows) && (delimiter == '\t' || delimiter == usual && !isMiscut(rows[0])) {
			return delimiter
		}
		// A delimiter that most rows agree on beats one that cuts a few into more cells.
		if score := agreeing * agreeing * width; score > bestScore {
			best, bestScore = delimiter, score
		}
	}
	return best
}

// edgeWithBlanks matches two numbers, or two names and their attributes.
var edgeWithBlanks = regexp.MustCompile(`^(\d+[ \t]+\d[-+\d.eE \t]*($|#)|\S+[ \t]+\S+[ \t]+\{)`)

func hasBlanksBetweenIDs(row Row) bool {
	return edgeWithBlanks.Match(row.Cells[0]) || edgeWithBlanks.Match(row.Cell(1))
}

// isComment takes no "#tag" for one where commas or semicolons part it from another cell.
func (r *Reader) isComment(text []byte) bool {
	if text = bytes.TrimLeft(text, " \t"); !r.dialect.Edges || len(text) == 0 || text[0] != '#' && text[0] != '%' {
		return false
	}
	return len(text) == 1 || isBlank(text[1]) || r.delimiter != ',' && r.delimiter != ';' || bytes.IndexByte(text, r.delimiter) < 0
}

// FirstLine returns the text's first line, even a comment. Call it before Next.
func (r *Reader) FirstLine() string {
	if len(r.head) == 0 {
		return ""
	}
	return strings.TrimSpace(string(r.head[0].text))
}

var delimitedDigits = regexp.MustCompile(`\d[;\t]-?\d`)

// isMiscut reports whether a row looks cut at its decimal commas, which leaves the
// true delimiter in the first cell or between digits.
func isMiscut(row Row) bool {
	return bytes.ContainsAny(row.Cells[0], ";\t") || slices.ContainsFunc(row.Cells, delimitedDigits.Match)
}

// commonWidth returns the number of cells that most rows have, leaving aside rows
// of one cell while there are others, and how many rows have it.
func commonWidth(rows []Row) (width, agreeing int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.Cells)
		if counts[n]++; width < 2 || n > 1 && (counts[n] > agreeing || counts[n] == agreeing && n > width) {
			width, agreeing = n, counts[n]
		}
	}
	return width, agreeing
}

// Delimiter returns what separates the cells.
func (r *Reader) Delimiter() byte { return r.delimiter }

// SetDelimiter overrules the delimiter that was found, for a caller that knows
// better from the header. Call it before Next.
func (r *Reader) SetDelimiter(delimiter byte) { r.delimiter = delimiter }

// Lines returns how many lines Next has passed, blank ones included.
func (r *Reader) Lines() int { return r.number }

// Head returns the first few dozen rows, up to any that is malformed, and their
// usual number of cells. Call it before Next, which then yields those rows too.
func (r *Reader) Head() (rows []Row, width int) {
	rows = r.headWith(r.delimiter, r.dialect)
	width, _ = commonWidth(rows)
	return rows, width
}

func (r *Reader) headWith(delimiter byte, d Dialect) (rows []Row) {
	for trial := (Reader{dialect: d, head: r.head, number: r.number, delimiter: delimiter}); trial.Next(); {
		rows = append(rows, trial.row)
		trial.row.Cells, trial.text = nil, nil
	}
	return rows
}

// Next moves to the next row. It reports false at the end, or on an error.
func (r *Reader) Next() bool {
	for r.err == nil {
		first, ok := r.nextLine()
		if !ok {
			break
		}
		r.row, first.text = Row{r.row.Cells[:0], r.number}, bytes.TrimPrefix(first.text, []byte(byteOrderMark))
		if r.dialect.Edges && r.isComment(first.text) {
			continue
		}
		if err := r.split(first); err != nil && r.err == nil {
			if r.dialect.Explain != nil {
				err = r.dialect.Explain(err)
			}
			r.err = textio.OnLine(r.row.Line, err)
		}
		if r.err == nil && r.row.Filled() > 0 {
			return true
		}
	}
	return false
}

// Row returns the current row, which is valid until Next.
func (r *Reader) Row() Row { return r.row }

// Err returns the error that stopped Next, if any.
func (r *Reader) Err() error { return r.err }

func (r *Reader) nextLine() (next line, ok bool) {
	switch {
	case len(r.head) > 0:
		next, r.head = r.head[0], r.head[1:]
	case r.lines == nil:
		return line{}, false
	case r.lines.Next():
		next = line{r.lines.Line(), r.lines.Ending()}
	default:
		r.err = r.lines.Err()
		return line{}, false
	}
	r.number++
	return next, true
}

func (r *Reader) split(l line) (err error) {
	r.text, r.saved = r.text[:0], 0
	for more := true; more; {
		if len(r.row.Cells) == MaxCells {
			return fault.Errorf(fault.TooLarge, "the row is too large: the limit is %d cells", MaxCells)
		}
		var cell []byte
		var isQuoted bool
		switch l.text = r.trimLeft(l.text); {
		case len(l.text) == 0:
		case l.text[0] == '"':
			if cell, l, isQuoted, err = r.quotedCell(l); err != nil {
				return err
			}
		case r.dialect.Edges && l.text[0] == '{' && len(r.row.Cells) == 2:
			r.row.Cells = append(r.row.Cells, l.text)
			return nil
		case r.dialect.Edges && l.text[0] == '#' && len(r.row.Cells) >= 2 && r.delimiter == Blanks:
			return nil
		}
		var plain []byte
		if plain, l.text, more = r.cut(l.text); !isQuoted {
			cell = trimRight(plain)
		}
		if len(cell) > 0 && cell[0] == '\'' && r.delimiter != '\t' && r.delimiter < Blanks && startsFormula(cell) {
			cell = cell[1:]
		}
		r.row.Cells = append(r.row.Cells, cell)
	}
	return nil
}

// cut cuts a text at its first delimiter.
func (r *Reader) cut(text []byte) (before, after []byte, found bool) {
	switch r.delimiter {
	case Blanks:
		field, rest := textio.Field(text)
		if len(text) > 0 && isBlank(text[0]) { // after a closing quote
			field, rest = nil, text
		}
		return field, rest, len(trimRight(rest)) > 0
	case DoubleColon:
		return bytes.Cut(text, []byte("::"))
	}
	return cut(text, r.delimiter)
}

func cut(text []byte, at byte) (before, after []byte, found bool) {
	if i := bytes.IndexByte(text, at); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, nil, false
}

func (r *Reader) trimLeft(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) && (text[0] != r.delimiter || r.delimiter == ' ') {
		text = text[1:]
	}
	return text
}

func trimRight(text []byte) []byte {
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isBlank(char byte) bool { return char == ' ' || char == '\t' }
