package solve

import (
	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/frontal"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// typedOps is this package's work for one element type; see [element.Table].
// The linter would take unexported methods for unused.
type typedOps[T tensor.Float] interface {
	Iterate(c call.Call, method string, operator any, b *tensor.Dense[T], opts []lacuna.Option) (Result[T], error)
	Eigen(c call.Call, a *sparse.Compressed[T], k int, which Which, opts []lacuna.Option) (*Eigenpairs[T], error)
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

// factoringOps is the same for the work that complex types have too.
type factoringOps[T Scalar] interface {
	Linear(c call.Call, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option) (Solution[T], error)
	Order(c call.Call, a *sparse.Compressed[T], name string) ([]int, error)
	Analyze(c call.Call, a *sparse.Compressed[T], opts []lacuna.Option) (*Analysis[T], error)
	Factorize(c call.Call, analysis *Analysis[T], a *sparse.Compressed[T], opts []lacuna.Option) (*Factor[T], error)
}

// factoring computes in S, the type of double precision for T.
type factoring[T Scalar, S frontal.Scalar] struct {
	iterate func(c call.Call, method string, a *sparse.Compressed[T], b *tensor.Dense[T], opts []lacuna.Option) (Solution[T], error)
}

var factoringTable = element.Table[any]{
	element.Float32:    factoring[float32, float64]{iterate[float32]},
	element.Float64:    factoring[float64, float64]{iterate[float64]},
	element.Complex64:  factoring[complex64, complex128]{iterateOnParts[complex64, float32]},
	element.Complex128: factoring[complex128, complex128]{iterateOnParts[complex128, float64]},
}

func factoringFor[T Scalar]() factoringOps[T] {
	return element.Lookup[factoringOps[T], T](&factoringTable)
}
