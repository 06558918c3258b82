package distance

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/engine/csr"
	"github.com/lacuna-sparse/lacuna/internal/engine/metric"
	"github.com/lacuna-sparse/lacuna/internal/engine/search"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
	"github.com/lacuna-sparse/lacuna/internal/run/fault"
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
// from. Like all searches, it takes [Overlapping], [Only] and [Radius].
func (x *Index[T]) Nearest(
	ctx context.Context, queries *sparse.Compressed[T], k int, opts ...lacuna.Option,
) ([][]Neighbor[T], error) {
	return x.rows.Search(newRequest(ctx, x.metric, "distance.Index.Nearest", opts).nearest(k), queries, nil)
}

// Within returns, for each row of queries, the rows of the index at a distance
// of at most radius, nearest first. Under [Dot] they are the rows with a product
// of at least radius.
func (x *Index[T]) Within(
	ctx context.Context, queries *sparse.Compressed[T], radius T, opts ...lacuna.Option,
) ([][]Neighbor[T], error) {
	return x.rows.Search(newRequest(ctx, x.metric, "distance.Index.Within", opts).within(float64(radius)), queries, nil)
}

// NearestSelf is [Index.Nearest] for the index's own rows. Each is left out of
// its own list by its number, so its duplicates stay in, unless [IncludeSelf] is
// given. A deleted row's list is empty.
func (x *Index[T]) NearestSelf(ctx context.Context, k int, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.rows.Search(newRequest(ctx, x.metric, "distance.Index.NearestSelf", opts).nearest(k).ofOwnRows(), nil, nil)
}

// WithinSelf is [Index.Within] for the index's own rows; see [Index.NearestSelf].
func (x *Index[T]) WithinSelf(ctx context.Context, radius T, opts ...lacuna.Option) ([][]Neighbor[T], error) {
	return x.rows.Search(newRequest(ctx, x.metric, "distance.Index.WithinSelf", opts).within(float64(radius)).ofOwnRows(), nil, nil)
}

// NearestBlocks is [Index.Nearest] for results that need not fit in memory. It calls
// visit, in order and on the calling goroutine, with the lists of some queries from
// the query first on. They take some tens of MiB, unless one list alone takes more,
// and are valid until visit returns. An error from visit ends the call and is
// returned. For all rows within a distance, give [Radius] and math.MaxInt for k.
//
// Visit may search, change or free the index. The call goes on with the rows that it
// began with, except that on a GPU it ends with [lacuna.ErrFreed] after [Index.Free].
// Visit must not change or free queries.
func (x *Index[T]) NearestBlocks(
	ctx context.Context, queries *sparse.Compressed[T], k int,
	visit func(first int, lists [][]Neighbor[T]) error, opts ...lacuna.Option,
) error {
	return x.stream(newRequest(ctx, x.metric, "distance.Index.NearestBlocks", opts).nearest(k), queries, visit)
}

// NearestSelfBlocks is [Index.NearestBlocks] for the index's own rows; see [Index.NearestSelf].
func (x *Index[T]) NearestSelfBlocks(
	ctx context.Context, k int, visit func(first int, lists [][]Neighbor[T]) error, opts ...lacuna.Option,
) error {
	return x.stream(newRequest(ctx, x.metric, "distance.Index.NearestSelfBlocks", opts).nearest(k).ofOwnRows(), nil, visit)
}

func (x *Index[T]) stream(r request, queries *sparse.Compressed[T], visit visitor[T]) error {
	if visit == nil { // The search would hold its lists, for nobody.
		return r.c.Errorf(fault.Invalid, "visit is nil")
	}
	_, err := x.rows.Search(r, queries, visit)
	return err
}

// NearestOne is [Index.Nearest] for one query, which has the given values in the
// given columns, in any order. On the CPU it runs on the calling goroutine and
// allocates only its result, but may start the background work that [Index] describes.
func (x *Index[T]) NearestOne(
	ctx context.Context, columns []int, values []T, k int, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.rows.SearchOne(newRequest(ctx, x.metric, "distance.Index.NearestOne", opts).nearest(k), columns, values)
}

// WithinOne is [Index.Within] for one query; see [Index.NearestOne].
func (x *Index[T]) WithinOne(
	ctx context.Context, columns []int, values []T, radius T, opts ...lacuna.Option,
) ([]Neighbor[T], error) {
	return x.rows.SearchOne(newRequest(ctx, x.metric, "distance.Index.WithinOne", opts).within(float64(radius)), columns, values)
}

// A request is what a search asks for each query.
type request struct {
	c       call.Call
	goal    search.Goal
	isDot   bool
	ownRows bool  // whether the queries are the index's rows
	err     error // in the arguments
}

