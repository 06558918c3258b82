package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/cuda"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/gpu/deviceflag"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var openGPU = cuda.Open

// A workplace is where a command computes, and what it has copied there.
type workplace struct {
	device device.Device
	copies []interface{ Free() }
}

// addFlag gives --device to a command that has its RunE. The device is opened
// first, so that a missing one is reported before any file is read.
func (w *workplace) addFlag(cmd *cobra.Command) {
	var flag deviceflag.Flag
	cmd.Flags().Var(&flag, "device", "compute on `DEVICE`: cpu, cuda or cuda:N")
	offer(cmd, "device", "cpu", "cuda")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if w.device, err = flag.Open(openGPU); err != nil {
			return fmt.Errorf("--device %v: %w", &flag, fault.Cause(err))
		}
		defer w.free()
		if err = run(cmd, args); errors.Is(err, lacuna.ErrUnsupported) && strings.Contains(err.Error(), backend.MoveAdvice) {
			return fmt.Errorf("%s cannot do this on %v: use --device cpu", cmd.Name(), w.device)
		}
		return err
	}
}

func (w *workplace) free() {
	for _, m := range w.copies {
		m.Free()
	}
}

// bring returns a tensor from a file on the command's device. Nil stays nil.
func bring[V any, M interface {
	*V
	deviceflag.Tensor[M]
}](w *workplace, m M) (M, error) {
	if m == nil || w.device.IsCPU() {
		return m, nil
	}
	moved, err := m.ToDevice(w.device)
	if err == nil {
		w.copies = append(w.copies, moved)
	}
	return moved, err
}

// viaCPU adapts a visitor of blocks on the CPU to blocks on any device.
func viaCPU[T tensor.Float](visit func(int, *tensor.Dense[T]) error) func(int, *tensor.Dense[T]) error {
	var staged *tensor.Dense[T]
	return func(first int, block *tensor.Dense[T]) (err error) {
		switch {
		case block.Device().IsCPU():
			return visit(first, block)
		case staged != nil && staged.Len() == block.Len():
			err = tensor.CopyTo(context.Background(), staged, block)
		default:
			staged, err = block.ToDevice(device.CPU())
		}
		if err != nil {
			return err
		}
		return visit(first, staged)
	}
}

// reorder has a GPU put a matrix's values in the order of its transpose, which is
// all the work of transposing: what is left is to view it the other way.
func (w *workplace) reorder(ctx context.Context, in *input, opts []lacuna.Option) (err error) {
	if !w.device.IsCPU() && len(in.Tensor.Shape()) == 2 {
		in.Tensor, err = reorderers[in.Tensor.DType()](ctx, w, in.File, opts)
	}
	return err
}

var reorderers = element.Table[func(context.Context, *workplace, *format.File, []lacuna.Option) (format.Tensor, error)]{
	tensor.Float32: reorderAs[float32], tensor.Float64: reorderAs[float64],
	tensor.Int32: reorderAs[int32], tensor.Int64: reorderAs[int64],
	tensor.Complex64: reorderAs[complex64], tensor.Complex128: reorderAs[complex128],
}

func reorderAs[T tensor.Element](ctx context.Context, w *workplace, f *format.File, opts []lacuna.Option) (format.Tensor, error) {
	m, d, err := factorOn[T](ctx, w, f, opts)
	if err != nil {
		return nil, err
	}
	if m != nil {
		if m, err = deviceflag.OnCPU(sparse.Transpose(ctx, m, opts...)); err != nil {
			return nil, err
		}
		return m.T(), nil
	}
	if d, err = deviceflag.OnCPU(d.T().Clone(opts...)); err != nil {
		return nil, err
	}
	return d.T(), nil
}

// factorOn is factor on the command's device.
func factorOn[T tensor.Element](
	ctx context.Context, w *workplace, f *format.File, opts []lacuna.Option,
) (m *sparse.Compressed[T], d *tensor.Dense[T], err error) {
	if m, d, err = factor[T](ctx, f, opts); err == nil {
		m, err = bring(w, m)
	}
	if err == nil {
		d, err = bring(w, d)
	}
	return m, d, err
}
