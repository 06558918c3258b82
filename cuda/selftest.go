package cuda

import (
	"context"
	"errors"

	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/sparse"
)

// selfTest holds d against the CPU on a transpose and a cast. They need copies
// both ways, shared memory, barriers, shuffles, atomics and several blocks, and
// their kernels are few, so the driver compiles them quickly.
func selfTest(d device.Device) error {
	const rows, columns, nnz = 37, 300, 2500
	ctx := context.Background()
	m, err := sparse.Random[float32](rows, columns, nnz, 1)
	if err != nil {
		return err
	}
	want, err := transposeAndWiden(ctx, m, device.CPU())
	if err != nil {
		return err
	}
	got, err := transposeAndWiden(ctx, m, d)
	if err != nil {
		return err
	}
	if same, err := sparse.Equal(ctx, got, want); same || err != nil {
		return err
	}
	return errors.New("its result is not the CPU's")
}

func transposeAndWiden(ctx context.Context, m *sparse.Compressed[float32], d device.Device) (*sparse.Compressed[float64], error) {
	moved, err := m.ToDevice(d)
	if err != nil {
		return nil, err
	}
	defer moved.Free()
	transposed, err := sparse.Transpose(ctx, moved)
	if err != nil {
		return nil, err
	}
	defer transposed.Free()
	wide, err := sparse.Cast[float64](ctx, transposed)
	if err != nil {
		return nil, err
	}
	defer wide.Free()
	return wide.ToDevice(device.CPU())
}
