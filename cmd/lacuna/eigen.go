package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, eigenCommand) }

var spectrumEnds = map[string]solve.Which{"smallest": solve.Smallest, "largest": solve.Largest, "magnitude": solve.LargestMagnitude}

// eigenFlags are what eigen was asked for.
type eigenFlags struct {
	k               int
	end             string
	near, tolerance float64
	which           solve.Which
	vectors         output // with no path where they are not wanted
}

func eigenCommand(a *app) *cobra.Command {
	var f eigenFlags
	cmd := &cobra.Command{
		Use:   "eigen A",
		Short: "Find eigenvalues and eigenvectors of a symmetric matrix",
		Long: `Print some eigenvalues of the real symmetric matrix A, the most extreme or the
nearest first. One that is repeated is listed as often as it occurs. Smallest and
largest go by sign. -o writes the vectors, as columns of length 1.`,
		Example: `  lacuna eigen stiffness.mtx -k 6 --which smallest -o modes.npy
  lacuna eigen hamiltonian.npz -k 10 --near 0.5`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, a); err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args, f.vectors)
			switch {
			case err != nil:
				return err
			case isComplex(ins[0]):
				return fmt.Errorf("%v is complex, and eigen takes only a real matrix", ins[0])
			case areSingle(ins):
				return eigen[float32](cmd.Context(), a, f, ins[0])
			}
			return eigen[float64](cmd.Context(), a, f, ins[0])
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&f.k, "count", "k", 0, "find `K` eigenvalues (default 6, or all if there are fewer)")
	flags.StringVar(&f.end, "which", "largest", "those at the `END`: smallest, largest, or of greatest magnitude")
	flags.Float64Var(&f.near, "near", 0, "those nearest to `VALUE`")
	flags.Float64Var(&f.tolerance, "tol", 0, "stop at the relative residual `TOL`\n(default 1e-10, or 1e-7 in float32)")
	flags.StringVarP(&f.vectors.path, "output", "o", "", "write the vectors to `FILE`: .npy, .tsv or .csv")
	offer(cmd, "which", "smallest", "largest", "magnitude")
	a.files.addOutput(cmd)
	a.files.addInput(cmd, floatTypes)
	return cmd
}

// check also settles what to find, and the output.
func (f *eigenFlags) check(cmd *cobra.Command, a *app) (err error) {
	which, isEnd := spectrumEnds[strings.ToLower(f.end)]
	switch given := cmd.Flags().Changed; {
	case given("count") && f.k < 1:
		return usagef("-k must be at least 1, not %d", f.k)
	case !isEnd:
		return usagef("--which is one of smallest, largest, magnitude, not %q", f.end)
	case given("near") && given("which"):
		return usagef("give --which or --near, not both")
	case math.IsNaN(f.near) || math.IsInf(f.near, 0):
		return usagef("--near takes a finite number, not %v", f.near)
	case given("tol") && !(f.tolerance > 0 && f.tolerance < 1):
		return usagef("--tol must lie between 0 and 1, but is %v", f.tolerance)
	case given("near"):
		which = solve.Nearest(f.near)
	}
	if f.which = which; f.vectors.path != "" {
		f.vectors, err = a.tableOutput(f.vectors.path, "npy")
	}
	return err
}

// squareMatrix returns an input whose rows and columns must be the same things.
func squareMatrix[T tensor.Element](ctx context.Context, a *app, in *input) (*sparse.Compressed[T], error) {
	shape := in.Tensor.Shape()
	switch {
	case len(shape) != 2 || shape[0] != shape[1]:
		return nil, fmt.Errorf("%v must be a square matrix, but has shape %v: for an edge list, give --graph", in, shape)
	case in.RowNames != nil && in.ColumnNames != nil && a.files.names == nil && !slices.Equal(in.RowNames, in.ColumnNames):
		return nil, fmt.Errorf("%v names its rows and columns differently: for an edge list, give --graph", in)
	}
	matrix, _, err := matrices[T](ctx, a, []*input{in})
	return matrix, err
}

func eigen[T tensor.Float](ctx context.Context, a *app, f eigenFlags, in *input) error {
	matrix, err := squareMatrix[T](ctx, a, in)
	if err != nil {
		return err
	}
	if f.k == 0 {
		f.k = min(6, max(1, matrix.Shape()[0]))
	}
	opts := a.stage("iterating")
	if f.tolerance > 0 {
		opts = append(opts, solve.Tolerance(f.tolerance))
	}
	pairs, err := solve.Eigen(ctx, matrix, f.k, f.which, opts...)
	switch {
	case errors.Is(err, solve.ErrNotConverged):
		return fmt.Errorf("%w: try a larger --tol, or another -k", fault.Cause(err))
	case errors.Is(err, lacuna.ErrShape) && f.k > 1:
		return fmt.Errorf("%w: lower -k", in.blame(err))
	case err != nil:
		return in.blame(err)
	}
	if f.vectors.path != "" {
		if err := writeCoordinates(ctx, a, f.vectors, pairs.Vectors, in.RowNames); err != nil {
			return err
		}
	}
	var text strings.Builder
	text.WriteString("pair\teigenvalue\n")
	for i, value := range pairs.Values {
		fmt.Fprintf(&text, "%d\t%v\n", i, T(value))
	}
	if f.vectors.path == standard {
		a.status.note("the eigenvalues are\n" + strings.TrimSpace(text.String()))
		return nil
	}
	return a.stream(ctx, output{path: standard}, func(w io.Writer) error {
		_, err := io.WriteString(w, text.String())
		return err
	})
}
