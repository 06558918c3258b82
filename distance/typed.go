package distance

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An engine does this package's work for one element type. Generic code is compiled
// again by each package that reaches it, so the public functions reach it only
// through this interface. The linter takes unexported methods of one for unused.
type engine[T tensor.Float] interface {
	NewIndex(c call.Call, data *sparse.Compressed[T], metric Metric) (indexRows[T], error)
	Graph(c call.Call, lists [][]Neighbor[T], width int) (*sparse.Compressed[T], error)
	Pairwise(c call.Call, a, b *sparse.Compressed[T], metric Metric) (*tensor.Dense[T], error)
	PairwiseTo(c call.Call, dst *tensor.Dense[T], a, b *sparse.Compressed[T], metric Metric) error
	PairwiseBlocks(c call.Call, a, b *sparse.Compressed[T], metric Metric, visit func(int, *tensor.Dense[T]) error) error
}

type compiled[T tensor.Float] struct{}

var engines = [...]any{element.Float32: compiled[float32]{}, element.Float64: compiled[float64]{}}

func engineOf[T tensor.Float]() engine[T] { return engines[element.Of[T]()].(engine[T]) }
