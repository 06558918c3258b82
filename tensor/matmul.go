package tensor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
)

// MatMul returns the matrix product of a and b, by NumPy's rules. The last two
// axes hold the matrices, and the axes before them are broadcast. A vector is a
// row on the left and a column on the right, and its axis is left out of the result.
//
// Floats and complex numbers go through gonum's BLAS. An operand is copied first
// unless its elements are adjacent along the axis that is summed over.
func MatMul[T Element](ctx context.Context, a, b *Dense[T], opts ...lacuna.Option) (*Dense[T], error) {
	return matMul(call.New(ctx, "tensor.MatMul", opts), nil, a, b)
}

// MatMulTo is [MatMul] into dst, which must not overlap a or b.
// A dst that is not contiguous costs a temporary copy.
func MatMulTo[T Element](ctx context.Context, dst, a, b *Dense[T], opts ...lacuna.Option) error {
	c := call.New(ctx, "tensor.MatMulTo", opts)
	if dst == nil {
		return c.Errorf(fault.Invalid, "dst is nil")
	}
	_, err := matMul(c, dst, a, b)
	return err
}

func matMul[T Element](c call.Call, dst, a, b *Dense[T]) (*Dense[T], error) {
	p, err := newProduct(a.array(), b.T().array())
	if err != nil {
		return nil, c.Errorf(fault.Shape, "cannot multiply shapes %v and %v: %w", a.Shape(), b.Shape(), err)
	}
	return produce(c, dst, p.shape, &p.left, &p.right, func(result *backend.Array) error {
		if result.Intersects(&p.left) || result.Intersects(&p.right) {
			return c.Errorf(fault.Invalid, "dst overlaps an operand")
		}
		if result.Len() == 0 || p.depth == 0 {
			return backend.Fill[T](c, result, 0)
		}
		if result.IsContiguous() {
			return multiply(c, p, backend.Host[T](result))
		}
		staged, err := backend.NewArray(c, backend.Device{}, result.Type, p.shape)
		if err != nil {
			return err
		}
		if err := multiply(c, p, backend.Host[T](&staged)); err != nil {
			return err
		}
		return backend.Copy(c, result, &staged)
	})
}

// A product takes the dot product of each row of left with each row of right.
// That is the one form in which gonum does not skip zeros, and so 0 × NaN.
type product struct {
	left, right       backend.Array // (..., rows, depth) and (..., cols, depth)
	batch, shape      []int
	rows, cols, depth int
}

func newProduct(left, right *backend.Array) (p product, err error) {
	if len(left.Shape) == 0 || len(right.Shape) == 0 {
		return p, errors.New("an operand has rank 0")
	}
	p.left, p.right = asMatrices(*left), asMatrices(*right)
	l, r := len(p.left.Shape)-2, len(p.right.Shape)-2
	p.rows, p.cols, p.depth = p.left.Shape[l], p.right.Shape[r], p.left.Shape[l+1]
	if other := p.right.Shape[r+1]; other != p.depth {
		return p, fmt.Errorf("the inner lengths %d and %d differ", p.depth, other)
	}
	var ok bool
	if p.batch, ok = commonShape(p.left.Shape[:l], p.right.Shape[:r]); !ok {
		return p, errors.New("the batch axes cannot be broadcast together")
	}
	p.shape = slices.Clone(p.batch)
	if len(left.Shape) > 1 {
		p.shape = append(p.shape, p.rows)
	}
	if len(right.Shape) > 1 {
		p.shape = append(p.shape, p.cols)
	}
	return p, nil
}

// asMatrices views a vector as one row.
func asMatrices(a backend.Array) backend.Array {
	if len(a.Shape) == 1 {
		a.Shape, a.Strides = []int{1, a.Shape[0]}, []int{0, a.Strides[0]}
	}
	return a
}

// A panel is rows of adjacent elements that start stride apart.
type panel[T Element] struct {
	data   []T
	stride int
}

