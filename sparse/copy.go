package sparse

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/memory"
)

// Clone returns a tensor with a copy of the values, on the same device. The
// pattern never changes, so the two share it.
func (m *Compressed[T]) Clone(opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.erase().copyTo(call.Plain("sparse.Compressed.Clone", opts), m.values.Buffer.Device()))
}

// ToDevice returns a tensor with a copy of the values on d, even if they are
// there already: the two are freed apart.
func (m *Compressed[T]) ToDevice(d device.Device, opts ...lacuna.Option) (*Compressed[T], error) {
	return restoreType[T](m.erase().copyTo(call.Plain("sparse.Compressed.ToDevice", opts), backend.Device(d)))
}

// copyTo returns e with a copy of its values on d.
func (e *erased) copyTo(c call.Call, d backend.Device) (*erased, error) {
	if err := backend.Hold(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(e.values.Buffer)
	out, err := allocateErased(c, d, e.values.Type, e.structure)
	if err != nil || out.values.Len() == 0 {
		return out, err
	}
	from := e.values.Buffer.Device()
	switch {
	case from.IsHost() && d.IsHost():
		err = copyWords(c, hostWords(&out.values), hostWords(&e.values))
	case from.IsHost():
		err = d.Backend().Upload(out.values.Buffer.Address(), memory.Bytes(hostWords(&e.values)))
	case d.IsHost():
		at := e.values.Buffer.Address() + backend.Address(e.values.Offset*e.values.Type.Size())
		err = from.Backend().Download(memory.Bytes(hostWords(&out.values)), at)
	}
	if err != nil {
		out.values.Buffer.Free()
		return nil, c.Wrap(err)
	}
	return out, nil
}
