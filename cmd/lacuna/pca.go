package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, pcaCommand) }

// fewColumns cost little memory, even where they are empty.
const fewColumns = 1 << 16

// reduction is what pca was asked for.
type reduction struct {
	k                int
	isDefaultK       bool
	total, tolerance float64 // 0 where the flag is not given
	log1p, scale     bool
	scores, loadings output // with no path where they are not wanted
}

func pcaCommand(a *app) *cobra.Command {
	var r reduction
	cmd := &cobra.Command{
		Use:   "pca DATA",
		Short: "Find the principal components of the rows",
		Long: `Find the directions in which the rows of DATA vary most, and print the variance
along each with its share of the total. The matrix is never made dense.

-o writes the scores: each row's coordinates along the components. --normalize,
--log1p, the centring and --scale apply in that order.`,
		Example: `  lacuna pca filtered_feature_bc_matrix --normalize 10000 --log1p -o scores.npy
  lacuna pca measurements.npy --scale -k 2 -o scores.csv --loadings loadings.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := r.check(cmd, a, args); err != nil {
				return err
			}
			ins, err := a.load(cmd.Context(), args, r.scores)
			if err != nil {
				return err
			}
			if areSingle(ins) {
				return pca[float32](cmd.Context(), a, r, ins[0])
			}
			return pca[float64](cmd.Context(), a, r, ins[0])
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&r.k, "components", "k", 50, "find the first `K` components, by default\nno more than there are")
	flags.Float64Var(&r.total, "normalize", 0, "scale each row to the sum `TOTAL`")
	flags.BoolVar(&r.log1p, "log1p", false, "replace each value x by log(1 + x)")
	flags.BoolVar(&r.scale, "scale", false, "divide each column by its standard deviation")
	flags.Float64Var(&r.tolerance, "tol", 0, "stop at the relative residual `TOL`\n(default 1e-8, or 1e-4 in float32)")
	flags.StringVarP(&r.scores.path, "output", "o", "", "write the scores to `FILE`: .npy, .tsv or .csv")
	flags.StringVar(&r.loadings.path, "loadings", "", "write each column's weights in the components to `FILE`")
	a.files.addOutput(cmd)
	a.files.addInput(cmd, floatTypes)
	return cmd
}

// check also settles the outputs.
func (r *reduction) check(cmd *cobra.Command, a *app, args []string) (err error) {
	r.isDefaultK = !cmd.Flags().Changed("components")
	switch given := cmd.Flags().Changed; {
	case r.k < 1:
		return usagef("-k must be at least 1, not %d", r.k)
	case given("normalize") && !(r.total > 0 && r.total <= math.MaxFloat32):
		return usagef("--normalize takes a positive total, such as 10000, not %v", r.total)
	case given("tol") && !(r.tolerance > 0 && r.tolerance < 1):
		return usagef("--tol must lie between 0 and 1, but is %v", r.tolerance)
	case given("loadings") && r.loadings.path == "":
		return usagef("--loadings is given an empty name")
	case given("loadings") && filepath.Clean(r.loadings.path) == filepath.Clean(r.scores.path):
		return usagef("-o and --loadings both name %q", r.scores.path)
	}
	for _, out := range []*output{&r.scores, &r.loadings} {
		if out.path == "" {
			continue
		}
		if *out, err = a.tableOutput(out.path, "npy"); err != nil {
			return err
		}
	}
	return a.try(r.loadings, args)
}

func (r reduction) options() (opts []lacuna.Option) {
	if r.scale {
		opts = append(opts, solve.UnitVariance())
	}
	if r.tolerance > 0 {
		opts = append(opts, solve.Tolerance(r.tolerance))
	}
	return opts
}

func pca[T tensor.Float](ctx context.Context, a *app, r reduction, in *input) error {
	data, _, err := matrices[T](ctx, a, []*input{in})
	if err != nil {
		return err
	}
	in.Tensor = nil // Each step below may then let go of the one before.
	if data, err = transformCounts(ctx, a, r, data); err != nil {
		return fmt.Errorf("%v: %w", in, fault.Cause(err))
	}
	if rows, columns := data.Dims(); r.isDefaultK {
		r.k = max(1, min(r.k, rows-1, columns)) // Centring takes one dimension from the rows.
	}
	if _, width := data.Dims(); r.loadings.path == "" && width > max(data.NNZ(), r.k, fewColumns) {
		if data, err = withoutEmptyColumns(ctx, a, data, r.k); err != nil {
			return err
		}
	}
	model, err := solve.FitPCA(ctx, data, r.k, a.stage("decomposing", r.options()...)...)
	switch {
	case errors.Is(err, solve.ErrNotConverged):
		return fmt.Errorf("%w: try a larger --tol, or another -k", fault.Cause(err))
	case errors.Is(err, lacuna.ErrShape):
		return fmt.Errorf("%w: lower -k", in.blame(err))
	case err != nil:
		return in.blame(err)
	}
	if r.scores.path != "" {
		scores, err := model.Transform(ctx, data, a.stage("projecting")...)
		if err != nil {
			return err
		}
		// The loadings are wanted even if the reader of the scores has seen enough.
		if err := unlessClosedPipe(writeCoordinates(ctx, a, r.scores, scores, in.RowNames)); err != nil {
			return err
		}
	}
	if r.loadings.path != "" {
		if err := writeCoordinates(ctx, a, r.loadings, model.Components.T(), in.ColumnNames); err != nil {
			return err
		}
	}
	return printVariances(ctx, a, r, model)
}

// withoutEmptyColumns renumbers the occupied columns, which changes no score and no variance,
// so that hashed features cost no memory. It leaves a width of at least k.
func withoutEmptyColumns[T tensor.Float](ctx context.Context, a *app, data *sparse.Compressed[T], k int) (*sparse.Compressed[T], error) {
	rows, _ := data.Dims()
	indices, err := call.Make[int](call.New(ctx, "pca", a.options()), rows+1+2*data.NNZ())
	if err != nil {
		return nil, err
	}
	pointers, columns, occupied := indices[:rows+1], indices[rows+1:][:0], indices[rows+1+data.NNZ():]
	for at := range data.All() {
		pointers[at[0]+1]++
		columns = append(columns, at[1])
	}
	for row := range rows {
		pointers[row+1] += pointers[row]
	}
	copy(occupied, columns)
	slices.Sort(occupied)
	occupied = slices.Compact(occupied)
	for i, column := range columns {
		columns[i], _ = slices.BinarySearch(occupied, column)
	}
	return sparse.NewCSR(rows, max(k, len(occupied)), pointers, columns, data.Values().Data(), a.options()...)
}

// transformCounts applies --normalize and --log1p.
func transformCounts[T tensor.Float](
	ctx context.Context, a *app, r reduction, data *sparse.Compressed[T],
) (_ *sparse.Compressed[T], err error) {
	if r.total == 0 && !r.log1p {
		return data, nil
	}
	isBad := func(x T) bool { return !(x >= 0 && float64(x) <= math.MaxFloat64) }
	if slices.ContainsFunc(data.Values().Data(), isBad) {
		for index, x := range data.All() {
			if isBad(x) {
				return nil, fmt.Errorf("--normalize and --log1p are for counts, but row %d, column %d has %v", index[0], index[1], x)
			}
		}
	}
	opts := a.stage("transforming")
	if r.total > 0 {
		if data, err = sparse.Normalize(ctx, data, sparse.PerRow, 1, opts...); err != nil {
			return nil, err
		}
		if data, err = sparse.Scale(ctx, data, T(r.total), opts...); err != nil {
			return nil, err
		}
	}
	if r.log1p {
		return sparse.Log1p(ctx, data, opts...)
	}
	return data, nil
}

// writeCoordinates writes a matrix that has a column for each component.
func writeCoordinates[T tensor.Float](ctx context.Context, a *app, out output, m *tensor.Dense[T], names []string) error {
	m, err := m.Contiguous(a.options()...)
	if err != nil {
		return err
	}
	if !out.isTable() {
		if names != nil {
			a.status.note("the npy format does not keep the names of rows; tsv and csv do")
		}
		return a.save(ctx, out, &format.File{Tensor: m})
	}
	c := call.New(ctx, "pca", a.stage("writing"))
	t := matrixTable{rows: labels{names: names, style: out.style()}, columns: labels{style: out.style()}}
	return a.print(ctx, out, func(w io.Writer) error { return printBlock(c, w, t, 0, m) })
}

// printVariances prints to standard output, unless a matrix has gone there.
func printVariances[T tensor.Float](ctx context.Context, a *app, r reduction, model *solve.PCA[T]) error {
	out, row := output{path: standard}, "%v\t%s\t%s\n"
	if a.isShown(out) {
		row = "%-11v%-14s%s\n"
	}
	lines := []string{fmt.Sprintf(row, "component", "variance", "share")}
	for i, variance := range model.Variances {
		lines = append(lines, fmt.Sprintf(row, i, fmt.Sprintf("%.6g", variance), fmt.Sprintf("%.4g", model.Shares[i])))
	}
	text := strings.Join(lines, "")
	if r.scores.path == standard || r.loadings.path == standard {
		a.status.note("the variances are\n" + strings.TrimSpace(text))
		return nil
	}
	return a.stream(ctx, out, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
