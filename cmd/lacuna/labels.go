package main

import (
	"io"
	"strconv"

	"github.com/rivo/uniseg"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// numbersPerPart is how many distances one task turns into text.
const numbersPerPart = 1 << 13

// labels writes rows by name, or else by number, each with what ends its cell.
type labels struct {
	names []string
	count int // of rows
	style table.Style
	width int // to which cells are padded for a terminal, or 0
}

// widestLabel keeps one long name from pushing every row off the screen.
const widestLabel = 32

func (l *labels) fit(row int) {
	l.width = max(l.width, min(widestLabel, uniseg.StringWidth(table.Printable(l.text(row)))))
}

// fitAll is fit for a table whose later rows are not known yet.
func (l *labels) fitAll() {
	for row := l.count - 1; row >= 0 && l.width < widestLabel; row-- {
		if l.fit(row); l.names == nil {
			return
		}
	}
}

func (l *labels) text(row int) string {
	if l.names == nil {
		return strconv.Itoa(row)
	}
	return l.names[row]
}

func (l *labels) append(dst []byte, row int) []byte {
	if l.names == nil && l.width == 0 {
		return append(number.AppendIndex(dst, row), l.style.Delimiter())
	}
	return l.appendText(dst, l.text(row))
}

func (l *labels) appendText(dst []byte, text string) []byte {
	start := len(dst)
	if dst = l.style.AppendText(dst, text); l.width == 0 {
		return append(dst, l.style.Delimiter())
	}
	return pad(dst, l.width-uniseg.StringWidth(string(dst[start:])))
}

// writeLists writes the lines for a block of lists, on all threads. The function
// lines appends those of some items of one list.
func writeLists[E any](c call.Call, w io.Writer, lists [][]E, lines func(text []byte, list int, items []E) []byte) error {
	type position struct{ list, item int }
	starts, count := []position{{}}, 0 // of each part, and then the end
	for i, list := range lists {
		for count += len(list); count > numbersPerPart; count -= numbersPerPart {
			starts = append(starts, position{i, len(list) - (count - numbersPerPart)})
		}
	}
	starts = append(starts, position{len(lists), 0})
	return textio.Write(c, w, len(starts)-1, func(text []byte, part int) []byte {
		from, to := starts[part], starts[part+1]
		for i := from.list; i < to.list || i == to.list && to.item > 0; i, from.item = i+1, 0 {
			items := lists[i]
			if i == to.list {
				items = items[:to.item]
			}
			if items = items[from.item:]; len(items) > 0 {
				text = lines(text, i, items)
			}
		}
		return text
	})
}
