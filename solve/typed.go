package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// typedOps is this package's work for one element type; see [element.Table].
// The linter would take unexported methods for unused.
type typedOps[T tensor.Float] interface {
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

type typed[T tensor.Float] struct{}

var typedTable = element.Table[any]{element.Float32: typed[float32]{}, element.Float64: typed[float64]{}}

func typedFor[T tensor.Float]() typedOps[T] { return element.Lookup[typedOps[T], T](&typedTable) }
