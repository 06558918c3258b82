package sparse

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/graph"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var (
	strongKey      = call.Key[bool]{Name: "sparse.Strong", Takers: "sparse.Components"}
	normalizedKey  = call.Key[bool]{Name: "sparse.Normalized", Takers: "sparse.Laplacian"}
	symmetrizedKey = call.Key[bool]{Name: "sparse.Symmetrized", Takers: "sparse.Laplacian"}
)

// Strong has [Components] join two vertices only if each can be reached from the other.
func Strong() lacuna.Option { return strongKey.Set(true) }

// Normalized has [Laplacian] return D^(-½)·(D − W)·D^(-½), in which a vertex without edges has 0.
func Normalized() lacuna.Option { return normalizedKey.Set(true) }

// Symmetrized has [Laplacian] take W + Wᵀ for the weights, as a graph of nearest neighbours needs.
func Symmetrized() lacuna.Option { return symmetrizedKey.Set(true) }

func checkGraph(c call.Call, shape []int) error {
	if len(shape) != 2 || shape[0] != shape[1] {
		return c.Errorf(fault.Shape, "a graph is a square matrix, but this has shape %v", shape)
	}
	return nil
}

// Components returns the connected component of each vertex of a graph, and how many there are. They are
// numbered in the order of their first vertices. Every stored entry is an edge, even a zero, and
// counts in both directions unless [Strong] is given. Time is about linear in the entries.
func Components[T tensor.Element](ctx context.Context, m *Compressed[T], opts ...lacuna.Option) (labels []int, count int, err error) {
	c := call.New(ctx, "sparse.Components", opts)
	if err := checkGraph(c, m.Shape()); err != nil {
		return nil, 0, err
	}
	if m.Layout() != CSR && m.Layout() != CSC { // A transpose has the same components.
		if m, err = m.ToLayout(ctx, CSR, c.Resources()...); err != nil {
			return nil, 0, c.Wrap(err)
		}
		defer m.Free()
	}
	return m.rawCopy().components(c, strongKey.Get(opts, false))
}

func (e *rawCompressed) components(c call.Call, strong bool) ([]int, int, error) {
	if err := backend.HoldOnHost(c, e.values.Buffer); err != nil {
		return nil, 0, err
	}
	defer backend.Release(e.values.Buffer)
	p := e.pattern(0).reader()
	if p.Pointers.Wide != nil {
		return components(c, p.Pointers.Wide, p.Indices.Wide, strong)
	}
	return components(c, p.Pointers.Narrow, p.Indices.Narrow, strong)
}

func components[I Index](c call.Call, pointers, indices []I, strong bool) (labels []int, count int, err error) {
	find := graph.Weak[I]
	if strong {
		find = graph.Strong[I]
	}
	found, total, err := find(c, pointers, indices)
	if err != nil {
		return nil, 0, err
	}
	if labels, err = call.Raw[int](c, len(found)); err != nil {
		return nil, 0, err
	}
	numbers, err := call.Make[int](c, total) // from 1
	if err != nil {
		return nil, 0, err
	}
	for v, component := range found {
		if numbers[component] == 0 {
			count++
			numbers[component] = count
		}
		labels[v] = numbers[component] - 1
	}
	return labels, count, nil
}

// WithDiagonal returns a copy of a matrix, in CSR, whose diagonal has the given values. All of it is stored, zeros too.
func WithDiagonal[T tensor.Element](ctx context.Context, m *Compressed[T], diagonal []T, opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.WithDiagonal", opts)
	if shape := m.Shape(); len(shape) != 2 || len(diagonal) != min(shape[0], shape[1]) {
		return nil, c.Errorf(fault.Shape, "%d values are not the diagonal of a matrix of shape %v", len(diagonal), shape)
	}
	result, err := storeDiagonal(c, m)
	if err != nil {
		return nil, c.Wrap(err)
	}
	p, values := result.raw.pattern(0).reader(), result.Values().Data()
	for i, x := range diagonal {
		at, _ := p.Between(i, i, i+1)
		values[at] = x
	}
	return result, nil
}

// storeDiagonal returns a copy in CSR, with zeros where the diagonal was absent.
func storeDiagonal[T tensor.Element](c call.Call, m *Compressed[T]) (_ *Compressed[T], err error) {
	if m.Layout() != CSR {
		if m, err = m.ToLayout(c.Context(), CSR, c.Resources()...); err != nil {
			return nil, err
		}
		defer m.Free()
	}
	rows, columns := m.Dims()
	pointers, err := call.Raw[int](c, rows+1)
	if err != nil {
		return nil, err
	}
	for i := range pointers {
		pointers[i] = min(i, columns)
	}
	zeros, err := call.Make[T](c, min(rows, columns))
	if err != nil {
		return nil, err
	}
	diagonal, err := NewCSR(rows, columns, pointers, pointers[:len(zeros)], zeros, append(c.Resources(), tensor.On(m.Device()))...)
	if err != nil {
		return nil, err
	}
	defer diagonal.Free()
	return Add(c.Context(), m, diagonal, c.Resources()...)
}

// Laplacian returns D − W in CSR, for a graph's matrix of weights W. The diagonal D has the sums of its rows.
// Loops are left out. It takes [Normalized] and [Symmetrized].
func Laplacian[T tensor.Float](ctx context.Context, weights *Compressed[T], opts ...lacuna.Option) (*Compressed[T], error) {
	c := call.New(ctx, "sparse.Laplacian", opts)
	if err := checkGraph(c, weights.Shape()); err != nil {
		return nil, err
	}
	l, err := storeDiagonal(c, weights)
	if err == nil && symmetrizedKey.Get(opts, false) {
		defer l.Free()
		var reversed *Compressed[T]
		if reversed, err = Transpose(ctx, l, c.Resources()...); err == nil {
			defer reversed.Free()
			l, err = Add(ctx, l, reversed, c.Resources()...)
		}
	}
	if err != nil {
		return nil, c.Wrap(err)
	}
	if err := toLaplacian(c, l, normalizedKey.Get(opts, false)); err != nil {
		l.Free()
		return nil, err
	}
	return l, nil
}

// toLaplacian overwrites weights that have their diagonal stored.
func toLaplacian[T tensor.Float](c call.Call, l *Compressed[T], normalized bool) error {
	p, values := l.raw.pattern(0).reader(), l.Values().Data()
	factors, err := call.Make[float64](c, l.Shape()[0])
	if err != nil {
		return err
	}
	for i := range factors {
		from, to := p.Span(i)
		diagonal, _ := p.Between(i, i, i+1)
		values[diagonal] = 0
		degree := 0.0
		for k := from; k < to; k++ {
			degree, values[k] = degree+float64(values[k]), 0-values[k]
		}
		if values[diagonal] = T(degree); normalized && degree < 0 {
			return c.Errorf(fault.Invalid, "the weights in row %d add up to %v, which has no square root", i, degree)
		} else if normalized && degree != 0 {
			factors[i] = 1 / math.Sqrt(degree)
		}
	}
	for i := 0; i < len(factors) && normalized; i++ {
		for k, to := p.Span(i); k < to; k++ {
			if j := p.Indices.At(k); j != i {
				values[k] = T(float64(values[k]) * (factors[i] * factors[j]))
			} else if factors[i] > 0 {
				values[k] = 1
			}
		}
	}
	return c.Err()
}
