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

// Clone returns a tensor with a copy of the values, on the same device. The
// pattern never changes, so the two share it.
func (m *Compressed[T]) Clone(opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.erase().copyTo(call.Plain("sparse.Compressed.Clone", opts), m.raw.values.Buffer.Device()))
}

// ToDevice returns a tensor with a copy of the values on a device, even if they are
// there already: the two are freed apart. The pattern goes to a GPU too, unless
// another tensor has brought it there.
func (m *Compressed[T]) ToDevice(to device.Device, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.erase().copyTo(call.Plain("sparse.Compressed.ToDevice", opts), backend.Device(to)))
}

// Cast returns a tensor on the same device that shares m's pattern and has values
// of type U, converted as by [tensor.Cast]. Complex to real is an error.
func Cast[U, T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[U], error) {
	c := call.New(ctx, "sparse.Cast", opts)
	return restoreType[U](m.erase().copyAs(c, m.raw.values.Buffer.Device(), element.Of[U]()))
}

// copyTo returns e with a copy of its values on d.
func (e *erased) copyTo(c call.Call, d backend.Device) (*erased, error) {
	return e.copyAs(c, d, e.values.Type)
}

func (e *erased) copyAs(c call.Call, d backend.Device, t element.Type) (*erased, error) {
	if err := backend.Hold(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(e.values.Buffer)
	values, err := backend.Clone(c, d, t, &e.values)
	if err != nil {
		return nil, err
	}
	return settle(c, e.structure, values)
}
