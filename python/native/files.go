package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A codec moves the tensors of one element type in and out.
type codec struct {
	dtype  tensor.DType
	borrow func(*job, operand, lifetime) (format.Tensor, error)
	lend   func(*job, *format.File) (*operand, error)
}

func codecOf[T tensor.Element]() codec {
	return codec{tensor.DTypeOf[T](), tensorOf[T], func(j *job, f *format.File) (_ *operand, err error) {
		if _, dense := f.Tensor.(*tensor.Dense[T]); !dense {
			if f, err = f.ToSparse(j.ctx, threadCap(j.threads)); err != nil {
				return nil, err
			}
		}
		return lendTensor[T](j, f.Tensor)
	}}
}

var codecs = map[elementType]codec{
	float32Type: codecOf[float32](), float64Type: codecOf[float64](),
	int32Type: codecOf[int32](), int64Type: codecOf[int64](),
	complex64Type: codecOf[complex64](), complex128Type: codecOf[complex128](),
}

func codecNamed(dtype string) (codec, error) {
	for _, c := range codecs {
		if c.dtype.String() == dtype {
			return c, nil
		}
	}
	return codec{}, fault.Errorf(fault.Invalid, "dtype is float32, float64, int32, int64, complex64 or complex128, not %s", dtype)
}

// keywordOf gives Python's keyword for each option of package format.
var keywordOf = map[string]string{
	"As": "format", "IndexBase": "index_base", "Columns": "columns", "DType": "dtype", "Encoding": "encoding",
	"Fields": "fields", "IDsAsNames": "ids_as_names", "TensorName": "tensor", "Delimiter": "delimiter",
	"DecimalMark": "decimal", "Compression": "compression", "Quoting": "quoting", "Dense": "dense", "Graph": "graph",
	"LabelWeights": "label_weights",
}

// suggestKeywords has the library's messages suggest keywords.
var suggestKeywords = call.NamerKey.Set(func(option string, value any) string {
	keyword, ok := keywordOf[option]
	if !ok {
		return ""
	}
	switch value := value.(type) {
	case nil:
		return "the keyword " + keyword
	case bool:
		return keyword + map[bool]string{false: "=False", true: "=True"}[value]
	case int:
		return fmt.Sprintf("%s=%d", keyword, value)
	case []string:
		list, _ := json.Marshal(value)
		return fmt.Sprintf("%s=%s", keyword, list)
	}
	return fmt.Sprintf("%s=%q", keyword, fmt.Sprint(value))
})

// path returns a file's name, which comes as bytes since it need not be UTF-8.
func (j *job) path(r ref) string { return string(borrow[byte](j, r)) }

type readArguments struct {
	Path                                                         ref
	Format, DType, Encoding, Delimiter, Decimal, Quoting, Tensor string
	IndexBase, Columns                                           *int
	LabelWeights                                                 *bool
	Fields                                                       []string
	IDsAsNames, Dense, Graph, Undirected, GeneSymbols            bool
	Names                                                        bool // asks for what travels beside the tensor
}

func (a readArguments) options(j *job) ([]lacuna.Option, error) {
	opts := j.options(suggestKeywords, format.As(a.Format), format.Encoding(a.Encoding), format.Delimiter(a.Delimiter),
		format.DecimalMark(a.Decimal), format.Quoting(a.Quoting), format.TensorName(a.Tensor))
	if a.IndexBase != nil {
		opts = append(opts, format.IndexBase(*a.IndexBase))
	}
	if a.Columns != nil {
		opts = append(opts, format.Columns(*a.Columns))
	}
	if a.LabelWeights != nil {
		opts = append(opts, format.LabelWeights(*a.LabelWeights))
	}
	if a.Fields != nil {
		opts = append(opts, format.Fields(a.Fields...))
	}
	opts = slices.Concat(opts, when(a.IDsAsNames, format.IDsAsNames()), when(a.Dense, format.Dense()),
		when(a.Graph || a.Undirected, format.Graph()), when(a.Undirected, format.Undirected()), when(a.GeneSymbols, format.GeneSymbols()))
	if a.DType == "" {
		return opts, nil
	}
	c, err := codecNamed(a.DType)
	return append(opts, format.DType(c.dtype)), err
}

func read(j *job, a readArguments) (any, error) {
	opts, err := a.options(j)
	if err != nil {
		return nil, err
	}
	f, err := format.Read(j.ctx, j.path(a.Path), opts...)
	if err != nil {
		return nil, err
	}
	j.notes = f.Notes
	c, _ := codecNamed(f.Tensor.DType().String())
	t, err := c.lend(j, f)
	if err != nil || !a.Names {
		return object{"tensor": t}, err
	}
	rowNames, rowErr := j.lendStrings(f.RowNames)
	columnNames, columnErr := j.lendStrings(f.ColumnNames)
	labels, err := lendLists(j, len(f.Labels), func(i int) []float64 { return f.Labels[i] })
	result := object{"tensor": t, "row_names": rowNames, "column_names": columnNames, "labels": labels}
	if f.QueryIDs != nil {
		result["query_ids"] = lend(j, f.QueryIDs)
	}
	return result, cmp.Or(rowErr, columnErr, err)
}

type writeArguments struct {
	Path, QueryIDs                ref
	Tensor                        operand
	RowNames, ColumnNames, Labels ragged
	Format, Compression           string
}

func write(j *job, a writeArguments) (any, error) {
	t, tensorErr := codecs[j.typeAt(a.Tensor.Values)].borrow(j, a.Tensor, forTheJob)
	rowNames, rowErr := j.strings(a.RowNames)
	columnNames, columnErr := j.strings(a.ColumnNames)
	labels, err := cut(j, a.Labels, func(lo, hi int) []float64 { return borrow[float64](j, a.Labels.Values)[lo:hi] })
	if err := cmp.Or(tensorErr, rowErr, columnErr, err); err != nil {
		return nil, err
	}
	f := &format.File{Tensor: t, RowNames: rowNames, ColumnNames: columnNames, Labels: labels, QueryIDs: borrow[int64](j, a.QueryIDs)}
	return nil, format.Write(j.ctx, j.path(a.Path), f,
		j.options(suggestKeywords, format.As(a.Format), format.Compression(a.Compression), format.Warnings(j.note))...)
}
