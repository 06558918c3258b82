package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func init() { subcommands = append(subcommands, infoCommand) }

// report is what info prints.
type report struct {
	Format string `json:"format"`
	Layout string `json:"layout"` // of the tensor as it was read
	*inspect.Summary
	Extras []string `json:"extras"`
}

func infoCommand(a *app) *cobra.Command {
	var (
		asJSON, verify bool
		out            output
	)
	cmd := &cobra.Command{
		Use:   "info FILE",
		Short: "Describe a file: shape, type, entries and row lengths",
		Long: `Describe the tensor in FILE. Repeated entries count once, and the zeros of a
dense file are not entries. Rows and columns are the first two axes.

FILE may also be an index.`,
		Example: `  lacuna info matrix.mtx.gz
  lacuna info model.safetensors --tensor fc1.weight --json
  lacuna info docs.lacuna --verify`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if extension := extensionOf(out.path); !slices.Contains([]string{"", ".txt", ".json"}, extension) {
				return usagef("a description is written as .txt or .json, not as %q", extension)
			}
			var (
				r   interface{ text() []byte }
				err error
			)
			switch {
			case a.files.format == "" && isIndex(args[0]):
				if err = a.try(out, args); err == nil {
					r, err = a.describeIndex(cmd.Context(), args[0], verify)
				}
			case verify:
				err = usagef("--verify is for an index, and %s is none", args[0])
			default:
				r, err = a.describeTensor(cmd.Context(), args, out)
			}
			if err != nil {
				return err
			}
			return a.stream(cmd.Context(), out, func(w io.Writer) error {
				if asJSON || extensionOf(out.path) == ".json" {
					return json.NewEncoder(w).Encode(r)
				}
				_, err := w.Write(r.text())
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, for scripts")
	cmd.Flags().BoolVar(&verify, "verify", false, "read all of an index, and fail if it is damaged")
	cmd.Flags().StringVarP(&out.path, "output", "o", standard, "write to `FILE`: .txt or .json")
	a.files.addInput(cmd, allTypes)
	return cmd
}

func (a *app) describeTensor(ctx context.Context, paths []string, out output) (r report, err error) {
	ins, err := a.load(ctx, paths, out)
	if err != nil {
		return r, err
	}
	in := ins[0]
	r = report{Layout: layoutOf(in.Tensor), Extras: extrasOf(in.File)}
	if r.Format, err = format.ForReading(in.path, append(a.files.reading(), format.As(in.as))...); err != nil {
		return r, err
	}
	r.Summary, err = inspect.Summarize(ctx, in.Tensor, a.stage("counting")...)
	return r, err
}

func layoutOf(t format.Tensor) string {
	switch t := t.(type) {
	case interface{ Layout() sparse.Layout }:
		return t.Layout().String()
	case interface{ NNZ() int }:
		return "COO"
	}
	return "dense"
}

func extrasOf(f *format.File) []string {
	extras := []string{}
	for i, has := range []bool{f.RowNames != nil, f.ColumnNames != nil, f.Labels != nil, f.QueryIDs != nil} {
		if has {
			extras = append(extras, []string{"row names", "column names", "labels", "query ids"}[i])
		}
	}
	return extras
}

func (r report) text() []byte {
	var text bytes.Buffer
	line := func(label, layout string, args ...any) {
		fmt.Fprintf(&text, "%-15s%s\n", label, fmt.Sprintf(layout, args...))
	}
	count := number.Grouped
	line("format", "%s (%s)", r.Format, r.Layout)
	line("shape", "%s", number.Shape(r.Shape))
	line("type", "%s", r.DType)
	line("entries", "%s", count(r.Entries))
	line("density", "%s", number.Percent(r.Density))
	line("memory", "%v", memory.Size(r.Bytes))
	if len(r.Extras) > 0 {
		line("also has", "%s", strings.Join(r.Extras, ", "))
	}
	line("symmetry", "%s", r.Symmetry)
	line("empty rows", "%s", count(r.EmptyRows))
	line("empty columns", "%s", count(r.EmptyColumns))
	line("stored zeros", "%s", count(r.StoredZeros))
	line("non-finite", "%s NaN, %s Inf", count(r.NaNs), count(r.Infs))
	if r.Values != nil && strings.HasPrefix(r.DType, "complex") {
		line("moduli", "%.7g to %.7g", r.Values.Min, r.Values.Max)
	} else if r.Values != nil {
		line("values", "%.7g to %.7g", r.Values.Min, r.Values.Max)
	}
	if lengths := r.RowLengths; len(lengths.Histogram) > 0 {
		line("row lengths", "min %s, median %s, mean %s, max %s", count(lengths.Min), count(lengths.Median),
			strconv.FormatFloat(lengths.Mean, 'f', 1, 64), count(lengths.Max))
		printHistogram(&text, lengths.Histogram)
	}
	return text.Bytes()
}

func printHistogram(text *bytes.Buffer, bins []inspect.Bin) {
	const longestBar = 40
	labelOf := func(bin inspect.Bin) string {
		if bin.Min == bin.Max {
			return number.Grouped(bin.Min)
		}
		return number.Grouped(bin.Min) + "-" + number.Grouped(bin.Max)
	}
	most := 0
	for _, bin := range bins {
		most = max(most, bin.Rows)
	}
	labelWidth, countWidth := max(13, len(labelOf(bins[len(bins)-1]))), max(4, len(number.Grouped(most)))
	fmt.Fprintf(text, "\n%*s  %*s\n", labelWidth, "length", countWidth, "rows")
	for _, bin := range bins {
		fmt.Fprintf(text, "%*s  %*s", labelWidth, labelOf(bin), countWidth, number.Grouped(bin.Rows))
		if bin.Rows > 0 {
			eighths := max(1, int(8*longestBar*float64(bin.Rows)/float64(most))) - 1
			fmt.Fprintf(text, "  %s%c", strings.Repeat("█", eighths/8), []rune("▏▎▍▌▋▊▉█")[eighths%8])
		}
		text.WriteByte('\n')
	}
}
