package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

func init() { subcommands = append(subcommands, matmulCommand) }

func matmulCommand(a *app) *cobra.Command {
	var transposed [2]bool
	cmd := &cobra.Command{
		Use:   "matmul A B OUT",
		Short: "Multiply two matrices",
		Long: `Write the product of A and B. Each may be sparse or dense, and a matrix, a vector
or a batch of matrices. Mixed element types give the wider one. Where the columns
of A and the rows of B have names, they are matched by name. --cols is for A.
A GPU multiplies one sparse and one dense operand, of float32 or float64.

` + aboutOutput,
		Example: `  lacuna matmul weights.npz inputs.npy outputs.npy
  lacuna matmul docs.npz docs.npz gram.npz --transpose-b`,
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := a.tensorOutput(args[2])
			if err != nil {
				return err
			}
			ins, err := a.inputs(args[:2], out)
			if err != nil {
				return err
			}
			product, err := matmul(cmd.Context(), a, ins, transposed)
			if err != nil {
				return err
			}
			return a.save(cmd.Context(), out, product)
		},
	}
	cmd.Flags().BoolVar(&transposed[0], "transpose-a", false, "multiply by the transpose of A")
	cmd.Flags().BoolVar(&transposed[1], "transpose-b", false, "multiply by the transpose of B")
	a.place.addFlag(cmd)
	a.files.addOutput(cmd)
	a.files.addInput(cmd, allTypes)
	return cmd
}

func matmul(ctx context.Context, a *app, ins []*input, transposed [2]bool) (*format.File, error) {
	// A matrix B is transposed as a view, since a copy would have a row for each of its columns.
	flipped := false
	for i, in := range ins {
		err := a.read(ctx, in)
		flipped = err == nil && i == 1 && transposed[i] && len(in.Tensor.Shape()) == 2
		if err == nil && transposed[i] && !flipped {
			err = a.transpose(ctx, in)
		}
		if err != nil {
			return nil, err
		}
		a.files.columns = unset
	}
	if err := a.annotate(ctx, ins); err != nil {
		return nil, err
	}
	left, right := ins[0].File, ins[1].File
	inner, outer := right.RowNames, right.ColumnNames
	if flipped {
		inner, outer = outer, inner
	}
	areMatrices := len(left.Tensor.Shape()) == 2 && len(right.Tensor.Shape()) == 2
	if areMatrices && left.ColumnNames != nil && inner != nil && !slices.Equal(left.ColumnNames, inner) {
		var err error
		if !flipped {
			right, err = right.Transpose(ctx, a.options()...)
		}
		if flipped = true; err == nil {
			err = format.Align(ctx, left, right, a.options()...)
		}
		if err != nil {
			return nil, err
		}
	}
	times := multipliers[wider(left.Tensor.DType(), right.Tensor.DType())]
	t, err := times(ctx, &a.place, left, right, flipped, a.stage("multiplying"))
	if err != nil || !areMatrices {
		return &format.File{Tensor: t}, err
	}
	return &format.File{
		Tensor: t, RowNames: left.RowNames, ColumnNames: outer, Labels: left.Labels, QueryIDs: left.QueryIDs,
	}, nil
}

// wider returns the type in which values of two types are multiplied.
func wider(a, b tensor.DType) tensor.DType {
	both := func(types ...tensor.DType) bool { return slices.Contains(types, a) && slices.Contains(types, b) }
	switch {
	case a == b:
		return a
	case both(tensor.Int32, tensor.Int64):
		return tensor.Int64
	case both(tensor.Float32, tensor.Complex64):
		return tensor.Complex64
	case both(tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64):
		return tensor.Float64
	}
	return tensor.Complex128
}

var multipliers = element.Table[func(
	context.Context, *workplace, *format.File, *format.File, bool, []lacuna.Option,
) (format.Tensor, error)]{
	tensor.Float32: multiply[float32], tensor.Float64: multiply[float64],
	tensor.Int32: multiply[int32], tensor.Int64: multiply[int64],
	tensor.Complex64: multiply[complex64], tensor.Complex128: multiply[complex128],
}

// multiply returns left·right, or if flipped, left·rightᵀ.
func multiply[T tensor.Element](
	ctx context.Context, w *workplace, left, right *format.File, flipped bool, opts []lacuna.Option,
) (format.Tensor, error) {
	a, x, err := factorOn[T](ctx, w, left, opts)
	if err != nil {
		return nil, err
	}
	b, y, err := factorOn[T](ctx, w, right, opts)
	switch {
	case err != nil:
		return nil, err
	case flipped && b != nil:
		b = b.T()
	case flipped:
		y = y.T()
	}
	switch {
	case a != nil && b != nil:
		return deviceflag.OnCPU(sparse.SpGEMM(ctx, a, b, opts...))
	case a != nil:
		return deviceflag.OnCPU(sparse.MatMul(ctx, a, y, opts...))
	case b != nil:
		return deviceflag.OnCPU(sparse.DenseMatMul(ctx, x, b, opts...))
	}
	return deviceflag.OnCPU(tensor.MatMul(ctx, x, y, opts...))
}

// factor returns a file's tensor in one of the two forms that products take.
func factor[T tensor.Element](
	ctx context.Context, f *format.File, opts []lacuna.Option,
) (m *sparse.Compressed[T], d *tensor.Dense[T], err error) {
	_, isSparse := f.Tensor.(interface{ NNZ() int })
	switch rank := len(f.Tensor.Shape()); {
	case !isSparse || rank < 2:
		d, err = format.ToDense[T](ctx, f, opts...)
	case rank == 2:
		m, err = format.ToMatrix[T](ctx, f, opts...)
	default:
		var entries *sparse.COO[T]
		if entries, err = format.ToCOO[T](ctx, f, opts...); err == nil {
			m, err = entries.ToCompressed(ctx, sparse.CSR, opts...)
		}
	}
	return m, d, err
}