func (p panel[T]) from(batch, row, col int) panel[T] {
	return panel[T]{p.data[batch+row*p.stride+col:], p.stride}
}

// asPanel returns an operand as BLAS needs it, and its strides along the batch.
func asPanel[T Element](c call.Call, a backend.Array, batch []int) (panel[T], []int, error) {
	n := len(a.Shape) - 2
	rows, depth := a.Shape[n], a.Shape[n+1]
	if (depth > 1 && a.Strides[n+1] != 1) || (rows > 1 && a.Strides[n] < depth) {
		packed, err := backend.Clone(c, backend.Device{}, a.Type, &a)
		if err != nil {
			return panel[T]{}, nil, err
		}
		a = packed
	}
	spread, _ := stretch(&a, append(slices.Clip(batch), rows, depth))
	return panel[T]{backend.Host[T](&a), max(a.Strides[n], depth)}, spread.Strides, nil
}

const (
	// A task is one tile of the result. From four blocks of 64 × 64 on, gonum
	// would start threads of its own, beyond the call's cap and its context.
	tileRows, tileCols = 128, 64
	// Each step of a task reads this many bytes of each row, so that the
	// tile's rows stay in the cache.
	tileBytes = 4 << 10
)

// multiply sets the row-major dst. Nothing in p is empty.
func multiply[T Element](c call.Call, p product, dst []T) error {
	left, leftStrides, err := asPanel[T](c, p.left, p.batch)
	if err != nil {
		return err
	}
	right, rightStrides, err := asPanel[T](c, p.right, p.batch)
	if err != nil {
		return err
	}
	members := strided.NewWalk(p.batch, leftStrides, rightStrides)
	down, along := (p.rows-1)/tileRows+1, (p.cols-1)/tileCols+1
	tiles, step := members.Len()*down*along, tileBytes/p.left.Type.Size()
	grain := strided.Grain/(min(p.rows, tileRows)*min(p.cols, tileCols))/p.depth + 1
	meter := c.Meter(tiles)
	return c.Ranges(tiles, grain, func(_, lo, hi int) {
		for tile := lo; tile < hi; tile++ {
			member, row, col := tile/along/down, tile/along%down*tileRows, tile%along*tileCols
			at, out := members.At(member), panel[T]{dst, p.cols}.from(member*p.rows*p.cols, row, col)
			var keep T
			for k := 0; k < p.depth && c.Context().Err() == nil; k, keep = k+step, 1 {
				gemm(min(tileRows, p.rows-row), min(tileCols, p.cols-col), min(step, p.depth-k),
					left.from(at.A, row, k), right.from(at.B, col, k), keep, out)
			}
		}
		meter.Add(hi - lo)
	})
}

// gemm sets out to a × bᵀ + keep × out, and does not read out where keep is 0.
func gemm[T Element](m, n, k int, a, b panel[T], keep T, out panel[T]) {
	var routine any = gemmLoop[T]
	switch impl := (gonum.Implementation{}); DTypeOf[T]() {
	case Float32:
		routine = impl.Sgemm
	case Float64:
		routine = impl.Dgemm
	case Complex64:
		routine = impl.Cgemm
	case Complex128:
		routine = impl.Zgemm
	}
	routine.(func(_, _ blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int))(
		blas.NoTrans, blas.Trans, m, n, k, 1, a.data, a.stride, b.data, b.stride, keep, out.data, out.stride)
}

// gemmLoop stands in for BLAS on integers, in the one form that gemm uses.
func gemmLoop[T Element](_, _ blas.Transpose, m, n, k int, _ T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) {
	for i := range m {
		row := a[i*lda:][:k]
		for j := range n {
			sum := beta * c[i*ldc+j]
			for l, x := range b[j*ldb:][:k] {
				sum += row[l] * x
			}
			c[i*ldc+j] = sum
		}
	}
}
