package distance

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/lacuna-sparse/lacuna/internal/backend"
	"github.com/lacuna-sparse/lacuna/internal/call"
	"github.com/lacuna-sparse/lacuna/internal/fault"
	"github.com/lacuna-sparse/lacuna/internal/memory"
	"github.com/lacuna-sparse/lacuna/internal/search"
	"github.com/lacuna-sparse/lacuna/sparse"
	"github.com/lacuna-sparse/lacuna/tensor"
)

// request is one search of the rows that an index had when it began.
type request[T tensor.Float] struct {
	question
	index *index[T]
	rows  *search.Collection[T]
}

func (x *index[T]) begin(q question) (request[T], error) {
	rows, err := x.now(q.c)
	if err = cmp.Or(q.err, err); err != nil {
		return request[T]{}, err
	}
	q.goal.Deleted = rows.Deleted
	return request[T]{q, x, rows}, nil
}

// searcher is one thread's scratch space. An index keeps those that are idle.
type searcher[T tensor.Float] struct {
	search.Worker[T]
	goal       search.Goal
	selections []search.Selection[T]

	// For single queries.
	one      search.Matrix[T]
	pointers [2]int64
	order    []int
}

// ownRows says that queries are the index's rows from first on.
type ownRows struct {
	is    bool
	first int
}

// find fills lists with the neighbours of a group, and returns how many there are.
func (s *searcher[T]) find(r *request[T], g search.Group[T], own ownRows, lists [][]Neighbor[T]) (int, error) {
	s.goal, s.selections = r.goal, slices.Grow(s.selections[:0], len(lists))[:len(lists)]
	for i := range lists {
		self := own.first + g.Lo + i
		if !own.is || r.includeSelf {
			self = -1
		}
		s.selections[i].Reset(&s.goal, self)
		if own.is && r.goal.Deleted.Has(own.first+g.Lo+i) {
			s.selections[i].Close()
		}
	}
	for _, segment := range r.rows.Segments {
		s.Nearest(r.c, segment.Table, segment.First, g, s.selections)
	}
	total := 0
	for i := range lists {
		total += s.selections[i].Len()
	}
	if err := r.c.Err(); err != nil {
		return 0, err
	}
	all, err := call.Make[Neighbor[T]](r.c, total)
	if err != nil {
		return 0, err
	}
	sign := T(r.rows.Metric.Sign())
	for i := range lists {
		found, err := s.selections[i].Sorted()
		if err != nil {
			return 0, err
		}
		lists[i], all = all[:len(found):len(found)], all[len(found):]
		for j, f := range found {
			lists[i][j] = Neighbor[T]{f.Row, sign * f.Rank}
		}
	}
	return total, nil
}

// batch is a search for many queries.
type batch[T tensor.Float] struct {
	request[T]
	lists [][]Neighbor[T]
	meter *call.Meter
	found atomic.Int64
}

const neighborSize = int(unsafe.Sizeof(Neighbor[float64]{}))

// newBatch refuses at once a result that is sure to be too large.
func (r request[T]) newBatch(queries int) (*batch[T], error) {
	if r.goal.Radius == math.Inf(1) && !r.goal.Overlapping && r.goal.Allowed == nil {
		if err := r.c.Afford(queries, min(r.goal.K, r.rows.Live)*neighborSize); err != nil {
			return nil, err
		}
	}
	lists, err := call.Make[[]Neighbor[T]](r.c, queries)
	return &batch[T]{request: r, lists: lists, meter: r.c.Meter(queries)}, err
}

func (b *batch[T]) run(queries *search.Matrix[T], own ownRows) error {
	if len(b.rows.Segments) == 0 {
		return b.c.Err()
	}
	rows := queries.Rows()
	size := b.rows.Segments[0].GroupSize(queries, rows, b.c.Threads())
	return b.c.Try((rows+size-1)/size, func(_, task int) error {
		s := b.index.scratch.Get().(*searcher[T])
		group := search.Group[T]{Queries: queries, Lo: task * size, Hi: min(rows, (task+1)*size)}
		found, err := s.find(&b.request, group, own, b.lists[own.first+group.Lo:own.first+group.Hi])
		b.index.scratch.Put(s) // Not after a panic, which could leave sums uncleared.
		if err != nil {
			return err
		}
		b.meter.Add(group.Hi - group.Lo)
		return b.account(found)
	})
}

