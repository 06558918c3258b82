package svm

import (
	"io"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

const title = "svmlight"

// write counts columns from 1, and gives a matrix without labels the label 0.
func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	return entries.ViewRows(c, f, title, s, func(f *codec.File, list *entries.List) error {
		for row, labels := range f.Labels {
			if len(labels) == 0 && f.QueryIDs == nil && list.RowStart(row) == list.RowStart(row+1) {
				return fault.Errorf(fault.Unsupported, "row %d has no label and no entry, and %s skips blank lines", row, title)
			}
		}
		f.WarnOfNames(title, s)
		list.WarnOfShape(title, f.Tensor.Shape(), 1, s)
		return list.WriteRows(w, f.Tensor.Shape()[0], func(dst []byte, row, lo, hi int) []byte {
			dst = appendLabels(dst, f, row)
			for entry := lo; entry < hi; entry++ {
				dst = number.AppendIndex(append(dst, ' '), list.Coord(entry, 1)+1)
				dst = list.AppendValue(append(dst, ':'), entry)
			}
			return append(dst, '\n')
		})
	})
}

func appendLabels(dst []byte, f *codec.File, row int) []byte {
	if f.Labels == nil {
		dst = append(dst, '0')
	} else {
		for i, label := range f.Labels[row] {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = number.Append(dst, label)
		}
	}
	if f.QueryIDs != nil {
		dst = number.Append(append(dst, " qid:"...), f.QueryIDs[row])
	}
	return dst
}
