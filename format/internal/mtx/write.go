package mtx

import (
	"fmt"
	"io"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/format/internal/entries"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
)

const title = "Matrix Market"

// write lists a dense matrix as an array, and a sparse one by coordinates. The
// format counts from 1, whatever base the input was read with.
func write(c call.Call, w io.Writer, f *codec.File, s *codec.Settings) error {
	f, err := entries.AsMatrix(c, f, title, s)
	if err != nil {
		return err
	}
	f.WarnOfNames(title, s)
	f.WarnOfLabels(title, s)
	t, shape := f.Tensor, f.Tensor.Shape()
	view, layout := entries.View, "coordinate"
	if codec.InfoOf(t).Layout == codec.DenseLayout {
		view, layout = entries.ViewValues, "array"
		if t, err = codec.Transpose(c, t, s); err != nil {
			return err
		}
	}
	return view(c, t, s, func(list *entries.List) error {
		text := fmt.Sprint(banner(layout, element.Type(t.DType())), shape[0], " ", shape[1])
		if layout == "coordinate" {
			text += fmt.Sprint(" ", list.Len())
		}
		if _, err := fmt.Fprintln(w, text); err != nil {
			return err
		}
		return list.WriteLines(w, 1)
	})
}

func banner(layout string, t element.Type) string {
	field := "real"
	switch t {
	case element.Int32, element.Int64:
		field = "integer"
	case element.Complex64, element.Complex128:
		field = "complex"
	}
	text := "%%MatrixMarket matrix " + layout + " " + field + " " + general + "\n"
	if _, wide := narrowTypes[t]; !wide {
		text += typeComment + t.String() + "\n"
	}
	return text
}
