package triplet

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// ids numbers the rows, the columns or both. They are indices for as long as every
// id is a whole number, and all turn into names at the first that is not.
type ids struct {
	what  string
	axes  []int // that it numbers
	named bool
	names entries.Names

	// texts has a line for each id up to the last whose index is not written
	// plainly, as 007 and 7.0 are not. The lines of the others are empty.
	texts     []byte
	textCount int    // the number of those lines
	padded    string // the first index with a leading zero
	zeroLine  int    // the first line with an index of 0
}

// keepText keeps the text of the index at a position, in case it turns out to be a name.
func (a *ids) keepText(c call.Call, position int, cell []byte) (err error) {
	if a.texts, err = call.Grow(c, a.texts, position-a.textCount+len(cell)+1); err != nil {
		return err
	}
	for ; a.textCount < position; a.textCount++ {
		a.texts = append(a.texts, '\n')
	}
	a.texts, a.textCount = append(append(a.texts, cell...), '\n'), position+1
	if a.padded == "" && len(cell) > 1 && cell[0] == '0' && cell[1]-'0' <= 9 {
		a.padded = textio.Quote(cell)
	}
	return nil
}

// index returns the coordinate of the next entry on an axis.
func (r *reader) index(axis int, cell []byte, line int) (int, error) {
	a := r.axes[axis]
	if n := len(cell); n > 4 && cell[n-3] == '+' && !r.s.IDsAsNames && isRounded(cell) {
		return 0, textio.Errorf("the %s id %s has been rounded, as by a spreadsheet, so that different ids may look alike: "+
			"save the ids as text, or give %s", a.what, textio.Quote(cell), r.s.Option("IDsAsNames", nil))
	}
	if !a.named {
		index, end := number.ScanIndex(cell, 0)
		whole := end == len(cell) && (cell[0] != '0' || end == 1)
		if !whole {
			if index, whole = wholeNumber(cell, r.decimals.Mark, r.decimals.Delimiter); whole {
				position := (r.list.Len()+len(r.batch.Words))*len(a.axes) + slices.Index(a.axes, axis)
				if err := a.keepText(r.c, position, cell); err != nil {
					return 0, err
				}
			}
		}
		if whole {
			if index == 0 && a.zeroLine == 0 {
				a.zeroLine = line
			}
			return index, nil
		}
		if err := r.turnIntoNames(axis, cell, line); err != nil {
			return 0, err
		}
	}
	return a.names.Number(r.c, cell, r.s)
}

// scientific matches what a spreadsheet makes of a number of 12 digits or more.
var scientific = regexp.MustCompile(`^\d(?:[.,](\d+))?E\+(1[1-9]|[2-9]\d)$`)

func isRounded(cell []byte) bool {
	match := scientific.FindSubmatch(cell)
	if match == nil {
		return false
	}
	exponent, _ := strconv.Atoi(string(match[2]))
	return len(match[1]) < exponent
}

// wholeNumber reads an index in any notation, such as the 3.0 of pandas, the 3,0
// of a spreadsheet or the 1e+05 of R. One that is ambiguous, as 1,000 is, is none.
func wholeNumber(cell []byte, mark, delimiter byte) (int, bool) {
	d := table.Decimals{Mark: mark, Delimiter: delimiter, Option: strings.Clone}
	cell, err := d.Plain(cell, 1)
	if err != nil || d.Check() != nil {
		return 0, false
	}
	// Ids such as 1e5 and 2d4 are likelier names than numbers.
	if i := bytes.IndexAny(cell, "dDeE"); i >= 0 && !bytes.HasPrefix(cell[i+1:], []byte{'+'}) {
		return 0, false
	}
	index, err := entries.Count("index", cell)
	return index, err == nil
}

func (r *reader) turnIntoNames(axis int, cause []byte, line int) error {
	if err := r.flush(); err != nil {
		return err
	}
	a := r.axes[axis]
	if r.list.Len() > 0 || number.Is(cause) {
		r.notes = append(r.notes, fmt.Sprintf("the %s ids are taken for names, since %s on line %d is no index",
			a.what, textio.Quote(cause), line))
	}
	var id, plain []byte
	for position := range r.list.Len() * len(a.axes) {
		entry, axis := position/len(a.axes), a.axes[position%len(a.axes)]
		if id, a.texts, _ = bytes.Cut(a.texts, []byte{'\n'}); len(id) == 0 {
			plain = number.AppendIndex(plain[:0], r.list.Coord(entry, axis))
			id = plain
		}
		index, err := a.names.Number(r.c, id, r.s)
		if err != nil {
			return err
		}
		r.list.SetCoord(entry, axis, index)
	}
	a.named, a.texts = true, nil
	return nil
}

// rebase makes the indices of an axis count from 0.
func (r *reader) rebase(axis, base int) error {
	a := r.axes[axis]
	if a.named || base == 0 {
		return nil
	}
	if a.zeroLine != 0 {
		return textio.OnLine(a.zeroLine, entries.BelowBase(r.s))
	}
	for entry := range r.list.Len() {
		r.list.SetCoord(entry, axis, r.list.Coord(entry, axis)-base)
	}
	return nil
}

// ambiguity returns a note where the ids of an axis were likely meant in another way
// than they are read, or else "".
func (r *reader) ambiguity(axis, length int) string {
	const fewIndices, slotsPerEntry = 1 << 20, 16
	a := r.axes[axis]
	switch {
	case a.named:
		spansRows := func(name string) bool {
			return strings.Contains(name, "\n") && strings.Count(name, string(r.decimals.Delimiter)) >= r.width-1
		}
		if i := slices.IndexFunc(a.names.List, spansRows); i >= 0 {
			return fmt.Sprintf("the quotes of the %s id %s span what may be several rows",
				a.what, textio.Quote(a.names.List[i]))
		}
	case a.padded != "":
		return fmt.Sprintf("%s ids such as %s are taken for indices; %s keeps them as names",
			a.what, a.padded, r.s.Option("IDsAsNames", nil))
	case length > fewIndices && length/slotsPerEntry > r.list.Len():
		return fmt.Sprintf("the %s ids are taken for indices, which makes %d %ss; %s takes them for names",
			a.what, length, a.what, r.s.Option("IDsAsNames", nil))
	}
	return ""
}
