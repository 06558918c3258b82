package main

import (
	"cmp"
	"context"
	"image/png"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func init() { subcommands = append(subcommands, spyCommand) }

func spyCommand(a *app) *cobra.Command {
	var (
		size     int
		out      output
		ordering string
	)
	cmd := &cobra.Command{
		Use:   "spy FILE",
		Short: "Draw where a matrix's entries are",
		Long: `Draw where the entries of FILE are, in the terminal or as a PNG. A cell is blank
only if it has no entry, and is otherwise shaded by its density on a logarithmic
scale. A tensor with more axes is seen along them, onto its first two.`,
		Example: `  lacuna spy stiffness.mtx
  lacuna spy graph.npz -o graph.png --size 1200
  lacuna spy stiffness.mtx --ordering rcm`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("size") && (size < 1 || size > inspect.MaxSide) {
				return usagef("--size is from 1 to %d, not %d", inspect.MaxSide, size)
			}
			if ordering = strings.ToLower(ordering); !slices.Contains(solve.OrderingNames(), ordering) {
				return usagef("--ordering is one of %s, not %q", strings.Join(solve.OrderingNames(), ", "), ordering)
			}
			draw := a.spyText
			switch extension := extensionOf(out.path); {
			case extension == ".png":
				draw = a.spyImage
			case extension != "" && extension != ".txt":
				return usagef("a picture is written as .png or .txt, not as %q", extension)
			}
			ins, err := a.load(cmd.Context(), args, out)
			if err == nil && ordering != "natural" && isComplex(ins[0]) {
				err = reorder[complex128](cmd.Context(), a, ins[0], ordering)
			} else if err == nil && ordering != "natural" {
				err = reorder[float64](cmd.Context(), a, ins[0], ordering)
			}
			if err != nil {
				return err
			}
			return draw(cmd.Context(), ins[0].Tensor, size, out)
		},
	}
	cmd.Flags().StringVarP(&out.path, "output", "o", standard, "write to `FILE`: .png or .txt")
	cmd.Flags().IntVar(&size, "size", 0, "the plot takes up to `N` pixels a side (default 800),\nor characters a line (default to fit)")
	cmd.Flags().StringVar(&ordering, "ordering", "natural", "first put rows and columns in the order `NAME`:\n"+strings.Join(solve.OrderingNames(), ", "))
	offer(cmd, "ordering", solve.OrderingNames()...)
	a.files.addInput(cmd, allTypes)
	return cmd
}

// reorder permutes an input's columns, and its rows alike unless the ordering is for columns alone.
func reorder[T solve.Scalar](ctx context.Context, a *app, in *input, ordering string) error {
	m, err := format.ToMatrix[T](ctx, in.File, a.stage("sorting")...)
	if err != nil {
		return err
	}
	// Only the pattern matters, and NaN is no reason to refuse.
	if m, err = sparse.Map(ctx, m, func(T) T { return 1 }, a.options()...); err != nil {
		return err
	}
	order, err := solve.Order(ctx, m, ordering, a.stage("ordering")...)
	if err != nil {
		return in.blame(err)
	}
	if m, err = m.GatherColumns(ctx, order, a.options()...); err == nil && ordering != "colamd" {
		m, err = m.GatherRows(ctx, order, a.options()...)
	}
	in.Tensor = m
	return err
}

func (a *app) spyText(ctx context.Context, t format.Tensor, size int, out output) error {
	const frame, aboveAndBelow, fewestLines = 2, 5, 8 // A line is left for the prompt.
	room := screen{plainScreen.columns, plainScreen.columns / 2}
	switch {
	case size > 0:
		room = screen{size + frame, size/2 + aboveAndBelow}
	case a.isShown(out):
		room = screen{min(a.screen.columns, inspect.MaxSide), max(a.screen.lines, fewestLines+aboveAndBelow)}
	}
	lines, characters := min(max(1, room.lines-aboveAndBelow), inspect.MaxSide), max(1, room.columns-frame)
	text, err := inspect.SpyText(ctx, t, lines, characters, a.stage("drawing")...)
	if err != nil {
		return err
	}
	return a.stream(ctx, out, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (a *app) spyImage(ctx context.Context, t format.Tensor, size int, out output) error {
	picture, err := inspect.SpyImage(ctx, t, cmp.Or(size, 800), a.stage("drawing")...)
	if err != nil {
		return err
	}
	return a.print(ctx, out, func(w io.Writer) error { return png.Encode(w, picture) })
}
