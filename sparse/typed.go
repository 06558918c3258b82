package sparse

import (
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// typedOps is the work of the products on the CPU for one element type; see [element.Table].
type typedOps interface {
	multiply(m multiplication) error
	snapshot(c call.Call, p *rawPlan, a *rawCompressed) error
}

type typed[T tensor.Element] struct{}

var typedTable = element.Table[typedOps]{
	element.Float32: typed[float32]{}, element.Float64: typed[float64]{},
	element.Int32: typed[int32]{}, element.Int64: typed[int64]{},
	element.Complex64: typed[complex64]{}, element.Complex128: typed[complex128]{},
}
