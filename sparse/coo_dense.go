package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToDense returns the tensor with every element stored, and repeats summed.
func (m *COO[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return onHost(ctx, "sparse.COO.ToDense", opts, m, func(c call.Call) (*tensor.Dense[T], error) {
		out, err := backend.NewArray(c, m.device(), m.values.Type, m.shape)
		if err != nil {
			return nil, err
		}
		if err := m.scatter(c, &out); err != nil {
			out.Buffer.Free()
			return nil, err
		}
		return (*tensor.Dense[T])(backend.As[T](out)), nil
	})
}

func (m *COO[T]) scatter(c call.Call, out *backend.Array) error {
	if err := backend.Fill[T](c, out, 0); err != nil {
		return err
	}
	// With repeats gone, threads cannot meet and a lone value keeps its bits.
	m, err := m.coalesced(c)
	if err != nil {
		return err
	}
	dst, src, size := backend.Host[T](out), m.host(), m.entrySize()
	return c.Ranges(m.coords.count, grainOf(size), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			copy(dst[m.coords.offset(entry, out.Strides[:m.coords.rank]):], src[entry*size:][:size])
		}
	})
}

// COOFromDense returns the coalesced tensor of d's elements that are not zero.
// With the option [DenseAxes] it keeps each entry that has such an element.
func COOFromDense[T tensor.Element](ctx context.Context, d *tensor.Dense[T], opts ...lacuna.Option) (*COO[T], error) {
	c := call.New(ctx, "sparse.COOFromDense", opts)
	a := (*backend.Typed[T])(d).Array()
	if err := backend.HoldOnHost(c, a.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(a.Buffer)
	rank := len(a.Shape) - denseAxesKey.Get(opts, 0)
	if err := checkCOOShape(c, a.Shape, rank); err != nil {
		return nil, err
	}
	src, err := rowMajorValues[T](c, a)
	if err != nil {
		return nil, err
	}
	size, _ := memory.Product(a.Shape[rank:]...)
	places, err := listEntries(c, len(src)/max(size, 1), func(dst []int, lo, hi int) []int {
		for place := lo; place < hi; place++ {
			if slices.ContainsFunc(src[place*size:][:size], func(v T) bool { return v != 0 }) {
				dst = append(dst, place)
			}
		}
		return dst
	})
	if err != nil {
		return nil, err
	}
	coords, err := unravel(c, places, a.Shape[:rank])
	if err != nil {
		return nil, err
	}
	return makeCOO(c, a.Buffer.Device(), cooStructure{a.Shape, coords}, func(dst []T) error {
		return gatherEntries(c, dst, src, places, size)
	})
}

// rowMajorValues returns the elements of an array that is held on the CPU, as a
// copy only if they are not contiguous.
func rowMajorValues[T tensor.Element](c call.Call, a *backend.Array) ([]T, error) {
	if a.IsContiguous() {
		return backend.Host[T](a), nil
	}
	packed, err := backend.Clone(c, backend.Device{}, a.Type, a)
	if err != nil {
		return nil, err
	}
	return backend.Host[T](&packed), nil
}

// unravel returns the indices of row-major places in a shape.
func unravel(c call.Call, places, shape []int) (coordList, error) {
	l, err := rawCoords(c, len(shape), len(places), needsWide(shape))
	if err != nil {
		return l, err
	}
	return l, c.Ranges(l.count, grainOf(l.rank), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			rest := places[entry]
			for axis, length := range slices.Backward(shape) {
				l.set(entry, axis, rest%length)
				rest /= length
			}
		}
	})
}
