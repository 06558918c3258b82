package entries

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// indices returns the first n words of a store as integers, with no copy.
func (s *store) indices(n int) codec.Values {
	if s.isWide {
		return codec.Values{Type: tensor.Int64, Bytes: memory.Bytes(s.wide[:n])}
	}
	return codec.Values{Type: tensor.Int32, Bytes: memory.Bytes(s.narrow[:n])}
}

// share makes a store stand for an array whose words have its size.
func (s *store) share(v codec.Values) {
	if s.isWide {
		s.wide = memory.As[uint64](v.Bytes)
	} else {
		s.narrow = memory.As[uint32](v.Bytes)
	}
}

func (l *List) values() codec.Values {
	return codec.Values{Type: tensor.DType(l.dtype), Bytes: l.words.indices(l.count * l.parts).Bytes}
}

// fit widens the coordinates unless all these sizes fit 32 bits.
func (l *List) fit(sizes ...int) error {
	if slices.Max(sizes) <= math.MaxInt32 {
		return nil
	}
	return l.widen()
}

// COO turns the list into a tensor.
func (l *List) COO(shape []int, s *codec.Settings) (codec.Tensor, error) {
	if err := l.fit(shape...); err != nil {
		return nil, err
	}
	return codec.Entries{
		Shape: shape, Axes: l.rank, Count: l.count, Coords: l.coords.indices(l.count * l.rank), Values: l.values(),
	}.Tensor(l.c, s)
}

// Dense turns a list of values without coordinates into a row-major tensor.
func (l *List) Dense(shape []int) (codec.Tensor, error) { return codec.NewDense(shape, l.values()) }

// Rows turns a list whose one coordinate is the column into a matrix. Row i has
// the entries from pointers[i] up to pointers[i+1], in any order.
func (l *List) Rows(pointers []int, width int, s *codec.Settings) (codec.Tensor, error) {
	if err := l.fit(len(pointers), width, l.count); err != nil {
		return nil, err
	}
	var starts store
	if err := starts.resize(l.c, 0, len(pointers), l.coords.isWide); err != nil {
		return nil, err
	}
	put(&starts, 0, pointers)
	return codec.Lines{
		Layout: sparse.CSR, Shape: []int{len(pointers) - 1, width},
		Pointers: starts.indices(len(pointers)), Indices: l.coords.indices(l.count), Values: l.values(),
	}.Tensor(l.c, s)
}

// View lets use read the entries of any tensor, sorted and without repeats.
func View(c call.Call, t codec.Tensor, s *codec.Settings, use func(*List) error) error {
	t, err := codec.ToCOO(c, t, s)
	if err != nil {
		return err
	}
	e, err := codec.EntriesOf(t)
	if err != nil {
		return err
	}
	return ViewValues(c, t, s, func(l *List) error {
		l.rank, l.coords.isWide = e.Axes, e.Coords.Type == tensor.Int64
		l.coords.share(e.Coords)
		return use(l)
	})
}

// ViewValues lets use read the stored values of a tensor, in row-major order.
func ViewValues(c call.Call, t codec.Tensor, _ *codec.Settings, use func(*List) error) error {
	return codec.WithValues(c, t, func(v codec.Values) error {
		l := NewList(c, 0, element.Type(v.Type))
		l.count = v.Len()
		l.words.share(v)
		return use(l)
	})
}
