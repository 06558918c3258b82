package triplet

import (
	"io"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
)

const title = "a table of triplets"

// longestName lets any two names and a value fit a row that can be read.
const longestName = table.MaxRow / 4

// write gives rows and columns by their names, or else by indices from 0.
func write(c call.Call, w io.Writer, f *codec.File, style table.Style, s *codec.Settings) error {
	f, err := entries.AsMatrix(c, f, title, s)
	if err != nil {
		return err
	}
	var cells [2][]string
	for axis, names := range [2][]string{f.RowNames, f.ColumnNames} {
		if cells[axis], err = nameCells(c, [2]string{"row", "column"}[axis], names, style, s); err != nil {
			return err
		}
	}
	return entries.ViewUntyped(c, f.Tensor, title, s, func(list *entries.List) error {
		f.WarnOfLabels(title, s)
		list.WarnOfShape(title, f.Tensor.Shape(), 0, s)
		list.WarnOfUnusedNames(title, 0, f.RowNames, s)
		list.WarnOfUnusedNames(title, 1, f.ColumnNames, s)
		if _, err := w.Write(style.AppendRow(nil, "row", "col", "value")); err != nil {
			return err
		}
		delimiter := style.Delimiter()
		return list.WriteRuns(w, func(dst []byte, lo, hi int) []byte {
			for entry := lo; entry < hi; entry++ {
				for axis, names := range cells {
					if index := list.Coord(entry, axis); names == nil {
						dst = append(number.AppendIndex(dst, index), delimiter)
					} else {
						dst = append(append(dst, names[index]...), delimiter)
					}
				}
				dst = append(list.AppendValue(dst, entry), '\n')
			}
			return dst
		})
	})
}

// nameCells returns each name as it is written.
func nameCells(c call.Call, what string, names []string, style table.Style, s *codec.Settings) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if i := slices.Index(names, ""); i >= 0 {
		return nil, fault.Errorf(fault.Invalid, "%s %d has an empty name, which %s cannot hold", what, i, title)
	}
	if err := entries.CheckNames(what, names); err != nil {
		return nil, err
	}
	cells, err := call.Make[string](c, len(names))
	if err != nil {
		return nil, err
	}
	var cell []byte
	numbered := true
	for i, name := range names {
		cell = style.AppendText(cell[:0], name)
		if len(cell) > longestName {
			return nil, fault.Errorf(fault.TooLarge, "the name of %s %d is too large for %s, whose limit is %s",
				what, i, title, memory.Size(longestName))
		}
		if cells[i] = string(cell); numbered {
			_, numbered = wholeNumber([]byte(name), 0, style.Delimiter())
		}
	}
	if numbered {
		s.Warnf("the %s names are whole numbers: read them back with %s", what, s.Option("IDsAsNames", nil))
	}
	return cells, nil
}
