package triplet

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
)

// isVector reports whether a table has one column, with a number near its top.
func isVector(head []table.Row) bool {
	head = slices.DeleteFunc(slices.Clone(head), isRemark)
	return !slices.ContainsFunc(head, func(row table.Row) bool { return row.Filled() > 1 }) &&
		slices.ContainsFunc(head, isElement)
}

// isRemark does not take a spreadsheet's #N/A for a comment.
func isRemark(row table.Row) bool {
	word, _ := textio.Field(row.Cells[0])
	return string(word) == "#"
}

// isElement takes no space for a mark of thousands, since "100 200" may be a pair of ids.
func isElement(row table.Row) bool {
	return row.Filled() == 1 && isNumeric(row.Cells[0]) && !bytes.ContainsRune(row.Cells[0], ' ')
}

func (r *reader) readVector(rows *table.Reader) (*codec.File, error) {
	r.list, r.fields[valueField] = entries.NewList(r.c, 0, r.values.Type), 0
	for atTop := true; rows.Next(); {
		var err error
		switch row := rows.Row(); {
		case isRemark(row):
			continue
		case isElement(row):
			err = r.addValue(row)
		case atTop:
			r.notes = []string{fmt.Sprintf("line %d, %s, is taken for a header", row.Line, list(row))}
		default:
			err = textio.Errorf("%s is not a number", list(row))
		}
		if atTop = false; err != nil {
			return nil, textio.OnLine(rows.Row().Line, err)
		}
	}
	if err := cmp.Or(rows.Err(), r.decimals.Check(), r.flush()); err != nil {
		return nil, err
	}
	t, err := r.list.Dense([]int{r.list.Len()})
	return &codec.File{Tensor: t, Notes: r.notes}, err
}