func newRequest(ctx context.Context, metric Metric, op string, opts []lacuna.Option) request {
	r := request{
		c: call.New(ctx, op, opts), isDot: metric == Dot,
		goal: search.Goal{
			K: math.MaxInt, Radius: math.Inf(1), IncludeSelf: includeSelfKey.Get(opts, false),
			Overlapping: overlappingKey.Get(opts, false), Allowed: onlyKey.Get(opts, nil),
		},
	}
	if radius := radiusKey.Get(opts, nil); radius != nil {
		return r.within(*radius)
	}
	return r
}

func (r request) nearest(k int) request {
	if r.goal.K = k; k < 1 {
		r.err = r.c.Errorf(fault.Invalid, "k must be at least 1, not %d", k)
	}
	return r
}

func (r request) within(radius float64) request {
	switch {
	case math.IsNaN(radius):
		r.err = r.c.Errorf(fault.Invalid, "the radius is NaN")
	case r.isDot:
		radius = -radius
	case radius < 0:
		r.err = r.c.Errorf(fault.Invalid, "the radius must not be negative, but is %.7g", radius)
	}
	r.goal.Radius = min(r.goal.Radius, radius)
	return r
}

func (r request) ofOwnRows() request {
	r.ownRows = true
	return r
}

// Search is where a batch on the CPU enters the engine; see deviceIndex for a GPU.
func (x *hostIndex[T]) Search(r request, queries *sparse.Compressed[T], visit visitor[T]) (all [][]Neighbor[T], err error) {
	if r.err != nil {
		return nil, r.err
	}
	rows, err := x.enter(r.c)
	if err != nil {
		return nil, err
	}
	defer x.store.Leave()
	count, checked := rows.Rows, (*search.Matrix[T])(nil)
	if !r.ownRows {
		buffer := bufferOf(queries)
		if err := holdQueries(r.c, backend.Device{}, buffer); err != nil {
			return nil, err
		}
		defer backend.Release(buffer)
		m, done, err := rowsOf(r.c, rows.Metric, queries, "the queries")
		if err != nil {
			return nil, err
		}
		defer done()
		count, checked = m.Rows(), &m
	}
	keep := visit == nil
	if keep {
		if all, visit, err = collector[T](r, count, rows.Rows, rows.Live); err != nil {
			return nil, err
		}
	}
	err = rows.Search(r.c, r.goal, checked, keep, func(first int, lists [][]search.Neighbor[T]) error {
		if keep {
			return visit(first, publicLists(lists))
		}
		return x.store.Paused(func() error { return visit(first, publicLists(lists)) })
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (x *hostIndex[T]) SearchOne(r request, columns []int, values []T) ([]Neighbor[T], error) {
	if r.err != nil {
		return nil, r.err
	}
	rows, err := x.enter(r.c)
	if err != nil {
		return nil, err
	}
	defer x.store.Leave()
	query := x.queries.Get().(*singleQuery[T])
	defer x.queries.Put(query)
	if err := query.load(r.c, rows.Metric, columns, values); err != nil {
		return nil, err
	}
	list, err := rows.SearchOne(r.c, r.goal, &query.Matrix)
	return public(list), err
}

// A singleQuery is the matrix of one query, in memory that the next can reuse.
type singleQuery[T tensor.Float] struct {
	search.Matrix[T]
	pointers [2]int64
	order    []int
}

// load sorts and checks a query.
func (s *singleQuery[T]) load(c call.Call, mt metric.Metric, columns []int, values []T) error {
	if len(columns) != len(values) {
		return c.Errorf(fault.Shape, "the query has %d columns but %d values", len(columns), len(values))
	}
	s.order = s.order[:0]
	for i, column := range columns {
		if column < 0 || column >= mt.Width {
			return c.Errorf(fault.Invalid, "column %d of the query is out of range for a width of %d", column, mt.Width)
		}
		s.order = append(s.order, i)
	}
	if !slices.IsSorted(columns) {
		slices.SortFunc(s.order, func(i, j int) int { return cmp.Compare(columns[i], columns[j]) })
	}
	sorted, own := s.Columns.Wide[:0], s.Values[:0]
	for n, i := range s.order {
		if n > 0 && int(sorted[n-1]) == columns[i] {
			return c.Errorf(fault.Invalid, "the query has column %d twice", columns[i])
		}
		sorted, own = append(sorted, int64(columns[i])), append(own, values[i])
	}
	s.pointers[1] = int64(len(own))
	s.Matrix = search.Matrix[T]{Pointers: csr.Ints{Wide: s.pointers[:]}, Columns: csr.Ints{Wide: sorted}, Values: own}
	return s.Check(c, mt, "the query")
}
