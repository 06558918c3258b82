package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/elementwise"
	"github.com/lacuna-sparse/lacuna/internal/engine/reduce"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/element"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// Per says what a reduction gives one result for. Batch and dense axes are kept,
// and absent entries count as zeros. Time is linear in the entries and the result.
type Per uint8

// The ways to reduce, with the shapes of their results.
const (
	Overall   Per = iota // (batch..., dense...)
	PerRow               // (batch..., rows, dense...)
	PerColumn            // (batch..., columns, dense...)
)

// Sum returns the sums. Floats are summed in double precision with compensation,
// and integers wrap.
func Sum[T tensor.Element](
	ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	c := call.New(ctx, "sparse.Sum", opts)
	if t := m.raw.values.Type; t == element.Int32 || t == element.Int64 {
		return reduceValues[T](c, m.rawCopy(), per, func(x []int64, _ float64) int64 { return reduce.SumIntegers(ctx, x) })
	}
	return reduceParts[T](c, m.rawCopy(), per, func(ctx context.Context, x []float64, step int, _ float64) float64 {
		return reduce.Sum(ctx, x, step, 1)
	})
}

// Mean returns the means. The mean of nothing is NaN.
func Mean[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return reduceParts[T](call.New(ctx, "sparse.Mean", opts), m.rawCopy(), per, reduce.Mean)
}

// Variance returns the sums of squared distances from the mean, divided by the
// number of elements less correction: 0 for a population, 1 for a sample. It is
// NaN where that divisor is not positive, or a value is NaN or infinite.
func Variance[T tensor.Element](
	ctx context.Context, m *Compressed[T], per Per, correction int, opts ...lacuna.Option,
) (*tensor.Dense[float64], error) {
	c := call.New(ctx, "sparse.Variance", opts)
	if correction < 0 {
		return nil, c.Errorf(fault.Invalid, "the correction is negative: %d", correction)
	}
	if m.raw.values.Type.IsComplex() {
		return reduceValues[float64](c, m.rawCopy(), per, func(z []complex128, n float64) float64 {
			re, im := reduce.Parts(z)
			return reduce.Variance(ctx, re, 2, n, correction) + reduce.Variance(ctx, im, 2, n, correction)
		})
	}
	return reduceValues[float64](c, m.rawCopy(), per, func(x []float64, n float64) float64 {
		return reduce.Variance(ctx, x, 1, n, correction)
	})
}

// Norm returns (Σ|x|^p)^(1/p) for a positive p: with +Inf the largest magnitude,
// and with 2 and [Overall] the Frobenius norm. The powers neither overflow nor
// underflow. NaN among the values gives NaN.
func Norm[T tensor.Element](
	ctx context.Context, m *Compressed[T], per Per, p float64, opts ...lacuna.Option,
) (*tensor.Dense[float64], error) {
	c := call.New(ctx, "sparse.Norm", opts)
	if p <= 0 || math.IsNaN(p) {
		return nil, c.Errorf(fault.Invalid, "the order of a norm must be positive, not %v", p)
	}
	if m.raw.values.Type.IsComplex() {
		return reduceValues[float64](c, m.rawCopy(), per, func(z []complex128, _ float64) float64 {
			return reduce.ComplexNorm(ctx, z, p)
		})
	}
	return reduceValues[float64](c, m.rawCopy(), per, func(x []float64, _ float64) float64 { return reduce.Norm(ctx, x, p) })
}

// Min returns the least elements. NaN among the values gives NaN, and the least
// of nothing is an error.
func Min[T tensor.Real](ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return extremes(call.New(ctx, "sparse.Min", opts), m, per, false)
}

// Max returns the greatest elements, in the manner of [Min].
func Max[T tensor.Real](ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return extremes(call.New(ctx, "sparse.Max", opts), m, per, true)
}

func extremes[T tensor.Real](c call.Call, m *Compressed[T], per Per, greatest bool) (*tensor.Dense[T], error) {
	if per <= PerColumn && m.raw.reducedCount(per) == 0 {
		return nil, c.Errorf(fault.Shape, "shape %v leaves no element to choose from", m.Shape())
	}
	ctx := c.Context()
	return reduceValues[T](c, m.rawCopy(), per, func(x []T, n float64) T { return reduce.Extreme(ctx, x, n, greatest) })
}

// CountNonzero returns the numbers of values other than zero, such as NaN.
func CountNonzero[T tensor.Element](
	ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option,
) (*tensor.Dense[int64], error) {
	c := call.New(ctx, "sparse.CountNonzero", opts)
	return reduceValues[int64](c, m.rawCopy(), per, func(x []T, _ float64) int64 { return reduce.CountNonzero(ctx, x) })
}

// reducedCount returns the elements behind each result, which may pass 2^63.
func (s *structure) reducedCount(per Per) float64 {
	rows, columns := s.dims()
	return [...]float64{float64(rows) * float64(columns), float64(columns), float64(rows)}[per]
}

