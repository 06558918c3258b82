package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// An Aggregation is how a [Layer] combines the products of a row's stored
// entries. A row that has none gives 0, and NaN among them gives NaN.
type Aggregation uint8

// The aggregations. Every cell of a block counts, but a GPU can only sum blocks.
const (
	AggregateSum  = Aggregation(spmm.Sum)
	AggregateMean = Aggregation(spmm.Mean) // the sum over the number of stored entries
	AggregateMax  = Aggregation(spmm.Max)
	AggregateMin  = Aggregation(spmm.Min)
)

var (
	aggregationKey call.Key[Aggregation]
	reluKey        call.Key[bool]
)

// Aggregate sets the aggregation of a [Layer]. The default is the sum.
func Aggregate(how Aggregation) lacuna.Option { return aggregationKey.Set(how) }

// ReLU makes a [Layer] replace its negative results with 0.
func ReLU() lacuna.Option { return reluKey.Set(true) }

// Layer returns a·x + bias, with the options [ReLU] and [Aggregate], in one pass
// over the result and at the cost of [MatMul].
//
// bias may be nil. For a result of shape (batch..., m, n) it is (m, 1), one value
// for each row, or (n) or (1, n), one for each column. Where x is a vector it is (m).
func Layer[T tensor.Float](
	ctx context.Context, a *Compressed[T], x, bias *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	m := newMultiplication(call.New(ctx, "sparse.Layer", opts), a, x, opts)
	if err := m.fuse(bias, opts); err != nil {
		return nil, err
	}
	return m.allocate()
}

// LayerTo is [Layer] into y, which must not overlap another operand.
func LayerTo[T tensor.Float](
	ctx context.Context, y *tensor.Dense[T], a *Compressed[T], x, bias *tensor.Dense[T], opts ...lacuna.Option,
) error {
	m := newMultiplication(call.New(ctx, "sparse.LayerTo", opts), a, x, opts)
	return m.layerInto(y, bias, opts)
}

// PlannedLayerTo is [LayerTo] for a planned matrix.
func PlannedLayerTo[T tensor.Float](
	ctx context.Context, y *tensor.Dense[T], p *Plan[T], x, bias *tensor.Dense[T], opts ...lacuna.Option,
) error {
	m := p.begin(call.New(ctx, "sparse.PlannedLayerTo", opts), x, opts)
	defer p.values.RUnlock()
	return m.layerInto(y, bias, opts)
}

func (m *multiplication[T]) layerInto(y, bias *tensor.Dense[T], opts []lacuna.Option) error {
	if err := m.fuse(bias, opts); err != nil {
		return err
	}
	return m.into(y)
}

// fuse makes the product a layer.
func (m *multiplication[T]) fuse(bias *tensor.Dense[T], opts []lacuna.Option) error {
	how := aggregationKey.Get(opts, AggregateSum)
	if how > AggregateMin {
		return m.call.Errorf(fault.Invalid, "there is no aggregation number %d", how)
	}
	if how != AggregateSum && m.a.layout.blocked() && m.a.isRemote() {
		return m.call.Errorf(fault.Unsupported, "on %v, %v can only be aggregated by the sum: convert it with ToLayout",
			m.a.Device(), m.a.layout)
	}
	m.finish.Reduce, m.finish.ReLU = spmm.Reduction(how), reluKey.Get(opts, false)
	if bias != nil {
		m.bias = denseArray(bias)
	}
	return nil
}

// biasAxis checks the bias against the result. It returns the axis of the bias
// that has its values, and reports whether they belong to rows.
func (m *multiplication[T]) biasAxis() (axis int, perRow bool, err error) {
	bias, result := m.bias.Shape, m.y.Shape[len(m.y.Shape)-m.matrixAxes():]
	switch last := len(result) - 1; {
	case slices.Equal(bias, result[last:]):
		return 0, last == 0, nil
	case last == 1 && slices.Equal(bias, []int{result[0], 1}):
		return 0, true, nil
	case last == 1 && slices.Equal(bias, []int{1, result[1]}):
		return 1, false, nil
	}
	return 0, false, m.call.Errorf(fault.Shape, "a bias of shape %v does not fit a result of shape %v: "+
		"it must be (rows, 1), (columns) or (1, columns), or (rows) for a vector", bias, m.y.Shape)
}

// openBias hands a held bias to the kernels, which need it contiguous.
func (m *multiplication[T]) openBias() error {
	if m.bias == nil {
		return nil
	}
	axis, perRow, err := m.biasAxis()
	if err != nil {
		return err
	}
	values := backend.Host[T](m.bias)
	if !m.bias.IsContiguous() {
		strided := values
		if values, err = call.Raw[T](m.call, m.bias.Len()); err != nil {
			return err
		}
		for i := range values {
			values[i] = strided[i*m.bias.Strides[axis]]
		}
	}
	if perRow {
		m.finish.RowBias = values
	} else {
		m.finish.ColumnBias = values
	}
	return nil
}