// account adds to the result's size, which grows in steps too small for the
// checks of single allocations.
func (b *batch[T]) account(found int) error {
	const step = 1 << 18
	total := int(b.found.Add(int64(found)))
	if _, err := b.c.Bytes(total, neighborSize); err != nil || total/step == (total-found)/step {
		return err
	}
	if memory.Check(4*step*neighborSize) != nil {
		return b.c.Errorf(fault.TooLarge, "the result is too large: memory is full after %d neighbours", total)
	}
	return nil
}

func (x *index[T]) SearchRows(q question, queries *sparse.Compressed[T]) ([][]Neighbor[T], error) {
	r, err := x.begin(q)
	if err != nil {
		return nil, err
	}
	if err := r.checkDevice(queries); err != nil {
		return nil, err
	}
	if r.index.remote != nil {
		return r.remoteRows(queries)
	}
	buffer := bufferOf(queries)
	if err := backend.HoldOnHost(r.c, buffer); err != nil {
		return nil, err
	}
	defer backend.Release(buffer)
	rows, done, err := rowsOf(r.c, r.rows.Metric, queries, "the queries")
	if err != nil {
		return nil, err
	}
	defer done()
	b, err := r.newBatch(rows.Rows())
	if err != nil {
		return nil, err
	}
	if err := b.run(&rows, ownRows{}); err != nil {
		return nil, err
	}
	return b.lists, nil
}

func (x *index[T]) SearchSelf(q question) ([][]Neighbor[T], error) {
	r, err := x.begin(q)
	if err != nil {
		return nil, err
	}
	if x.remote != nil {
		return r.searchRemote(x.remote.table, r.rows.Rows, !r.includeSelf)
	}
	b, err := r.newBatch(r.rows.Rows)
	if err != nil {
		return nil, err
	}
	for _, segment := range r.rows.Segments {
		if err := b.run(&segment.Matrix, ownRows{true, segment.First}); err != nil {
			return nil, err
		}
	}
	return b.lists, nil
}

func (x *index[T]) SearchOne(q question, columns []int, values []T) ([]Neighbor[T], error) {
	r, err := x.begin(q)
	if err != nil {
		return nil, err
	}
	s := r.index.scratch.Get().(*searcher[T])
	var list [1][]Neighbor[T]
	err = s.loadOne(&r, columns, values)
	if err == nil && r.index.remote != nil {
		list[0], err = r.remoteOne(&s.one)
	} else if err == nil {
		_, err = s.find(&r, search.Group[T]{Queries: &s.one, Hi: 1}, ownRows{}, list[:])
	}
	r.index.scratch.Put(s)
	return list[0], err
}

// loadOne makes s.one the checked matrix of a single query.
func (s *searcher[T]) loadOne(r *request[T], columns []int, values []T) error {
	if len(columns) != len(values) {
		return r.c.Errorf(fault.Shape, "the query has %d columns but %d values", len(columns), len(values))
	}
	s.order = s.order[:0]
	for i, column := range columns {
		if width := r.rows.Metric.Width; column < 0 || column >= width {
			return r.c.Errorf(fault.Invalid, "column %d of the query is out of range for a width of %d", column, width)
		}
		s.order = append(s.order, i)
	}
	if !slices.IsSorted(columns) {
		slices.SortFunc(s.order, func(i, j int) int { return cmp.Compare(columns[i], columns[j]) })
	}
	sorted, own := s.one.Columns.Wide[:0], s.one.Values[:0]
	for n, i := range s.order {
		if n > 0 && int(sorted[n-1]) == columns[i] {
			return r.c.Errorf(fault.Invalid, "the query has column %d twice", columns[i])
		}
		sorted, own = append(sorted, int64(columns[i])), append(own, values[i])
	}
	s.pointers[1] = int64(len(own))
	s.one = search.Matrix[T]{Pointers: search.Ints{Wide: s.pointers[:]}, Columns: search.Ints{Wide: sorted}, Values: own}
	return s.one.Check(r.c, r.rows.Metric, "the query")
}
