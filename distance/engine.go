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

// indexRows is the rows of an index on one device: a *hostIndex or a *deviceIndex.
type indexRows[T tensor.Float] interface {
	Dims() (rows, columns int)
	Deleted() []int
	Add(c call.Call, m *sparse.Compressed[T], name string) (first int, err error)
	Delete(c call.Call, rows []int) error
	Matrix(c call.Call) (*sparse.Compressed[T], error)
	Search(r request, queries *sparse.Compressed[T], visit visitor[T]) ([][]Neighbor[T], error)
	SearchOne(r request, columns []int, values []T) ([]Neighbor[T], error)
	Free()
}

type compiled[T tensor.Float] struct{}

var engines = [...]any{element.Float32: compiled[float32]{}, element.Float64: compiled[float64]{}}

func engineOf[T tensor.Float]() engine[T] { return engines[element.Of[T]()].(engine[T]) }

// NewIndex is the one place where an index's device is chosen.
func (compiled[T]) NewIndex(c call.Call, data *sparse.Compressed[T], metric Metric) (indexRows[T], error) {
	width, err := widthOf(c, data, "the data")
	if err != nil {
		return nil, err
	}
	mt, err := metric.on(c, width)
	if err != nil {
		return nil, err
	}
	if data.Device().IsCPU() {
		return newHostIndex(c, mt, data)
	}
	return newDeviceIndex(c, mt, data)
}
