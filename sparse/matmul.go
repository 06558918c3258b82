package sparse

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var conjugatedKey = call.Key[bool]{Name: "sparse.Conjugated", Takers: "sparse.*MatMul* sparse.Layer* sparse.NewPlan"}

// Conjugated makes a product with a dense operand use the complex conjugate of the sparse one. With a.T() that is
// the conjugate transpose. [NewPlan] and every form of [MatMul], [DenseMatMul] and [Layer] take it.
func Conjugated() lacuna.Option { return conjugatedKey.Set(true) }

// Operator is the set of types that can be the sparse operand of a product a·x. A
// matrix is used as it is. For many products, a [Plan] is faster.
type Operator[T tensor.Element] interface {
	*Compressed[T] | *Plan[T]
}

// MatMul returns the dense product a·x.
//
// a has the shape (batch..., m, k). x is a vector (k), a matrix (k, n) or a batch
// (batch..., k, n), with any strides, and an operand without batch axes serves
// every member. The result is (batch..., m) or (batch..., m, n). An entry that
// is not stored contributes nothing, even against NaN or Inf.
//
// The cost is n multiplications for each stored value. The first product with a
// CSC or BSC matrix, such as the T of a CSR one, also transposes its pattern and
// keeps that for later calls.
func MatMul[T tensor.Element, A Operator[T]](
	ctx context.Context, a A, x *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	m := newMultiplication(call.New(ctx, "sparse.MatMul", opts), a, x, opts)
	return restoreDense[T](m.allocate())
}

// MatMulTo is [MatMul] into dst, which must not overlap a or x.
func MatMulTo[T tensor.Element, A Operator[T]](
	ctx context.Context, dst *tensor.Dense[T], a A, x *tensor.Dense[T], opts ...lacuna.Option,
) error {
	m := newMultiplication(call.New(ctx, "sparse.MatMulTo", opts), a, x, opts)
	return m.into(denseArray(dst))
}

// MatMulAdd sets dst to alpha·a·x + beta·dst; see [MatMulTo]. Where beta is 0 the old
// dst is not read, so NaN in it does not survive.
func MatMulAdd[T tensor.Element, A Operator[T]](
	ctx context.Context, dst *tensor.Dense[T], alpha T, a A, x *tensor.Dense[T], beta T, opts ...lacuna.Option,
) error {
	m := newMultiplication(call.New(ctx, "sparse.MatMulAdd", opts), a, x, opts)
	scale(&m, alpha, beta)
	return m.into(denseArray(dst))
}

// DenseMatMul returns the dense product x·a, for a of shape (batch..., k, n) and
// x of shape (k), (m, k) or (batch..., m, k).
//
// It is [MatMul] of the transposes, so here CSC and BSC need no transposed
// pattern. A row-major matrix x is copied once, to scratch space.
func DenseMatMul[T tensor.Element](
	ctx context.Context, x *tensor.Dense[T], a *Compressed[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	m := newMultiplication(call.New(ctx, "sparse.DenseMatMul", opts), a, x, opts)
	m.denseFirst = true
	return restoreDense[T](m.allocate())
}

// DenseMatMulTo is [DenseMatMul] into dst, which must not overlap x or a.
func DenseMatMulTo[T tensor.Element](
	ctx context.Context, dst, x *tensor.Dense[T], a *Compressed[T], opts ...lacuna.Option,
) error {
	m := newMultiplication(call.New(ctx, "sparse.DenseMatMulTo", opts), a, x, opts)
	m.denseFirst = true
	return m.into(denseArray(dst))
}
