package main

import (
	"strconv"

	"github.com/rivo/uniseg"

	"github.com/lacuna-sparse/lacuna/internal/number"
	"github.com/lacuna-sparse/lacuna/internal/table"
)

// numbersPerPart is how many distances one task turns into text.
const numbersPerPart = 1 << 13

// labels writes rows by name, or else by number, each with what ends its cell.
type labels struct {
	names []string
	style table.Style
	width int // to which cells are padded for a terminal, or 0
}

// widestLabel keeps one long name from pushing every row off the screen.
const widestLabel = 32

func (l *labels) fit(row int) {
	l.width = max(l.width, min(widestLabel, uniseg.StringWidth(table.Printable(l.text(row)))))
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
	for range 2 + max(0, l.width-uniseg.StringWidth(string(dst[start:]))) {
		dst = append(dst, ' ')
	}
	return dst
}
