package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Clone returns a tensor with a copy of the values, on the same device. The two
// share their coordinates, which never change.
func (m *COO[T]) Clone(opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.copyAs(call.Plain("sparse.COO.Clone", opts), m.raw.device(), m.raw.values.Type))
}

// ToDevice returns a tensor with a copy of the values on a device. The coordinates stay
// in host memory, shared with m, so Coords works wherever the values are.
// Operations that move entries need the CPU: to compute on another device,
// compress first and move the result.
func (m *COO[T]) ToDevice(to device.Device, opts ...lacuna.Option) (*COO[T], error) {
	return restoreCOO[T](m.raw.copyAs(call.Plain("sparse.COO.ToDevice", opts), backend.Device(to), m.raw.values.Type))
}

// CastCOO returns m with each stored value converted to U as by [tensor.Cast].
// Repeats are converted one by one, so coalesce first where U would round them.
func CastCOO[U, T tensor.Element](ctx context.Context, m *COO[T], opts ...lacuna.Option) (*COO[U], error) {
	return restoreCOO[U](m.raw.copyAs(call.New(ctx, "sparse.CastCOO", opts), m.raw.device(), element.Of[U]()))
}

func (e *erasedCOO) copyAs(c call.Call, d backend.Device, t element.Type) (*erasedCOO, error) {
	if err := backend.Hold(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer e.release()
	values, err := backend.Clone(c, d, t, &e.values)
	if err != nil {
		return nil, err
	}
	return &erasedCOO{e.cooStructure, values}, nil
}
