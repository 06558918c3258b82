package sparse

import (
	"cmp"
	"context"
	"math"
	"math/cmplx"
	"slices"
	"sync/atomic"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/engine/strided"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// mapValues returns a tensor with m's pattern, whose values apply writes in runs.
func mapValues[U, T tensor.Element](c call.Call, m *Compressed[T], apply func(dst []U, src []T)) (*Compressed[U], error) {
	return restoreType[U](m.raw.produce(c, func(e *rawCompressed) (*rawCompressed, error) {
		return filledRaw(c, e.values.Buffer.Device(), element.Of[U](), e.structure, func(out *rawCompressed) error {
			dst, src := backend.Host[U](&out.values), backend.Host[T](&e.values)
			return c.Ranges(len(src), csr.Grain, func(_, lo, hi int) { apply(dst[lo:hi], src[lo:hi]) })
		})
	}))
}

// Map returns a tensor that shares m's pattern and holds f of each stored value.
// Absent entries stay absent, whatever f(0) is. Many goroutines call f at once.
func Map[U, T tensor.Element](
	ctx context.Context, m *Compressed[T], f func(T) U, opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Map", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = f(x)
		}
	})
}

// Scale returns m with each stored value multiplied by factor.
func Scale[T tensor.Element](
	ctx context.Context, m *Compressed[T], factor T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Scale", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = factor * x
		}
	})
}

// Abs returns the absolute values. A complex value gives its modulus, with no
// imaginary part, and the least integer wraps to itself.
func Abs[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Abs", opts), m, element.Abs[T])
}

// Neg returns -m.
func Neg[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Neg", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = -x
		}
	})
}

// Conj returns the complex conjugates, which for a real type is a copy.
func Conj[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Conj", opts), m, element.Conjugate[T])
}

// Sign returns x/|x| for each stored value x. Zero and NaN stay as they are.
func Sign[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	signs := elementwise.InDouble[T](elementwise.Sign, elementwise.ComplexSign)
	return mapValues(call.New(ctx, "sparse.Sign", opts), m, signs)
}

// ReLU returns max(x, 0) for each stored value x. NaN stays, and the new zeros are
// stored.
func ReLU[T tensor.Real](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.ReLU", opts), m, func(dst, src []T) {
		for i, x := range src {
			dst[i] = max(x, 0)
		}
	})
}

// Sqrt returns the square root of each stored value: NaN for a negative real one.
func Sqrt[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Sqrt", opts), m, elementwise.InDouble[T](math.Sqrt, cmplx.Sqrt))
}

// Log1p returns log(1 + x) for each stored value x, accurately near zero.
func Log1p[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Log1p", opts), m, elementwise.InDouble[T](math.Log1p, elementwise.Log1p))
}

// Expm1 returns exp(x) - 1 for each stored value x, accurately near zero.
func Expm1[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Expm1", opts), m, elementwise.InDouble[T](math.Expm1, elementwise.Expm1))
}

// Tanh returns the hyperbolic tangent of each stored value.
func Tanh[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return mapValues(call.New(ctx, "sparse.Tanh", opts), m, elementwise.InDouble[T](math.Tanh, cmplx.Tanh))
}

// Real returns the real parts of a complex tensor, as in Real[float32](ctx, m).
func Real[U tensor.Float, T complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Real", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = U(real(complex128(x)))
		}
	})
}

// Imag returns the imaginary parts of a complex tensor, as in Imag[float32](ctx, m).
func Imag[U tensor.Float, T complex64 | complex128](
	ctx context.Context, m *Compressed[T], opts ...lacuna.Option,
) (*Compressed[U], error) {
	return mapValues(call.New(ctx, "sparse.Imag", opts), m, func(dst []U, src []T) {
		for i, x := range src {
			dst[i] = U(imag(complex128(x)))
		}
	})
}

// Add returns a + b, which stores an entry wherever either does, even if the sum
// is zero. The operands have one shape and the same dense axes. The result has
// the layout and blocks of a, to which b is converted first if need be. Time is
// linear in the entries, and operands with one pattern share it with the result.
func Add[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Add", opts), a, b, strided.Add)
}

