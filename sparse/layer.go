package sparse

import (
	"context"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/kernel/spmm"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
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
	aggregationKey = call.Key[Aggregation]{Name: "sparse.Aggregate", Takers: "sparse.Layer*"}
	reluKey        = call.Key[bool]{Name: "sparse.FusedReLU", Takers: "sparse.Layer*"}
)

// Aggregate sets the aggregation of a [Layer]. The default is the sum. [LayerTo] and [LayerGrad] take it too.
func Aggregate(how Aggregation) lacuna.Option { return aggregationKey.Set(how) }

// FusedReLU makes a [Layer] replace its negative results with 0. [LayerTo] and [LayerGrad] take it too.
func FusedReLU() lacuna.Option { return reluKey.Set(true) }

// Layer returns a·x + bias, with the options [FusedReLU] and [Aggregate], in one pass
// over the result and at the cost of [MatMul].
//
// bias may be nil. For a result of shape (batch..., m, n) it is (m, 1), one value
// for each row, or (n) or (1, n), one for each column. Where x is a vector it is (m).
func Layer[T tensor.Float, A Operator[T]](
	ctx context.Context, a A, x, bias *tensor.Dense[T], opts ...lacuna.Option,
) (*tensor.Dense[T], error) {
	m := newMultiplication(call.New(ctx, "sparse.Layer", opts), a, x, opts)
	if err := m.fuse(optionalArray(bias), opts); err != nil {
		return nil, err
	}
	return restoreDense[T](m.allocate())
}

// LayerTo is [Layer] into dst, which must not overlap another operand.
func LayerTo[T tensor.Float, A Operator[T]](
	ctx context.Context, dst *tensor.Dense[T], a A, x, bias *tensor.Dense[T], opts ...lacuna.Option,
) error {
	m := newMultiplication(call.New(ctx, "sparse.LayerTo", opts), a, x, opts)
	if err := m.fuse(optionalArray(bias), opts); err != nil {
		return err
	}
	return m.into(denseArray(dst))
}

func optionalArray[T tensor.Float](d *tensor.Dense[T]) *backend.Array {
	if d == nil {
		return nil
	}
	return denseArray(d)
}

// fuse makes the product a layer.
func (m *multiplication) fuse(bias *backend.Array, opts []lacuna.Option) error {
	how := aggregationKey.Get(opts, AggregateSum)
	if how > AggregateMin {
		return m.call.Errorf(fault.Invalid, "there is no aggregation number %d", how)
	}
	if how != AggregateSum && m.a.layout.blocked() && m.a.isRemote() {
		return m.call.Errorf(fault.Unsupported, "on %v, %v can only be aggregated by the sum: convert it with ToLayout",
			m.a.values.Buffer.Device(), m.a.layout)
	}
	m.bias, m.reduce, m.relu = bias, spmm.Reduction(how), reluKey.Get(opts, false)
	return nil
}

// biasAxis checks the bias against the result. It returns the axis of the bias
// that has its values, and reports whether they belong to rows.
func (m *multiplication) biasAxis() (axis int, perRow bool, err error) {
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
