package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
)

// rowsFitted is how many first rows settle the widths of the columns on a terminal.
const rowsFitted = 1000

// printTable writes TSV in a style. That of a terminal has columns that line up.
func printTable(w io.Writer, columns []format.Column, style table.Style, produce func(emit func(...any) error) error) error {
	const bufferSize = 64 << 10
	buffered := bufio.NewWriterSize(w, bufferSize)
	layout := &columnLayout{w: buffered, widths: make([]int, len(columns))}
	var line []byte
	emit := func(cells ...any) (err error) {
		line = line[:0]
		for _, cell := range cells {
			line = append(appendCell(line, cell, style), '\t')
		}
		if line[len(line)-1] = '\n'; style == table.Printed {
			return layout.add(string(line))
		}
		_, err = buffered.Write(line)
		return err
	}
	names := make([]any, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	if err := emit(names...); err != nil {
		return err
	}
	if err := produce(emit); err != nil {
		return err
	}
	return cmp.Or(layout.flush(), buffered.Flush())
}

func appendCell(dst []byte, cell any, style table.Style) []byte {
	switch value := cell.(type) {
	case nil:
		return dst
	case string:
		return style.AppendText(dst, value)
	}
	return appendNumber(dst, cell)
}

func appendNumber(dst []byte, cell any) []byte {
	switch value := cell.(type) {
	case int:
		return number.Append(dst, int64(value))
	case float32:
		return number.Append(dst, value)
	case float64:
		return number.Append(dst, value)
	}
	return fmt.Append(dst, cell)
}

// A columnLayout pads the cells of TSV lines. It holds the first lines back to fit them.
type columnLayout struct {
	w      io.Writer
	widths []int
	held   [][]string
	rows   int
}

func (l *columnLayout) add(line string) error {
	cells := strings.Split(line, "\t")
	for i, cell := range cells {
		l.widths[i] = max(l.widths[i], min(widestLabel, uniseg.StringWidth(cell)))
	}
	if l.held, l.rows = append(l.held, cells), l.rows+1; l.rows < rowsFitted {
		return nil
	}
	return l.flush()
}

func (l *columnLayout) flush() error {
	var text []byte
	for _, cells := range l.held {
		last := len(cells) - 1
		for i, cell := range cells[:last] {
			text = pad(append(text, cell...), l.widths[i]-uniseg.StringWidth(cell))
		}
		text = append(text, cells[last]...)
	}
	l.held = l.held[:0]
	_, err := l.w.Write(text)
	return err
}

// pad ends a cell that falls short of its column's width by so much.
func pad(dst []byte, short int) []byte {
	const gap = 2
	return append(dst, strings.Repeat(" ", gap+max(0, short))...)
}