// Sub returns a - b, in the manner of [Add].
func Sub[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Sub", opts), a, b, strided.Sub)
}

// Mul returns the element-wise product, in the manner of [Add]. It stores an
// entry only where both operands do, so NaN times an absent entry is absent.
func Mul[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	return mergeTensors(call.New(ctx, "sparse.Mul", opts), a, b, strided.Mul)
}

func mergeTensors[T tensor.Element](c call.Call, a, b *Compressed[T], op strided.Operator) (*Compressed[T], error) {
	if !a.raw.sameAxes(&b.raw.structure) {
		return nil, c.Errorf(fault.Shape, "shape %v with %d dense axes does not match shape %v with %d",
			a.Shape(), a.DenseAxes(), b.Shape(), b.DenseAxes())
	}
	produce := a.raw.produce
	if op == strided.Mul && a.raw.blockDims() != b.raw.blockDims() {
		produce = a.raw.cutCells // The zeros that would fill b's new blocks must not meet a NaN.
	}
	return restoreType[T](produce(c, func(left *rawCompressed) (*rawCompressed, error) {
		return inLayout(c, b.rawCopy(), left.layout, left.blockDims(), func(right *rawCompressed) (*rawCompressed, error) {
			s, plans, err := planMerges(c, left.structure, right.structure, op == strided.Mul)
			if err != nil {
				return nil, err
			}
			return left.derive(c, s, func(out *rawCompressed) error {
				return out.acrossValues(c, func(c call.Call, i int) error {
					return elementwise.Replay(c, plans[min(i, len(plans)-1)], op, s.entrySize(),
						memberValues[T](out, i), memberValues[T](left, i), memberValues[T](right, i))
				})
			})
		})
	}, b.raw.values.Buffer))
}

// alignIndices gives two structures one index type, which also holds size.
func alignIndices(c call.Call, a, b structure, size int) (structure, structure, error) {
	a, err := a.withIndexBits(c, b.inheritedBits(0), size)
	if err == nil {
		b, err = b.withIndexType(c, a.patterns[0].indexType)
	}
	return a, b, err
}

// planMerges returns the result's structure, and a plan for each of its patterns.
func planMerges(c call.Call, a, b structure, intersect bool) (structure, []elementwise.Plan, error) {
	count, largest := max(len(a.patterns), len(b.patterns)), 0
	for i := range count {
		if a.pattern(i) != b.pattern(i) {
			largest = max(largest, a.pattern(i).nnz+b.pattern(i).nnz)
		}
	}
	a, b, err := alignIndices(c, a, b, largest)
	if err != nil {
		return a, nil, err
	}
	merge := mergePatterns[int64]
	if a.patterns[0].narrow() {
		merge = mergePatterns[int32]
	}
	plans, patterns := make([]elementwise.Plan, count), make([]*Pattern, count)
	if err := a.acrossBatch(c, count, func(c call.Call, i int) (err error) {
		patterns[i], plans[i], err = merge(c, a.pattern(i), b.pattern(i), intersect)
		return err
	}); err != nil {
		return a, nil, err
	}
	return a.withPatterns(patterns...), plans, nil
}

func mergePatterns[I Index](c call.Call, a, b *Pattern, intersect bool) (*Pattern, elementwise.Plan, error) {
	if a.Equal(b) {
		return a, nil, nil
	}
	p, plan, err := elementwise.Merge(c, plainPattern[I](a), plainPattern[I](b), intersect)
	return adoptPattern(p.Columns, p.Pointers, p.Indices), plan, err
}

// stepsOver returns the strides that read an array as one of m's shape, by
// NumPy's rules of broadcasting.
func (s *structure) stepsOver(c call.Call, a *backend.Array) ([]int, error) {
	strides, ok := strided.Broadcast(a.Shape, a.Strides, s.shape)
	if !ok {
		return nil, c.Errorf(fault.Shape, "shape %v does not broadcast to %v", a.Shape, s.shape)
	}
	return strides, nil
}

