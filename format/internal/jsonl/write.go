package jsonl

import (
	"cmp"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const title = "JSON Lines"

// write gives weights by token where the columns have names, and else by index.
func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	return entries.ViewRows(c, f, title, s, func(f *codec.File, list *entries.List) error {
		if err := cmp.Or(list.CheckFinite(title), entries.CheckNames("column", f.ColumnNames)); err != nil {
			return err
		}
		for row, name := range f.RowNames {
			if !utf8.ValidString(name) {
				return fault.Errorf(fault.Invalid, "the name of row %d, %s, is not valid UTF-8", row, textio.Quote(name))
			}
		}
		f.WarnOfLabels(title, s)
		if list.WarnOfUnusedNames(title, 1, f.ColumnNames, s); f.ColumnNames == nil {
			list.WarnOfShape(title, f.Tensor.Shape(), 1, s)
		}
		return list.WriteRows(w, f.Tensor.Shape()[0], func(dst []byte, row, lo, hi int) []byte {
			if dst = append(dst, `{"id":`...); f.RowNames == nil {
				dst = number.AppendIndex(dst, row)
			} else {
				dst = appendString(dst, f.RowNames[row])
			}
			if f.ColumnNames != nil {
				dst = appendList(append(dst, `,"vector":{`...), lo, hi, func(dst []byte, entry int) []byte {
					dst = appendString(dst, f.ColumnNames[list.Coord(entry, 1)])
					return list.AppendValue(append(dst, ':'), entry)
				})
				return append(dst, "}}\n"...)
			}
			dst = appendList(append(dst, `,"indices":[`...), lo, hi, func(dst []byte, entry int) []byte {
				return number.AppendIndex(dst, list.Coord(entry, 1))
			})
			dst = appendList(append(dst, `],"values":[`...), lo, hi, list.AppendValue)
			return append(dst, "]}\n"...)
		})
	})
}

func appendList(dst []byte, lo, hi int, item func(dst []byte, entry int) []byte) []byte {
	for entry := lo; entry < hi; entry++ {
		if entry > lo {
			dst = append(dst, ',')
		}
		dst = item(dst, entry)
	}
	return dst
}

// appendString escapes every control character, of which encoding/json lets some through.
func appendString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, char := range text {
		switch {
		case char == '"' || char == '\\':
			dst = append(dst, '\\', byte(char))
		case unicode.IsControl(char) || char == '\u2028' || char == '\u2029':
			dst = fmt.Appendf(dst, `\u%04x`, char)
		default:
			dst = utf8.AppendRune(dst, char)
		}
	}
	return append(dst, '"')
}
