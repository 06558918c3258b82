package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, cdistCommand) }

func cdistCommand(a *app) *cobra.Command {
	var (
		flags metricFlags
		path  string
	)
	cmd := &cobra.Command{
		Use:   "cdist A [B]",
		Short: "Compute the distance between every pair of rows",
		Long: `Compute the distance from each row of A to each row of B, or of A itself.

The result is a dense matrix, as a table or an .npy file. It is written block by
block, so it may be larger than memory. Where rows have names, the table has a
header and a first column that give them.`,
		Example: `  lacuna cdist cells.npz --metric correlation -o distances.npy
  lacuna cdist a.mtx b.mtx --metric minkowski -p 3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			metric, err := flags.parse(cmd)
			if err != nil {
				return err
			}
			out, err := a.tableOutput(path, "npy")
			if err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args, out)
			if err != nil {
				return err
			}
			compute := cdist[float64]
			if areSingle(ins) {
				compute = cdist[float32]
			}
			if err = compute(cmd.Context(), a, metric, ins, out); len(ins) == 1 {
				return ins[0].blame(err)
			}
			return err
		},
	}
	flags.add(cmd, distance.Euclidean)
	cmd.Flags().StringVarP(&path, "output", "o", standard, "write to `FILE`: .tsv, .csv or .npy")
	a.place.addFlag(cmd)
	a.files.addOutput(cmd)
	a.files.addInput(cmd, floatTypes)
	return cmd
}

func cdist[T tensor.Float](ctx context.Context, a *app, metric distance.Metric, ins []*input, out output) error {
	left, right, err := matrices[T](ctx, a, ins)
	if err != nil {
		return err
	}
	shape, opts := []int{left.Shape()[0], right.Shape()[0]}, a.stage("computing")
	t := matrixTable{
		rows:    labels{names: ins[0].RowNames, style: out.style()},
		columns: labels{names: ins[len(ins)-1].RowNames, style: out.style()},
	}
	if out.isTable() {
		return a.print(ctx, out, func(w io.Writer) error {
			return distance.PairwiseBlocks(ctx, left, right, metric, viaCPU(func(first int, block *tensor.Dense[T]) error {
				return printBlock(call.New(ctx, "cdist", a.options()), w, t, first, block)
			}), opts...)
		})
	}
	if t.hasNames() {
		a.status.note("the npy format does not keep the names of rows; tsv and csv do")
	}
	return a.stream(ctx, out, func(w io.Writer) error {
		return format.EncodeRows(ctx, w, out.String(), shape, func(emit func(*tensor.Dense[T]) error) error {
			return distance.PairwiseBlocks(ctx, left, right, metric,
				viaCPU(func(_ int, block *tensor.Dense[T]) error { return emit(block) }), opts...)
		}, a.options(a.writeOptions(out)...)...)
	})
}

// matrixTable is the labels of a dense matrix. They are printed if any is a name.
type matrixTable struct{ rows, columns labels }

func (t *matrixTable) hasNames() bool { return t.rows.names != nil || t.columns.names != nil }

// printBlock prints the rows of a matrix from first on.
func printBlock[T tensor.Float](c call.Call, w io.Writer, t matrixTable, first int, block *tensor.Dense[T]) error {
	return printCells(c, w, t, first, block.Shape()[1], block.Data(), number.Append[T])
}

func printCells[T any](c call.Call, w io.Writer, t matrixTable, first, width int, values []T, appendCell func([]byte, T) []byte) error {
	delimiter := t.rows.style.Delimiter()
	if first == 0 && t.hasNames() {
		header := []byte{delimiter}
		for column := range width {
			header = t.columns.append(header, column)
		}
		header[len(header)-1] = '\n'
		if _, err := w.Write(header); err != nil {
			return err
		}
	}
	return textio.Write(c, w, (len(values)+numbersPerPart-1)/numbersPerPart, func(text []byte, part int) []byte {
		start := part * numbersPerPart
		row, column := first+start/width, start%width
		for _, value := range values[start:min(len(values), start+numbersPerPart)] {
			if column == 0 && t.hasNames() {
				text = t.rows.append(text, row)
			}
			text = append(appendCell(text, value), delimiter)
			if column++; column == width {
				text[len(text)-1], row, column = '\n', row+1, 0
			}
		}
		return text
	})
}
