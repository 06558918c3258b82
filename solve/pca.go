package solve

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/engine/svd"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

var unitVarianceKey = call.Key[bool]{Name: "solve.UnitVariance", Takers: "solve.FitPCA"}

// UnitVariance makes [FitPCA] divide each column by its standard deviation, so
// that all weigh the same. A constant column is left as it is.
func UnitVariance() lacuna.Option { return unitVarianceKey.Set(true) }

// PCA is the principal components of some rows: the directions in which they
// vary most. Every variance is that of a sample, with the divisor rows − 1.
type PCA[T tensor.Float] struct {
	_ struct{} // Not built without keys, so that it can gain fields.

	Components *tensor.Dense[T] // (k, columns), with orthonormal rows
	Variances  []float64        // along each component, largest first
	Shares     []float64        // each variance over the total of all columns

	// Column j is taken as (x − Mean[j]) / Scale[j]. Without UnitVariance, each scale is 1.
	Mean, Scale []float64

	Iterations int
}

// FitPCA returns the first k principal components of the rows of a. k may be as
// large as the number of columns, and must be below the number of rows.
//
// The centring is implicit: a stays sparse, and the cost is that of [TruncatedSVD].
// Where most columns are empty, as hashed features leave them, those cost memory only in the result.
func FitPCA[T tensor.Float](ctx context.Context, a *sparse.Compressed[T], k int, opts ...lacuna.Option) (*PCA[T], error) {
	return typedFor[T]().FitPCA(call.New(ctx, "solve.FitPCA", opts), a, k, opts)
}

func (typed[T]) FitPCA(c call.Call, a *sparse.Compressed[T], k int, opts []lacuna.Option) (*PCA[T], error) {
	goal, err := goalOf(c, a, k, true, opts)
	if err != nil {
		return nil, err
	}
	kept, err := columnsToFit(c, a, k)
	if err != nil {
		return nil, err
	}
	if kept == nil {
		return fitPCA(c, a, nil, goal, opts)
	}
	narrow, err := a.GatherColumns(c.Context(), kept, c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer narrow.Free()
	p, err := fitPCA(c, narrow, kept, goal, opts)
	if p != nil { // Even one that has not converged.
		if err := p.widen(c, kept, a.Shape()[1]); err != nil {
			return nil, err
		}
	}
	return p, err
}

// fitPCA takes the user's numbers for the columns of a, unless they are its own.
func fitPCA[T tensor.Float](c call.Call, a *sparse.Compressed[T], numbers []int, goal svd.Goal, opts []lacuna.Option) (_ *PCA[T], err error) {
	rows, columns := a.Dims()
	p, k := new(PCA[T]), goal.Count
	if p.Components, err = tensor.Empty[T]([]int{k, columns}, c.Resources()...); err != nil {
		return nil, c.Wrap(err)
	}
	m, err := copyBothWays(c, a)
	if err != nil {
		return nil, err
	}
	defer m.free()
	unit, total, err := p.standardize(m, numbers, unitVarianceKey.Get(opts, false))
	if err != nil {
		return nil, err
	}
	found, err := svd.Largest(c, centred(c, m.operator()), goal)
	if err != nil {
		return nil, err
	}
	if _, err := orient(found.Right, p.Components); err != nil {
		return nil, err
	}
	p.Variances, p.Shares, p.Iterations = make([]float64, k), make([]float64, k), found.Iterations
	for i, value := range found.Values {
		if variance := value * value / float64(rows-1); total > 0 {
			p.Variances[i], p.Shares[i] = variance*unit*unit, min(variance/total, 1)
		}
	}
	return p, shortfallOf(c, found, goal)
}

// Transform returns the scores of some rows, as a tensor of shape (rows, k): their
// coordinates along the components, once they are centred and scaled as the fitted
// rows were. It uses only Components, Mean and Scale, so those restore a model.
func (p *PCA[T]) Transform(
	ctx context.Context, rows *sparse.Compressed[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	return typedFor[T]().Transform(call.New(ctx, "solve.PCA.Transform", opts), p, rows)
}

func (typed[T]) Transform(c call.Call, p *PCA[T], rows *sparse.Compressed[T]) (*tensor.Dense[T], error) {
	if err := p.check(c, rows); err != nil {
		return nil, err
	}
	own, err := copyFiniteRows(c, rows)
	if err != nil {
		return nil, err
	}
	defer own.Free()
	f, err := p.explicitPart(c, own)
	if err != nil {
		return nil, err
	}
	if err := rewriteRows(c, own, f); err != nil {
		return nil, err
	}
	bias, err := p.implicitPart(c, f)
	if err != nil {
		return nil, err
	}
	scores, err := sparse.Layer(c.Context(), own, p.Components.T(), bias, c.Resources()...)
	return scores, c.Wrap(err)
}

func (p *PCA[T]) check(c call.Call, rows *sparse.Compressed[T]) error {
	columns := len(p.Mean)
	switch {
	case p.Components == nil || p.Components.Rank() != 2 || p.Components.Shape()[1] != columns || len(p.Scale) != columns:
		return c.Errorf(fault.Shape, "the model needs Components, Mean and Scale with one number of columns")
	case slices.Contains(p.Scale, 0):
		return c.Errorf(fault.Invalid, "the scale of column %d is 0", slices.Index(p.Scale, 0))
	case rows.Rank() != 2 || rows.Shape()[1] != columns:
		return c.Errorf(fault.Shape, "the rows have the shape %v, but the model was fitted to %d columns",
			rows.Shape(), columns)
	}
	return nil
}

// implicitPart returns what every row's scores lack once f has mapped its values,
// with the shape (1, k).
func (p *PCA[T]) implicitPart(c call.Call, f columnMap) (*tensor.Dense[T], error) {
	components, err := tensor.Cast[float64](c.Context(), p.Components, c.Resources()...)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer components.Free()
	if !components.Device().IsCPU() {
		return nil, c.Errorf(fault.Device, "the components are on %v, not on the CPU", components.Device())
	}
	scores := make([]T, components.Shape()[0])
	err = c.For(len(scores), func(_, i int) {
		var score float64
		for j, weight := range components.Row(i) {
			score -= weight * f.apply(j, p.Mean[j])
		}
		scores[i] = T(score)
	})
	if err != nil {
		return nil, err
	}
	return tensor.Wrap([]int{1, len(scores)}, scores)
}
