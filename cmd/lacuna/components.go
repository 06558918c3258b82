package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, componentsCommand) }

func componentsCommand(a *app) *cobra.Command {
	var (
		strong bool
		path   string
	)
	cmd := &cobra.Command{
		Use:   "components GRAPH",
		Short: "Find the connected components of a graph",
		Long: `Print the connected component of each row of the square matrix GRAPH. Components
are numbered in the order of their first rows. Every stored entry is an edge,
even a zero, and counts in both directions unless --strong is given.`,
		Example: `  lacuna components graph.npz
  lacuna components links.mtx --strong -o components.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := a.tableOutput(path)
			if err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args, out)
			if err != nil {
				return err
			}
			find := components[float64]
			if isComplex(ins[0]) {
				find = components[complex128]
			} else if areSingle(ins) {
				find = components[float32]
			}
			return find(cmd.Context(), a, ins[0], strong, out)
		},
	}
	cmd.Flags().BoolVar(&strong, "strong", false, "join two rows only if each can be reached from the other")
	cmd.Flags().StringVarP(&path, "output", "o", standard, "write to `FILE`: .tsv or .csv")
	a.files.addOutput(cmd)
	a.files.addInput(cmd, allTypes)
	return cmd
}

func components[T tensor.Element](ctx context.Context, a *app, in *input, strong bool, out output) error {
	graph, err := squareMatrix[T](ctx, a, in)
	if err != nil {
		return err
	}
	opts := a.stage("searching")
	if strong {
		opts = append(opts, sparse.Strong())
	}
	found, count, err := sparse.Components(ctx, graph, opts...)
	if err != nil {
		return in.blame(err)
	}
	a.status.note(number.Counted(count, "component", "components"))
	rows := labels{names: in.RowNames, style: out.style()}
	return a.print(ctx, out, func(w io.Writer) error {
		if _, err := fmt.Fprintf(w, "row%ccomponent\n", rows.style.Delimiter()); err != nil {
			return err
		}
		parts := (len(found) + numbersPerPart - 1) / numbersPerPart
		return textio.Write(call.New(ctx, "components", a.options()), w, parts, func(text []byte, part int) []byte {
			for row := part * numbersPerPart; row < min(len(found), (part+1)*numbersPerPart); row++ {
				text = append(number.AppendIndex(rows.append(text, row), found[row]), '\n')
			}
			return text
		})
	})
}
