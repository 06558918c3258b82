package cluster

import (
	"context"
	"strconv"
	"sync"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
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
	if t.Data[0].isSingle() {
		return runTour[float32](ctx, t, search, emit)
	}
	return runTour[float64](ctx, t, search, emit)
}

// A searcher runs the tasks of a tour.
type searcher[T tensor.Float] struct {
	tour
	*mergeFn
	data          *sparse.Compressed[T] // only for tasks that mirror
	index         *distance.Index[T]
	opts          []lacuna.Option
	listsPerBlock int
	emit          func(int64, Block)

	own    [][]neighbor // the lists of the data's rows,
	shards int          // among so many shards
}

func runTour[T tensor.Float](ctx context.Context, t tour, search Search, emit func(int64, Block)) error {
	data, index, err := indexOf[T](ctx, t.Data, search.Metric)
	if err != nil {
		return err
	}
	defer index.Free()
	s := searcher[T]{tour: t, mergeFn: newMergeFn(search), index: index, emit: emit}
	if t.Tasks[len(t.Tasks)-1].Mirror {
		s.data = data
	}
	s.listsPerBlock = max(1, neighborsPerBlock/s.K)
	if search.Radius != nil {
		s.opts, s.listsPerBlock = []lacuna.Option{distance.Radius(*search.Radius)}, max(s.listsPerBlock, listsPerRadiusBlock)
	}
	for _, task := range t.Tasks {
		if err := s.run(ctx, task); err != nil {
			return err
		}
		pairsDone.Inc(ctx, int64(task.Pairs))
	}
	for i := 0; i < len(t.Data) && s.shards > 0; i++ {
		of := t.Data[i]
		s.emitBlocks(ctx, of, s.own[of.First-t.Data[0].First:][:of.Rows], s.shards)
	}
	return nil
}

func (s *searcher[T]) run(ctx context.Context, t task) error {
	if t.Self {
		lists, err := s.index.NearestSelf(ctx, s.K, s.opts...)
		if err != nil {
			return blame(s.Data[0].Path, err)
		}
		s.keep(renumber(lists, s.Data[0].rowNumber))
		s.shards += len(s.Data)
		return nil
	}
	queries, err := load[T](ctx, t.Queries)
	if err != nil {
		return err
	}
	var lists [][]distance.Neighbor[T]
	if t.Mirror {
		lists, err = s.searchBothWays(ctx, t.Queries, queries)
		s.shards++
	} else {
		lists, err = s.index.Nearest(ctx, queries, s.K, s.opts...)
	}
	if err != nil {
		return blame(t.Queries.Path, err)
	}
	s.emitBlocks(ctx, t.Queries, renumber(lists, s.Data[0].rowNumber), len(s.Data))
	return nil
}

// keep merges lists of the data's rows into those so far.
func (s *searcher[T]) keep(lists [][]neighbor) {
	if s.own != nil {
		lists = s.merge(s.own, lists)
	}
	s.own = lists
}

// emitBlocks passes on a list for each row of a shard, which was found among so many shards.
func (s *searcher[T]) emitBlocks(ctx context.Context, of shard, lists [][]neighbor, among int) {
	rowsSearched.Inc(ctx, int64(among*len(lists)))
	// A shard without rows still gets a block, and so a file of the output.
	for start := 0; start < max(1, len(lists)); start += s.listsPerBlock {
		own := lists[start:min(start+s.listsPerBlock, len(lists))]
		done := len(own)
		if start == 0 {
			done++
		}
		s.emit(int64(of.Number)<<32+int64(start/s.listsPerBlock), Block{
			Shard: of.Number, First: of.First + start, Lists: own, single: of.isSingle(), share: share{among * done, s.Whole},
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
