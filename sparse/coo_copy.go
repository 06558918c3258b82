package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/device"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Clone returns a tensor with a copy of the values, on the same device. The two
// share their coordinates, which never change.
func (m *COO[T]) Clone(opts ...lacuna.Option) (*COO[T], error) {
	return copyCOO[T](call.Plain("sparse.COO.Clone", opts), m.device(), m)
}

// ToDevice returns a tensor with a copy of the values on d. The coordinates stay
// in host memory, shared with m, so Coords works wherever the values are.
// Operations that move entries need the CPU: to compute on another device,
// compress first and move the result.
func (m *COO[T]) ToDevice(d device.Device, opts ...lacuna.Option) (*COO[T], error) {
	return copyCOO[T](call.Plain("sparse.COO.ToDevice", opts), backend.Device(d), m)
}

// CastCOO returns m with each stored value converted to U as by [tensor.Cast].
// Repeats are converted one by one, so coalesce first where U would round them.
func CastCOO[U, T tensor.Element](ctx context.Context, m *COO[T], opts ...lacuna.Option) (*COO[U], error) {
	return copyCOO[U](call.New(ctx, "sparse.CastCOO", opts), m.device(), m)
}

func copyCOO[U, T tensor.Element](c call.Call, d backend.Device, m *COO[T]) (*COO[U], error) {
	if err := backend.Hold(c, m.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(m.values.Buffer)
	values, err := backend.Clone(c, d, element.Of[U](), &m.values)
	if err != nil {
		return nil, err
	}
	return &COO[U]{m.cooStructure, values}, nil
}

// EqualCOO reports whether a and b have the same shape and sparse axes, and once
// coalesced the same coordinates and equal values, under Go's ==. The order of
// the entries and the width of the coordinates do not matter; a stored zero does.
func EqualCOO[T tensor.Element](ctx context.Context, a, b *COO[T], opts ...lacuna.Option) (bool, error) {
	c := call.New(ctx, "sparse.EqualCOO", opts)
	if err := backend.HoldOnHost(c, a.values.Buffer, b.values.Buffer); err != nil {
		return false, err
	}
	defer backend.Release(a.values.Buffer, b.values.Buffer)
	if !slices.Equal(a.shape, b.shape) || a.coords.rank != b.coords.rank {
		return false, nil
	}
	x, err := a.coalesced(c)
	if err != nil {
		return false, err
	}
	y, err := b.coalesced(c)
	if err != nil || !x.coords.equal(&y.coords) {
		return false, err
	}
	return slices.Equal(x.host(), y.host()), nil
}

// coalesced returns a held tensor itself if it is coalesced, and else a
// coalesced copy on Go's heap.
func (m *COO[T]) coalesced(c call.Call) (*COO[T], error) {
	axes := axesUpTo(m.coords.rank)
	if done, err := m.coords.ascends(c, axes, true); done || err != nil {
		return m, err
	}
	return m.merge(c, backend.Device{}, axes)
}

func (l *coordList) equal(other *coordList) bool {
	if l.count != other.count {
		return false
	}
	for entry := range l.count {
		for axis := range l.rank {
			if l.at(entry, axis) != other.at(entry, axis) {
				return false
			}
		}
	}
	return true
}
