package cluster

import (
	"context"
	"strconv"
	"sync"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	// neighborsPerBlock makes Beam's cost for an element negligible. It also bounds
	// the 2,000 blocks that Beam keeps on a worker to merge them before the shuffle.
	neighborsPerBlock = 1 << 13
	// Within a radius most lists are far shorter than k, so a block takes at least so many.
	listsPerRadiusBlock = 1 << 8
)

// oneAtATime is held while shards are in memory. A runner starts many bundles in
// one process, but one search already uses all its cores.
var oneAtATime sync.Mutex

// searchFn runs tours. It keys each block by its queries.
type searchFn struct {
	K      int
	Metric string
	Radius string // if any. Beam passes it on in JSON, whose numbers are finite.
}

func newSearchFn(search Search) *searchFn {
	f := &searchFn{K: search.K, Metric: search.Metric.String()}
	if search.Radius != nil {
		f.Radius = strconv.FormatFloat(*search.Radius, 'g', -1, 64)
	}
	return f
}

func (f *searchFn) ProcessElement(ctx context.Context, t tour, emit func(int64, Block)) error {
	metric, err := distance.ParseMetric(f.Metric)
	if err != nil {
		return err
	}
	search := Search{K: f.K, Metric: metric}
	if f.Radius != "" {
		radius, err := strconv.ParseFloat(f.Radius, 64)
		if err != nil {
			return err
		}
		search.Radius = &radius
	}
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	if t.Data.isSingle() {
		return runTour[float32](ctx, t, search, emit)
	}
	return runTour[float64](ctx, t, search, emit)
}

// A searcher runs the tasks of a tour.
type searcher[T tensor.Float] struct {
	tour
	*mergeFn
	index         *distance.Index[T]
	opts          []lacuna.Option
	listsPerBlock int
	emit          func(int64, Block)
}

func runTour[T tensor.Float](ctx context.Context, t tour, search Search, emit func(int64, Block)) error {
	data, err := load[T](ctx, t.Data)
	if err != nil {
		return err
	}
	index, err := distance.NewIndex(ctx, data, search.Metric)
	if err != nil {
		return blame(t.Data.Path, err)
	}
	defer index.Free()
	s := searcher[T]{tour: t, mergeFn: newMergeFn(search), index: index, emit: emit}
	s.listsPerBlock = max(1, neighborsPerBlock/s.K)
	if search.Radius != nil {
		s.opts, s.listsPerBlock = []lacuna.Option{distance.Radius(*search.Radius)}, max(s.listsPerBlock, listsPerRadiusBlock)
	}
	for _, task := range t.Tasks {
		if err := s.run(ctx, task); err != nil {
			return err
		}
		pairsDone.Inc(ctx, 1)
		rowsSearched.Inc(ctx, int64(task.Queries.Rows))
	}
	return nil
}

func (s *searcher[T]) run(ctx context.Context, t task) error {
	if t.Self {
		lists, err := s.index.NearestSelf(ctx, s.K, s.opts...)
		if err != nil {
			return blame(s.Data.Path, err)
		}
		s.emitBlocks(s.Data, renumber(lists, s.Data.rowNumber))
		return nil
	}
	queries, err := load[T](ctx, t.Queries)
	if err != nil {
		return err
	}
	lists, err := s.index.Nearest(ctx, queries, s.K, s.opts...)
	if err != nil {
		return blame(t.Queries.Path, err)
	}
	s.emitBlocks(t.Queries, renumber(lists, s.Data.rowNumber))
	if t.Mirror {
		mirrored, err := s.mirror(ctx, t.Queries, queries, lists)
		if err != nil {
			return blame(t.Queries.Path, err)
		}
		s.emitBlocks(s.Data, mirrored)
	}
	return nil
}

// emitBlocks passes on a list for each row of a shard.
func (s *searcher[T]) emitBlocks(of shard, lists [][]neighbor) {
	// A shard without rows still gets a block, and so a file of the output.
	for start := 0; start < max(1, len(lists)); start += s.listsPerBlock {
		own := lists[start:min(start+s.listsPerBlock, len(lists))]
		done := len(own)
		if start == 0 {
			done++
		}
		s.emit(int64(of.Number)<<32+int64(start/s.listsPerBlock), Block{
			Shard: of.Number, First: of.First + start, Lists: own, single: s.Data.isSingle(), share: share{done, s.Whole},
		})
	}
}

// renumber turns the rows of an index into those of the whole.
func renumber[T tensor.Float](lists [][]distance.Neighbor[T], number func(row int) int) [][]neighbor {
	out, all := make([][]neighbor, len(lists)), make([]neighbor, 0, total(lists))
	for i, list := range lists {
		for _, n := range list {
			all = append(all, neighbor{Row: number(n.Row), Distance: float64(n.Distance)})
		}
		out[i], all = cut(all)
	}
	return out
}
