package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, solveCommand) }

// solveFlags are the flags that steer a linear solve. Zero values leave the choice to the library.
type solveFlags struct {
	method, preconditioner, guess string
	tolerance                     float64
	iterations, restart           int
}

func solveCommand(a *app) *cobra.Command {
	var (
		f    solveFlags
		path string
	)
	cmd := &cobra.Command{
		Use:   "solve A B",
		Short: "Solve a linear system, or a least-squares problem",
		Long: `Find the X for which A·X is B, or is nearest to B. B is a vector, or a matrix
with a column for each right-hand side. A vector may be a text file with one
number a line. Where the rows of A and of B have names, they are matched by name.
--cols is for A.

By default the method is cg with jacobi for a symmetric positive definite A,
gmres with ilu0 for any other square A, and lsqr for the rest. A note says which.
If the method does not converge, nothing is written and the exit status is 1.`,
		Example: `  lacuna solve stiffness.mtx load.npy -o displacement.npy
  lacuna solve a.npz b.npy --method bicgstab --preconditioner ilu0 --tol 1e-10`,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := f.options(cmd)
			if err != nil {
				return err
			}
			out, err := a.tableOutput(path, "npy")
			if err != nil {
				return err
			}
			if f.guess != "" {
				args, out.mayReplace = append(args, f.guess), 1
			}
			ins, err := loadSystem(cmd.Context(), a, args, out)
			if err != nil {
				return err
			}
			if areSingle(ins[:2]) {
				return solveSystem[float32](cmd.Context(), a, ins, out, opts)
			}
			return solveSystem[float64](cmd.Context(), a, ins, out, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.method, "method", "", "the `METHOD`: "+strings.Join(solve.MethodNames(), ", "))
	flags.StringVar(&f.preconditioner, "preconditioner", "", "precondition by `NAME`: "+strings.Join(solve.PreconditionerNames(), ", "))
	flags.Float64Var(&f.tolerance, "tol", 0, "stop at the relative residual `TOL`\n(default 1e-8, or 1e-5 in float32)")
	flags.IntVar(&f.iterations, "max-iterations", 0, "give up after `N` iterations\n(default 10 for each unknown, at least 1000)")
	flags.IntVar(&f.restart, "restart", 0, "restart gmres every `N` iterations (default 30)")
	flags.StringVar(&f.guess, "guess", "", "start from the X in `FILE`")
	flags.StringVarP(&path, "output", "o", standard, "write to `FILE`: .npy, .tsv or .csv")
	offer(cmd, "method", solve.MethodNames()...)
	offer(cmd, "preconditioner", solve.PreconditionerNames()...)
	a.files.addOutput(cmd)
	a.files.addInput(cmd, floatTypes)
	return cmd
}

func (f *solveFlags) options(cmd *cobra.Command) ([]lacuna.Option, error) {
	method, preconditioner, given := strings.ToLower(f.method), strings.ToLower(f.preconditioner), cmd.Flags().Changed
	switch {
	case given("method") && !slices.Contains(solve.MethodNames(), method):
		return nil, usagef("--method is one of %s, not %q", strings.Join(solve.MethodNames(), ", "), f.method)
	case given("preconditioner") && !slices.Contains(solve.PreconditionerNames(), preconditioner):
		return nil, usagef("--preconditioner is one of %s, not %q", strings.Join(solve.PreconditionerNames(), ", "), f.preconditioner)
	case method == "lsqr" && preconditioner == "ilu0":
		return nil, usagef("--method lsqr takes --preconditioner none or jacobi, not ilu0")
	case given("tol") && !(f.tolerance > 0 && f.tolerance < 1):
		return nil, usagef("--tol must lie between 0 and 1, but is %v", f.tolerance)
	case given("max-iterations") && f.iterations < 1:
		return nil, usagef("--max-iterations must be at least 1, but is %d", f.iterations)
	case given("restart") && f.restart < 1:
		return nil, usagef("--restart must be at least 1, but is %d", f.restart)
	case given("restart") && given("method") && method != "gmres":
		return nil, usagef("--restart is for --method gmres, but the method is %q", f.method)
	}
	opts := []lacuna.Option{solve.MethodName(method), solve.PreconditionerName(preconditioner)}
	for flag, option := range map[string]lacuna.Option{
		"tol": solve.Tolerance(f.tolerance), "max-iterations": solve.MaxIterations(f.iterations), "restart": solve.Restart(f.restart),
	} {
		if given(flag) {
			opts = append(opts, option)
		}
	}
	return opts, nil
}

// loadSystem reads A, B and perhaps the guess.
func loadSystem(ctx context.Context, a *app, paths []string, out output) ([]*input, error) {
	ins, err := a.inputs(paths, out)
	if err != nil {
		return nil, err
	}
	if err := a.read(ctx, ins[0]); err != nil {
		return nil, err
	}
	a.files.columns = unset
	for _, in := range ins[1:] {
		if err := readSide(ctx, a, in); err != nil {
			return nil, err
		}
	}
	if shape := ins[0].Tensor.Shape(); len(shape) != 2 {
		return nil, fmt.Errorf("%v must be a matrix, but has shape %v", ins[0], shape)
	}
	return ins, a.annotate(ctx, ins)
}

// readSide reads B or a guess. A file whose name does not tell its format may have
// one number a line, as solve prints them.
func readSide(ctx context.Context, a *app, in *input) error {
	needValues := table.NeedValues.Set(true)
	err := a.read(ctx, in, needValues)
	if errors.Is(err, lacuna.ErrUnsupported) && in.as == "" && isNameless(in.path) {
		in.as = "tsv"
		if asTable := a.read(ctx, in, needValues); asTable == nil || isPlainText(in.path) {
			return asTable
		}
	}
	return err
}

// columnsFor returns an input as a vector or columns for n rows or columns of A,
// which may have names. One row of n values is taken for a column.
func columnsFor[T tensor.Float](ctx context.Context, a *app, in *input, n int, names []string) (*tensor.Dense[T], error) {
	d, err := format.ToDense[T](ctx, in.File, a.options()...)
	if err != nil {
		return nil, err
	}
	if n != 1 && slices.Equal(d.Shape(), []int{1, n}) {
		d, in.RowNames, in.ColumnNames = d.T(), in.ColumnNames, in.RowNames
	}
	if names == nil || in.RowNames == nil || slices.Equal(names, in.RowNames) || d.Rank() > 2 {
		return d, nil
	}
	positions := make(map[string]int, n)
	for position, name := range names {
		if _, twice := positions[name]; twice {
			return nil, fmt.Errorf("%v cannot be matched by name: A has the name %q twice", in, name)
		}
		positions[name] = position
	}
	matched, err := tensor.Zeros[T](append([]int{n}, d.Shape()[1:]...))
	if err == nil {
		d, err = d.Contiguous()
	}
	if err != nil {
		return nil, err
	}
	for row, name := range in.RowNames {
		position, ok := positions[name]
		if !ok {
			return nil, fmt.Errorf("%v has a row %q that A lacks, or has it twice", in, name)
		}
		width := d.Len() / len(in.RowNames)
		copy(matched.Data()[position*width:], d.Data()[row*width:][:width])
		delete(positions, name)
	}
	return matched, nil
}

func solveSystem[T tensor.Float](ctx context.Context, a *app, ins []*input, out output, opts []lacuna.Option) error {
	matrix, _, err := matrices[T](ctx, a, ins[:1])
	if err != nil {
		return err
	}
	rows, columns := matrix.Dims()
	b, err := columnsFor[T](ctx, a, ins[1], rows, ins[0].RowNames)
	if err != nil {
		return err
	}
	if len(ins) > 2 {
		guess, err := columnsFor[T](ctx, a, ins[2], columns, ins[0].ColumnNames)
		if err == nil && guess.Len() == columns && b.Len() == rows && guess.Rank() != b.Rank() {
			guess, err = guess.Reshape([]int{columns, 1}[:min(b.Rank(), 2)])
		}
		if err != nil {
			return err
		}
		opts = append(opts, solve.Guess(guess))
	}
	result, err := solve.Linear(ctx, matrix, b, a.stage("solving", opts...)...)
	if err != nil {
		return withRemedies(err, result)
	}
	a.status.note(fmt.Sprintf("%s: iterations %d, relative residual %.3g", strategyOf(result), result.Iterations, result.Residual))
	t := matrixTable{rows: labels{names: ins[0].ColumnNames, style: out.style()}, columns: labels{style: out.style()}}
	if b.Rank() == 2 {
		t.columns.names = ins[1].ColumnNames
	}
	if !out.isTable() {
		if t.hasNames() {
			a.status.note("the npy format does not keep the names of rows; tsv and csv do")
		}
		return a.save(ctx, out, &format.File{Tensor: result.X})
	}
	x := result.X
	if x.Rank() == 1 {
		if x, err = x.Reshape([]int{columns, 1}); err != nil {
			return err
		}
	}
	return a.print(ctx, out, func(w io.Writer) error { return printBlock(call.New(ctx, "solve", a.options()), w, t, 0, x) })
}

func strategyOf[T tensor.Float](r solve.Result[T]) string {
	method := r.Method
	if method == "lsqr" {
		method += " (least squares)"
	}
	if r.Preconditioner == "none" {
		return method + " with no preconditioner"
	}
	return method + " with " + r.Preconditioner
}

// withRemedies adds to the error of a solve what the user can try.
func withRemedies[T tensor.Float](err error, r solve.Result[T]) error {
	if _, ok := errors.AsType[*solve.PivotError](err); ok {
		return fmt.Errorf("%w\nTry:\n  --preconditioner none", fault.Cause(err))
	}
	if !errors.Is(err, solve.ErrNotConverged) {
		return err
	}
	var remedies []string
	suggest := func(applies bool, remedy string) {
		if applies {
			remedies = append(remedies, remedy)
		}
	}
	slow := errors.Is(err, solve.ErrIterationLimit) || errors.Is(err, solve.ErrStalled)
	suggest(errors.Is(err, solve.ErrIterationLimit), "a larger --max-iterations")
	suggest(r.Method == "gmres" && slow, "a larger --restart")
	suggest(r.Method == "gmres", "--method bicgstab")
	suggest(r.Method == "cg" && !slow || r.Method == "bicgstab", "--method gmres")
	suggest(r.Method == "lsqr" && r.Preconditioner == "none", "--preconditioner jacobi")
	suggest(r.Method != "lsqr" && r.Preconditioner != "ilu0" && slow, "--preconditioner ilu0")
	suggest(r.Preconditioner == "ilu0", "--preconditioner jacobi or none")
	suggest(tensor.DTypeOf[T]() == tensor.Float32, "--dtype float64")
	suggest(slow || r.Method == "lsqr", "a larger --tol")
	suggest(r.Method != "lsqr", "--method lsqr, if A may be singular")
	return fmt.Errorf("%s: %w\nTry:\n  %s", strategyOf(r), fault.Cause(err), strings.Join(remedies, "\n  "))
}