// reduceValues returns f of the stored values behind each result, as a U. It gives
// f a copy of them as W, which f may change, and the number of elements in all.
func reduceValues[U, W, R tensor.Element](
	c call.Call, e *rawCompressed, per Per, f func(stored []W, n float64) R,
) (*tensor.Dense[U], error) {
	if per > PerColumn {
		return nil, c.Errorf(fault.Invalid, "Per(%d) is not one of Overall, PerRow and PerColumn", per)
	}
	layout, block, middle := e.layout, e.blockDims(), []int(nil)
	if per != Overall {
		layout, block, middle = CSR+Layout(per-PerRow), [2]int{1, 1}, []int{e.shape[e.batchAxes+int(per-PerRow)]}
	}
	n := e.reducedCount(per)
	return restoreDense[U](e.denseResult(c, element.Of[U](), middle, func(e *rawCompressed, out *backend.Array) error {
		results, err := inLayout(c, e, layout, block, func(e *rawCompressed) ([]R, error) {
			results, err := call.Raw[R](c, out.Len())
			if err != nil {
				return nil, err
			}
			grouped, err := e.valuesByCell(c, element.Of[W]())
			if err != nil {
				return nil, err
			}
			values := backend.Host[W](&grouped)
			return results, e.eachGroup(c, per, func(at, from, to int) { results[at] = f(values[from:to], n) })
		})
		if err == nil {
			element.Convert(backend.Host[U](out), results)
		}
		return err
	}))
}

// valuesByCell copies the values with the dense axes first, so that those behind
// one result lie together.
func (e *rawCompressed) valuesByCell(c call.Call, t element.Type) (backend.Array, error) {
	cell, _ := memory.Product(e.denseShape()...)
	view := e.values
	view.Shape, view.Strides = []int{cell, e.values.Len() / cell}, []int{1, cell}
	return backend.Clone(c, backend.Device{}, t, &view)
}

// eachGroup calls do with the number of each result and its span of valuesByCell.
func (e *rawCompressed) eachGroup(c call.Call, per Per, do func(result, from, to int)) error {
	cell, _ := memory.Product(e.denseShape()...)
	area, stored := e.block[0]*e.block[1], e.values.Len()/cell
	spans := func(group, from, to int) {
		for i := range cell {
			do(group*cell+i, i*stored+from*area, i*stored+to*area)
		}
	}
	return e.acrossBatch(c, e.members(), func(c call.Call, member int) error {
		p, start := e.pattern(member), e.start(member)
		if per == Overall {
			spans(member, start, start+p.nnz)
			return nil
		}
		r := p.reader()
		return r.AcrossRows(c, cell, func(lo, hi int) {
			for line := lo; line < hi; line++ {
				from, to := r.Span(line)
				spans(member*p.lines+line, start+from, start+to)
			}
		})
	})
}

// reduceParts is reduceValues for an f that treats real and imaginary parts alike.
func reduceParts[U tensor.Element](
	c call.Call, e *rawCompressed, per Per, f func(ctx context.Context, x []float64, step int, n float64) float64,
) (*tensor.Dense[U], error) {
	ctx := c.Context()
	if e.values.Type.IsComplex() {
		return reduceValues[U](c, e, per, func(z []complex128, n float64) complex128 {
			re, im := reduce.Parts(z)
			return complex(f(ctx, re, 2, n), f(ctx, im, 2, n))
		})
	}
	return reduceValues[U](c, e, per, func(x []float64, n float64) float64 { return f(ctx, x, 1, n) })
}

// Normalize divides each row, each column or each whole matrix by its [Norm] of
// order p. One whose norm is zero stays as it is, and one that holds NaN becomes
// NaN at every stored position.
func Normalize[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], per Per, p float64, opts ...lacuna.Option,
) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Normalize", opts)
	release, err := m.raw.hold(c)
	if err != nil {
		return nil, err
	}
	defer release()
	compact := m.raw.structure
	if per != Overall && !m.raw.compresses(int(per-PerRow)) { // Or there would be a norm for every position.
		if _, err := dropUnusedIndices(c, &compact); err != nil {
			return nil, err
		}
	}
	out, err := normalize(c, m.viewAs(compact, 0), per, p, opts)
	if err != nil {
		return nil, c.Wrap(err)
	}
	out.raw.structure = m.raw.structure
	return out, nil
}

func normalize[T tensor.Element](
	c call.Call, m *Compressed[T], per Per, p float64, opts []lacuna.Option,
) (*Compressed[T], error) {
	norms, err := Norm(c.Context(), m, per, p, opts...)
	if err != nil {
		return nil, err
	}
	defer norms.Free()
	if p < 1 || !slices.Contains(norms.Data(), math.Inf(1)) {
		return divideBy(c, m, per, norms)
	}
	// Finite values may have a norm that is not, until they are scaled down.
	scales := norms.Data()
	for i, norm := range scales {
		if scales[i] = 1; math.IsInf(norm, 1) {
			scales[i] = 0x1p64
		}
	}
	scaled, err := divideBy(c, m, per, norms)
	if err != nil {
		return nil, err
	}
	defer scaled.Free()
	smaller, err := Norm(c.Context(), scaled, per, p, opts...)
	if err != nil {
		return nil, err
	}
	defer smaller.Free()
	return divideBy(c, scaled, per, smaller)
}

// divideBy divides floats or complex numbers by the results of a reduction.
func divideBy[T tensor.Element](
	c call.Call, m *Compressed[T], per Per, norms *tensor.Dense[float64],
) (*Compressed[T], error) {
	shape, a := m.Shape(), denseArray(norms)
	if per != PerRow {
		shape[m.raw.batchAxes] = 1
	}
	if per != PerColumn {
		shape[m.raw.batchAxes+1] = 1
	}
	d := backend.RowMajor(a.Buffer, a.Type, 0, shape)
	size := m.raw.values.Type.Size()
	return withDense(c, m, &d, func(dst, src []T, norms []float64, offsets []int) {
		if m.DType() == tensor.Float32 || m.DType() == tensor.Complex64 {
			elementwise.DivideAt(memory.As[float32](dst), memory.As[float32](src), size/4, norms, offsets)
		} else {
			elementwise.DivideAt(memory.As[float64](dst), memory.As[float64](src), size/8, norms, offsets)
		}
	})
}