// pairWith calls do for runs of stored values, from the one numbered first on,
// with the offset of each in a strided array of e's shape.
func (e *rawCompressed) pairWith(c call.Call, strides []int, do func(first int, offsets []int)) error {
	if e.values.Len() == 0 {
		return c.Err()
	}
	lineStep, indexStep := e.layout.orient(strides[e.batchAxes], strides[e.batchAxes+1])
	entryShape := slices.Concat(e.block[:], e.denseShape())
	entryStrides := slices.Concat([]int{lineStep, indexStep}, strides[e.batchAxes+2:])
	inside, err := call.Raw[int](c, e.entrySize())
	if err != nil {
		return err
	}
	entry, batch := strided.NewWalk(entryShape, entryStrides), strided.NewWalk(e.batchShape(), strides)
	for i := range inside {
		inside[i] = entry.At(i).A
	}
	return e.acrossValues(c, func(c call.Call, member int) error {
		r, base := e.pattern(member).reader(), batch.At(member).A
		steps := [2]int{e.block[0] * lineStep, e.block[1] * indexStep}
		return elementwise.Offsets(c, &r, e.start(member), base, steps, inside, do)
	})
}

// withDense returns a tensor with m's pattern, whose values apply writes from
// m's and from the elements of d at the given offsets.
func withDense[T, D tensor.Element](
	c call.Call, m *Compressed[T], d *backend.Array, apply func(dst, src []T, dense []D, offsets []int),
) (*Compressed[T], error) {
	strides, err := m.raw.stepsOver(c, d)
	if err != nil {
		return nil, err
	}
	return restoreType[T](m.raw.produce(c, func(e *rawCompressed) (*rawCompressed, error) {
		return e.derive(c, e.structure, func(out *rawCompressed) error {
			dst, src, dense := backend.Host[T](&out.values), backend.Host[T](&e.values), backend.Host[D](d)
			return e.pairWith(c, strides, func(first int, offsets []int) {
				apply(dst[first:], src[first:], dense, offsets)
			})
		})
	}, d.Buffer))
}

// MulDense returns the element-wise product with d, which is broadcast to m's
// shape. It shares m's pattern: an absent entry stays absent, even against NaN.
func MulDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	return withDense(call.New(ctx, "sparse.MulDense", opts), m, denseArray(d), elementwise.MultiplyAt[T])
}

// Mask returns the elements of d at the positions that mask stores, whatever its values
// are, with mask's pattern. It broadcasts d to mask's shape.
func Mask[T tensor.Element](
	ctx context.Context, mask *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Mask", opts)
	return withDense(c, mask, denseArray(d), func(dst, _, dense []T, offsets []int) {
		for i, at := range offsets {
			dst[i] = dense[at]
		}
	})
}

// AddDense returns m + d as a dense tensor. It broadcasts d to m's shape.
func AddDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return ontoDense(call.New(ctx, "sparse.AddDense", opts), m, d, tensor.AddTo[T], opts)
}

// SubDense returns m - d as a dense tensor. It broadcasts d to m's shape.
func SubDense[T tensor.Element](
	ctx context.Context, m *Compressed[T], d *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return ontoDense(call.New(ctx, "sparse.SubDense", opts), m, d, tensor.SubTo[T], opts)
}

