package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	_ "github.com/lacuna-sparse/lacuna/format/parquet"
	_ "github.com/lacuna-sparse/lacuna/format/xlsx"
	"github.com/lacuna-sparse/lacuna/internal/io/compress"
)

// tableFlags are the flags of a command that reads tables of text. Each list has one
// value for all inputs, or one for each.
type tableFlags struct {
	columns, ids                  []string // The command declares these, in its own words.
	encodings, delimiters, sheets perInput
	format, quoting               string
}

// perInput is a string flag that may be given once for each input. Otherwise its last value holds for all.
type perInput []string

func (p *perInput) Type() string { return "string" }

func (p *perInput) Set(value string) error {
	*p = append(*p, value)
	return nil
}

func (p *perInput) String() string {
	if len(*p) == 0 {
		return ""
	}
	return (*p)[len(*p)-1]
}

func (p *perInput) of(paths []string, i int) string {
	if len(*p) == len(paths) {
		return (*p)[i]
	}
	return p.String()
}

var (
	// resultFormats are those in which a table is written.
	resultFormats = []string{"tsv", "csv", "jsonl", "xlsx", "parquet"}
	// binaryTables carry their own encoding and compression.
	binaryTables = []string{"xlsx", "parquet"}
)

// add declares the flags that say how the files are read.
func (f *tableFlags) add(cmd *cobra.Command) {
	each := ""
	if strings.Contains(cmd.Use, "RIGHT") {
		each = ";\ngive it again if RIGHT's differs"
	}
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "", "read `FORMAT`, whatever the inputs' names:\n"+strings.Join(format.TableFormats(), ", "))
	flags.Var(&f.encodings, "encoding", "the `ENCODING` of text, such as windows-1252"+each)
	flags.Var(&f.delimiters, "delimiter", "the `CHARACTER` between cells"+each)
	flags.Var(&f.sheets, "sheet", "read the sheet `NAME` of a workbook"+each)
	addQuoting(cmd, &f.quoting)
	offer(cmd, "format", format.TableFormats()...)
	offer(cmd, "encoding", commonEncodings...)
}

// check finds the bad usage among the flags, given the paths of the tables.
func (f *tableFlags) check(ctx context.Context, paths []string) error {
	switch {
	case max(len(f.columns), len(f.ids), len(f.sheets)) > len(paths):
		return usagef("--column, --id and --sheet are each given at most once for each of the inputs %q", paths)
	case len(paths) == 2 && paths[0] == standard && paths[1] == standard:
		return usagef("standard input can be read only once")
	case f.format != "" && !slices.Contains(format.TableFormats(), f.format):
		return usagef("--format is one of %s, not %q", strings.Join(format.TableFormats(), ", "), f.format)
	}
	for i := range paths { // A read of no text leaves only the options to be invalid.
		_, err := format.DecodeTable(ctx, strings.NewReader(""), "", append(f.reading(paths, i), format.As("csv"))...)
		if errors.Is(err, lacuna.ErrInvalid) {
			return asUsage(err)
		}
	}
	return nil
}

// reading returns the options with which input i is read.
func (f *tableFlags) reading(paths []string, i int) []lacuna.Option {
	as := f.format
	if len(paths) > 1 && slices.Contains(binaryTables, format.TableFormatOf(paths[i])) {
		as = "" // It is for the other input.
	}
	return []lacuna.Option{
		format.As(as), format.Encoding(f.encodings.of(paths, i)), format.Delimiter(delimiterOf(f.delimiters.of(paths, i))),
		format.Sheet(f.sheets.of(paths, i)), format.Quoting(f.quoting),
	}
}

// column and id return the name that --column or --id gives for input i, or "".
func (f *tableFlags) column(paths []string, i int) string { return columnFor(f.columns, paths, i) }
func (f *tableFlags) id(paths []string, i int) string     { return columnFor(f.ids, paths, i) }

// columnFor takes a single name for both inputs, unless only one of them is named like a table.
func columnFor(names, paths []string, i int) string {
	switch {
	case len(names) == len(paths):
		return names[i]
	case len(names) == 0 || format.TableFormatOf(paths[i]) == "" && format.TableFormatOf(paths[1-i]) != "":
		return ""
	}
	return names[0]
}

// openTable opens input i, and prints what reading had to assume. The table has the columns
// that --column and --id name, and the needed ones. Its progress shows under a label.
func (a *app) openTable(
	ctx context.Context, label string, f *tableFlags, paths []string, i int, needed ...string,
) (t *format.Table, err error) {
	needed = append([]string{f.column(paths, i), f.id(paths, i)}, needed...)
	in, opts := &input{path: paths[i]}, a.stage(label, append(f.reading(paths, i), format.NeedColumns(needed...))...)
	if in.path == standard {
		t, err = format.DecodeTable(ctx, a.stdin, in.String(), opts...)
	} else {
		t, err = format.OpenTable(ctx, in.path, opts...)
	}
	if err == nil {
		a.printNotes(in, t.Notes())
	}
	return t, err
}

// addResult declares the flags that say where a table goes. The command writes the other formats itself.
func (a *app) addResult(cmd *cobra.Command, path *string, others ...string) {
	cmd.Flags().StringVarP(path, "output", "o", standard, "write to `FILE`: .tsv, .csv, .jsonl, .xlsx or .parquet")
	a.files.addWriting(cmd, slices.Concat(resultFormats, others))
}

// resultOutput settles the format of a table by --to, or else by its name: one of
// resultFormats, or of the others.
func (a *app) resultOutput(path string, others ...string) (output, error) {
	allowed := slices.Concat(resultFormats, others)
	as, ofFormat := compress.Split(strings.ToLower(a.files.to))
	plain, ofName := compress.Split(path)
	extension := cmp.Or(as, strings.TrimPrefix(extensionOf(plain), "."))
	out := output{
		path: path, format: cmp.Or(format.TableFormatOf("."+extension), extension),
		compression: cmp.Or(a.files.compression, ofFormat, ofName), tsv: a.tsvStyle(path),
	}
	if as == "" && isPlainText(path) {
		out.format = "tsv"
	}
	isBinary, isPacked := slices.Contains(binaryTables, out.format), !compress.IsPlain(out.compression)
	switch {
	case as == "" && !slices.Contains(allowed, out.format):
		return out, namelessOutput(path, allowed)
	case !slices.Contains(allowed, out.format):
		return out, usagef("this result is written as one of %s, not as %s", strings.Join(allowed, ", "), out.format)
	case isBinary && isPacked:
		return out, usagef("%s is compressed already, and is not packed again", out.format)
	case a.isShown(out) && (isBinary || isPacked):
		return out, errBinaryShown
	}
	return out, asUsage(compress.Check(out.compression))
}

// writeTable is [format.WriteTable] for a result. On a terminal, TSV is laid out in columns.
func (a *app) writeTable(ctx context.Context, out output, columns []format.Column, produce func(emit func(...any) error) error) error {
	return a.print(ctx, out, func(w io.Writer) error {
		if out.format == "tsv" {
			return printTable(w, columns, out.style(), produce)
		}
		if out.format == "csv" && out.path != standard { // Without the mark, Excel does not take a file for UTF-8.
			if _, err := io.WriteString(w, "\ufeff"); err != nil {
				return err
			}
		}
		return format.EncodeTable(ctx, w, out.String(), columns, produce,
			a.options(format.As(out.format), format.Compression("none"), format.Warnings(a.status.note))...)
	})
}
