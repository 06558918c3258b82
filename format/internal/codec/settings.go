package codec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Unset is the value of a numeric setting that was not given.
const Unset = -1

// Settings are the options of one read or write.
type Settings struct {
	Format      string
	IndexBase   int // 0, 1 or Unset
	AssumedBase int // the same
	Columns     int // the width, or Unset; package format applies it where a reader does not
	// Type is the wanted element type, or 0 for the file's own. A reader may
	// return another, which is then cast.
	Type                     tensor.DType
	Encoding                 string   // of text; "" for UTF-8, or UTF-16 with a byte-order mark
	Fields                   []string // the header names of the row, column and value fields
	IDsAsNames               bool     // row and column ids are names, even whole numbers
	ColumnIDs                bool     // IDsAsNames for columns alone: the data file's are names
	Delimiter                string   // between the cells of a table, or "" to find it
	DecimalMark              string   // in the values of a table, or "" to find it
	Quoting                  string   // "csv", "none", or "" for what the delimiter suggests
	Dense, Graph, Undirected bool
	GeneSymbols              bool
	LabelWeights             *bool // nil where it is not said
	TensorName               string
	Sheet                    string
	Compression              string // "gzip", "zstd", "none", or "" for what the name says

	// Options are the call's own but for progress, to hand on to other operations.
	Options []call.Option

	warn  func(string)
	namer call.OptionNamer
}

// The operations that take an option.
const (
	reads   = "format.Read format.Decode format.ReadPair format.Describe format.TensorNames format.ForReading"
	tensors = reads + " format.ReadMatrix format.ReadDense" // Those two read the type that they return.
	tables  = "format.*Strings format.OpenTable format.DecodeTable"
	inputs  = tensors + " " + tables
	writes  = "format.Write* format.Encode* format.ForWriting"
)

// The keys of the settings.
var (
	FormatKey       = call.Key[string]{Name: "format.As", Takers: inputs + " " + writes}
	IndexBaseKey    = call.Key[int]{Name: "format.IndexBase", Takers: tensors}
	ColumnsKey      = call.Key[int]{Name: "format.Columns", Takers: tensors}
	TypeKey         = call.Key[tensor.DType]{Name: "format.DType", Takers: reads}
	EncodingKey     = call.Key[string]{Name: "format.Encoding", Takers: inputs}
	FieldsKey       = call.Key[[]string]{Name: "format.Fields", Takers: tensors}
	IDsAsNamesKey   = call.Key[bool]{Name: "format.IDsAsNames", Takers: tensors}
	DelimiterKey    = call.Key[string]{Name: "format.Delimiter", Takers: inputs}
	DecimalMarkKey  = call.Key[string]{Name: "format.DecimalMark", Takers: tensors}
	QuotingKey      = call.Key[string]{Name: "format.Quoting", Takers: inputs}
	DenseKey        = call.Key[bool]{Name: "format.Dense", Takers: tensors}
	GraphKey        = call.Key[bool]{Name: "format.Graph", Takers: tensors}
	UndirectedKey   = call.Key[bool]{Name: "format.Undirected", Takers: tensors}
	GeneSymbolsKey  = call.Key[bool]{Name: "format.GeneSymbols", Takers: tensors}
	LabelWeightsKey = call.Key[*bool]{Name: "format.LabelWeights", Takers: tensors}
	TensorNameKey   = call.Key[string]{Name: "format.TensorName", Takers: tensors}
	SheetKey        = call.Key[string]{Name: "format.Sheet", Takers: tables + " format.WriteTable format.EncodeTable"}
	CompressionKey  = call.Key[string]{Name: "format.Compression", Takers: writes}
	WarnKey         = call.Key[func(string)]{Name: "format.Warnings", Takers: writes}
)

// NewSettings collects the settings among opts.
func NewSettings(opts []call.Option) *Settings {
	return &Settings{
		Format:       FormatKey.Get(opts, ""),
		IndexBase:    IndexBaseKey.Get(opts, Unset),
		AssumedBase:  textio.AssumedBaseKey.Get(opts, Unset),
		Columns:      ColumnsKey.Get(opts, Unset),
		Type:         TypeKey.Get(opts, 0),
		Encoding:     EncodingKey.Get(opts, ""),
		Fields:       FieldsKey.Get(opts, nil),
		IDsAsNames:   IDsAsNamesKey.Get(opts, false),
		Delimiter:    DelimiterKey.Get(opts, ""),
		DecimalMark:  DecimalMarkKey.Get(opts, ""),
		Quoting:      QuotingKey.Get(opts, ""),
		Dense:        DenseKey.Get(opts, false),
		Graph:        GraphKey.Get(opts, UndirectedKey.Get(opts, false)),
		Undirected:   UndirectedKey.Get(opts, false),
		GeneSymbols:  GeneSymbolsKey.Get(opts, false),
		LabelWeights: LabelWeightsKey.Get(opts, nil),
		TensorName:   TensorNameKey.Get(opts, ""),
		Sheet:        SheetKey.Get(opts, ""),
		Compression:  CompressionKey.Get(opts, ""),
		Options:      call.Lenient(opts, call.ProgressKey.Set(nil)),
		warn:         WarnKey.Get(opts, nil),
		namer:        call.NamerKey.Get(opts, nil),
	}
}

// Check returns an error for a setting that no file could satisfy.
func (s *Settings) Check() error {
	switch {
	case s.IndexBase < Unset || s.IndexBase > 1:
		return fault.Errorf(fault.Invalid, "%s: the base is 0 or 1", s.Option("IndexBase", s.IndexBase))
	case s.Columns < Unset:
		return fault.Errorf(fault.Invalid, "%s: a width cannot be negative", s.Option("Columns", s.Columns))
	case s.Type != 0 && s.Type.Size() == 0:
		return fault.Errorf(fault.Invalid, "%s: %d is not an element type", s.Option("DType", nil), s.Type)
	}
	return nil
}

// Option names one of package format's options for a message, as the user
// would give it: Option("IndexBase", 0) is "format.IndexBase(0)" in a program
// and "--index-base 0" in the command. A nil value leaves the value out.
func (s *Settings) Option(name string, value any) string {
	if s.namer != nil {
		if named := s.namer(name, value); named != "" {
			return named
		}
	}
	switch value := value.(type) {
	case nil:
		return "format." + name
	case string:
		return fmt.Sprintf("format.%s(%q)", name, value)
	case []string:
		return fmt.Sprintf(`format.%s("%s")`, name, strings.Join(value, `", "`))
	case tensor.DType:
		return fmt.Sprintf("format.%s(tensor.%c%s)", name, value.String()[0]-'a'+'A', value.String()[1:])
	default:
		return fmt.Sprintf("format.%s(%v)", name, value)
	}
}

// PickTensor returns the wanted one of a file's tensors, or its only one.
func (s *Settings) PickTensor(names []string) (string, error) {
	switch {
	case len(names) == 0:
		return "", Malformedf("the file holds no tensor")
	case s.TensorName == "" && len(names) == 1:
		return names[0], nil
	case s.TensorName == "":
		return "", Malformedf("the file holds several tensors; pick one with %s: %s",
			s.Option("TensorName", nil), Listing(names))
	case !slices.Contains(names, s.TensorName):
		return "", fault.Errorf(fault.Invalid, "there is no tensor %q: the file holds %s", s.TensorName, Listing(names))
	}
	return s.TensorName, nil
}

// Warnf tells the user of something that a written file will not keep.
func (s *Settings) Warnf(format string, args ...any) {
	if s.warn != nil {
		s.warn(fmt.Sprintf(format, args...))
	}
}
