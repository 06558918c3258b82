package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// fileFlags are the flags that say how files are read and written.
type fileFlags struct {
	format, to, compression string
	names                   []string // a file of row names for each input
	transpose               bool

	indexBase, columns                                int
	dtype, encoding, tensor, delimiter, decimalMark   string
	fields                                            []string
	quoting                                           string
	idsAsNames, dense, graph, undirected, geneSymbols bool
	labelWeights                                      *bool // nil unless it is given
}

// flagOf gives the flag for each option of package format.
var flagOf = map[string]string{
	"As": "format", "IndexBase": "index-base", "Columns": "cols", "DType": "dtype", "Encoding": "encoding",
	"Fields": "fields", "IDsAsNames": "ids-as-names", "TensorName": "tensor", "Delimiter": "delimiter",
	"DecimalMark": "decimal", "Compression": "compression", "TextColumn": "column", "Sheet": "sheet",
	"Quoting": "quoting", "Dense": "dense", "Graph": "graph", "LabelWeights": "label-weights",
}

// suggestFlags has the library's messages suggest flags.
var suggestFlags = call.NamerKey.Set(func(option string, value any) string {
	flag, ok := flagOf[option]
	switch {
	case !ok:
		return ""
	case value == nil:
		return "--" + flag
	}
	switch typed := value.(type) {
	case bool:
		return fmt.Sprintf("--%s=%t", flag, typed)
	case []string:
		value = strings.Join(typed, ",")
	}
	return fmt.Sprintf("--%s %v", flag, value)
})

var (
	floatTypes = []tensor.DType{tensor.Float32, tensor.Float64}
	allTypes   = append(floatTypes[:2:2], tensor.Int32, tensor.Int64, tensor.Complex64, tensor.Complex128)
)

func namesOf(types []tensor.DType) []string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return names
}

// addInput declares the flags of a command that reads matrices of some types.
func (f *fileFlags) addInput(cmd *cobra.Command, types []tensor.DType) {
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "the `FORMAT` of - and of files whose names do not tell:\n"+
		strings.Join(format.Formats(), ", "))
	flags.StringVar(&f.dtype, "dtype", "", "read values as `TYPE`:\n"+strings.Join(namesOf(types), ", "))
	flags.BoolVar(&f.transpose, "transpose", false, "exchange the rows and columns of each input")
	flags.IntVar(&f.indexBase, "index-base", 0, "a text file counts from `N`, 0 or 1 (default by format)")
	flags.IntVar(&f.columns, "cols", 0, "a file that does not record its width has `N` columns")
	flags.StringVar(&f.encoding, "encoding", "", "the `ENCODING` of text, such as windows-1252")
	flags.StringVar(&f.tensor, "tensor", "", "read the tensor `NAME` from a file that holds several")
	flags.BoolVar(&f.graph, "graph", false, "read an edge list: one numbering for both ends")
	flags.BoolVar(&f.undirected, "undirected", false, "read an edge list whose edges go both ways")
	flags.BoolVar(&f.geneSymbols, "gene-symbols", false, "10x: name the genes by symbol, not by id")
	flags.Bool("label-weights", false, "svmlight: the rows start with label:weight")
	flags.BoolVar(&f.dense, "dense", false, "CSV: read a matrix that is written out in full")
	flags.StringSliceVar(&f.fields, "fields", nil, "CSV: the header names of `ROW,COLUMN[,VALUE]`,\nor their letters, such as A,B")
	flags.BoolVar(&f.idsAsNames, "ids-as-names", false, "CSV: take ids for names, even whole numbers")
	flags.StringVar(&f.delimiter, "delimiter", "", "CSV: the `CHARACTER` between cells")
	flags.StringVar(&f.decimalMark, "decimal", "", "CSV: the `MARK` before a fraction, . or ,")
	addQuoting(cmd, &f.quoting)
	offer(cmd, "format", format.Formats()...)
	offer(cmd, "dtype", namesOf(types)...)
	offer(cmd, "index-base", "0", "1")
	offer(cmd, "decimal", ".", ",")
	offer(cmd, "encoding", commonEncodings...)
	cmd.Args = operands
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return f.check(cmd, types) }
}

// flagsDeclaredBy has declare add flags to a command, and returns their names.
func flagsDeclaredBy(cmd *cobra.Command, declare func(*cobra.Command)) (names []string) {
	earlier := map[*pflag.Flag]bool{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { earlier[flag] = true })
	declare(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !earlier[flag] {
			names = append(names, flag.Name)
		}
	})
	return names
}

func addQuoting(cmd *cobra.Command, quoting *string) {
	cmd.Flags().StringVar(quoting, "quoting", "", "CSV: whether quotes enclose cells, by `STYLE`: csv or none")
	offer(cmd, "quoting", "csv", "none")
}

// addOutput declares the flags of a command whose result has rows.
func (f *fileFlags) addOutput(cmd *cobra.Command) {
	aboutNames := "name the rows by the lines of `FILE`"
	if inputs := strings.Fields(strings.TrimSuffix(cmd.Use, " OUT"))[1:]; len(inputs) > 1 {
		aboutNames += "; give it again\nfor " + strings.Trim(inputs[1], "[]")
	}
	cmd.Flags().StringArrayVar(&f.names, "names", nil, aboutNames)
	f.addWriting(cmd, writtenFormats())
}

