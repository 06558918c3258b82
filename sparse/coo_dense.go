package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/backend"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// ToDense returns the tensor with every element stored, and repeats summed.
func (m *COO[T]) ToDense(ctx context.Context, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return restoreDense[T](m.raw.toDense(call.New(ctx, "sparse.COO.ToDense", opts)))
}

func (e *erasedCOO) toDense(c call.Call) (backend.Array, error) {
	if err := e.hold(c); err != nil {
		return backend.Array{}, err
	}
	defer e.release()
	return filledArray(c, e.device(), e.values.Type, e.shape, func(out *backend.Array) error { return e.scatter(c, out) })
}

func (e *erasedCOO) scatter(c call.Call, out *backend.Array) error {
	dst := hostWords(out)
	if err := clearWords(c, dst); err != nil {
		return err
	}
	// With repeats gone, threads cannot meet and a lone value keeps its bits.
	e, err := e.coalesced(c)
	if err != nil {
		return err
	}
	src, size, strides := hostWords(&e.values), e.words(e.entrySize()), out.Strides[:e.coords.rank]
	return c.Ranges(e.coords.count, grainOf(size), func(_, lo, hi int) {
		for entry := lo; entry < hi; entry++ {
			moveCell(dst[e.words(e.coords.offset(entry, strides)):], src[entry*size:], size)
		}
	})
}

// COOFromDense returns the coalesced tensor of d's elements that are not zero.
// With the option [DenseAxes] it keeps each entry that has such an element.
func COOFromDense[T tensor.Element](ctx context.Context, d *tensor.Dense[T], opts ...lacuna.Option) (*COO[T], error) {
	c := call.New(ctx, "sparse.COOFromDense", opts)
	a := denseArray(d)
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
	s := cooStructure{a.Shape, coords}
	return restoreCOO[T](makeCOO(c, a.Buffer.Device(), a.Type, s, func(dst *backend.Array) error {
		return gatherEntries(c, backend.Host[T](dst), src, places, size)
	}))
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
