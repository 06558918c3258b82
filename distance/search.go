package distance

import (
	"context"
	"math"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/search"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// A Neighbor is a row of an index, and its distance from a query.
type Neighbor[T tensor.Float] struct {
	Row      int
	Distance T
}

// Nearest returns, for each row of queries, the k nearest rows of the index,
// nearest first. A list is shorter only where there are fewer rows to choose
// from. It takes the options [Overlapping] and [Only], as all searches do.
func (x *Index[T]) Nearest(
	ctx context.Context, queries *sparse.Compressed[T], k int, opts ...lacuna.Option,
) ([][]Neighbor[T], error) {
	return x.rows.SearchRows(newQuestion(ctx, "distance.Index.Nearest", opts).nearest(k), queries)
}

// Within returns, for each row of queries, the rows of the index at a distance
// of at most radius, nearest first. Under [Dot] they are the rows with a product
// of at least radius.
func (x *Index[T]) Within(
	ctx context.Context, queries *sparse.Compressed[T], radius T, opts ...lacuna.Option,
) ([][]Neighbor[T], error) {
	return x.rows.SearchRows(newQuestion(ctx, "distance.Index.Within", opts).within(x.metric, float64(radius)), queries)
}

// NearestSelf is [Index.Nearest] for the index's own rows. Each is left out of
// its own list by its number, so its duplicates stay in, unless [IncludeSelf] is
// given. A deleted row's list is empty.
func (x *Index[T]) NearestSelf(ctx context.Context, k int, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.rows.SearchSelf(newQuestion(ctx, "distance.Index.NearestSelf", opts).nearest(k))
}

// WithinSelf is [Index.Within] for the index's own rows; see [Index.NearestSelf].
func (x *Index[T]) WithinSelf(ctx context.Context, radius T, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.rows.SearchSelf(newQuestion(ctx, "distance.Index.WithinSelf", opts).within(x.metric, float64(radius)))
}

// NearestOne is [Index.Nearest] for one query, which has the given values in the
// given columns, in any order. On the CPU it runs on the calling goroutine and
// allocates only its result.
func (x *Index[T]) NearestOne(
	ctx context.Context, columns []int, values []T, k int, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.rows.SearchOne(newQuestion(ctx, "distance.Index.NearestOne", opts).nearest(k), columns, values)
}

// WithinOne is [Index.Within] for one query; see [Index.NearestOne].
func (x *Index[T]) WithinOne(
	ctx context.Context, columns []int, values []T, radius T, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.rows.SearchOne(newQuestion(ctx, "distance.Index.WithinOne", opts).within(x.metric, float64(radius)), columns, values)
}

// A question is what a search asks of each query.
type question struct {
	c           call.Call
	goal        search.Goal
	includeSelf bool
	err         error // in the arguments
}

func newQuestion(ctx context.Context, op string, opts []lacuna.Option) question {
	return question{
		c: call.New(ctx, op, opts), includeSelf: includeSelfKey.Get(opts, false),
		goal: search.Goal{
			K: math.MaxInt, Radius: math.Inf(1),
			Overlapping: overlappingKey.Get(opts, false), Allowed: onlyKey.Get(opts, nil),
		},
	}
}

func (q question) nearest(k int) question {
	if q.goal.K = k; k < 1 {
		q.err = q.c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	return q
}

func (q question) within(metric Metric, radius float64) question {
	switch q.goal.Radius = radius; {
	case math.IsNaN(radius):
		q.err = q.c.Errorf(fault.Invalid, "the radius is NaN")
	case metric == Dot:
		q.goal.Radius = -radius
	case radius < 0:
		q.err = q.c.Errorf(fault.Invalid, "the radius must not be negative, but is %.7g", radius)
	}
	return q
}