// addWriting declares the flags that overrule an output's name.
func (f *fileFlags) addWriting(cmd *cobra.Command, formats []string) {
	cmd.Flags().StringVar(&f.to, "to", "", "write `FORMAT`, whatever the output's name")
	cmd.Flags().StringVar(&f.compression, "compression", "", "compress the output by `METHOD`: gzip, zstd or none")
	offer(cmd, "to", formats...)
	offer(cmd, "compression", "gzip", "zstd", "none")
}

// unset is the value of a numeric flag that was not given.
const unset = -1

func (f *fileFlags) check(cmd *cobra.Command, types []tensor.DType) error {
	if !cmd.Flags().Changed("index-base") {
		f.indexBase = unset
	} else if f.indexBase != 0 && f.indexBase != 1 {
		return usagef("--index-base is 0 or 1, not %d", f.indexBase)
	}
	if !cmd.Flags().Changed("cols") {
		f.columns = unset
	} else if f.columns < 0 {
		return usagef("--cols must not be negative, but is %d", f.columns)
	}
	if f.dtype != "" && !slices.Contains(namesOf(types), f.dtype) {
		return usagef("--dtype is one of %s, not %q", strings.Join(namesOf(types), ", "), f.dtype)
	}
	if f.fields != nil && len(f.fields) != 2 && len(f.fields) != 3 {
		return usagef("--fields names the row, the column and perhaps the value, but was given %q", f.fields)
	}
	if present, _ := cmd.Flags().GetBool("label-weights"); cmd.Flags().Changed("label-weights") {
		f.labelWeights = &present
	}
	if f.graph = f.graph || f.undirected; f.dense && (f.graph || f.fields != nil) {
		return usagef("--dense does not go with --graph or --fields, which are for a list of entries")
	}
	if err := f.checkText(cmd); err != nil || f.format == "" {
		return err
	}
	_, err := format.ForReading(standard, format.As(f.format))
	return asUsage(err)
}

// checkText checks the flags that say how text is decoded and cut.
func (f *fileFlags) checkText(cmd *cobra.Command) error {
	f.delimiter = delimiterOf(f.delimiter)
	// A read of no text leaves only the options to be invalid.
	_, err := format.Decode(cmd.Context(), strings.NewReader(""), "", format.As("csv"),
		format.Encoding(f.encoding), format.Delimiter(f.delimiter), format.DecimalMark(f.decimalMark), format.Quoting(f.quoting))
	if errors.Is(err, lacuna.ErrInvalid) {
		return asUsage(err)
	}
	return nil
}

var commonEncodings = []string{"utf-8", "utf-16le", "utf-16be", "windows-1252", "shift_jis", "gbk"}

func delimiterOf(flag string) string {
	if flag == `\t` { // A tab is hard to type in a shell.
		return "\t"
	}
	return flag
}

// reading returns the options that the flags give to every read.
func (f *fileFlags) reading() []lacuna.Option {
	opts := []lacuna.Option{
		format.Encoding(f.encoding), format.TensorName(f.tensor), format.Fields(f.fields...),
		format.Delimiter(f.delimiter), format.DecimalMark(f.decimalMark), format.Quoting(f.quoting),
	}
	if f.indexBase != unset {
		opts = append(opts, format.IndexBase(f.indexBase))
	}
	if f.labelWeights != nil {
		opts = append(opts, format.LabelWeights(*f.labelWeights))
	}
	if f.columns != unset {
		opts = append(opts, format.Columns(f.columns))
	}
	if i := slices.Index(namesOf(allTypes), f.dtype); i >= 0 {
		opts = append(opts, format.DType(allTypes[i]))
	}
	for _, flag := range []struct {
		given  bool
		option lacuna.Option
	}{
		{f.idsAsNames, format.IDsAsNames()}, {f.dense, format.Dense()}, {f.graph, format.Graph()},
		{f.undirected, format.Undirected()}, {f.geneSymbols, format.GeneSymbols()},
	} {
		if flag.given {
			opts = append(opts, flag.option)
		}
	}
	return opts
}

// metricFlags are the flags that choose a metric.
type metricFlags struct {
	name  string
	order float64
}

func (m *metricFlags) add(cmd *cobra.Command, standard distance.Metric) {
	cmd.Long += "\n\nThe metrics are:\n" + listed(distance.MetricNames())
	cmd.Flags().StringVarP(&m.name, "metric", "m", standard.String(), "the `METRIC`")
	cmd.Flags().Float64VarP(&m.order, "order", "p", 2, "the order `P` of minkowski")
	offer(cmd, "metric", distance.MetricNames()...)
}

// listed lays some names out for a command's help.
func listed(names []string) string {
	var lines []string
	for some := range slices.Chunk(names, 6) {
		lines = append(lines, "  "+strings.Join(some, ", "))
	}
	return strings.Join(lines, ",\n")
}

func (m *metricFlags) parse(cmd *cobra.Command) (distance.Metric, error) {
	name := m.name
	if cmd.Flags().Changed("order") {
		if !strings.EqualFold(name, "minkowski") {
			return distance.Metric{}, usagef("-p is for --metric minkowski, but the metric is %q", name)
		}
		name = distance.Minkowski(m.order).String()
	}
	metric, err := distance.ParseMetric(name)
	return metric, asUsage(err)
}
