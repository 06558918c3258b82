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
	return x.request(ctx, "distance.Index.Nearest", opts).nearest(k).forRows(queries)
}

// Within returns, for each row of queries, the rows of the index at a distance
// of at most radius, nearest first. Under [Dot] they are the rows with a product
// of at least radius.
func (x *Index[T]) Within(
	ctx context.Context, queries *sparse.Compressed[T], radius T, opts ...lacuna.Option,
) ([][]Neighbor[T], error) {
	return x.request(ctx, "distance.Index.Within", opts).within(radius).forRows(queries)
}

// NearestSelf is [Index.Nearest] for the index's own rows. Each is left out of
// its own list by its number, so its duplicates stay in, unless [IncludeSelf] is
// given. A deleted row's list is empty.
func (x *Index[T]) NearestSelf(ctx context.Context, k int, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.request(ctx, "distance.Index.NearestSelf", opts).nearest(k).forSelf()
}

// WithinSelf is [Index.Within] for the index's own rows; see [Index.NearestSelf].
func (x *Index[T]) WithinSelf(ctx context.Context, radius T, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.request(ctx, "distance.Index.WithinSelf", opts).within(radius).forSelf()
}

// NearestOne is [Index.Nearest] for one query, which has the given values in the
// given columns, in any order. On the CPU it runs on the calling goroutine and
// allocates only its result.
func (x *Index[T]) NearestOne(
	ctx context.Context, columns []int, values []T, k int, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.request(ctx, "distance.Index.NearestOne", opts).nearest(k).forOne(columns, values)
}

// WithinOne is [Index.Within] for one query; see [Index.NearestOne].
func (x *Index[T]) WithinOne(
	ctx context.Context, columns []int, values []T, radius T, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.request(ctx, "distance.Index.WithinOne", opts).within(radius).forOne(columns, values)
}

// request is one search of the rows that an index had when it began.
type request[T tensor.Float] struct {
	c           call.Call
	index       *Index[T]
	rows        *search.Collection[T]
	goal        search.Goal
	includeSelf bool
	err         error // in the arguments
}

func (x *Index[T]) request(ctx context.Context, op string, opts []lacuna.Option) request[T] {
	rows := x.rows.Load()
	return request[T]{
		c: call.New(ctx, op, opts), index: x, rows: rows, includeSelf: includeSelfKey.Get(opts, false),
		goal: search.Goal{
			K: math.MaxInt, Radius: math.Inf(1), Deleted: rows.Deleted,
			Overlapping: overlappingKey.Get(opts, false), Allowed: onlyKey.Get(opts, nil),
		},
	}
}

func (r request[T]) nearest(k int) request[T] {
	if r.goal.K = k; k < 1 {
		r.err = r.c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	return r
}

func (r request[T]) within(radius T) request[T] {
	if r.goal.Radius = r.rows.Metric.Sign() * float64(radius); math.IsNaN(r.goal.Radius) {
		r.err = r.c.Errorf(fault.Invalid, "the radius is NaN")
	} else if radius < 0 && r.index.metric != Dot {
		r.err = r.c.Errorf(fault.Invalid, "the radius must not be negative, but is %v", radius)
	}
	return r
}
