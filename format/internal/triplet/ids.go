package triplet

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/number"
	"github.com/lacuna-sparse/lacuna/internal/table"
	"github.com/lacuna-sparse/lacuna/internal/textio"
)

// ids numbers the rows or the columns. They are indices for as long as every id
// is a whole number, and all turn into names at the first that is not.
type ids struct {
	what  string
	named bool
	names entries.Names

	spellings map[int]string // by entry, of indices that are not written plainly, as 007
	zeroLine  int            // the first line with an index of 0
}

// index returns the coordinate of the next entry on an axis.
func (r *reader) index(axis int, cell []byte, line int) (int, error) {
	a := &r.axes[axis]
	if !a.named {
		index, end := number.ScanIndex(cell, 0)
		whole := end == len(cell) && (cell[0] != '0' || end == 1)
		if !whole {
			if index, whole = wholeNumber(cell, r.decimals.Mark, r.decimals.Delimiter); whole {
				a.spellings[r.list.Len()+len(r.batch.Words)] = string(cell)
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

// wholeNumber reads an index in any spelling, such as the 3.0 of pandas, the 3,0
// of a spreadsheet or the 1e+05 of R. One that is in doubt, as 1,000 is, is none.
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
	a := &r.axes[axis]
	if r.list.Len() > 0 || number.Is(cause) {
		r.notes = append(r.notes, fmt.Sprintf("the %s ids are taken for names, since %s on line %d is no index",
			a.what, textio.Quote(cause), line))
	}
	var id []byte
	for entry := range r.list.Len() {
		if id = append(id[:0], a.spellings[entry]...); len(id) == 0 {
			id = strconv.AppendInt(id, int64(r.list.Coord(entry, axis)), 10)
		}
		index, err := a.names.Number(r.c, id, r.s)
		if err != nil {
			return err
		}
		r.list.SetCoord(entry, axis, index)
	}
	a.named, a.spellings = true, nil
	return nil
}

// rebase makes the indices of an axis count from 0.
func (r *reader) rebase(axis, base int) error {
	a := &r.axes[axis]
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
