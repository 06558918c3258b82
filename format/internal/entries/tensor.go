package entries

import (
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A bridge does the few things that need the element type at compile time.
type bridge interface {
	coo(l *List, shape []int) (codec.Tensor, error)
	csr(l *List, p *sparse.Pattern) (codec.Tensor, error)
	dense(l *List, shape []int) (codec.Tensor, error)
	view(c call.Call, t codec.Tensor, use func(*List) error) error
}

var bridges = map[element.Type]bridge{
	element.Float32: typed[float32]{}, element.Float64: typed[float64]{},
	element.Int32: typed[int32]{}, element.Int64: typed[int64]{},
	element.Complex64: typed[complex64]{}, element.Complex128: typed[complex128]{},
}

type typed[T tensor.Element] struct{}

// contents returns the first n words of a store as elements.
func contents[T element.Plain](s *store, n int) []T {
	if s.isWide {
		return memory.As[T](s.wide[:n])
	}
	return memory.As[T](s.narrow[:n])
}

func (typed[T]) coo(l *List, shape []int) (codec.Tensor, error) {
	values := contents[T](&l.words, l.count*l.parts)
	if l.coords.isWide {
		return sparse.UnsafeCOO(shape, contents[int64](&l.coords, l.count*l.rank), values)
	}
	return sparse.UnsafeCOO(shape, contents[int32](&l.coords, l.count*l.rank), values)
}

func (typed[T]) csr(l *List, p *sparse.Pattern) (codec.Tensor, error) {
	return sparse.FromPattern(sparse.CSR, p, contents[T](&l.words, l.count*l.parts))
}

func (typed[T]) dense(l *List, shape []int) (codec.Tensor, error) {
	return tensor.Wrap(shape, contents[T](&l.words, l.count*l.parts))
}

func (typed[T]) view(c call.Call, t codec.Tensor, use func(*List) error) (err error) {
	l := NewList(c, 0, element.Of[T]())
	values, _ := t.(*tensor.Dense[T])
	if m, ok := t.(*sparse.COO[T]); ok {
		values, l.rank, l.coords.isWide = m.Values(), m.Rank(), m.IndexBits() == 64
		if l.coords.isWide {
			l.coords.wide, err = coordsOf[uint64, int64](m)
		} else {
			l.coords.narrow, err = coordsOf[uint32, int32](m)
		}
		if err != nil {
			return err
		}
	}
	buffer := (*backend.Typed[T])(values).Array().Buffer
	if err := backend.HoldOnHost(c, buffer); err != nil {
		return err
	}
	defer backend.Release(buffer)
	if l.count = values.Len(); l.words.isWide {
		l.words.wide = memory.As[uint64](values.Data())
	} else {
		l.words.narrow = memory.As[uint32](values.Data())
	}
	return use(l)
}

func coordsOf[W element.Plain, I sparse.Index, T tensor.Element](m *sparse.COO[T]) ([]W, error) {
	coords, err := sparse.UnsafeCoords[I](m)
	return memory.As[W](coords), err
}

// COO turns the list into a tensor.
func (l *List) COO(shape []int) (codec.Tensor, error) {
	if slices.Max(shape) > math.MaxInt32 {
		if err := l.widen(); err != nil {
			return nil, err
		}
	}
	return bridges[l.dtype].coo(l, shape)
}

// Dense turns a list of values without coordinates into a row-major tensor.
func (l *List) Dense(shape []int) (codec.Tensor, error) { return bridges[l.dtype].dense(l, shape) }

// Rows turns a list whose one coordinate is the column into a matrix. Row i has
// the entries from pointers[i] up to pointers[i+1]. The matrix is CSR where the
// columns rise along every row, and else COO.
func (l *List) Rows(pointers []int, width int) (codec.Tensor, error) {
	rows := len(pointers) - 1
	if max(rows, width, l.count) > math.MaxInt32 {
		if err := l.widen(); err != nil {
			return nil, err
		}
	}
	if !l.rises(pointers) {
		columns := l.coords
		if err := l.coords.resize(l.c, 0, 2*l.count, columns.isWide); err != nil {
			return nil, err
		}
		l.rank = 2
		for row := range rows {
			for entry := pointers[row]; entry < pointers[row+1]; entry++ {
				l.SetCoord(entry, 0, row)
				l.SetCoord(entry, 1, int(columns.at(entry)))
			}
		}
		return l.COO([]int{rows, width})
	}
	var starts store
	if err := starts.resize(l.c, 0, rows+1, l.coords.isWide); err != nil {
		return nil, err
	}
	put(&starts, 0, pointers)
	adopt := pattern[int32]
	if l.coords.isWide {
		adopt = pattern[int64]
	}
	p, err := adopt(l, &starts, rows, width)
	if err != nil {
		return nil, err
	}
	return bridges[l.dtype].csr(l, p)
}

func pattern[I sparse.Index](l *List, starts *store, rows, width int) (*sparse.Pattern, error) {
	return sparse.UnsafePattern(width, contents[I](starts, rows+1), contents[I](&l.coords, l.count))
}

func (l *List) rises(pointers []int) bool {
	for row := range len(pointers) - 1 {
		for entry := pointers[row] + 1; entry < pointers[row+1]; entry++ {
			if l.coords.at(entry-1) >= l.coords.at(entry) {
				return false
			}
		}
	}
	return true
}

// View lets use read the entries of any tensor, sorted and without repeats.
func View(c call.Call, t codec.Tensor, s *codec.Settings, use func(*List) error) error {
	t, err := codec.ToCOO(c, t, s)
	if err != nil {
		return err
	}
	return bridges[element.Type(t.DType())].view(c, t, use)
}

// ViewDense lets use read all values of a tensor, in row-major order.
func ViewDense(c call.Call, t codec.Tensor, s *codec.Settings, use func(*List) error) error {
	t, err := codec.ToDense(c, t, s)
	if err != nil {
		return err
	}
	return bridges[element.Type(t.DType())].view(c, t, use)
}
