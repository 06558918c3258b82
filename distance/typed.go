package distance

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// typedOps is this package's work for one element type; see [element.Table].
// The linter would take unexported methods for unused.
type typedOps[T tensor.Float] interface {
	NewIndex(c call.Call, data *sparse.Compressed[T], metric Metric) (indexRows[T], error)
	OpenIndex(c call.Call, path string) (*Index[T], error)
	Graph(c call.Call, lists [][]Neighbor[T], width int) (*sparse.Compressed[T], error)
	Pairwise(c call.Call, a, b *sparse.Compressed[T], metric Metric) (*tensor.Dense[T], error)
	PairwiseTo(c call.Call, dst *tensor.Dense[T], a, b *sparse.Compressed[T], metric Metric) error
	PairwiseBlocks(c call.Call, a, b *sparse.Compressed[T], metric Metric, visit func(int, *tensor.Dense[T]) error) error
}

type typed[T tensor.Float] struct{}

var typedTable = element.Table[any]{element.Float32: typed[float32]{}, element.Float64: typed[float64]{}}

func typedFor[T tensor.Float]() typedOps[T] { return element.Lookup[typedOps[T], T](&typedTable) }
