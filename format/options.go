package format

import (
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// As names a file's format, such as "svm", where its extension does not. [Formats] lists the formats. Whatever
// reads or writes a file takes it.
func As(name string) lacuna.Option { return codec.FormatKey.Set(name) }

// IndexBase says whether a text file numbers its first row and column 0 or 1. The default is the format's own
// rule. Whatever reads a tensor takes it.
func IndexBase(base int) lacuna.Option { return codec.IndexBaseKey.Set(base) }

// Columns gives the width of a matrix whose file does not record it. For a file that does, another width is an
// error. Whatever reads a tensor takes it.
func Columns(n int) lacuna.Option { return codec.ColumnsKey.Set(n) }

// DType reads the values as t in place of the file's own type. Values are rounded to a narrower floating-point
// type; one that t cannot hold, such as a fraction in an integer type, is an error. Whatever reads a tensor takes
// it, but for [ReadMatrix] and [ReadDense].
func DType(t tensor.DType) lacuna.Option { return codec.TypeKey.Set(t) }

// Encoding names the encoding of a text file, such as "windows-1252". The default is UTF-8, or UTF-16 where a
// byte-order mark says so. Whatever reads a file takes it.
func Encoding(name string) lacuna.Option { return codec.EncodingKey.Set(name) }

// Fields picks the row, the column and optionally the value of a CSV or TSV file by their names in its header.
// Without such names, "A", "B" and so on are positions, as in a spreadsheet. Whatever reads a tensor takes it.
func Fields(names ...string) lacuna.Option { return codec.FieldsKey.Set(slices.Clone(names)) }

// Dense reads a CSV or TSV file as a matrix written out in full, with a row on each line, and perhaps with
// names above and to the left. Whatever reads a tensor takes it.
func Dense() lacuna.Option { return codec.DenseKey.Set(true) }

// Graph reads a text file of any name as an edge list: both ends of an edge have one numbering, and the matrix is
// square. Whatever reads a tensor takes it.
func Graph() lacuna.Option { return codec.GraphKey.Set(true) }

// Undirected is [Graph] for a list whose edges count in both directions. One that is listed in both is not doubled.
// Whatever reads a tensor takes it.
func Undirected() lacuna.Option { return codec.UndirectedKey.Set(true) }

// GeneSymbols names the columns of a 10x folder by their symbols, such as "CD4", and not by their ids. A repeated
// symbol gains "-1", "-2" and so on. Whatever reads a tensor takes it.
func GeneSymbols() lacuna.Option { return codec.GeneSymbolsKey.Set(true) }

// LabelWeights says whether the rows of an svmlight file start with label:weight, as XGBoost's may, which looks like
// a feature. The weights are left out. Whatever reads a tensor takes it.
func LabelWeights(present bool) lacuna.Option { return codec.LabelWeightsKey.Set(&present) }

// Quoting says whether quotes may enclose a cell, "csv", or are always text, "none". By default they enclose it,
// but in TSV a quote that encloses no whole cell is text. Whatever reads a file takes it.
func Quoting(style string) lacuna.Option { return codec.QuotingKey.Set(style) }

// IDsAsNames takes the row and column ids of a CSV or TSV file for names, even where all are whole numbers.
// Whatever reads a tensor takes it.
func IDsAsNames() lacuna.Option { return codec.IDsAsNamesKey.Set(true) }

// Delimiter gives the ASCII character between the cells of a CSV or TSV file that is read, such as ";", or "::".
// The default is whichever of comma, semicolon, tab and bar fits the first lines. Whatever reads a file takes it.
func Delimiter(mark string) lacuna.Option { return codec.DelimiterKey.Set(mark) }

// DecimalMark says whether "." or "," starts the fraction in the values of a CSV or TSV file; the other may then
// group thousands. It is needed only where the values themselves leave that ambiguous, as 1,234 alone does.
// Whatever reads a tensor takes it.
func DecimalMark(mark string) lacuna.Option { return codec.DecimalMarkKey.Set(mark) }

// TensorName picks one tensor of a file that holds several, or one of the named vectors in JSON Lines.
// Whatever reads a tensor takes it.
func TensorName(name string) lacuna.Option { return codec.TensorNameKey.Set(name) }

// Sheet names the sheet of a workbook. The default is the first that is visible and not empty. Whatever reads
// strings or a table takes it, and so does whatever writes a table.
func Sheet(name string) lacuna.Option { return codec.SheetKey.Set(name) }

// Compression says how to compress what is written, in place of the name's extension: "gzip", "zstd" or "none".
// With "none", the members of an .npz file are stored and not deflated, which is larger and faster. To compress a
// file whose name ends in .npz, .npy or .csr is an error. Whatever writes a file takes it.
func Compression(method string) lacuna.Option { return codec.CompressionKey.Set(method) }

// Warnings has a write report what the format will not keep, such as names or trailing empty rows. Whatever writes
// a file takes it.
func Warnings(warn func(message string)) lacuna.Option { return codec.WarnKey.Set(warn) }
