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
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/io/table"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/solve"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, solveCommand) }

// solveFlags are the flags that steer a linear solve. Zero values leave the choice to the library.
type solveFlags struct {
	method, ordering, preconditioner, guess string
	tolerance                               float64
	iterations, restart                     int
	iterates                                bool // whether they ask for an iterative method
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

By default A is factored: by cholesky if it is symmetric positive definite, by lu
if it is any other square matrix, and otherwise by qr. Where that would cost too
much, or a flag of the iterative methods is given, the same three kinds go to
cg with jacobi, gmres with ilu0, and lsqr. A note says which.

A note also says if X may be inaccurate, or is one of many solutions. If none is
found, nothing is written and the exit status is 1.`,
		Example: `  lacuna solve stiffness.mtx load.npy -o displacement.npy
  lacuna solve a.npz b.npy --method lu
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
			warmHeap()
			ins, err := loadSystem(cmd.Context(), a, args, out)
			if err != nil {
				return err
			}
			job, isDouble := linearSystem{a, f, ins, out, opts}, func(in *input) bool {
				return in.Tensor.DType() != tensor.Float32 && in.Tensor.DType() != tensor.Complex64
			}
			switch hasComplex := slices.ContainsFunc(ins[:2], isComplex); {
			case hasComplex && f.guess != "":
				return errors.New("--guess is only for a real system")
			case hasComplex && slices.ContainsFunc(ins, isDouble):
				return solveSystem(cmd.Context(), job, solve.LinearComplex[complex128], nil, printComplex[complex128, float64])
			case hasComplex:
				return solveSystem(cmd.Context(), job, solve.LinearComplex[complex64], nil, printComplex[complex64, float32])
			case areSingle(ins[:2]):
				return solveSystem(cmd.Context(), job, solve.Linear[float32], solve.Guess[float32], printReal[float32])
			}
			return solveSystem(cmd.Context(), job, solve.Linear[float64], solve.Guess[float64], printReal[float64])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.method, "method", "", "the `METHOD`:\n"+strings.Join(solve.MethodNames(), ", "))
	flags.StringVar(&f.ordering, "ordering", "", "factor in the order `NAME`:\n"+strings.Join(solve.OrderingNames(), ", "))
	flags.StringVar(&f.preconditioner, "preconditioner", "", "precondition by `NAME`: "+strings.Join(solve.PreconditionerNames(), ", "))
	flags.Float64Var(&f.tolerance, "tol", 0, "stop at the relative residual `TOL`\n(default 1e-8, or 1e-5 in float32)")
	flags.IntVar(&f.iterations, "max-iterations", 0, "give up after `N` iterations\n(default 10 for each unknown, at least 1000)")
	flags.IntVar(&f.restart, "restart", 0, "restart gmres every `N` iterations (default 30)")
	flags.StringVar(&f.guess, "guess", "", "start from the X in `FILE`")
	flags.StringVarP(&path, "output", "o", standard, "write to `FILE`: .npy, .tsv or .csv")
	offer(cmd, "method", solve.MethodNames()...)
	offer(cmd, "ordering", solve.OrderingNames()...)
	offer(cmd, "preconditioner", solve.PreconditionerNames()...)
	a.files.addOutput(cmd)
	a.files.addInput(cmd, append(floatTypes[:2:2], tensor.Complex64, tensor.Complex128))
	return cmd
}

func (f *solveFlags) options(cmd *cobra.Command) ([]lacuna.Option, error) {
	method, preconditioner, given := strings.ToLower(f.method), strings.ToLower(f.preconditioner), cmd.Flags().Changed
	iterative := slices.DeleteFunc([]string{"preconditioner", "tol", "max-iterations", "restart", "guess"}, func(flag string) bool {
		return !given(flag)
	})
	factors := isFactorization(method)
	f.iterates = len(iterative) > 0 || method != "" && !factors
	switch {
	case given("method") && !slices.Contains(solve.MethodNames(), method):
		return nil, usagef("--method is one of %s, not %q", strings.Join(solve.MethodNames(), ", "), f.method)
	case given("preconditioner") && !slices.Contains(solve.PreconditionerNames(), preconditioner):
		return nil, usagef("--preconditioner is one of %s, not %q", strings.Join(solve.PreconditionerNames(), ", "), f.preconditioner)
	case given("ordering") && !slices.Contains(solve.OrderingNames(), strings.ToLower(f.ordering)):
		return nil, usagef("--ordering is one of %s, not %q", strings.Join(solve.OrderingNames(), ", "), f.ordering)
	case factors && f.iterates:
		return nil, usagef("--%s is for an iterative method, but the method is %q", iterative[0], f.method)
	case given("ordering") && f.iterates:
		return nil, usagef("--ordering is for a factorisation, but the other flags ask for an iterative method")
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
	opts := []lacuna.Option{solve.MethodName(method), solve.PreconditionerName(preconditioner), solve.OrderingName(strings.ToLower(f.ordering))}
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
func columnsFor[T solve.Scalar](ctx context.Context, a *app, in *input, n int, names []string) (*tensor.Dense[T], error) {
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

// A linearSystem is one run of solve.
type linearSystem struct {
	app   *app
	flags solveFlags
	ins   []*input
	out   output
	opts  []lacuna.Option
}

func isComplex(in *input) bool {
	return in.Tensor.DType() == tensor.Complex64 || in.Tensor.DType() == tensor.Complex128
}

func printReal[T tensor.Float](c call.Call, w io.Writer, t matrixTable, x *tensor.Dense[T]) error {
	return printBlock(c, w, t, 0, x)
}

// printComplex writes each number as NumPy reads it: 1.5-2j.
func printComplex[T complex64 | complex128, P tensor.Float](c call.Call, w io.Writer, t matrixTable, x *tensor.Dense[T]) error {
	return printCells(c, w, t, 0, x.Shape()[1], x.Data(), func(text []byte, value T) []byte {
		z := complex128(value)
		if text = number.Append(text, P(real(z))); !math.Signbit(imag(z)) {
			text = append(text, '+')
		}
		return append(number.Append(text, P(imag(z))), 'j')
	})
}

// solveSystem takes the steps that differ between real and complex numbers as functions.
func solveSystem[T solve.Scalar](
	ctx context.Context, job linearSystem,
	linear func(context.Context, *sparse.Compressed[T], *tensor.Dense[T], ...lacuna.Option) (solve.Solution[T], error),
	startFrom func(*tensor.Dense[T]) lacuna.Option, write func(call.Call, io.Writer, matrixTable, *tensor.Dense[T]) error,
) error {
	a, ins, out, opts := job.app, job.ins, job.out, job.opts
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
		opts = append(opts, startFrom(guess))
	}
	result, err := linear(ctx, matrix, b, a.stage("solving", opts...)...)
	if err != nil {
		return withRemedies(err, result, job.flags, rows == columns)
	}
	for _, note := range append([]string{reportOf(result, rows == columns)}, result.Notes...) {
		a.status.note(note)
	}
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
	return a.print(ctx, out, func(w io.Writer) error { return write(call.New(ctx, "solve", a.options()), w, t, x) })
}