func ontoDense[T tensor.Element](
	c call.Call, m *Compressed[T], d *tensor.Dense[T],
	apply func(ctx context.Context, dst, a, b *tensor.Dense[T], opts ...lacuna.Option) error, opts []lacuna.Option,
) (*tensor.Dense[T], error) {
	if _, err := m.raw.stepsOver(c, denseArray(d)); err != nil {
		return nil, err
	}
	out, err := m.ToDense(c.Context(), opts...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	if err := apply(c.Context(), out, out, d, opts...); err != nil {
		out.Free()
		return nil, c.Wrap(err)
	}
	return out, nil
}

// ScaleRows returns m with row i multiplied by factors[i], in every member.
func ScaleRows[T tensor.Element](
	ctx context.Context, m *Compressed[T], factors []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return scaleAxis(call.New(ctx, "sparse.ScaleRows", opts), m, 0, factors)
}

// ScaleColumns returns m with column i multiplied by factors[i], in every member.
func ScaleColumns[T tensor.Element](
	ctx context.Context, m *Compressed[T], factors []T, opts ...lacuna.Option,
) (*Compressed[T], error) {
	return scaleAxis(call.New(ctx, "sparse.ScaleColumns", opts), m, 1, factors)
}

func scaleAxis[T tensor.Element](c call.Call, m *Compressed[T], axis int, factors []T) (*Compressed[T], error) {
	length := m.raw.shape[m.raw.batchAxes+axis]
	if len(factors) != length {
		return nil, c.Errorf(fault.Shape, "there are %d factors for %d %s", len(factors), length, axisNames[axis])
	}
	release, err := m.raw.hold(c) // Or the factors would pass for an operand on the wrong device.
	if err != nil {
		return nil, err
	}
	defer release()
	shape := slices.Repeat([]int{1}, len(m.raw.shape))
	shape[m.raw.batchAxes+axis] = length
	d := backend.RowMajor(backend.WrapHost(factors), m.raw.values.Type, 0, shape)
	return withDense(c, m, &d, elementwise.MultiplyAt[T])
}

// Equal reports whether a and b have the same batch, sparse and dense axes and
// equal elements, under Go's ==: NaN equals nothing. How they are stored does not
// matter, be it the layout, the index width or a stored zero; [Pattern.Equal]
// compares that. Different layouts cost a conversion.
func Equal[T tensor.Element](ctx context.Context, a, b *Compressed[T], opts ...lacuna.Option) (bool, error) {
	return allAgree(call.New(ctx, "sparse.Equal", opts), a, b, func(T, T) bool { return false })
}

// AllClose is [Equal] with the tolerances of [tensor.AllClose]: each pair of
// elements x and y has |x-y| <= absolute + relative*|y|.
func AllClose[T tensor.Element](
	ctx context.Context, a, b *Compressed[T], relative, absolute float64, opts ...lacuna.Option,
) (bool, error) {
	c := call.New(ctx, "sparse.AllClose", opts)
	if valid := relative >= 0 && absolute >= 0; !valid {
		return false, c.Errorf(fault.Invalid, "tolerances must be 0 or more, not %v and %v", relative, absolute)
	}
	return allAgree(c, a, b, func(x, y T) bool { return element.Close(x, y, relative, absolute) })
}

// allAgree reports whether each pair of elements is equal or tolerated.
func allAgree[T tensor.Element](c call.Call, a, b *Compressed[T], tolerated func(x, y T) bool) (bool, error) {
	release, err := a.raw.hold(c, b.raw.values.Buffer)
	if err != nil {
		return false, err
	}
	defer release()
	if !a.raw.sameAxes(&b.raw.structure) {
		return false, nil
	}
	return compareTensors(c, a.rawCopy(), b.rawCopy(), func(a, b *rawCompressed, member int) elementwise.Comparer {
		return elementwise.NewComparer(memberValues[T](a, member), memberValues[T](b, member), tolerated)
	})
}

// A comparerOf compares the values of one member of two tensors.
type comparerOf func(a, b *rawCompressed, member int) elementwise.Comparer

// compareTensors brings two tensors of the same axes to one layout and block size,
// and compares them.
func compareTensors(c call.Call, a, b *rawCompressed, comparer comparerOf) (bool, error) {
	block := a.blockDims()
	if block != b.blockDims() {
		block = [2]int{1, 1}
	}
	return inLayout(c, a, a.layout, block, func(a *rawCompressed) (bool, error) {
		return inLayout(c, b, a.layout, block, func(b *rawCompressed) (bool, error) {
			left, right, err := alignIndices(c, a.structure, b.structure, 0)
			if err != nil || a.values.Len()+b.values.Len() == 0 {
				err = cmp.Or(err, c.Err())
				return err == nil, err
			}
			var differ atomic.Bool
			err = a.acrossBatch(c, a.members(), func(c call.Call, member int) error {
				p, q, size, agree := left.pattern(member), right.pattern(member), a.entrySize(), comparer(a, b, member)
				if p.narrow() {
					return elementwise.Compare(c, plainPattern[int32](p), plainPattern[int32](q), size, agree, &differ)
				}
				return elementwise.Compare(c, plainPattern[int64](p), plainPattern[int64](q), size, agree, &differ)
			})
			return err == nil && !differ.Load(), err
		})
	})
}
