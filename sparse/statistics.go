package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/element"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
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
func (m *Compressed[T]) Sum(ctx context.Context, per Per, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	c := call.New(ctx, "sparse.Compressed.Sum", opts)
	if t := m.values.Type; t == element.Int32 || t == element.Int64 {
		return reduceLines[T](c, m.erase(), per, func(x []int64, _ float64) (sum int64) {
			for _, v := range x {
				sum += v
			}
			return sum
		})
	}
	return reduceParts[T](c, m.erase(), per, func(x []float64, step int, _ float64) float64 { return sumOver(x, step, 1) })
}

// Mean returns the means. The mean of nothing is NaN.
func Mean[T tensor.Float | complex64 | complex128](
	ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return reduceParts[T](call.New(ctx, "sparse.Mean", opts), m.erase(), per, meanOver)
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
	if m.values.Type.IsComplex() {
		return reduceLines[float64](c, m.erase(), per, func(z []complex128, n float64) float64 {
			re, im := partsOf(z)
			return varianceOver(re, 2, n, correction) + varianceOver(im, 2, n, correction)
		})
	}
	return reduceLines[float64](c, m.erase(), per, func(x []float64, n float64) float64 {
		return varianceOver(x, 1, n, correction)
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
	if m.values.Type.IsComplex() {
		return reduceLines[float64](c, m.erase(), per, func(z []complex128, _ float64) float64 {
			element.Abs(z, z)
			return normOver(memory.As[float64](z), p)
		})
	}
	return reduceLines[float64](c, m.erase(), per, func(x []float64, _ float64) float64 { return normOver(x, p) })
}

// Min returns the least elements. NaN among the values gives NaN, and the least
// of nothing is an error.
func Min[T tensor.Real](ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return extremes(call.New(ctx, "sparse.Min", opts), m, per, slices.Min[[]T])
}

// Max returns the greatest elements, in the manner of [Min].
func Max[T tensor.Real](ctx context.Context, m *Compressed[T], per Per, opts ...lacuna.Option) (*tensor.Dense[T], error) {
	return extremes(call.New(ctx, "sparse.Max", opts), m, per, slices.Max[[]T])
}

func extremes[T tensor.Real](c call.Call, m *Compressed[T], per Per, pick func([]T) T) (*tensor.Dense[T], error) {
	if per <= PerColumn && m.reducedCount(per) == 0 {
		return nil, c.Errorf(fault.Shape, "shape %v leaves no element to choose from", m.Shape())
	}
	return reduceLines[T](c, m.erase(), per, func(x []T, n float64) T {
		if len(x) == 0 {
			return 0
		}
		if x[0] = pick(x); float64(len(x)) == n {
			return x[0]
		}
		return pick([]T{x[0], 0})
	})
}

// CountNonzero returns the numbers of values other than zero, such as NaN.
func (m *Compressed[T]) CountNonzero(ctx context.Context, per Per, opts ...lacuna.Option) (*tensor.Dense[int64], error) {
	c := call.New(ctx, "sparse.Compressed.CountNonzero", opts)
	return reduceLines[int64](c, m.erase(), per, func(x []T, _ float64) (count int64) {
		for _, v := range x {
			count += int64(oneIf(v != 0))
		}
		return count
	})
}

// reducedCount returns the elements behind each result, which may pass 2^63.
func (s *structure) reducedCount(per Per) float64 {
	rows, columns := s.dims()
	return [...]float64{float64(rows) * float64(columns), float64(columns), float64(rows)}[per]
}

// denseResult holds e while fill writes an array of shape (batch..., middle..., dense...).
func denseResult[U tensor.Element](
	c call.Call, e *erased, middle []int, fill func(*erased, *backend.Array) error,
) (*tensor.Dense[U], error) {
	if err := backend.HoldOnHost(c, e.values.Buffer); err != nil {
		return nil, err
	}
	defer backend.Release(e.values.Buffer)
	shape := slices.Concat(e.batchShape(), middle, e.denseShape())
	out, err := backend.NewArray(c, e.values.Buffer.Device(), element.Of[U](), shape)
	if err != nil {
		return nil, err
	}
	if out.Len() > 0 {
		if err := fill(e, &out); err != nil {
			out.Buffer.Free()
			return nil, err
		}
	}
	return (*tensor.Dense[U])(backend.As[U](out)), nil
}

// reduceLines returns f of the stored values behind each result, as a U. It gives
// f a copy of them as W, which f may change, and the number of elements in all.
func reduceLines[U, W, R tensor.Element](
	c call.Call, e *erased, per Per, f func(stored []W, n float64) R,
) (*tensor.Dense[U], error) {
	if per > PerColumn {
		return nil, c.Errorf(fault.Invalid, "Per(%d) is not one of Overall, PerRow and PerColumn", per)
	}
	layout, block, middle := e.layout, e.blockDims(), []int(nil)
	if per != Overall {
		layout, block, middle = CSR+Layout(per-PerRow), [2]int{1, 1}, []int{e.shape[e.batchAxes+int(per-PerRow)]}
	}
	n := e.reducedCount(per)
	return denseResult[U](c, e, middle, func(e *erased, out *backend.Array) error {
		results, err := inLayout(c, e, layout, block, func(e *erased) ([]R, error) {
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
	})
}

// valuesByCell copies the values with the dense axes first, so that those behind
// one result lie together.
func (e *erased) valuesByCell(c call.Call, t element.Type) (backend.Array, error) {
	cell, _ := memory.Product(e.denseShape()...)
	view := e.values
	view.Shape, view.Strides = []int{cell, e.values.Len() / cell}, []int{1, cell}
	return backend.Clone(c, backend.Device{}, t, &view)
}

// eachGroup calls do with the number of each result and its span of valuesByCell.
func (e *erased) eachGroup(c call.Call, per Per, do func(result, from, to int)) error {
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
		return r.acrossLines(c, cell, func(lo, hi int) {
			for line := lo; line < hi; line++ {
				from, to := r.span(line)
				spans(member*p.lines+line, start+from, start+to)
			}
		})
	})
}

// reduceParts is reduceLines for an f that treats real and imaginary parts alike.
func reduceParts[U tensor.Element](
	c call.Call, e *erased, per Per, f func(x []float64, step int, n float64) float64,
) (*tensor.Dense[U], error) {
	if e.values.Type.IsComplex() {
		return reduceLines[U](c, e, per, func(z []complex128, n float64) complex128 {
			re, im := partsOf(z)
			return complex(f(re, 2, n), f(im, 2, n))
		})
	}
	return reduceLines[U](c, e, per, func(x []float64, n float64) float64 { return f(x, 1, n) })
}

// partsOf returns the real and the imaginary parts, each at every second place.
func partsOf(z []complex128) (re, im []float64) {
	x := memory.As[float64](z)
	return x, x[min(1, len(x)):]
}

// sumOver sums every step-th value times scale, and carries the rounding errors.
func sumOver(x []float64, step int, scale float64) float64 {
	var sum, lost float64
	for i := 0; i < len(x); i += step {
		v := float64(x[i] * scale)
		next := sum + v
		taken := next - sum
		sum, lost = next, lost+((sum-(next-taken))+(v-taken))
	}
	if math.IsNaN(lost) { // The sum is not finite.
		return sum
	}
	return sum + lost
}

func meanOver(x []float64, step int, n float64) float64 {
	if sum := sumOver(x, step, 1); !math.IsInf(sum, 0) {
		return sum / n
	}
	return sumOver(x, step, 0x1p-64) / n * 0x1p64
}

// varianceOver overwrites the values. It takes the mean out first, and then the
// mean's own rounding error.
func varianceOver(x []float64, step int, n float64, correction int) float64 {
	if n <= float64(correction) {
		return math.NaN()
	}
	mean, absent, largest := meanOver(x, step, n), n, 0.0
	for i := 0; i < len(x); i += step {
		x[i] -= mean
		absent, largest = absent-1, max(largest, math.Abs(x[i]))
	}
	if absent == 0 {
		mean = 0
	}
	if largest = max(largest, math.Abs(mean)); largest == 0 || math.IsInf(largest, 0) {
		return largest
	}
	mean /= largest
	drift := -absent * mean
	for i := 0; i < len(x); i += step {
		d := x[i] / largest
		drift, x[i] = drift+d, d*d
	}
	squares := max(0, sumOver(x, step, 1)+absent*mean*mean-drift*drift/n)
	return squares / (n - float64(correction)) * largest * largest
}

// normOver overwrites the values.
func normOver(x []float64, p float64) float64 {
	largest := 0.0
	for i, v := range x {
		x[i] = math.Abs(v)
		largest = max(largest, x[i])
	}
	switch {
	case largest == 0 || math.IsInf(largest, 0) || math.IsInf(p, 0):
		return largest
	case p == 1:
		return sumOver(x, 1, 1)
	case p == 2:
		for i, v := range x {
			x[i] = (v / largest) * (v / largest)
		}
	default:
		for i, v := range x {
			x[i] = math.Pow(v/largest, p)
		}
	}
	return largest * math.Pow(sumOver(x, 1, 1), 1/p)
}
