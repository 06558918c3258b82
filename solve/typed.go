package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An engine does this package's work for one element type. Generic code is compiled
// again by each package that reaches it, so the public functions reach it only
// through this interface. The linter takes unexported methods of one for unused.
type engine[T tensor.Float] interface {
	Iterate(c call.Call, method string, operator any, b *tensor.Dense[T], opts []lacuna.Option) (Result[T], error)
	Linear(c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option) (Result[T], error)
	Triangular(c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option) (*tensor.Dense[T], error)
	Jacobi(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error)
	ColumnScaling(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error)
	ILU0(c call.Call, a *sparse.Compressed[T]) (*Preconditioner[T], error)
	TruncatedSVD(c call.Call, a *sparse.Compressed[T], k int, opts []lacuna.Option) (*SVD[T], error)
	FitPCA(c call.Call, a *sparse.Compressed[T], k int, opts []lacuna.Option) (*PCA[T], error)
	Transform(c call.Call, p *PCA[T], rows *sparse.Compressed[T]) (*tensor.Dense[T], error)
}

type compiled[T tensor.Float] struct{}

var engines = [...]any{element.Float32: compiled[float32]{}, element.Float64: compiled[float64]{}}

func engineOf[T tensor.Float]() engine[T] { return engines[element.Of[T]()].(engine[T]) }
