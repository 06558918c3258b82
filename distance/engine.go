package distance

import (
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An engine does this package's work for one element type. Generic code is compiled
// again by each package that reaches it, so the public functions reach it only
// through this interface.
type engine[T tensor.Float] interface {
	newIndex(c call.Call, data *sparse.Compressed[T], metric Metric) (searchable[T], error)
	pairwise(c call.Call, a, b *sparse.Compressed[T], metric Metric) (*tensor.Dense[T], error)
	pairwiseTo(c call.Call, dst *tensor.Dense[T], a, b *sparse.Compressed[T], metric Metric) error
	pairwiseBlocks(c call.Call, a, b *sparse.Compressed[T], metric Metric, visit func(int, *tensor.Dense[T]) error) error
}

// searchable is an *index.
type searchable[T tensor.Float] interface {
	dims() (rows, columns int)
	deleted() []int
	add(c call.Call, m *sparse.Compressed[T], name string) (first int, err error)
	delete(c call.Call, rows []int) error
	matrix(c call.Call) (*sparse.Compressed[T], error)
	graph(c call.Call, lists [][]Neighbor[T]) (*sparse.Compressed[T], error)
	searchRows(q question, queries *sparse.Compressed[T]) ([][]Neighbor[T], error)
	searchSelf(q question) ([][]Neighbor[T], error)
	searchOne(q question, columns []int, values []T) ([]Neighbor[T], error)
	free()
}

type compiled[T tensor.Float] struct{}

var engines = [...]any{element.Float32: compiled[float32]{}, element.Float64: compiled[float64]{}}

func engineOf[T tensor.Float]() engine[T] { return engines[element.Of[T]()].(engine[T]) }
